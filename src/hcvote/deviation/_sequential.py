"""The sequential exception technique."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._arguments import check_choice, check_count
from .._input import Table, as_table, is_blank, is_table, label_codes
from .._result import Result, strongest_first
from .._runtime import Run
from .._types import Bools, Floats, Ints, NanPolicy, Progress
from ._dissimilarities import Dissimilarity, Pattern, Supplied, Variance, pattern_width

_TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ExceptionSet(Result):
    """The exceptions. An item's score is what it would add to the dissimilarity of the rest."""

    smoothing_factor: float  # items kept x the fall in dissimilarity
    increments: Floats  # what the second and each later item added, in the last pass that gained

    def _notes(self) -> list[str]:
        return [f"smoothing factor {self.smoothing_factor:.6g}", *super()._notes()]


def sequential_exceptions(
    items: Any,
    dissimilarity: str | Callable[[Any], float] = "auto",
    *,
    n_orders: int = 32,
    shuffle: bool = True,
    seed: int = 0,
    nan_policy: NanPolicy = "raise",
    memory_limit: float | None = None,
    progress: Progress | None = None,
) -> ExceptionSet:
    """Find the items whose removal makes the rest most alike.

    A pass scans the items in one order, and proposes the item that adds most dissimilarity, with
    the later ones like it. The proposal, alone or joined to the best before it, of largest
    smoothing factor wins: the number of items kept, times the fall in dissimilarity.

    This is no significance test. It names exceptions in any set that is not constant: on clean
    normal values, typically 30% to 40% of them, and more in many columns. Cost: O(n) a pass,
    or up to 3n calls of a supplied function.

    Args:
        items: Numbers, rows of numbers, or strings.
        dissimilarity: "variance" for numbers, "pattern" for strings, "auto" to choose between them,
            or a function of a set of items (an array of values or rows, or a list of strings).
        n_orders: How many seeded random orders to try. The result does not depend on the order of
            `items`, and equal items get equal verdicts.
        shuffle: False makes the single pass of the paper, in the order given. It can miss a repeat.

    See Arning, Agrawal and Raghavan (1996), A linear method for deviation detection in large
    databases.

    >>> from hcvote import deviation
    >>> deviation.sequential_exceptions([1, 4, 4, 4]).smoothing_factor
    5.0625
    >>> deviation.sequential_exceptions(["AB-101", "AB-102", "XY_105", "AB-104"]).outliers
    array([2])
    """
    n_orders = check_count("n_orders", n_orders)
    rng = np.random.default_rng(check_count("seed", seed, 0))
    run = Run(1, memory_limit, progress)
    table, kinds, measure = _read(items, dissimilarity, nan_policy, run)
    everything = np.arange(len(kinds))
    canonical = np.argsort(kinds)  # so that the orders tried do not depend on the one given
    total = measure.of(canonical)

    best, exceptions, increments = 0.0, np.zeros(len(kinds), bool), np.zeros(len(kinds) - 1)
    for _ in range(n_orders if shuffle else 1):
        added, proposed = _one_pass(measure, rng.permutation(canonical) if shuffle else everything)
        if shuffle:
            proposed = np.bincount(kinds, proposed)[kinds] > 0
        # A pass proposes items of one kind, such as low values, so try it with the best so far too.
        for candidate in (proposed, proposed | exceptions):
            kept = canonical[~candidate[canonical]]
            if 0 < len(kept) < len(kinds) and not np.array_equal(candidate, exceptions):
                factor = len(kept) * (total - measure.of(kept))
                tied = abs(factor - best) <= _TOLERANCE * best
                if candidate.sum() < exceptions.sum() if tied else factor > best:
                    best, exceptions, increments = factor, candidate, added
        run.tick(1 / n_orders)
    run.finish()

    kept = canonical[~exceptions[canonical]]
    scores = table.aligned(measure.with_each(kept, everything) - measure.of(kept), np.nan)
    outliers = strongest_first(scores, table.aligned(exceptions, False))
    with np.errstate(over="ignore", invalid="ignore"):  # a variance may be past float64
        scores, increments = (np.where(x == 0, 0, x * measure.unit) for x in (scores, increments))
    return ExceptionSet(
        method="Sequential exceptions",
        outliers=outliers,
        scores=scores,
        origin=table.origin,
        smoothing_factor=best and best * measure.unit,
        increments=increments,
    )


def _one_pass(measure: Dissimilarity, order: Ints) -> tuple[Floats, Bools]:
    """The increments along `order`, and the items that it proposes."""
    prefixes = measure.of_prefixes(order)
    added = measure.increment(prefixes[:-1], prefixes[1:], np.arange(2, len(order) + 1))
    proposed = np.zeros(len(order), bool)
    place = int(added.argmax()) + 1
    if (jump := added[place - 1]) > 0:
        later = order[place + 1 :]
        # A later item is like the first exception if that one takes the surprise out of it.
        without, given = (
            measure.increment(prefixes[size - 1], measure.with_each(order[:size], later), size + 1)
            for size in (place, place + 1)
        )
        proposed[later] = without - given >= jump * (1 - _TOLERANCE)
        proposed[order[place]] = True
    return added, proposed


def _read(
    items: Any, dissimilarity: str | Callable[[Any], float], nan_policy: NanPolicy, run: Run
) -> tuple[Table, Ints, Dissimilarity]:
    """The usable items, each one's rank among the distinct items, and their dissimilarity."""
    if not callable(dissimilarity):
        check_choice("dissimilarity", dissimilarity, ("auto", "variance", "pattern"))
    if dissimilarity != "variance" and _holds_text(items):
        table, strings = _read_strings(items, nan_policy)
        kinds = table.values[:, 0].astype(np.int64)
        if callable(dissimilarity):
            return table, kinds, Supplied(dissimilarity, lambda at: [strings[i] for i in at])
        width = pattern_width(np.fromiter(map(len, strings), np.int64))
        what = f"comparing {len(strings):,} strings of up to {width:,} characters"
        run.require(12 * width * len(strings), what, "shorten the longest ones")
        return table, kinds, Pattern(strings)
    if dissimilarity == "pattern":
        raise TypeError('dissimilarity="pattern" needs one column of strings')

    table = as_table(items, nan_policy=nan_policy, min_rows=2)
    rows = table.values
    order = np.lexsort(rows.T) if rows.shape[1] > 1 else np.argsort(rows[:, 0])
    kinds = np.zeros(len(rows), np.int64)
    kinds[order[1:]] = np.cumsum((rows[order[1:]] != rows[order[:-1]]).any(axis=1))
    if callable(dissimilarity):
        values = rows[:, 0] if rows.shape[1] == 1 else rows
        return table, kinds, Supplied(dissimilarity, values.__getitem__)
    return table, kinds, Variance(rows)


def _holds_text(items: Any) -> bool:
    if is_table(items):
        from .._frames import as_frame

        frame = as_frame(items)
        assert frame is not None
        items = frame[:, 0].drop_nulls().head(1) if len(frame.columns) == 1 else ()
    elif hasattr(items, "to_pylist"):
        items = items.drop_null()[:1].to_pylist()
    elif isinstance(items, str) or not np.iterable(items):
        return False
    present = (item for item in items if np.iterable(item) or not is_blank(item))
    return isinstance(next(present, None), str)


def _read_strings(items: Any, nan_policy: NanPolicy) -> tuple[Table, list[str]]:
    """A table of each string's alphabetical rank, and the strings of its rows."""
    labels, codes = label_codes(items, len(items), "items")
    distinct = np.array([_text(label) for label in labels], object)
    ranks = np.append(np.argsort(np.argsort(distinct)), np.nan)[codes]
    if is_table(items):
        from .._frames import as_frame, frame_origin, write_frame

        frame = as_frame(items)
        assert frame is not None
        ranks = write_frame({frame.columns[0]: ranks}, frame_origin(frame, (), {}))
    table = as_table(ranks, nan_policy=nan_policy, min_rows=2)
    return table, distinct[codes[table.rows]].tolist()


def _text(label: Hashable) -> str:
    if not isinstance(label, str):
        raise TypeError(f"expected only strings, got {type(label).__name__} {label!r:.40}")
    return label
