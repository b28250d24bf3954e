import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from hcvote._cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, holding the example as wells.csv."""
    shutil.copy(Path(__file__).parents[2] / "examples" / "wells.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def hcvote(folder, capsys):
    """Runs a command line, given as one string, in this process."""
    return lambda line: Outcome(main(line.split()), *capsys.readouterr())
