"""`detect` in the shapes that other libraries expect."""
