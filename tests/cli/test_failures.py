"""Whatever goes wrong ends in one line or in silence, and no file is lost or left half written."""

import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import hcvote as package
from hcvote._cli import main

ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(package.__file__).parents[1])}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, links or terminals")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def start(line, **streams):
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
    return subprocess.Popen(
        [sys.executable, "-m", "hcvote", *line.split()], env=ENVIRONMENT, **streams
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required: COMMAND"),
        ("detect nowhere.csv", "nowhere.csv: No such file"),
        ("detect empty.csv", "empty.csv: the file is empty"),
        ("detect binary.csv", "not utf-8 text"),
        ("detect two.csv", "at least 3 rows with a number in each of x, got 2"),
        ("detect wells.csv --columns pH,nitrate", "no column 'nitrate'"),
        ("detect wells.csv --by sampled", "--by leaves no group"),
        ("detect wells.csv --by ph --columns ph", "cannot both name the groups and be measured"),
        ("detect wells.csv -n 0", "whole number from 1 up"),
        ("detect wells.csv -n 50", "-n (of 38 rows) must be between 1 and 37"),
        ("detect wells.csv --threshold nan", "expected a number"),
        ("detect wells.csv --encoding base64", "not an encoding"),
        ("detect wells.csv --sheet 1", "--sheet is for workbooks"),
        ("detect wells.csv --model two.csv", "not an hcvote model"),
        ("detect wells.csv --clean ./wells.csv", "would overwrite the input"),
        ("detect wells.csv --clean a.csv -o a.csv", "name the same file"),
        ("detect wells.csv --clean a.xlsx", "end its name in .csv"),
        ("detect wells.csv -o a.doc", "must end in one of"),
        ("detect wells.csv -o a.csv --report no/r.html", "its folder does not exist"),
        ("detect wells.csv --report .", "is a folder"),
        ("cluster wells.csv --clusters 39", "more than the 38 complete rows"),
        ("cluster zero.csv --clusters 2 --metric cosine", "row 3 (c)"),
        ("test wells.csv", "say which column to test"),
        ("test wells.csv --column ph --method tietjen-moore", "needs -k"),
        ("test wells.csv --column ph --method chauvenet --alpha 0.1", "has no --alpha"),
        ("test zero.csv --column y --distribution lognormal", "row 3 (c) is 0"),
        ("cube zero.csv --dimensions id --measure y", "--fit additive"),
    ],
)
def test_bad_input_gets_one_line(hcvote, folder, line, message):
    (folder / "empty.csv").touch()
    (folder / "binary.csv").write_bytes(bytes(range(255, 0, -1)))
    (folder / "two.csv").write_text("x\n1\n5\n")
    (folder / "zero.csv").write_text("id,x,y\na,,1\nb,4,2\nc,0,0\nd,1,7\ne,3,3\n")
    before = contents(folder)
    status, out, err = hcvote(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("module", "line"),
    [("pyarrow", ""), ("matplotlib", "--report r.html"), ("openpyxl", "-o found.xlsx")],
)
def test_a_missing_extra_says_what_to_install(hcvote, monkeypatch, module, line):
    monkeypatch.setitem(sys.modules, module, None)
    message = f'hcvote: this needs {module}: run pip install ".[cli]" in the hcvote clone\n'
    assert hcvote(f"detect wells.csv {line}") == (2, "", message)


def test_an_extra_that_cannot_load_gives_its_reason(hcvote, monkeypatch, tmp_path):
    (tmp_path / "pyarrow.py").write_text("raise ImportError('pyarrow needs a newer NumPy')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pyarrow", raising=False)
    assert hcvote("detect wells.csv") == (2, "", "hcvote: pyarrow needs a newer NumPy\n")


@pytest.mark.parametrize(
    ("failure", "outcome"),
    [
        (KeyboardInterrupt(), (130, "", "")),
        (OSError(28, "No space left"), (2, "", "hcvote: cannot write kept.csv: No space left\n")),
    ],
)
def test_failing_in_the_last_file_leaves_all_as_they_were(
    hcvote, folder, monkeypatch, failure, outcome
):
    def write_half(sheet, outliers, draft):
        draft.write_text("half")
        raise failure

    monkeypatch.setattr("hcvote._cli.commands.steps._write_cleaned", write_half)
    (folder / "found.csv").write_text("yesterday's")
    before = contents(folder)
    assert hcvote("detect wells.csv -o found.csv --clean kept.csv") == outcome
    assert contents(folder) == before


@posix
def test_the_input_is_safe_under_any_name(hcvote, folder, monkeypatch):
    (folder / "soft.csv").symlink_to("wells.csv")
    (folder / "hard.csv").hardlink_to("wells.csv")
    with open("wells.csv") as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        for line in ("wells.csv --clean soft.csv", "wells.csv -o hard.csv", "- --clean wells.csv"):
            assert "would overwrite the input" in hcvote(f"detect {line}").err


@posix
def test_a_replaced_output_keeps_its_permissions(hcvote, folder):
    (folder / "kept.csv").touch(0o600)
    assert hcvote("detect wells.csv --clean kept.csv").status == 0
    assert (folder / "kept.csv").stat().st_mode & 0o777 == 0o600


@posix
def test_a_named_pipe_is_written_to_and_not_replaced(hcvote, folder):
    os.mkfifo("pipe")
    listener = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert hcvote("detect wells.csv --clean pipe").status == 0
    assert os.read(listener, 7) == b"well_id"
    assert (folder / "pipe").is_fifo()
    os.close(listener)


def test_a_closed_pipe_is_quiet_and_costs_no_file(folder):
    with start("detect - -q --clean kept.csv") as process:
        process.stdout.close()
        process.stdin.write((folder / "wells.csv").read_bytes())
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert b"W-108" in (kept := (folder / "kept.csv").read_bytes())
    assert b"W-109" not in kept


@posix
def test_ctrl_c_is_quiet(folder):
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # background jobs ignore it
    with start("detect - --clean kept.csv", preexec_fn=heed) as process:
        process.stdin.write(b"1,2\n" * 100_000)  # returns once the command is reading
        process.send_signal(signal.SIGINT)
        assert (*process.communicate(), process.returncode) == (b"", b"", 130)
    assert list(contents(folder)) == ["wells.csv"]


@pytest.mark.parametrize("module", ["argparse", "threading", "numpy"])
def test_ctrl_c_during_the_imports_is_quiet(module):
    code = f"""
import sys
sys.modules.pop({module!r}, None)
class Interrupt:
    def find_spec(name, *_):
        if name == {module!r}:
            raise KeyboardInterrupt
sys.meta_path.insert(0, Interrupt)
from hcvote._cli import run
run()"""
    done = subprocess.run(
        [sys.executable, "-c", code, "detect", "-"], env=ENVIRONMENT, capture_output=True, input=b""
    )
    assert (done.stderr, done.returncode) == (b"", 130)


def test_help_and_version_load_no_numpy():
    code = "import atexit, sys; atexit.register(lambda: print('numpy' in sys.modules))\n"
    code += "from hcvote._cli import run; run()"
    done = subprocess.run(
        [sys.executable, "-c", code, "--version"], env=ENVIRONMENT, capture_output=True
    )
    assert done.stdout.decode().split() == ["hcvote", package.__version__, "False"]


@pytest.mark.parametrize("command", ["detect", "vote", "cluster", "test", "cube"])
def test_each_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: hcvote {command} FILE" in capsys.readouterr().out


def test_a_terminal_gets_a_progress_bar_that_is_wiped(hcvote, monkeypatch):
    monkeypatch.setattr("hcvote._cli.terminal._QUIET_SECONDS", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    *_, full, wiped, notes = hcvote("detect wells.csv").err.split("\r")
    assert (full[-7:], wiped.strip(), notes[:7]) == ("#] 100%", "", "columns")
