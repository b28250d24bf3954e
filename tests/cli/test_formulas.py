"""A cleaned workbook keeps its formulas, their stored values, and whatever refers to its cells."""

import io
import zipfile

import openpyxl
import pytest
import xlsxwriter
from cli_tools import measure, without, workbook

from hcvote._cli.reading.references import Removal, filled

VALUES = [1, 9, 4, 2, 7]


def assay(values):
    """What a person would have built from just these values."""
    stored, last = io.BytesIO(), len(values) + 1
    with xlsxwriter.Workbook(stored) as book:
        page, other = book.add_worksheet("Lab's & co"), book.add_worksheet()
        cells = f"'Lab''s & co'!$A$2:$A${last}"
        page.write_row(0, 0, ["x", "twice", "note"])
        for row, x in enumerate(values, 2):
            page.write(f"A{row}", x)
            page.write_formula(f"B{row}", f'=IF(A{row}>0,2*A{row},"A3")', value=2 * x)
            page.write_string(f"C{row}", "=A4")
            page.write_comment(f"A{row}", f"about {x}")
            page.data_validation(f"A{row}", {"validate": "integer", "criteria": ">", "value": -x})
        rule = {"type": "formula", "criteria": "=$A2>5", "format": book.add_format({"bold": True})}
        page.conditional_format(f"A2:B{last}", rule)
        other.write_formula("A5", f"=AVERAGE({cells})+B4", value=4.6)
        book.define_name("readings", f"={cells}")
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": f"={cells}"})
        other.insert_chart("D2", chart)
    return stored.getvalue()


def contents(data):
    book = openpyxl.load_workbook(io.BytesIO(data))
    page, parts = book.active, zipfile.ZipFile(io.BytesIO(data))
    return {
        "formulas": [list(page.values) for page in book],
        "values": [
            list(p.values) for p in openpyxl.load_workbook(io.BytesIO(data), data_only=True)
        ],
        "comments": [cell.comment and cell.comment.text for cell in page["A"]],
        "boxes": parts.read("xl/drawings/vmlDrawing1.vml").count(b"<x:Row>"),
        "checks": [(str(c.sqref), c.formula1) for c in page.data_validations.dataValidation],
        "formats": [(str(f.sqref), f.rules[0].formula) for f in page.conditional_formatting],
        "name": book.defined_names["readings"].value,
        "chart": book.worksheets[1]._charts[0].series[0].val.numRef.f,
    }


@pytest.mark.parametrize("gone", [(0,), (1,), (4,), (0, 1, 3)])
def test_it_is_as_if_the_rows_had_never_been_there(gone):
    kept = [x for row, x in enumerate(VALUES) if row not in gone]
    assert contents(without(measure(assay(VALUES)), *gone)) == contents(assay(kept))


@pytest.mark.parametrize(
    ("first", "kept"),
    [
        (b"A2*$A$3", ["=A2*$A$2", "=A3*$A$2"]),
        (b"SUM(A2:OFFSET(A2,2,0))", ["=SUM(A2:OFFSET(A2,2,0))", "=SUM(A3:OFFSET(A3,2,0))"]),
        (b"Sheet1!#REF!+A2", ["=Sheet1!#REF!+A2", "=Sheet1!#REF!+A3"]),
    ],
)
def test_a_formula_filled_down_outlives_its_first_row(first, kept):
    plain = zipfile.ZipFile(io.BytesIO(workbook([["x", "y"], [9, "=A2"], [1, "=A3"], [4, "=A4"]])))
    shared = io.BytesIO()
    with zipfile.ZipFile(shared, "w") as book:
        for name in plain.namelist():
            xml = plain.read(name).replace(b"<f>A2", b'<f t="shared" ref="B2:B4" si="0">' + first)
            for formula in b"<f>A3</f>", b"<f>A4</f>":
                xml = xml.replace(formula, b'<f t="shared" si="0"/>')
            book.writestr(name, xml)
    page = openpyxl.load_workbook(io.BytesIO(without(measure(shared.getvalue()), 0))).active
    assert list(page.values)[1:] == list(zip([1, 4], kept, strict=True))


@pytest.mark.parametrize(
    ("in_c2", "in_d5"),
    [
        ("SUM(B2:INDEX(B:B,11),$B:$B,2:$3)", "SUM(C5:INDEX(C:C,11),$B:$B,5:$3)"),
        ("$A2+A$2+$A$2+Z2#+LOG10(A2)*1E+3", "$A5+B$2+$A$2+AA5#+LOG10(B5)*1E+3"),
        ("Q1!A2:Q1!A3+'Q4 A5'!A2+[1]Data!A2", "Q1!B5:Q1!B6+'Q4 A5'!B5+[1]Data!B5"),
        ("SUM(JAN:DEC!A2)+YTD2024+Q1_total", "SUM(JAN:DEC!B5)+YTD2024+Q1_total"),
        ('"A2"&T[[#This Row],[A2]]&A1048576', '"A2"&T[[#This Row],[A2]]&B3'),
    ],
)
def test_filling_moves_every_relative_reference(in_c2, in_d5):
    assert filled(in_c2, "C2", "D5") == in_d5


def test_a_formula_that_needs_a_removed_cell_is_not_broken():
    read = measure(workbook([["x", "step"], [1, None], [9, "=A3-A2"], [4, "=A4-A3"]]))
    with pytest.raises(ValueError, match="would break the formula in Sheet1!B4"):
        without(read, 1)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("SUM($B$2:B9)+LOG10(A5)*1E5", "SUM($B$2:B8)+LOG10(A4)*1E5"),
        ("SUM(B:B,4:6)", "SUM(B:B,3:5)"),
        ("data!A5+'Data'!A5+Other!A5:A9+'Q4 A5'!A5", "data!A4+'Data'!A4+Other!A5:A9+'Q4 A5'!A5"),
        ('A5&"A5"&T[[#This Row],[A5]]&[1]Data!A5', 'A4&"A5"&T[[#This Row],[A5]]&[1]Data!A5'),
        ("rate_A5+A5_rate+A3", "rate_A5+A5_rate+#REF!"),
    ],
)
def test_only_references_to_the_sheet_move(before, after):
    assert Removal("Data", [3]).formula(before, True, "#REF!") == after


def test_an_error_is_a_missing_value_and_not_an_empty_row():
    read = measure(workbook([["x"], [1.5], ["#DIV/0!"], [9], [4], ["#DIV/0!"], ["#N/A"]]))
    assert read.complete.tolist() == [True, False, True, True]
    assert not len(read.used["x"].strays)
