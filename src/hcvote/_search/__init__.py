"""Exact neighbour searches, for `detect` and for `neighbors`."""
