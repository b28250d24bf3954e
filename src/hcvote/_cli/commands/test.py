"""`hcvote test`: a significance test on one column, for each batch."""

from argparse import Namespace
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ... import stats
from ..._input import as_table
from ..._types import Ints
from ..columns import Measurements, choose_columns
from ..listing import Answer, Listing
from ..reading.sheet import listed
from ..rows import Groups, Rows
from . import steps

_HINTS = {
    "max_outliers": "--max-outliers",
    "alpha must": "--alpha must",
    "k must": "-k must",
    "model must": "for this test, --distribution must",
}
_MOST_SUSPECTS = 10
_HEADINGS = {"pvalue": "p", "sd": "SD", "mean_after": "mean after", "sd_after": "SD after"}


def run(options: Namespace) -> None:
    """Print n, the statistic, its critical value, the verdict, and mean and SD before and after."""
    test = _test(options)
    reader = steps.begin(options)
    by = reader.sheet.find_all(options.by)
    wanted = [] if options.column is None else [reader.sheet.find(options.column)]
    data = choose_columns(reader, wanted, options.id, groups=by)
    if len(data.used) > 1:
        raise ValueError(f"say which column to test with --column: {listed(list(data.used))}")
    groups = steps.group_labels(data.sheet, by)
    with steps.in_the_commands_terms(data, _HINTS):
        result = test(data.table, by=groups, nan_policy="omit")
    untested = {
        label: f"its group was not tested ({why})" for label, why in result.not_tested.items()
    }
    rows = Rows(data, result.scored, groups, untested)

    ((name, numbers),) = data.used.items()
    outliers = result.outliers
    summary = _summary(data, result, groups, " / ".join(by))

    def about(chosen: Ints, **cells: list[Any]) -> Listing:
        value, score = numbers.values[chosen].tolist(), result.scores[chosen].tolist()
        return rows.listing(chosen, **cells, value=value, score=score)

    def document() -> dict[str, Any]:
        found = {"outliers": about(outliers).records(), "tests": summary.records()}
        settings = {"method": result.method, "alpha": result.alpha}
        return found | settings | rows.document()

    level = "" if result.alpha is None else f" at alpha {result.alpha:g}"
    headline = f"{result.method} on {name}{level}: {rows.verdict(len(outliers))}"
    full = None
    if options.all_rows:
        every = about(np.arange(len(data.sheet)), outlier=result.mask.tolist())
        full = Answer(headline, every, lambda: document() | {"rows": every.records()})
    answer = Answer(headline, summary, document)
    steps.deliver(options, rows, answer, full, outliers)


def _test(options: Namespace) -> Callable[..., stats.TestResult]:
    """The chosen test with its settings. One that it has no use for is refused, not ignored."""
    method, count = options.method, options.max_outliers
    settings = {"alpha": options.alpha, "side": options.side, "model": options.distribution}
    settings = {name: value for name, value in settings.items() if value is not None}
    if method == "chauvenet" and settings.keys() - {"model"}:
        raise ValueError("Chauvenet's criterion has no --alpha and no --side")
    if method not in ("esd", "tietjen-moore"):
        if count is not None:
            raise ValueError("-k is for --method esd and --method tietjen-moore")
        return partial(getattr(stats, method), **settings)
    if method == "esd":
        return partial(_esd, count=count, **settings)
    if count is None:
        raise ValueError(f"--method {method} needs -k, the number of suspects")
    return partial(stats.tietjen_moore, k=count, **settings)


def _esd(x: Any, count: int | None, by: Groups, **settings: Any) -> stats.TestResult:
    """Without a count, a third of a typical group's values are suspects."""
    if count is None:
        table = as_table(x, nan_policy="omit", min_rows=0, by=by)
        sizes = [len(rows) for rows in (table.groups or {None: table.rows}).values()]
        count = int(np.clip(np.median(sizes) // 3, 1, _MOST_SUSPECTS))
    result = stats.generalized_esd(x, count, by=by, **settings)
    return replace(result, method=f"{result.method} of up to {count}")


def _summary(data: Measurements, result: stats.TestResult, groups: Groups, by: str) -> Listing:
    """A record for each group."""
    figures = result.summary().to_pydict()
    labels = figures.get("group", [None])
    (numbers,) = data.used.values()
    named: dict[Hashable, list[str]] = {label: [] for label in labels}
    for row, name in zip(result.outliers.tolist(), data.name_rows(result.outliers), strict=True):
        named[None if groups is None else groups[row]].append(
            f"{numbers.values[row]:.12g} in {name}"
        )

    def verdict(label: Hashable, sd_after: float) -> str:
        if label in result.not_tested:
            return f"not tested: {result.not_tested[label]}"
        if not named[label]:
            return "no outlier"
        doubt = " (the rest are equal, so rounding alone may explain it)" * (sd_after == 0)
        return f"outlier{'s' * (len(named[label]) > 1)}: {listed(named[label])}{doubt}"

    shown = (
        "group",
        "n",
        "statistic",
        "critical",
        "pvalue",
        "mean",
        "sd",
        "mean_after",
        "sd_after",
    )
    columns = {name: figures[name] for name in shown if name in figures}
    columns["verdict"] = list(map(verdict, labels, figures["sd_after"]))
    return Listing(columns, headings=_HEADINGS | {"group": by})
