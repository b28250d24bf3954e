"""A bounded, seeded fuzzing run of the table reader. HCVOTE_FUZZ_ROUNDS makes it longer."""

import csv
import io
import os
import random

import numpy as np
import pandas as pd
import pytest
from cli_tools import measure, values, without, workbook
from numpy.testing import assert_array_equal

ROUNDS = int(os.environ.get("HCVOTE_FUZZ_ROUNDS", "300"))
PIECES = [
    *',;\t| "\n\r\0.-+e#()%$<1590aé',
    "\r\n",
    '""',
    "\ufeff",
    "NA",
    "1e999",
    "Total",
    "sep=",
    "1,234",
]
FRAME = pd.DataFrame(
    {"id": list("abcdef"), "x": [1.5, 2, 9, 4, 1234.5, 6], "y": [7, 1, 8, 2, 8, 1]}
)


def damaged(data, chance, pieces):
    data = bytearray(data)
    for _ in range(chance.randint(1, 6)):
        at = chance.randrange(len(data) + 1)
        data[at : at + chance.choice([0, 1, 1, 1, 3, 30])] = chance.choice(pieces)
    return bytes(data[: chance.randrange(len(data) + 1)] if chance.random() < 0.1 else data)


def read_or_refuse(data, *arguments):
    """Read and clean a file. The one error allowed is the ValueError that the command prints."""
    try:
        read = measure(data, *arguments)
        cleaned = without(read, 0)
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        return None
    assert values(read).shape == (len(read.sheet), len(read.used))
    assert not np.isinf(values(read)).any()
    assert [bool(gap) for gap in read.gaps(np.arange(len(read.sheet)))] == list(~read.complete)
    assert read.notes()
    return cleaned


def test_damaged_text_is_read_or_refused():
    chance, pieces = random.Random(1), [piece.encode() for piece in PIECES] + [b"", b"\xff"]
    read = 0
    for _ in range(ROUNDS):
        data = damaged(
            FRAME.to_csv(index=False, sep=chance.choice(",;\t ")).encode(), chance, pieces
        )
        options = chance.choice(
            [[], [], [], ["--transpose"], ["--header-row", "2"], ["--decimal", ","]]
        )
        if (cleaned := read_or_refuse(data, *options)) is not None:
            read += 1
            assert len(cleaned) < len(data)
    assert read > ROUNDS / 4


def test_noise_is_read_or_refused():
    chance = random.Random(2)
    for _ in range(ROUNDS):
        read_or_refuse("".join(chance.choices(PIECES, k=chance.randint(1, 40))).encode())


@pytest.mark.parametrize("format", ["xlsx", "parquet", "npy"])
def test_damaged_binary_files_are_read_or_refused(format):
    array = io.BytesIO()
    np.save(array, FRAME[["x", "y"]].to_numpy())
    data = {
        "xlsx": workbook([list(FRAME), *FRAME.to_numpy().tolist()]),
        "parquet": FRAME.to_parquet(),
        "npy": array.getvalue(),
    }[format]
    chance = random.Random(3)
    for _ in range(ROUNDS // 6):
        broken = bytearray(data)
        for _ in range(chance.randint(1, 3)):
            broken[chance.randrange(len(data))] = chance.randrange(256)
        read_or_refuse(bytes(broken))


@pytest.mark.parametrize("block_bytes", [30, 1 << 19])
def test_what_the_csv_module_writes_is_read_back_and_cleaned_exactly(block_bytes, monkeypatch):
    monkeypatch.setattr("hcvote._cli.reading.body._BLOCK_BYTES", block_bytes)
    chance = random.Random(4)
    for _ in range(ROUNDS):
        separator, end = chance.choice(",;\t|"), chance.choice(["\n", "\r\n", "\r"])
        quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        numbers = [
            [chance.randint(-(10**6), 10**6) / 16 for _ in "xy"]
            for _ in range(chance.randint(4, 9))
        ]
        notes = ["n" + "".join(chance.choices(PIECES, k=chance.randint(0, 3))) for _ in numbers]
        records = []
        for row in [
            ["note", "x", "y"],
            *([note, *row] for note, row in zip(notes, numbers, strict=True)),
        ]:
            line = io.StringIO()
            csv.writer(line, delimiter=separator, quoting=quoting).writerow(row)
            records.append(line.getvalue().removesuffix("\r\n") + end)

        read = measure("".join(records))
        assert_array_equal(values(read), numbers, repr(records))
        gone = chance.randrange(len(numbers))
        assert without(read, gone).decode() == "".join(records[: gone + 1] + records[gone + 2 :])


def test_each_command_answers_or_refuses_a_damaged_table(hcvote, folder):
    chance, pieces = random.Random(5), [piece.encode() for piece in [*PIECES, "e300", "e-320", ""]]
    lines = ["detect", "detect --by id", "vote -n 1", "cluster --clusters 2 --scale"]
    lines += ["test --column x", "cube --dimensions id --measure y"]
    statuses = []
    for _ in range(ROUNDS // 3):
        (folder / "t.csv").write_bytes(damaged(FRAME.to_csv(index=False).encode(), chance, pieces))
        line = f"{chance.choice(lines)} --format {chance.choice(['table', 'csv', 'json'])} t.csv"
        status, out, err = hcvote(line)
        assert (status == 0 and out) or (status == 2 and not out and err.count("\n") == 1)
        statuses.append(status)
    assert statuses.count(0) > len(statuses) / 5
