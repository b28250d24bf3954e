"""Which columns count as measurements, and which names the rows."""

import numpy as np
import pandas as pd
import pytest
from cli_tools import measure

RANDOM = np.random.default_rng(0)
N = 40
MASS = RANDOM.normal(50, 5, N).round(2)
FIVE_DIGITS = RANDOM.choice(np.arange(10_000, 99_999), N, replace=False)


def with_column(name, cells):
    return pd.DataFrame({name: cells, "mass": MASS}).to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "cells", "why"),
    [
        ("id", FIVE_DIGITS, "ID"),
        ("CustomerID", FIVE_DIGITS % 7, "ID"),
        ("Invoice No.", FIVE_DIGITS, "ID"),
        ("badge number", FIVE_DIGITS, "ID"),
        ("Receipt No", [*range(1000, 997 + 3 * N, 3), 50_001], "ID"),
        ("Mobile Number", [*(9_000_000_000 + FIVE_DIGITS[1:]), 7_000_000_000], "ID"),
        ("No.", [*range(N - 1), 9999], "ID"),
        ("plot no", np.sort(FIVE_DIGITS) // 10 - 900, "ID"),
        ("patient", FIVE_DIGITS, "ID"),
        ("tag", [f"{number:06}" for number in FIVE_DIGITS], "ID"),
        ("run", np.arange(N), "row numbers"),
        ("run", np.delete(np.arange(N + 3), [4, 9, 20]), "row numbers"),
        ("day", [f"2024-03-{1 + day % 28:02}" for day in range(N)], "dates"),
        ("day", ["3 Mar 2024"] * N, "dates"),
        ("order date", 45_000 + FIVE_DIGITS % 300, "dates"),
        ("sampled", 45_000 + FIVE_DIGITS % 300, "dates"),
        ("timestamp", 1.7e9 + FIVE_DIGITS, "dates"),
        ("year", 2000 + FIVE_DIGITS % 20, "dates"),
        ("site", ["north", "south"] * (N // 2), "text"),
        ("seat", ["12A", "14B"] * (N // 2), "text"),
        (
            "berth",
            [*FIVE_DIGITS[:28], *(f"PC {n}" for n in range(12))],
            "text; 70% of it is numbers",
        ),
        ("version", [2.5] * N, "constant"),
        ("blank", [None] * N, "empty"),
        ("rare", [1.5, 2.5] + [None] * (N - 2), "no number in 38 of 40 rows"),
    ],
)
def test_left_out(name, cells, why):
    read = measure(with_column(name, cells))
    assert (list(read.used), read.left_out) == (["mass"], {name: why})


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("salary", FIVE_DIGITS),
        ("cell number", [*FIVE_DIGITS[1:], 30_000_000]),
        ("cell number", [*(100_000 + FIVE_DIGITS[1:]), 900_000]),
        ("Reynolds number", [*np.sort(FIVE_DIGITS)[1:], 900_000]),
        ("billed", FIVE_DIGITS),
        ("paid", FIVE_DIGITS),
        ("lines of code", FIVE_DIGITS),
        ("price index", FIVE_DIGITS),
        ("education_num", FIVE_DIGITS % 16),
        ("time", MASS[::-1]),
        ("days to date", FIVE_DIGITS % 300),
        ("run", [*range(N - 1), 500]),
        ("x", np.arange(N)),
        ("lead", ["<0.5"] * 12 + [1.5, 2.5] * 14),
        ("some", [None] * 10 + [1.5, 2.5] * 15),
    ],
)
def test_kept(name, cells):
    assert list(measure(with_column(name, cells)).used) == [name, "mass"]


def test_half_empty_columns_do_not_silence_the_table_together():
    frame = pd.DataFrame(RANDOM.normal(size=(N, 4)), columns=list("abcd"))
    frame.loc[:17, "b"] = frame.loc[25:, "c"] = np.nan
    read = measure(frame.to_csv(index=False))
    assert (list(read.used), read.complete.sum()) == (["a", "c", "d"], 25)


def test_a_counter_is_used_if_there_is_nothing_else():
    assert list(measure("n\n" + "\n".join(map(str, range(60)))).used) == ["n"]


def test_rows_are_named_by_the_column_that_tells_them_apart():
    frame = pd.DataFrame(
        {"site_id": FIVE_DIGITS % 3, "name": [f"n{n}" for n in range(N)], "mass": MASS}
    )
    text = frame.to_csv(index=False)
    assert measure(text).id == measure(text, "--columns", "mass").id == "name"
    assert measure(text, "--id", "Site ID").id == "site_id"


def test_some_numbers_are_quantities():
    names = [f"S{n}" for n in range(N)]
    numbers = dict.fromkeys(["copy number", "serial number"], FIVE_DIGITS)
    read = measure(pd.DataFrame({"sample": names, "mass": MASS} | numbers).to_csv(index=False))
    assert list(read.used) == ["mass", "copy number"]
    air = measure(pd.DataFrame({"NO": FIVE_DIGITS, "NO2": MASS, "site": names}).to_csv(index=False))
    assert (list(air.used), air.id) == (["NO", "NO2"], "site")


def test_columns_are_asked_for_by_name_in_any_case_or_by_number():
    text = 'id,Body Mass,"a,b"\n1,2,3\n2,5,1\n'
    assert list(measure(text, "--columns", "body_mass,1", "a,b").used) == ["Body Mass", "id", "a,b"]
    with pytest.raises(ValueError, match="no column 'Body Mas': did you mean 'Body Mass'"):
        measure(text, "--columns", "Body Mas")
    with pytest.raises(ValueError, match="column 'site' is not numeric: it holds 'north'"):
        measure(with_column("site", ["north"] * N), "--columns", "site")
