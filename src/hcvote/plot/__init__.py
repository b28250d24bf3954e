"""Figures of trees, clusters and votes. Each draws on Matplotlib axes and returns them."""

from ._ballots import agreement, ballots
from ._columns import columns
from ._cube import cube
from ._dendrogram import dendrogram
from ._points import clusters, compare_modes, votes
from ._scores import scores

__all__ = [
    "agreement",
    "ballots",
    "clusters",
    "columns",
    "compare_modes",
    "cube",
    "dendrogram",
    "scores",
    "votes",
]
