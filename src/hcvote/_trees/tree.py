"""The tree of a hierarchical clustering."""

from typing import Any

import numpy as np

from .._arguments import check_count
from .._input import as_floats, as_table
from .._kernels import core
from .._types import Floats, Ints
from .canonical import Leaves


class Tree:
    """A binary tree of 2n - 1 nodes: the n rows, then the merges in order. The root is last.

    Get one from `build_tree`, `Tree.from_linkage` or a result's `trees`. Its arrays are read-only.

    >>> import hcvote
    >>> tree = hcvote.build_tree([0, 1, 3, 7])
    >>> tree.parent.tolist(), tree.height.tolist()
    ([4, 4, 5, 6, 5, 6, -1], [1, 1, 1, 1, 2, 3, 4])
    >>> tree.cut(2).tolist()
    [0, 0, 0, 1]
    """

    __slots__ = ("_distance", "_nodes")

    def __init__(self, nodes: Ints, distance: Floats) -> None:
        self._nodes, self._distance = nodes, distance

    @property
    def parent(self) -> Ints:
        """Each node's parent; -1 for the root."""
        return _read_only(self._nodes[0])

    @property
    def height(self) -> Ints:
        """Each node's level, 1 for a row. A merge at distance 0 adds no level."""
        return _read_only(self._nodes[1])

    @property
    def width(self) -> Ints:
        """The rows beneath each node."""
        return _read_only(self._nodes[2])

    @property
    def distance(self) -> Floats:
        """The linkage distance at which each node formed; 0 for a row."""
        return _read_only(self._distance[:])

    @property
    def n_leaves(self) -> int:
        """The number of rows."""
        return (len(self._distance) + 1) // 2

    def lateness(self) -> Floats:
        """The paper's z for each node: (parent's height - height) / width, and 0 for the root."""
        parent, height, width = self._nodes
        return (height[parent] - height) / width  # the root, being last, is its own parent here

    def cut(self, n_clusters: int) -> Ints:
        """Each row's cluster once the last merges are undone, numbered from 0 as they appear."""
        labels = np.empty(self.n_leaves, np.int64)
        n_clusters = check_count("n_clusters", n_clusters, 1, self.n_leaves)
        core.label_clusters(self._nodes[0], n_clusters, labels)
        return labels

    def centers(self, X: Any) -> Floats:
        """For each node, the mean of the rows of X beneath it."""
        values = as_table(X, if_missing="fill it in").values
        if len(values) != self.n_leaves:
            raise ValueError(f"the tree has {self.n_leaves} rows, but X has {len(values)}")
        centers = np.zeros((len(self._distance), values.shape[1]))
        centers[: len(values)] = values
        core.fill_centers(self._nodes, centers)
        return centers

    def to_linkage(self) -> Floats:
        """The linkage matrix Z that SciPy's `dendrogram`, `fcluster` and `cophenet` take."""
        Z = np.empty((self.n_leaves - 1, 4))
        core.write_linkage(self._nodes, self._distance, Z)
        return Z

    @classmethod
    def from_linkage(cls, Z: Any) -> "Tree":
        """The tree of a SciPy linkage matrix."""
        Z = as_floats(Z)
        if Z.ndim != 2 or Z.shape[1] != 4 or len(Z) == 0:
            raise ValueError(f"a linkage matrix has n - 1 rows of 4 values, got shape {Z.shape}")
        n, merges = len(Z) + 1, np.arange(len(Z) + 1, 2 * len(Z) + 1)
        _check_merges(np.isfinite(Z) & (Z >= 0), "has a missing or negative value")
        _check_merges(
            (Z[:, :2] < merges[:, None]) & (Z[:, :2] % 1 == 0),
            "joins a node that does not exist yet",
        )
        children = Z[:, :2].astype(np.int64)
        _check_merges(
            np.bincount(children.ravel())[children] == 1, "joins a node that is used twice"
        )
        parent = np.full(2 * n - 1, -1)
        parent[children] = merges[:, None]
        tree = cls._from_parents(parent, Z[:, 2])
        _check_merges(Z[:, 3:] == tree.width[n:, None], "miscounts the rows beneath it")
        return tree

    @classmethod
    def _from_parents(cls, parent: Ints, merge_distance: Floats) -> "Tree":
        nodes, distance = np.ones((3, len(parent)), np.int64), np.zeros(len(parent))
        nodes[0], distance[len(merge_distance) + 1 :] = parent, merge_distance
        core.describe_nodes(nodes, distance)
        return cls(nodes, distance)

    def __repr__(self) -> str:
        return (
            f"Tree of {self.n_leaves:,} rows: height {self._nodes[1, -1]}, "
            f"last merge at {self._distance[-1]:.6g}"
        )


def tree_of_rows(tree: Tree, leaves: Leaves) -> Tree:
    """Turn a tree of leaves into the tree of their rows. Copies merge first, one by one."""
    n, n_leaves = len(leaves.order), tree.n_leaves
    if n == n_leaves:
        nodes = tree._nodes.copy()
        nodes[0][leaves.order] = tree._nodes[0, :n]
        return Tree(nodes, tree._distance)

    # The node that holds a leaf's copies up to each place in the canonical order.
    is_copy = np.ones(n, bool)
    is_copy[leaves.starts] = False
    gathered = np.where(is_copy, n - 1 + is_copy.cumsum(), leaves.order)
    parent = np.empty(2 * n - 1, np.int64)
    parent[leaves.order[is_copy]] = parent[gathered[:-1][is_copy[1:]]] = gathered[is_copy]

    shift = 2 * (n - n_leaves)
    parent[gathered[leaves.starts + leaves.widths - 1]] = tree.parent[:n_leaves] + shift
    parent[n_leaves + shift :] = tree.parent[n_leaves:] + shift
    parent[-1] = -1
    return Tree._from_parents(parent, np.append(np.zeros(n - n_leaves), tree.distance[n_leaves:]))


def _read_only(view: Any) -> Any:
    view.flags.writeable = False
    return view


def _check_merges(right: Any, fault: str) -> None:
    if not right.all():
        raise ValueError(f"row {right.all(axis=1).argmin()} of the linkage matrix {fault}")
