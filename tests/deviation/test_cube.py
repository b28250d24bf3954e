import pickle
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from hcvote.deviation import cube_exceptions

MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905
DIMENSIONS = {"item": "item", "place": "place", "time": ["quarter", "month"]}


def sales(noise=0.02):
    """Every item doubles in December."""
    table = pd.DataFrame(product("ABCDEFGH", "NESW", range(12)), columns=["item", "place", "m"])
    table["quarter"], table["month"] = table["m"] // 3 + 1, [MONTHS[m] for m in table["m"]]
    # Uniform noise has no tails, so it makes no exceptions of its own.
    wobble = 1 + np.random.default_rng(0).uniform(-noise, noise, len(table))
    table["sold"] = (100 + 30 * (table.index // 48)) * np.where(table["m"] == 11, 2, 1) * wobble
    return table.drop(columns="m")


def with_a_slump():
    table = sales()
    row = table.query("item == 'C' and place == 'S' and month == 'Jun'").index[0]
    table.loc[row, "sold"] *= 0.5
    return table, row


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("fit", ["robust", "paper"])
def test_a_shared_december_rise_shows_only_in_the_monthly_totals(noise, fit):
    table = sales(noise).query("place == 'N'")
    result = cube_exceptions(table, ["item", "month"], "sold", fit=fit)
    assert result.view("month").members == {"month": MONTHS}
    assert np.flatnonzero(result.view("month").self_exp).tolist() == [11]
    assert not result.view("item", "month").self_exp.any()
    assert result.exceptions()[["item", "month"]].to_numpy().tolist() == [[None, "Dec"]]


def test_following_path_exp_leads_to_the_planted_cell():
    table, row = with_a_slump()
    result = cube_exceptions(table, DIMENSIONS, "sold")
    view = result.view()
    for dimension in ("item", "time", "place", "time"):
        best = int(view.path_exp[dimension].argmax())
        view = view.drill(dimension, {name: own[best] for name, own in view.members.items()})
    assert view.where == {"item": "C", "quarter": 2, "place": "S"}
    assert view.members["month"][view.self_exp.argmax()] == "Jun"
    assert view.z.min() < -10
    assert result.outliers[0] == row
    assert_allclose(result.expected[row], 160, 0.05)


def test_a_gross_cell_does_not_implicate_its_short_line():
    table, row = with_a_slump()
    assert cube_exceptions(table, DIMENSIONS, "sold").outliers.tolist() == [row]


def test_indicators_by_definition_in_a_sparse_cube():
    table = with_a_slump()[0].sample(frac=0.6, random_state=0)
    result = cube_exceptions(table, DIMENSIONS, "sold", tau=1)
    choices = product([[], ["item"]], [[], ["place"]], [[], ["quarter"], ["quarter", "month"]])
    views = {tuple(a + b + c): result.view(*a, *b, *c) for a, b, c in choices}
    cells = {levels: view.to_frame().to_dict("records") for levels, view in views.items()}
    for levels, own in cells.items():
        for cell in own[::5]:
            inside = (table[list(levels)] == [cell[level] for level in levels]).all(axis=1)
            assert_allclose(cell["value"], table["sold"][inside].sum())
            beneath = [
                (set(finer) - set(levels), other["self_exp"])
                for finer in cells
                if set(finer) > set(levels)
                for other in cells[finer]
                if all(other[level] == cell[level] for level in levels)
            ]
            assert cell["in_exp"] == max((surprise for _, surprise in beneath), default=0)
            for name in views[levels].path_exp:
                chain = set(result.dimensions[name])
                assert cell[f"path_exp_{name}"] == max(s for added, s in beneath if added & chain)
    assert result.n_exceptions == len(result.exceptions())
    assert result.n_exceptions == sum(
        cell["self_exp"] > 0 for own in cells.values() for cell in own
    )


@pytest.mark.parametrize("fit", ["robust", "paper"])
def test_the_fit_by_definition(fit):
    rng = np.random.default_rng(0)
    mean = np.multiply.outer(np.outer(rng.uniform(2, 40, 9), rng.uniform(5, 9, 17)), [1, 9])
    y = rng.poisson(mean) + 1.0
    e = np.log(y)
    for axis in [0, 1, 2] * (10 if fit == "robust" else 1):
        e -= np.expand_dims(stats.trim_mean(e, 0.125, axis), axis)
    expected = y / np.exp(e)

    def variance(rho):
        law = expected**rho
        return law * np.mean((y - expected) ** 2 / law) if fit == "robust" else law

    def cost(rho):
        return -stats.norm.logpdf(y, expected, np.sqrt(variance(rho))).sum()

    rho = optimize.minimize_scalar(cost, bounds=(0, 2), options={"xatol": 1e-9}).x
    table = dict(zip("abcy", [*np.indices(y.shape).reshape(3, -1), y.ravel()], strict=True))
    view = cube_exceptions(table, ["a", "b", "c"], "y", fit=fit).view("a", "b", "c")
    assert_allclose(view.expected, expected.ravel())
    assert_allclose(view.z, ((y - expected) / np.sqrt(variance(rho))).ravel(), 1e-5)


@pytest.mark.parametrize("unit", [1e-200, 0.01, 1e200])
@pytest.mark.parametrize("fit", ["robust", "additive"])
def test_neither_unit_nor_row_order_matters(unit, fit):
    table = with_a_slump()[0]
    other = table.assign(sold=table["sold"] * unit).sample(frac=1, random_state=0)
    first, second = (cube_exceptions(t, DIMENSIONS, "sold", fit=fit) for t in (table, other))
    assert_allclose(second.to_frame()["score"].sort_index(), first.scores, atol=1e-6)


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table, dict])
def test_any_table_gives_the_same(convert):
    table = with_a_slump()[0]
    result = cube_exceptions(convert(table.to_dict("list")), DIMENSIONS, "sold")
    expected = cube_exceptions(table, DIMENSIONS, "sold")
    assert repr(pickle.loads(pickle.dumps(result))) == repr(expected)
    assert len(result.exceptions()) == expected.n_exceptions
    assert "path_exp_place" in repr(result.view("item", "month"))


def test_rows_of_a_cell_are_aggregated_and_share_its_verdict():
    table, row = with_a_slump()
    whole, halves = cube_exceptions(table, DIMENSIONS, "sold"), pd.concat([table, table])
    result = cube_exceptions(halves, DIMENSIONS, "sold", aggregate="mean")
    assert result.outliers[:2].tolist() == [row, row + len(table)]
    assert_allclose(result.scores[: len(table)], whole.scores)
    assert_allclose(result.view().value, table["sold"].mean())


def test_a_dimension_with_one_member_hides_nothing():
    table, row = with_a_slump()
    result = cube_exceptions(table.assign(year=2024), {**DIMENSIONS, "year": "year"}, "sold")
    assert result.outliers[0] == row


def test_a_cell_with_nothing_to_compare_to_is_not_scored():
    table = sales().query("item != 'H' or (place == 'N' and month == 'Jan')")
    result = cube_exceptions(table, DIMENSIONS, "sold")
    assert np.array_equal(result.scored, table["item"] != "H")


def test_very_many_possible_cells_cost_only_the_occupied_ones():
    codes = np.random.default_rng(0).integers(0, 10**6, (6, 3000))
    table = dict(zip("abcdef", codes, strict=True)) | {"y": np.ones(3000)}
    view = cube_exceptions(table, [list("abc"), list("def")], "y").view("c", "f")
    assert list(zip(*view.members.values(), strict=True)) == sorted(map(tuple, codes.T.tolist()))


def test_zero_cells_need_the_additive_fit():
    table, row = with_a_slump()
    table.loc[row, "sold"] = 0
    with pytest.raises(
        ValueError, match=r"item=C, place=S, quarter=2, month=Jun totals 0.*additive"
    ):
        cube_exceptions(table, DIMENSIONS, "sold")
    assert cube_exceptions(table, DIMENSIONS, "sold", fit="additive").outliers[0] == row


@pytest.mark.parametrize("column", ["sold", "month"])
def test_missing_values(column):
    table, row = with_a_slump()
    table.loc[3, column] = None
    with pytest.raises(ValueError, match=f"row 3, column '{column}' is missing"):
        cube_exceptions(table, DIMENSIONS, "sold")
    result = cube_exceptions(table, DIMENSIONS, "sold", nan_policy="omit")
    assert (result.outliers[0], np.flatnonzero(~result.scored).tolist()) == (row, [3])


def test_whole_number_labels_stay_whole_among_totals():
    found = cube_exceptions(with_a_slump()[0], DIMENSIONS, "sold").exceptions()
    assert set(map(type, found["quarter"])) == {int, type(None)}


def test_a_level_may_be_named_like_a_figure():
    view = cube_exceptions({"z": [2, 1], "y": [5, 6]}, "z", "y").view("z")
    assert view.to_frame()[["z_label", "value"]].to_numpy().tolist() == [[1, 6], [2, 5]]


def test_bad_input_is_named():
    table = sales()
    result = cube_exceptions(table, DIMENSIONS, "sold")
    for call, message in [
        (lambda: cube_exceptions(table, ["item", "year"], "sold"), "'year' is not a column"),
        (lambda: cube_exceptions(table, ["item", "item"], "sold"), "each once"),
        (lambda: cube_exceptions(table, ["item"], "month"), "numeric column, got month"),
        (lambda: cube_exceptions(table, ["sold"], "sold"), "both the measure and a dimension"),
        (lambda: cube_exceptions(table, list("abcdefghijk"), "sold"), "2,048 group-bys"),
        (lambda: cube_exceptions({"a": [1], "y": [1, 2]}, "a", "y"), "each of 2 rows"),
        (lambda: cube_exceptions({"a": [1, 2], "y": [1e308] * 2}, "a", "y"), "too large"),
        (lambda: result.view("year"), "a level must be one of"),
        (lambda: result.view(where={"item": "Z"}), "no member 'Z'"),
        (lambda: result.view(where={"quarter": 1, "month": "Dec"}), "no cell has"),
        (lambda: result.view("item").drill("item"), "finest level"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(MemoryError, match="fewer dimensions"):
        cube_exceptions(table, DIMENSIONS, "sold", memory_limit=1000)


@pytest.mark.parametrize("dimensions", [["item", "month"], ["month", "item"]])
@pytest.mark.parametrize(("items", "months"), [(30, 6), (300, 6), (60, 12)])
def test_items_that_each_sell_for_a_few_months(dimensions, items, months):
    rng = np.random.default_rng(0)
    item = np.arange(items).repeat(months)
    month = item + np.arange(len(item)) % months
    sold = rng.lognormal(size=items)[item] * 1.02**month * rng.lognormal(size=999)[month]
    table = {"item": item, "month": month, "sold": sold}
    exact = cube_exceptions(table, dimensions, "sold")
    np.testing.assert_allclose(exact.expected, sold, rtol=1e-9)
    assert not len(exact.outliers)
    sold *= rng.lognormal(0, 0.01, len(sold))
    sold[88] *= 0.85
    assert cube_exceptions(table, dimensions, "sold").outliers[0] == 88
