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
                "Min,4.98\nMax,6.93\n",
                "Count,5\nMean,5.39\n",
                "Min,4.98\nMax,6.93\nMean,5.39\n",
                "count,5\nmean,5.39\nstd,0.86\nmin,4.98\n25%,5.01\n50%,5.02\n75%,5.03\nmax,6.93\n",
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


@pytest.mark.parametrize("heading", [",,", ",statistic,value"])
def test_statistics_in_a_box_beside_the_table_take_no_record_with_them(heading):
    box = {2: ",Mean,5.39", 3: ",SD,0.86"}
    records = "".join(f"S{n},{x},{box.get(n, ',,')}\n" for n, x in enumerate(LEAD))
    assert lead(f"sample,lead,{heading}\n{records}") == LEAD


def test_doses_after_a_blocks_statistics_are_records():
    block = "25%,5.01\n50%,5.03\n75%,4.98\nMean,5.01\nSD,0.03\n"
    assert lead(f"dose,lead\n{block * 2}") == LEAD[:3] * 2


@pytest.mark.parametrize("header", ["Sample,260,280", "name,0.5,1.0", "Well ID,600,750"])
def test_numbers_beside_the_name_of_the_first_column_are_names(header):
    read = measure(header + "\n" + "".join(f"S{n},{x},7.{n}\n" for n, x in enumerate(LEAD)))
    assert list(read.used) == header.split(",")[1:]


@pytest.mark.parametrize("names", [["sample"] * 5, ["Control", "S1", "S2", "S3", "S4"]])
def test_a_first_record_with_a_plain_word_is_no_header(names):
    text = "".join(f"{name},{x}\n" for name, x in zip(names, LEAD, strict=True))
    assert measure(text).used["column 2"].values.tolist() == LEAD


def test_a_header_may_name_a_column_that_the_records_leave_off():
    top = "Instrument,Foo,Bar\nMethod,Abc,Def\nOperator,Ghi,Jkl\nname,lead,ph,remark\n"
    assert lead(top + "".join(f"S{n},{x},7.{n}\n" for n, x in enumerate(LEAD))) == LEAD
