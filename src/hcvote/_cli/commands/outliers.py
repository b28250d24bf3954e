"""`hcvote detect` and `hcvote vote`."""

from argparse import Namespace
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ... import MODES, detect, load, vote
from ..._detectors.model import Detection, Model
from ..._detectors.voted import Voted
from ..._extras import need
from ..._input import Columns, as_table
from ..._result import strongest_first
from ..._types import Ints, Progress
from ..columns import Measurements, choose_columns
from ..labels import KnownGroups, typed
from ..listing import Answer, Listing
from ..outputs import Writer
from ..reading.numbers import NumberReader
from ..reading.sheet import listed
from ..rows import Groups, Rows
from ..terminal import progress_bar
from . import steps

_LEAST_ROWS = 3
_GROUPS_LISTED = 4
_CELLS_EXPLAINED = 1 << 18  # at a time; a result of so few keeps all its rows
_HINTS = {"n_outliers": "-n", "by leaves": "--by leaves"}


class Finding(NamedTuple):
    """A result, the reason for each outlier, and what kept a group from being scored."""

    result: Voted
    reasons: list[str]
    excuse: Callable[[Hashable], str]


def run(options: Namespace) -> None:
    """List the outliers, strongest first, each with its reason."""
    if options.report is not None:
        need("matplotlib", "cli")
    model = None if options.model is None else _load(options)
    reader = steps.begin(options)
    data, by = _choose(options, reader, model)
    groups = steps.group_labels(data.sheet, by)
    if model is None and (complete := int(data.complete.sum())) < _LEAST_ROWS:
        raise ValueError(
            f"need at least {_LEAST_ROWS} rows with a number in each of "
            f"{listed(list(data.used))}, got {complete}"
        )
    with steps.in_the_commands_terms(data, _HINTS), progress_bar(options.command) as progress:
        if options.command == "vote":
            result, reasons, excuse = _vote(options, data, groups, progress)
        elif model is None:
            result, reasons, excuse = _detect(options, data, by, progress)
        else:
            result, reasons, excuse = _score(options, data, by, model, progress)

    excuses = {group: excuse(group) for group in set(groups or ()) - {None}}
    rows = Rows(data, result.scored, groups, excuses)
    outliers, settings = result.outliers, _settings(options, result, by)
    flagged = rows.listing(
        outliers,
        votes=result.ballots[:, outliers].sum(axis=0).tolist(),
        score=result.scores[outliers].tolist(),
        reason=reasons,
    )
    answer = Answer(
        rows.verdict(len(outliers)),
        flagged,
        lambda: {"outliers": flagged.records()} | rows.document() | {"settings": settings},
    )
    writers: dict[str, Writer] = {}
    if options.report is not None:
        from .pictures import report_writer

        writers[options.report] = report_writer(options.source.name, rows, result, answer, settings)
    if options.save_model is not None and isinstance(result, Detection):
        writers[options.save_model] = result.model.save
    full = None
    if options.all_rows:
        every = _all_rows(rows, result, reasons)
        full = Answer(answer.headline, every, lambda: answer.document() | {"rows": every.records()})
    steps.deliver(options, rows, answer, full, outliers, writers)


def _load(options: Namespace) -> Model:
    if options.save_model is not None or not options.scale or options.exclude:
        raise ValueError(
            "--model is a finished fit: it takes no --save-model, --no-scale or --exclude"
        )
    model = load(options.model)
    if model.by is None and options.by:
        raise ValueError("the model was fitted without groups, so it takes no --by")
    if model.by == () and not options.by:
        raise ValueError("the model was fitted by group: name the column with --by")
    return model


def _choose(
    options: Namespace, reader: NumberReader, model: Model | None
) -> tuple[Measurements, list[str]]:
    """The measurements, and the columns that name the groups."""
    sheet = reader.sheet
    wanted, by = sheet.find_all(options.columns), sheet.find_all(options.by)
    if model is not None:
        try:
            fitted = [sheet.find(name, by_number=False) for name in model.columns or ()]
            by = by or [sheet.find(str(name), by_number=False) for name in model.by or ()]
        except ValueError as error:
            raise ValueError(f"the file does not match the model: {error}") from None
        if fitted and wanted and set(wanted) != set(fitted):
            raise ValueError(
                f"the model fixes the columns, as {listed(fitted)}: leave out --columns"
            )
        wanted = fitted or wanted
    # A model should notice when a column that was constant changes.
    keep_constants = options.save_model is not None or model is not None
    data = choose_columns(
        reader,
        wanted,
        options.id,
        groups=by,
        excluded=options.exclude,
        keep_constants=keep_constants,
    )
    if both := [name for name in by if name in data.used]:
        raise ValueError(f"column {both[0]!r} cannot both name the groups and be measured")
    return data, by


def _detect(
    options: Namespace, data: Measurements, by: list[str], progress: Progress | None
) -> Finding:
    table: Any = data.table if by else data.columns
    for name in by:
        table = table.append_column(name, typed(data.sheet.labels(name)))
    result = detect(
        table,
        options.n_outliers,
        **({} if options.threshold is None else {"threshold": options.threshold}),
        scale=options.scale,
        by=by or None,
        nan_policy="omit",
        n_jobs=options.jobs,
        progress=progress,
    )
    reasons = _reasons(result, lambda rows: result.model.detect(table.take(rows)))
    return Finding(result, reasons, _too_small(_LEAST_ROWS))


def _score(
    options: Namespace, data: Measurements, by: list[str], model: Model, progress: Progress | None
) -> Finding:
    known = KnownGroups(model.fits)
    # The columns were matched by name already, though perhaps in another letter case.
    model = replace(model, columns=None)
    labels = known.labels(map(data.sheet.labels, by)) if by else None
    result = model.detect(
        data.columns,
        options.n_outliers,
        threshold=options.threshold,
        by=labels,
        nan_policy="omit",
        n_jobs=options.jobs,
        progress=progress,
    )

    def again(rows: Ints) -> Detection:
        return model.detect(data.columns.take(rows), by=labels and [labels[row] for row in rows])

    names = listed(known.names, _GROUPS_LISTED)
    return Finding(
        result,
        _reasons(result, again),
        lambda group: f"the model does not know its group {group!r} (it knows {names})",
    )


def _vote(
    options: Namespace, data: Measurements, groups: Groups, progress: Progress | None
) -> Finding:
    def ballot(table: Columns, progress: Callable[[float], object] | None) -> Voted:
        return vote(
            table,
            options.n_outliers,
            per_mode=options.per_mode,
            nan_policy="omit",
            n_jobs=options.jobs,
            progress=progress,
        )

    if groups is None:
        result = ballot(data.columns, progress)
        return Finding(result, [why.reason for why in result.explain()], _too_small(_LEAST_ROWS))
    table, least = (
        as_table(data.columns, nan_policy="omit", by=groups),
        max(_LEAST_ROWS, options.n_outliers + 1),
    )
    members = [table.rows[own] for own in (table.groups or {}).values() if len(own) >= least]
    if not members:
        raise ValueError(f"by leaves no group with the {least} rows that this vote needs")
    scores, ballots = np.full(len(groups), np.nan), np.zeros((len(MODES), len(groups)), bool)
    reasons: dict[int, str] = {}
    for done, own in enumerate(members, 1):
        result = ballot(data.columns.take(own), None)
        scores[own], ballots[:, own] = result.scores, result.ballots
        reasons |= {int(own[why.row]): why.reason for why in result.explain()}
        if progress is not None:
            progress(done / len(members))
    outliers = strongest_first(scores, np.isin(np.arange(len(groups)), list(reasons)))
    whole = Voted(
        method="vote",
        outliers=outliers,
        scores=scores,
        origin=table.origin,
        modes=MODES,
        ballots=ballots,
    )
    return Finding(whole, [reasons[row] for row in outliers.tolist()], _too_small(least))


def _too_small(least: int) -> Callable[[Hashable], str]:
    return lambda _: f"its group has fewer than {least} complete rows"


def _reasons(result: Detection, again: Callable[[Ints], Detection]) -> list[str]:
    """A reason for each outlier. Those that a large result has not kept are scored `again`."""
    with suppress(ValueError):
        return [why.reason for why in result.explain()]
    lowest = result.scores.item(result.outliers[-1])  # so that no outlier passes for ordinary
    batches = -(-len(result.outliers) * result.model.n_columns // _CELLS_EXPLAINED)
    return [
        why.reason
        for rows in np.array_split(result.outliers, min(batches, len(result.outliers)))
        for why in again(rows).decide(threshold=lowest).explain(np.arange(len(rows)))
    ]


def _all_rows(rows: Rows, result: Voted, reasons: list[str]) -> Listing:
    unscored = np.flatnonzero(~rows.scored)
    reason, votes = np.full(len(rows.scored), "", object), result.votes.astype(object)
    reason[result.outliers] = reasons
    reason[unscored], votes[unscored] = (
        [f"not scored: {why}" for why in rows.why_unscored(unscored)],
        None,
    )
    return rows.listing(
        np.arange(len(reason)),
        outlier=result.mask.tolist(),
        votes=votes.tolist(),
        score=result.scores.tolist(),
        reason=reason.tolist(),
    )


def _settings(options: Namespace, result: Voted, by: list[str]) -> dict[str, Any]:
    settings = {
        "method": options.command,
        "modes": len(result.modes),
        "n_outliers": options.n_outliers,
    }
    if isinstance(result, Detection):
        settings["threshold"] = result.threshold
        settings |= {"model": options.model} if options.model else {"scale": options.scale}
        settings["sample"] = None if result.sample is None else len(result.sample)
    else:
        settings["per_mode"] = options.per_mode or options.n_outliers
    settings["by"] = by or None
    return {name: value for name, value in settings.items() if value is not None}
