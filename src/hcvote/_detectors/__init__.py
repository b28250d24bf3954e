"""Detectors that let the trees of several modes vote."""
