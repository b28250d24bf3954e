"""`hcvote cluster`."""

from argparse import Namespace

import numpy as np

from ... import build_tree
from ..._input import as_table
from ..._result import counted
from ..._scaling import tamed
from ..columns import choose_columns
from ..listing import Answer
from ..reading.sheet import listed
from ..rows import Rows
from ..terminal import progress_bar
from . import steps


def run(options: Namespace) -> None:
    """List each row's cluster, numbered from 1 in order of appearance."""
    reader = steps.begin(options)
    wanted = reader.sheet.find_all(options.columns)
    data = choose_columns(reader, wanted, options.id, excluded=options.exclude)

    table = as_table(data.columns, nan_policy="omit", min_rows=2)
    if options.clusters > len(table.rows):
        raise ValueError(
            f"--clusters {options.clusters} is more than the {len(table.rows)} complete rows"
        )
    values = table.values
    if options.scale:
        values = tamed(values, 0)[0]
        spread = values.std(axis=0)
        values = (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)
    with steps.in_the_commands_terms(data, rows=table.rows), progress_bar("clustering") as progress:
        tree = build_tree(
            values, options.method, options.metric, n_jobs=options.jobs, progress=progress
        )
    labels = tree.cut(options.clusters)

    cluster = [label or None for label in table.aligned(labels + 1, 0).tolist()]
    rows = Rows(data, data.complete)
    listing = rows.listing(np.arange(len(data.sheet)), cluster=cluster)
    sizes = np.bincount(labels).tolist()
    headline = (
        f"{counted(len(sizes), 'cluster')} by {options.method}-{options.metric}, "
        f"of {listed([f'{size:,}' for size in sizes])} rows"
    )
    answer = Answer(
        headline,
        listing,
        lambda: {"rows": listing.records(), "sizes": sizes} | rows.document(),
    )
    steps.deliver(options, rows, answer)
