"""A long table as the levels of a cube and one measure."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from .._input import Table, as_table, is_table, label_codes
from .._types import Ints, NanPolicy
from ._lattice import Level

Dimensions: TypeAlias = str | Sequence[str | Sequence[str]] | Mapping[str, str | Sequence[str]]

_MOST_GROUP_BYS = 1024


def read_long_table(
    data: Any, dimensions: Dimensions, measure: str, nan_policy: NanPolicy
) -> tuple[Table, dict[str, list[Level]], dict[str, Ints]]:
    """The measure, each dimension's levels, and for each level the member of every usable row."""
    hierarchies = _hierarchies(dimensions)
    names = [name for levels in hierarchies.values() for name in levels]
    columns = _columns(data, [*names, measure])
    try:
        table = as_table(columns[measure], nan_policy=nan_policy)
    except TypeError as error:
        raise TypeError(f"the measure {measure!r} must be a column of numbers: {error}") from None
    if table.values.shape[1] != 1:
        raise ValueError(f"the measure {measure!r} must be one column, got {table.values.shape[1]}")

    levels, codes = {}, {}
    labelled = np.ones(len(table.rows), bool)
    for name in names:
        labels, places = label_codes(columns[name], table.origin.n_rows, f"column {name!r}")
        levels[name], codes[name] = _in_natural_order(Level(name, labels), places[table.rows])
        labelled &= codes[name] >= 0
        if nan_policy == "raise" and not labelled.all():
            raise ValueError(
                f"{table.origin.row(int(labelled.argmin()))}, column {name!r} is missing: "
                'fill it in, or pass nan_policy="omit" to leave such rows out'
            )
    if not labelled.any():
        raise ValueError("need at least 1 row without missing values, got 0")
    if not labelled.all():
        table = replace(table, values=table.values[labelled], chosen=table.rows[labelled])
        codes = {name: places[labelled] for name, places in codes.items()}
    by_dimension = {key: [levels[name] for name in chain] for key, chain in hierarchies.items()}
    return table, by_dimension, codes


def _hierarchies(dimensions: Dimensions) -> dict[str, list[str]]:
    def chain(levels: str | Sequence[str]) -> list[str]:
        names = list(levels) if isinstance(levels, list | tuple) else [levels]
        if not names or not all(isinstance(name, str) for name in names):
            raise TypeError(f"a dimension is a column name or a list of them, got {levels!r}")
        return list(map(str, names))

    if isinstance(dimensions, Mapping):
        pairs = [(name, chain(levels)) for name, levels in dimensions.items()]
    else:
        chains = map(chain, [dimensions] if isinstance(dimensions, str) else dimensions)
        pairs = [("/".join(levels), levels) for levels in chains]
    names = [name for _, levels in pairs for name in levels]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"dimensions must name one or more columns, each once; got {names}")
    if (count := math.prod(len(levels) + 1 for _, levels in pairs)) > _MOST_GROUP_BYS:
        raise ValueError(
            f"these dimensions make {count:,} group-bys, and the limit is {_MOST_GROUP_BYS:,}: "
            "use fewer, or nest some in a hierarchy"
        )
    return dict(pairs)


def _columns(data: Any, names: list[str]) -> dict[str, Any]:
    if isinstance(data, Mapping):
        present, column = list(data), data.__getitem__
    elif is_table(data):
        from .._frames import as_frame

        frame = as_frame(data)
        assert frame is not None
        present, column = frame.columns, lambda name: frame.select(name).to_native()
    else:
        raise TypeError(f"expected a long table or a dict of columns, got {type(data).__name__}")
    for name in names:
        if name not in present:
            raise ValueError(f"{name!r} is not a column; the columns are {present}")
    if names[-1] in names[:-1]:
        raise ValueError(f"{names[-1]!r} cannot be both the measure and a dimension")
    return {name: column(name) for name in names}


def _in_natural_order(level: Level, codes: Ints) -> tuple[Level, Ints]:
    """Sort numbers and dates. Text keeps the table's order, which is right for month names."""
    labels: list[Any] = level.labels
    order = list(range(len(labels)))
    if labels and not isinstance(labels[0], str):
        with suppress(TypeError):  # labels of mixed types have no order
            order = sorted(order, key=labels.__getitem__)
    places = np.append(np.argsort(order), -1)
    return Level(level.name, [labels[place] for place in order]), places[codes]
