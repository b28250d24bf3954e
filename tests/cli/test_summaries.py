"""Headers, totals and statistics are told from records, wherever they stand."""

import io

import polars as pl
import pytest
from cli_tools import measure, without

LEAD = [5.01, 5.03, 4.98, 6.93, 5.02]
ONE = "".join(f"{x}\n" for x in LEAD)
NAMED = "".join(f"S{n},{x}\n" for n, x in enumerate(LEAD))
PAIRS = "".join(f"{x},7.{n}\n" for n, x in enumerate(LEAD))


def lead(text):
    return measure(text, "--columns", "lead").used["lead"].values.tolist()


@pytest.mark.parametrize(
    "text",
    [
        *(f"lead\n{unit}\n{ONE}" for unit in ("metres", "ug", "mg L-1", "degC", "1/s")),
        *(f"sample,lead\n{row}\n{NAMED}" for row in ("ID,mg/L", "label,concentration")),
        *(f"lead,ph\n{rows}\n{PAIRS}" for rows in ("found,value", "found,value\n(mg/L),(-)")),
        *(
            f"sample,lead\n{NAMED}{foot}"
            for foot in (
                "SD,0.86\nMean,5.39\n",
                "Mean,5.39\nStd. Dev.,0.86\nRSD (%),15.9\nSEM,0.38\n",
                "Mean (n=5),5.4\nRange,1.95\n",
                "Mittelwert,5.394\nStandardabweichung,0.86\n",
            )
        ),
    ],
)
def test_headers_and_feet_are_no_records(text):
    assert lead(text) == LEAD


@pytest.mark.parametrize(
    "text",
    [
        *(f"lead\n{cell}\n{ONE}" for cell in ("ND", "<0.5", "5.1 (repeat)", "oops")),
        *(f"sample,lead\n{row}\n{NAMED}" for row in ("S9,oops", "S9,(lost)", "blank,n.d.")),
        *(f"lead,ph\n{row}\n{PAIRS}" for row in ("ND,error", "oops,oops")),
    ],
)
def test_a_first_record_of_stray_words_stays(text):
    assert lead(text)[1:] == LEAD


@pytest.mark.parametrize(
    "between", ["Mean,5.39\nSD,0.86\n\n", "Mean,5.394\n", "North Total,26.97\n", "sample,lead\n"]
)
def test_rows_between_batches_are_no_records_and_are_never_cleaned(between):
    text = "sample,lead\n" + (NAMED + between) * 3
    assert lead(text) == LEAD * 3
    kept = without(measure(text), 3, 8, 13).decode()
    assert kept == text.replace("S3,6.93\n", "")


@pytest.mark.parametrize("label", ["Average", "Total", "Total nitrogen", "Mean Street", "SD"])
def test_a_category_that_sounds_like_a_statistic_stays(label):
    assert lead("sample,lead\n" + f"{NAMED}{label},5.1\n" * 3) == [*LEAD, 5.1] * 3


def test_a_grade_that_happens_to_be_the_mean_stays():
    assert lead("grade,lead\nPoor,1\nGreat,5\nFair,3\nAverage,3\nGood,4\n") == [1, 5, 3, 3, 4]


def test_the_totals_row_of_an_excel_table_is_no_record():
    stored = io.BytesIO()
    pl.DataFrame({"sample": list("abcde"), "lead": LEAD}).write_excel(stored, column_totals=True)
    assert lead(stored.getvalue()) == LEAD
    assert lead(without(measure(stored.getvalue()), 4)) == LEAD[:4]


def test_a_loggers_first_line_is_no_header():
    top = "TOA5,Hut,CR1000,1234,Std.32,CPU:x,5555,Table1\nTIMESTAMP,RECORD,lead,ph\n"
    units = "TS,RN,mg/L,pH\n,,Min,Avg\n"
    records = (f"2024-01-01 00:0{n}:00,{n},{x},7.{n}\n" for n, x in enumerate(LEAD))
    assert lead(top + units + "".join(records)) == LEAD
