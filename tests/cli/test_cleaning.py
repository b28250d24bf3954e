"""Cleaning removes the chosen records and nothing else."""

import datetime
import decimal
import io

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_tools import measure, saved, without, workbook
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

TOP = "Müller's weights\r\n\r\nid;note;mass\r\n"
RECORDS = [
    "007;NA;1,50\r\n",
    '008;"two\r\nlines; ""é""";2,0\n',
    "009;; 3,25 \r",
    "010;\u2028\x0c;9",
]


@pytest.mark.parametrize("gone", [(), (0,), (1,), (3,), (2, 1), (0, 1, 2, 3)])
@pytest.mark.parametrize(
    ("mark", "codec", "option"),
    [
        ("", "utf-8", "utf-8"),
        ("\ufeff", "utf-8", "utf-8"),
        ("\ufeff", "utf-8", "utf-8-sig"),
        ("", "utf-8", "utf-8-sig"),
        ("\ufeff", "utf-16-be", "utf-16"),
        ("\ufeff", "utf-16-le", "utf-16-le"),
        ("", "gb18030", "gb18030"),
    ],
)
def test_text_keeps_every_other_byte(mark, codec, option, gone):
    def content(rows):
        kept = [record * (row not in rows) for row, record in enumerate(RECORDS)]
        return (mark + TOP + kept[0] + ";;\n" + "".join(kept[1:])).encode(codec)

    assert without(measure(content(()), "--encoding", option), *gone) == content(gone)


def test_the_byte_order_mark_outlives_the_first_record():
    assert without(measure("\ufeff9,9\n1,2\n3,1\n"), 0) == "\ufeff1,2\n3,1\n".encode()


@pytest.mark.parametrize(
    ("gone", "expected"),
    [
        ((0,), 'Title\nid,"b,c",d\r\nx,2,4\n\ny,7,5'),
        ((2,), 'Title\nid,a,"b,c"\r\nx,1,2\n\ny,3,7'),
        ((1, 2), "Title\nid,a\r\nx,1\n\ny,3"),
    ],
)
def test_transposed_text_loses_columns(gone, expected):
    read = measure('Title\nid,a,"b,c",d\r\nx,1,2,4\n\ny,3,7,5', "--transpose")
    assert without(read, *gone).decode() == expected


def test_parquet_keeps_its_schema():
    table = pa.table(
        {
            "x": pa.array([1, 9, 4], pa.int16()),
            "price": [decimal.Decimal("1.10"), None, decimal.Decimal("3.30")],
            "site": pa.array(["a", "b", "a"]).dictionary_encode(),
            "when": pa.array([1, 2, 3], pa.timestamp("ns", "Asia/Tokyo")),
            "tags": [[1], [], [2, 3]],
        }
    ).replace_schema_metadata({"origin": "scale"})
    stored = io.BytesIO()
    pq.write_table(table, stored)
    kept = pq.read_table(io.BytesIO(without(measure(stored.getvalue()), 1)))
    assert kept.schema.equals(pq.read_table(stored).schema, check_metadata=True)
    assert kept.to_pylist() == table.take([0, 2]).to_pylist()


def test_npy_keeps_its_type():
    array, stored = np.array([[1, 5], [9, 2], [4, 4]], ">i2"), io.BytesIO()
    np.save(stored, array)
    kept = np.load(io.BytesIO(without(measure(stored.getvalue()), 1)))
    assert (kept.dtype, kept.tolist()) == (array.dtype, [[1, 5], [4, 4]])


@pytest.mark.parametrize("gone", [(0,), (1, 2), (0, 2, 5), (5,)])
@pytest.mark.parametrize("footnote", [False, True])
def test_workbook_keeps_types_styles_and_other_sheets(gone, footnote):
    rows = [
        (f"00{n}", n * n + 0.5, datetime.datetime(2024, 3, n + 1), n % 2 == 0) for n in range(6)
    ]
    top = [("Weights", None, None, None), ("id", "mass", "day", "ok")]
    foot = [("Source: the scale in room 2", None, None, None)] * footnote
    book = openpyxl.load_workbook(io.BytesIO(workbook(top + rows + foot, [["other"]])))
    page = book.active
    page.merge_cells("A1:D1")
    if footnote:
        page.merge_cells("A9:D9")
    page.add_table(Table(displayName="weights", ref="A2:D8"))
    page["B7"].font, page["A7"].hyperlink, page.row_dimensions[7].height = (
        Font(bold=True),
        "#A1",
        40,
    )

    book = openpyxl.load_workbook(io.BytesIO(without(measure(saved(book)), *gone)))
    page, last, styled = book.active, 8 - len(gone), 7 - sum(row < 4 for row in gone)
    assert list(page.values) == top + [row for at, row in enumerate(rows) if at not in gone] + foot
    assert set(map(str, page.merged_cells)) == {"A1:D1", *[f"A{last + 1}:D{last + 1}"] * footnote}
    assert page.tables["weights"].ref == f"A2:D{last}"
    assert page.cell(styled, 2).font.bold
    assert page.cell(styled, 1).hyperlink
    assert page.row_dimensions[styled].height == 40
    assert book["Sheet2"]["A1"].value == "other"


def test_a_label_merged_down_its_rows_outlives_the_first_of_them():
    rows = [["batch", "x"], ["A", 9], [None, 1], [None, 2], ["B", 3]]
    book = openpyxl.load_workbook(io.BytesIO(workbook(rows)))
    book.active.merge_cells("A2:A4")
    read = measure(saved(book))
    assert read.sheet.labels("batch") == list("AAAB")
    assert measure(without(read, 0)).sheet.labels("batch") == list("AAB")


def as_csv(rows):
    return "".join(",".join(str(cell or "") for cell in row) + "\n" for row in rows)


def masses_beside(headings, cells):
    """Twelve records, and further cells in the rows that are the keys of `cells`."""
    blank = [None] * len(headings)
    return [["id", "mass", *headings]] + [
        [f"S{row}", 5.25 + row % 3, *cells.get(row, blank)] for row in range(12)
    ]


@pytest.mark.parametrize("save", [as_csv, workbook])
@pytest.mark.parametrize(
    ("headings", "cells", "cause"),
    [
        ([None] * 3, {3: [None, "slope", 1.25], 4: [None, "offset", 2]}, "'slope'.*beside"),
        ([None] * 2, {3: ["slope", 1.25], 4: ["offset", 2]}, "'slope'.*beside"),
        ([None, "standard"], {row: [None, f"C{row}"] for row in range(5)}, "'C3'.*beside"),
        (["site"], {0: ["A"], 3: ["B"]}, "'B' of 'site' in row 4.*fill it down"),
        (["site"], {0: ["A"], 3: ["B"], 10: ["C"], 11: ["D"]}, "'B' of 'site'"),
        (["vial"], {row: [f"V{row}"] for row in (0, 2, 3, 5, 7, 9, 11)}, "'V3' of 'vial'"),
        (["lot"], {0: [7], 3: [12], 11: [9]}, "'12' of 'lot' in row 4.*fill it down"),
    ],
)
def test_cells_that_are_not_the_records_own_are_not_lost(save, headings, cells, cause):
    read = measure(save(masses_beside(headings, cells)))
    with pytest.raises(ValueError, match=cause):
        without(read, 3)
    assert len(measure(without(read, 8)).sheet) == 11


@pytest.mark.parametrize("save", [as_csv, workbook])
@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        (["remark"], {3: ["spilled"]}),
        (["remark"], {0: ["new tip"], 3: ["spilled"]}),
        ([None], {3: ["spilled"]}),
        ([None, "Notes"], {3: [None, "spilled"], 4: [None, "redone"]}),
        (["check"], {0: [5.125], 3: [5.375], 6: [5.25]}),
        ([None, "ph"], {row: [None, 7 + row / 8] for row in range(9)}),
        ([None, "ph"], {row: [None, 7.25] for row in range(12)}),
        (["site"], {0: ["A"], 3: ["B"], 4: ["C"]}),
    ],
)
def test_a_records_own_cells_go_with_it(save, headings, cells):
    assert len(measure(without(measure(save(masses_beside(headings, cells))), 3)).sheet) == 11


def test_a_refusal_to_clean_writes_nothing(hcvote, folder):
    rows = masses_beside(["site"], {0: ["A"], 3: ["B"]})
    rows[4][1] = 500
    (folder / "in.xlsx").write_bytes(workbook(rows))
    assert "fill it down" in hcvote("detect in.xlsx --clean out.xlsx").err
    assert not (folder / "out.xlsx").exists()
