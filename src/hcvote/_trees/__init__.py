"""Exact hierarchical clustering: from checked rows to trees."""
