"""Files as people save them give the clean file's numbers, or a message that says why not."""

import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from cli_tools import measure, saved, values, workbook
from numpy.testing import assert_array_equal

IDS = ["A-1", "A-2", "A-3", "A-4", "A-5", "A-6"]
NUMBERS = np.array([[1.5, 1200], [2.25, 980], [-3, 15300], [4.125, 7], [0.5, 2100], [1234.5, 64]])
NAN = np.nan


def table(separator=",", number="{:g}".format, header=("id", "mass", "count"), end="\n"):
    rows = [header] * bool(header) + [
        (id, *map(number, row)) for id, row in zip(IDS, NUMBERS, strict=True)
    ]
    return "".join(separator.join(row) + end for row in rows)


def grouped(thousands, decimal, quote=""):
    marks = str.maketrans({",": thousands, ".": decimal})
    return lambda value: quote + f"{value:,g}".translate(marks) + quote


def inserted(line, at):
    lines = table().splitlines(keepends=True)
    return "".join([*lines[:at], line + "\n", *lines[at:]])


SAVED = {
    "clean": table(),
    "semicolons": table(";"),
    "tabs": table("\t"),
    "pipes": table("|"),
    "aligned spaces": table("   "),
    "space after comma": table(", "),
    "space before quote": table(", ", grouped(",", ".", '"')),
    "CRLF": table(end="\r\n"),
    "CR": table(end="\r"),
    "BOM": "\ufeff" + table(),
    "no final line end": table().rstrip(),
    "decimal comma": table(";", grouped("", ",")),
    "quoted decimal comma": table(",", grouped("", ",", '"')),
    "thousands commas": table(",", grouped(",", ".", '"')),
    "thousands points": table(";", grouped(".", ",")),
    "thousands spaces": table(";", grouped("\u202f", ",")),
    "thousands apostrophes": table(";", grouped("'", ".")),
    "exponents": table(number="{:.6E}".format),
    "typographic minus": table().replace("-3,1", "−3,1"),
    "accountants' minus": table().replace("-3,1", "(3),1"),
    "trailing minus": table().replace("-3,1", "3-,1"),
    "units": table(number="{:g} kg".format),
    "currency": table(number="${:g}".format),
    "full-width digits": table().replace("980", "９８０"),
    "title": "Weights, March\n\n" + table(),
    "padded title": "Weights,,\n,,\n" + table(),
    "export details": "Exported:,2024-03-01\nRows,6\n" + table(),
    "comments": "# made by a scale, model 7\n" + inserted("# paused", 3),
    "separator hint": "sep=;\n" + table(";"),
    "group names": "Item,Values,\n" + table(),
    "units row": inserted(",kg,pieces", 1),
    "row of no units": inserted(",-,-", 1),
    "empty rows": inserted("\n,,\n  ", 3) + "\n\n",
    "trailing separator": table(end=",\n"),
    "totals": table() + "Total,1239.875,19651\nMean,206.6,3275\n",
    "totals in another language": table() + "Yhteensä,1239.875,19651\n",
    "footnote": table() + "\nSource: the scale in room 2",
    "code fence": "```csv\n" + table() + "```\n",
    "quoted line break": table(header=("id", '"mass\n"', "count")),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_saved_forms_give_the_clean_table(text):
    read = measure(text)
    assert list(read.used) == ["mass", "count"]
    assert_array_equal(values(read), NUMBERS)
    assert read.ids(np.arange(6)) == IDS


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("1.5,2\n3,4.5\n7,1\n", ["column 1", "column 2"], [[1.5, 2], [3, 4.5], [7, 1]]),
        ("1,5;2\n3,5;4\n7,5;1\n", ["column 1", "column 2"], [[1.5, 2], [3.5, 4], [7.5, 1]]),
        ("1,2\n3,4\n7,1\n", ["column 1", "column 2"], [[1, 2], [3, 4], [7, 1]]),
        ("x\n1,5\n2,25\n9,5\n", ["x"], [[1.5], [2.25], [9.5]]),
        ("# Source: a scale\nx\n1\n5\n", ["x"], [[1], [5]]),
        ("s\tx\nS 1\t4\nS 200\t9\n", ["x"], [[4], [9]]),
        (
            "Title\n\nx,y\n1,2\n5,3\n7,1\n9,4\n8,8\n",
            ["x", "y"],
            [[1, 2], [5, 3], [7, 1], [9, 4], [8, 8]],
        ),
        ("mass in g\n1,5\n2\n9,5\n", ["mass in g"], [[1.5], [2], [9.5]]),
        ("1,5\n2\n9,5\n", ["column 1"], [[1.5], [2], [9.5]]),
        ("s,x\nND,1\nNE,5\nSD,3\n", ["x"], [[1], [5], [3]]),
        ("s,x\na,1\nb,5\nMean,3\nSD,2.8\nn,2\n", ["x"], [[1], [5]]),
        ('s,x\na,1\n"b\nc",5\nMax,3\n', ["x"], [[1], [5], [3]]),
        ("Na\n1\n5\n3\n", ["Na"], [[1], [5], [3]]),
        ("4\n1\n9\n", ["column 1"], [[4], [1], [9]]),
        ("x\nND\n1\n5\n3\n", ["x"], [[NAN], [1], [5], [3]]),
        ("s,x\na,ND\nb,1\nc,5\n", ["x"], [[NAN], [1], [5]]),
        ("s,x\na,1\nb,ND\nc,5\nd,2\n", ["x"], [[1], [NAN], [5], [2]]),
        ("s,x\na,1\n\nb,ND\nc,5\nd,2\ne,7\nf,3\n", ["x"], [[1], [NAN], [5], [2], [7], [3]]),
        ("land,2019,2020\na,1,2\nb,5,3\n", ["2019", "2020"], [[1, 2], [5, 3]]),
        (",0,1\n0,1.5,2.5\n1,5.5,3.5\n", ["0", "1"], [[1.5, 2.5], [5.5, 3.5]]),
        ("# a b\n1 2\n5 3\n", ["a", "b"], [[1, 2], [5, 3]]),
        ('"a" "b"\n"x" 1 2\n"y" 5 3\n', ["a", "b"], [[1, 2], [5, 3]]),
        ("x,x\n1,2\n5,3\n", ["x", "x (column 2)"], [[1, 2], [5, 3]]),
        ("a,b,note\n1,2\n5,3,ok\n7,4\n", ["a", "b"], [[1, 2], [5, 3], [7, 4]]),
        ("a,b\n1,\n2,\n5,3\n7,4\n8,9\n", ["a", "b"], [[1, NAN], [2, NAN], [5, 3], [7, 4], [8, 9]]),
        ('s,a\n5" pipe,1\n"x\ny",5\nz,3\n', ["a"], [[1], [5], [3]]),
        ("a;b\n1.234;1,5\n987;2,5\n", ["a", "b"], [[1234, 1.5], [987, 2.5]]),
        ("a,b\n1.234,1\n987,2\n", ["a", "b"], [[1.234, 1], [987, 2]]),
        ("a,ok\n1,TRUE\n5,false\n", ["a", "ok"], [[1, 1], [5, 0]]),
    ],
)
def test_shapes_of_table(text, names, expected):
    read = measure(text)
    assert list(read.used) == names
    assert_array_equal(values(read), expected)


@pytest.mark.parametrize(
    "missing", ["", " ", "NA", "n/a", "NaN", "null", "-", "?", "#DIV/0!", "inf"]
)
def test_spellings_of_missing_are_not_strays(missing):
    read = measure(table().replace("980", missing))
    assert read.gaps(np.array([0, 1])) == ["", "count is missing"]
    assert not len(read.used["count"].strays)


@pytest.mark.parametrize("stray", ["about 980", "<5", "980 kg", "9.8.0", "10²", "98O0", '"9,8"'])
def test_a_stray_cell_is_reported_and_its_column_kept(stray):
    read = measure(table().replace("980", stray).replace(",7\n", ",7.5\n").replace(",64", ",6.5"))
    assert np.flatnonzero(~read.complete).tolist() == [1]
    assert f"column count: {stray.strip(chr(34))!r} in row 2 (A-2)" in read.notes()[-1]


def test_one_telling_cell_far_down_settles_the_decimal_mark():
    cells = ["1.234"] * 1001 + ["12,5"] + ["987"] * 2000
    read = measure("a;b\n" + "".join(f"{cell};x\n" for cell in cells))
    assert_array_equal(np.unique(values(read)), [12.5, 987, 1234])


@pytest.mark.parametrize(
    ("cell", "mark", "value"), [("1.234", ",", 1234), ("1,234", ",", 1.234), ("1,234", ".", 1234)]
)
def test_an_unclear_decimal_mark_is_asked_for(cell, mark, value):
    text = f"a;b\n{cell};1\n987;5\n"
    with pytest.raises(ValueError, match=f"column 'a', {cell} may .* --decimal"):
        measure(text)
    assert values(measure(text, "--decimal", mark))[0, 0] == value


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"a,b\n", "no data rows"),
        (bytes(range(256)), "not utf-8 text"),
        (table().encode("utf-16"), "--encoding"),
        (table().encode("utf-16-le"), "NUL bytes.*--encoding"),
        (inserted("é,1,2", 2).encode("cp1252"), "0xe9 on line 3.*--encoding"),
        (table()[:-5], "cut short: line 7 has 2 of 3 fields"),
        (table() + 'A-7,1,"2', "line 8 opens a quote"),
        (inserted('"A,1,2', 2) + '"B",1,2\n', "line 3 opens a quote"),
        (inserted("A,1,5,2", 2), "line 3 has 4 fields"),
        ("id,x\nA,12,5\nB,13,1\nC,11,7\n", "line 2 has 3 fields"),
        ("mass, g\n2\n3\n1,5\n9,5\n4,5\n", "may be one column or two"),
        ("x,y\n1,2\n5,3\n7,1\n9", "cut short"),
        ("name\nS 1\nS 2\nS 9\n", r"among name \(text\)"),
        ("a,b\nx,y\nz,w\n", r"no column of measurements among a \(text\)"),
        (workbook([[1, 2]])[:-40], "damaged or cut short"),
        (pd.DataFrame({"a": [1]}).to_parquet()[:-9], "damaged or cut short"),
        (b"\x93NUMPY\1\0", "not a readable .npy"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_files_name_the_cause(data, message):
    with pytest.raises(ValueError, match=message):
        measure(data)


def test_options_settle_what_the_file_cannot():
    assert_array_equal(values(measure("1,5\n2,5\n", "--delimiter", ";")), [[1.5], [2.5]])
    assert list(measure("7,3\n1,2\n5,4\n", "--header-row", "1").used) == ["7", "3"]
    assert len(measure("x,y\n1,2\n5,4\n", "--header-row", "0").sheet) == 3
    assert_array_equal(values(measure(table().encode("utf-16"), "--encoding", "utf-16")), NUMBERS)


def test_transposed_text():
    rows = zip(*(line.split(",") for line in table().splitlines()), strict=True)
    read = measure("A title\n" + "".join(",".join(row) + "\n" for row in rows), "--transpose")
    assert_array_equal(values(read), NUMBERS)
    assert read.ids(np.arange(6)) == IDS


def test_workbook_with_notes_first_a_title_and_numbers_as_text():
    rows = [
        [None, id, *row, datetime.date(2024, 3, 1)]
        for id, row in zip(IDS, NUMBERS.tolist(), strict=True)
    ]
    rows[0][2] = "1.5"
    data = workbook([["Read me"]], [["Weights"], [], [None, "id", "mass", "count", "day"], *rows])
    read = measure(data)
    assert_array_equal(values(read), NUMBERS)
    assert read.left_out == {"id": "ID", "day": "dates"}
    with pytest.raises(ValueError, match="no sheet 'x'; the sheets are Sheet1, Sheet2"):
        measure(data, "--sheet", "x")


def test_a_stored_number_is_not_read_by_the_marks_of_text_cells():
    read = measure(workbook([["a", "b"], [1.234, "1,5"], [987, "2,5"], ["n/a", "7,5"]]))
    assert_array_equal(values(read), [[1.234, 1.5], [987, 2.5], [NAN, 7.5]])


def test_parquet_and_npy():
    frame = pd.DataFrame(NUMBERS, pd.Index(IDS, name="id"), ["mass", "count"])
    frame["site"] = pd.Categorical(list("aabbcc"))
    frame["when"] = pd.to_datetime(np.arange(6) + 10**18)
    read = measure(frame.to_parquet())
    assert_array_equal(values(read), NUMBERS)
    assert (read.id, read.left_out) == ("id", {"site": "text", "when": "dates", "id": "ID"})

    stored = io.BytesIO()
    np.save(stored, NUMBERS.T.astype(">f4"))
    assert_array_equal(values(measure(stored.getvalue(), "--transpose")), NUMBERS)


@pytest.mark.parametrize("late", ["7.25", "", "NA", "oops"])
def test_a_large_file_reads_as_a_small_one_does(late, monkeypatch):
    lines = [f"00{n};{n}.5;{n + 1}.00{n % 9};1.50" for n in range(30)]
    text = "\n".join(["id;x;y;dose", *lines, f"9;{late};987;1.50\n"])
    small = measure(text)
    monkeypatch.setattr("hcvote._cli.reading.body._BLOCK_BYTES", 100)
    large = measure(text)
    assert (large.sheet.columns["x"].type == "double") == (late in ("7.25", ""))
    assert_array_equal(values(large), values(small))
    assert (large.notes(), large.sheet.row(7)) == (small.notes(), small.sheet.row(7))


@pytest.mark.parametrize("separator", [",", " "])
def test_very_long_lines(separator):
    numbers = np.random.default_rng(0).normal(size=(7, 1500))
    lines = [
        [f'"column number {at:09}"' for at in range(1500)],
        *(map(repr, row) for row in (numbers / 1e5).tolist()),
    ]
    read = measure("\n".join(map(separator.join, lines)))
    assert_array_equal(values(read), numbers / 1e5)


def test_a_duration_too_long_to_read_is_refused():
    book = openpyxl.load_workbook(io.BytesIO(workbook([["x"], [1], [1e12], [2]])))
    book.active["A3"].number_format = "[h]:mm"
    with pytest.raises(ValueError, match="formatted as a time holds too large a number"):
        measure(saved(book))
