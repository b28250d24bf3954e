"""The input's rows as a command speaks of them: by number, ID and group, scored or not."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._result import counted
from .._types import Bools, Ints
from .columns import Measurements
from .listing import Listing

Groups = Sequence[Hashable] | None

_UNSCORED_LISTED = 5
_TYPES: dict[str, type] = {
    **dict.fromkeys(("id", "group", "reason"), str),
    **dict.fromkeys(("row", "votes", "cluster"), int),
    "score": float,
}


@dataclass(frozen=True, eq=False)
class Rows:
    """All rows of the input, once a command has judged them."""

    data: Measurements
    scored: Bools
    groups: Groups = None
    excuses: Mapping[Any, str] = field(default_factory=dict)  # group -> why it was not scored

    def listing(self, rows: Ints, **cells: list[Any]) -> Listing:
        """Some rows: their numbers from 1, IDs and groups, then the given columns."""
        id = self.data.id
        columns: dict[str, list[Any]] = {"row": (rows + 1).tolist(), "id": self.data.ids(rows)}
        if self.groups is not None:
            columns["group"] = [self.groups[row] for row in rows.tolist()]
        return Listing(
            columns | cells, _TYPES, {"id": id} if id and id not in (*cells, "row") else {}
        )

    def why_unscored(self, rows: Ints) -> list[str]:
        """For each of these rows: its gaps, or else what is wrong with its group."""
        labels = (None if self.groups is None else self.groups[row] for row in rows.tolist())
        return [
            gap or self.excuses.get(label, "it has no group")
            for gap, label in zip(self.data.gaps(rows), labels, strict=True)
        ]

    def unscored(self, most: int | None = None) -> Listing:
        """The first rows that were not scored, with the reasons."""
        rows = np.flatnonzero(~self.scored)[:most]
        return self.listing(rows, reason=self.why_unscored(rows))

    def verdict(self, n_outliers: int) -> str:
        """'2 outliers in 40 rows', with the number not scored."""
        if not self.scored.any():
            return f"no verdict: none of the {len(self.scored):,} rows could be scored"
        found = counted(n_outliers, "outlier") if n_outliers else "no outliers"
        unscored = len(self.scored) - int(self.scored.sum())
        return (
            f"{found} in {counted(len(self.scored), 'row')}"
            + f" ({unscored:,} not scored)" * bool(unscored)
        )

    def notes(self) -> list[str]:
        """How the file was read, and which rows were not scored."""
        rows = np.flatnonzero(~self.scored)
        first = rows[:_UNSCORED_LISTED]
        by_reason: dict[str, list[str]] = {}
        for name, why in zip(self.data.name_rows(first), self.why_unscored(first), strict=True):
            by_reason.setdefault(why, []).append(name)
        parts = [f"{', '.join(names)}: {why}" for why, names in by_reason.items()]
        if len(rows) > len(first):
            parts.append(f"and {len(rows) - len(first):,} more, which --format json lists")
        unscored = f"{counted(len(rows), 'row')} not scored: {'; '.join(parts)}"
        return self.data.notes() + [unscored] * bool(parts)

    def document(self) -> dict[str, Any]:
        """The part of the JSON that says how the file was read."""
        return {
            "not_scored": self.unscored().records(),
            "n_rows": len(self.scored),
            "id_column": self.data.id,
            "columns": list(self.data.used),
            "left_out": self.data.left_out,
            "notes": self.data.notes(),
        }
