from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ._types import Bools, Floats, Ints

_Tree = TypeVar("_Tree")

# sorting
def sort_rows(values: Floats) -> tuple[Ints, Bools]: ...
def distinct_rows(values: Floats) -> tuple[Floats, Ints, Ints, Ints]: ...

# metrics
class Formula(IntEnum):
    CITYBLOCK = ...
    EUCLIDEAN = ...
    SQEUCLIDEAN = ...
    L4 = ...
    CHEBYSHEV = ...
    DIVERGENCE = ...
    GUARDED_DIVERGENCE = ...
    GUARDED_MINKOWSKI = ...

# points
class Points:
    n: int
    values: Floats
    convex: bool
    formula: Formula
    def __init__(
        self, values: Floats, formula: Formula, p: float = 0, packed: bool = True
    ) -> None: ...

def magnitudes(values: Floats) -> tuple[float, float]: ...

# sources
class Linkage(IntEnum):
    SINGLE = ...
    COMPLETE = ...
    AVERAGE = ...
    WEIGHTED = ...
    WARD = ...

def row_stride(n: int) -> int: ...

class Source:
    n: int
    columns: int

class Computed(Source):
    def __init__(self, points: Points, order: Ints | None = None) -> None: ...

# condensed
def greatest_distance(values: Floats) -> float: ...

class Condensed(Source):
    in_order: bool
    def __init__(
        self,
        distances: Floats,
        n_rows: int,
        rows: Ints,
        leaves: Ints | None = None,
        greatest: float = 0,
    ) -> None: ...

# pairwise
def fill_condensed(points: Points, out: Floats, unit: float, start: int, stop: int) -> None: ...

# merges
class Merges:
    is_complete: bool
    def __init__(self, n: int) -> None: ...

def write_tree(merges: Merges, widths: Ints, unit: float) -> tuple[Ints, Floats]: ...
def describe_nodes(nodes: Ints, distance: Floats) -> None: ...

# algorithm
class Algorithm:
    left: int
    def advance(self, items: int) -> None: ...

# prim
class Prim(Algorithm):
    order: Ints
    def __init__(self, source: Source, merges: Merges) -> None: ...

# contraction
class Contraction:
    n_components: int
    def __init__(self, distances: Floats, merges: Merges) -> None: ...
    def search(self, start: int, stop: int) -> None: ...
    def join(self) -> None: ...
    def contract(self, out: Floats, start: int, stop: int) -> None: ...
    def leaves(self) -> Ints: ...

# tour
class Tour(Algorithm):
    order: Ints
    def __init__(self, source: Source) -> None: ...

# chain
class Chain(Algorithm):
    def __init__(
        self, source: Source, linkage: Linkage, widths: Ints, buffer: Floats, merges: Merges
    ) -> None: ...

# live_rows
def fewest_rows(n: int) -> int: ...

# front
def batch_for(n: int) -> int: ...

class Front(Algorithm):
    n_linkers: int
    def __init__(
        self, source: Source, merges: dict[Linkage, Merges], widths: Ints, buffer: Floats
    ) -> None: ...
    @staticmethod
    def buffer_size(n: int, rows: int, n_linkages: int) -> int: ...
    def fill(self, strip: Floats, top: int, bottom: int, part: int, parts: int) -> None: ...
    def link(self, linker: int, strip: Floats, top: int, bottom: int) -> None: ...

# ballots
class BallotBox:
    ballots: Bools
    lateness: Floats
    def __init__(self, voters: int, leaves: int, picks: int) -> None: ...
    def cast(self, places: Sequence[int], trees: Sequence[object]) -> None: ...
    def scores(self) -> Floats: ...

# grove
def grow_small(
    jobs: Iterable[tuple[Source, Sequence[Linkage], Sequence[int], float]],
    count: int,
    widths: Ints,
    make_tree: Callable[[Ints, Floats], _Tree],
    tabled: bool,
    helpers: int = 0,
    box: BallotBox | None = None,
) -> list[_Tree]: ...

# kdtree
class KdOrder:
    n: int
    def __init__(self, rows: Floats, measured_as: Points, chosen: Ints | None = None) -> None: ...
    def halve(self, start: int, stop: int) -> int: ...
    def arrange(self, start: int, stop: int) -> None: ...
    def rows_in_order(self) -> Ints: ...

class KdTree:
    n: int
    n_leaves: int
    def __init__(
        self, order: KdOrder, points: Points, low: Floats | None = None, high: Floats | None = None
    ) -> None: ...
    def reach(self, samples: int, stretch: float) -> float: ...

# boruvka
class Boruvka:
    n_components: int
    def __init__(self, tree: KdTree) -> None: ...
    def search(self, start: int, stop: int) -> None: ...
    def neighbors(self) -> tuple[Ints, Floats]: ...
    def offer(self, start: int, stop: int) -> None: ...
    def gather(self) -> None: ...
    def join(self, merges: Merges) -> None: ...
    def relabel(self, start: int, stop: int) -> None: ...

# clusters
class Clusters:
    count: int
    n_members: int
    columns: int
    sheds_members: bool
    needs_members: bool
    def __init__(
        self,
        tree: KdTree,
        nearest: Ints,
        powers: Floats,
        widths: Ints,
        linkage: Linkage,
        merges: Merges,
    ) -> None: ...
    def boxes(self) -> tuple[Floats, Floats]: ...
    def use_tree(self, tree: KdTree) -> None: ...
    def search(self, start: int, stop: int) -> int: ...
    def merge_pairs(self) -> None: ...
    def follow_chains(self, down_to: int, most_work: int) -> int: ...

# cluster_matrix
class ClusterMembers:
    names: Ints
    widths: Ints
    starts: Ints
    def __init__(self, clusters: Clusters) -> None: ...
    def fill(self, out: Floats, top: int, bottom: int, left: int, right: int) -> None: ...

# tree_passes
def write_linkage(nodes: Ints, distance: Floats, out: Floats) -> None: ...
def label_clusters(parent: Ints, n_clusters: int, labels: Ints) -> None: ...
def fill_centers(nodes: Ints, centers: Floats) -> None: ...

# standardize
def standardize(samples: Floats, z: Floats) -> None: ...

# esd
def peel_extremes(ordered: Floats, lower: bool, upper: bool, found: Floats) -> None: ...

# mixture
def improve_mixtures(
    samples: Floats, fits: Floats, own_means: bool, own_sds: bool, floor: float, steps: int
) -> bool: ...

# isolation
def isolate(nodes: Ints, distance: Floats, reach: float, fade: int, out: Floats) -> None: ...

# ranges
def ordinary_values(
    columns: Floats, most_say: int, leap: float, extra_leap: float, out: Floats
) -> None: ...

# fractions
def scale_cells(
    values: Floats,
    used: Ints,
    origin: Floats,
    half_range: Floats,
    power: Floats,
    grid: float,
    out: Floats,
) -> None: ...
def measure_outside(fractions: Floats, power: Floats, slack: Floats, out: Floats) -> None: ...

# products
def multiply_rows(rows: NDArray[np.int16], out: Floats, start: int, stop: int) -> None: ...

# row_keys
def column_ends(values: Floats, low: Floats, high: Floats) -> None: ...
def count_sides(values: Floats, low: Floats, high: Floats, counts: Ints) -> None: ...
def key_rows(
    values: Floats,
    low: Floats,
    high: Floats,
    counts: Ints,
    seed: int,
    bits: int,
    keys: NDArray[np.uint64],
) -> None: ...

# neighborhoods
class Detail(IntEnum):
    RADII = ...
    LISTS = ...
    LISTS_PAST_COPIES = ...

def count_blocks(n: int) -> int: ...

class Neighborhoods:
    start: int
    stop: int
    size: int
    queries: slice
    def as_sparse_rows(self) -> tuple[Ints, Ints]: ...
    def average(self, weights: Floats, values: Floats, ratios: bool, out: Floats) -> None: ...

class Finder:
    radii: Floats
    extents: Floats
    def search(self, start: int, stop: int) -> Neighborhoods: ...

class CondensedFinder(Finder):
    def __init__(self, distances: Floats, n: int, count: int, detail: Detail) -> None: ...

class ScanFinder(Finder):
    def __init__(
        self, points: Points, order: Ints, weights: Floats, count: int, detail: Detail
    ) -> None: ...

# sketch
class Sketch:
    def __init__(self, tree: KdTree, beside: Sketch | None = None) -> None: ...

# search_tree
class SearchTree:
    n: int
    of_row: Ints
    weights: Floats
    sketch: Sketch | None
    def __init__(
        self,
        tree: KdTree,
        rows: Ints,
        is_first: NDArray[np.uint8],
        copies: Ints | None,
        sketch: Sketch | None,
    ) -> None: ...

def is_sketchable(points: Points) -> bool: ...
def sweep_work(points: Points) -> int: ...

# nearest
class TreeFinder(Finder):
    def __init__(
        self, queries: SearchTree, targets: SearchTree, count: int, detail: Detail
    ) -> None: ...

# counting
class TreeCounter:
    def __init__(
        self, queries: SearchTree, targets: SearchTree, radius: float, most: float, counts: Floats
    ) -> None: ...
    def count(self, start: int, stop: int) -> int: ...

def power_beyond(points: Points, distance: float, unit: float) -> float: ...
def count_nested(
    points: Points, radius: float, most: float, counts: Floats, start: int, stop: int
) -> None: ...
def count_condensed(
    distances: Floats, distance: float, counts: Floats, start: int, stop: int
) -> None: ...

# grid
GRID_EDGE: float

class Grid:
    n: int
    cells: Ints
    def __init__(self, origin: Floats, side: float) -> None: ...
    def locate(self, rows: Floats, out: Ints, add: bool) -> None: ...
