"""`hcvote cube`: the surprising totals of a long table."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ... import deviation, plot
from ..._extras import need
from ..._result import counted
from ...deviation._view import FIGURES
from ..columns import choose_columns
from ..listing import Answer, Listing
from ..reading.sheet import Sheet
from ..rows import Rows
from . import steps

_HINTS = {'fit="additive"': "--fit additive", "tau must": "--threshold must"}
_PICTURE_FORMATS = (".png", ".svg", ".pdf")


def run(options: Namespace) -> None:
    """List the exceptions of all group-bys, strongest first."""
    if options.plot is not None:
        if Path(options.plot).suffix.lower() not in _PICTURE_FORMATS:
            raise ValueError(f"--plot {options.plot} must end in {', '.join(_PICTURE_FORMATS)}")
        need("matplotlib", "cli").use("Agg")
    reader = steps.begin(options)
    sheet = reader.sheet
    dimensions = [chain for given in options.dimensions for chain in _hierarchies(sheet, given)]
    levels = [level for chain in dimensions for level in chain]
    measure = sheet.find(options.measure)
    data = choose_columns(reader, [measure], None, groups=levels)

    labels = {level: pa.array(sheet.labels(level), pa.string()) for level in levels}
    with steps.in_the_commands_terms(data, _HINTS):
        result = deviation.cube_exceptions(
            pa.table(labels | {measure: data.used[measure].values}),
            dimensions,
            measure,
            aggregate=options.aggregate,
            tau=options.threshold,
            fit=options.fit,
            nan_policy="omit",
            n_jobs=options.jobs,
        )
    counts = np.logical_and.reduce(
        [data.complete, *(np.asarray(cells.is_valid()) for cells in labels.values())]
    )
    rows = Rows(data, counts, excuses={None: "a dimension is blank"})

    cells = result.exceptions().to_pydict()
    members = [name for name in cells if name not in FIGURES]
    types = dict.fromkeys(members, str) | dict.fromkeys(FIGURES, float)
    listing = Listing(cells, types, {"value": measure}, blanks=dict.fromkeys(members, "(all)"))
    found = counted(len(listing), "exception") if len(listing) else "no exceptions"
    answer = Answer(
        f"{found} in the {options.aggregate}s of {measure} by {', '.join(result.dimensions)}",
        listing,
        lambda: {"exceptions": listing.records()} | rows.document(),
    )

    def draw(draft: Path) -> None:
        strongest = [
            level for level, name in zip(levels, members, strict=True) if cells[name][:1] != [None]
        ]
        figure: Any = plot.cube(result.view(*strongest)).figure
        figure.savefig(draft, format=Path(options.plot).suffix[1:].lower(), dpi=150)
        need("matplotlib.pyplot", "cli").close(figure)

    steps.deliver(options, rows, answer, writers={options.plot: draw} if options.plot else {})


def _hierarchies(sheet: Sheet, given: str) -> list[list[str]]:
    """'item,quarter/month' as [['item'], ['quarter', 'month']]. A column's own name comes first."""
    return [
        [
            sheet.find(level.strip())
            for level in ([part] if part in sheet.columns else part.split("/"))
        ]
        for part in ([given] if given in sheet.columns else given.split(","))
    ]
