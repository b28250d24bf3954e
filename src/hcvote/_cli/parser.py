"""The command's arguments and help."""

import argparse
import codecs
import math
from collections.abc import Callable
from typing import Any, NoReturn

from .. import __version__

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_EXAMPLES = """examples:
  hcvote detect data.csv                            which rows are suspect, and why
  hcvote detect data.csv --clean kept.csv --report report.html
  hcvote detect may.csv --by site --save-model may.hcvote
  hcvote detect today.csv --model may.hcvote --format json
  hcvote test assay.xlsx --column lead --by batch   Grubbs's test on each batch

Results go to standard output and notes to standard error. The exit status is 0
whether or not there are outliers, and 2 for bad input."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def make_parser() -> argparse.ArgumentParser:
    """The parser. Its options name the `module` under commands/ that runs them."""
    parser = _Parser(
        prog="hcvote",
        description="Find the outlying rows of a table by the vote of 18 hierarchical clusterings.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"hcvote {__version__}")
    commands = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )

    for name, module, add_options, summary in (
        ("detect", "outliers", _detect, "find the suspect rows and say why; start here"),
        ("vote", "outliers", _vote, "run the paper's vote on the unscaled columns"),
        ("cluster", "cluster", _cluster, "cut one hierarchical clustering into clusters"),
        ("test", "test", _test, "test one column for outliers at a significance level"),
        ("cube", "cube", _cube, "find the surprising totals in a long table"),
    ):
        description = f"{summary.partition(';')[0].capitalize()}."
        usage = "%(prog)s FILE [options]"
        command = commands.add_parser(
            name, help=summary, description=description, usage=usage, prog=f"hcvote {name}"
        )
        command.add_argument(
            "file", metavar="FILE", help="CSV, TSV, xlsx, Parquet or .npy; - is standard input"
        )
        command.set_defaults(
            module=module, clean=None, report=None, plot=None, save_model=None, model=None
        )
        add_options(command)
        _reading(command.add_argument_group("reading the file (rarely needed)").add_argument)
    return parser


def _detect(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    amount = command.add_mutually_exclusive_group().add_argument
    amount(
        "-n",
        "--n-outliers",
        type=_count,
        metavar="N",
        help="flag the N highest scores (default: the vote decides, and may find none)",
    )
    amount("--threshold", type=_real, metavar="T", help="flag scores above T; higher flags fewer")
    add(
        "--no-scale",
        dest="scale",
        action="store_false",
        help="compare the columns in their own units",
    )
    _choosing(add)
    _grouping(add)
    add("--save-model", metavar="F", help="save the fit, to score later files against")
    add("--model", metavar="F", help="score this file against a saved fit")
    _threads(add)
    _writing(command, clean=True, report=True)


def _vote(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("-n", "--n-outliers", type=_count, default=3, metavar="N", help="rows to flag (default: 3)")
    for option in "--threshold", "--save-model", "--model":
        add(option, type=_for_detect, help=argparse.SUPPRESS)
    add("--per-mode", type=_count, metavar="K", help="picks on each mode's ballot (default: N)")
    _choosing(add)
    _grouping(add)
    _threads(add)
    _writing(command, clean=True, report=True)


def _cluster(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--clusters", type=_count, required=True, metavar="M", help="how many clusters (required)")
    methods = ("single", "complete", "average", "weighted", "ward")
    add("--method", choices=methods, default="average", help="the linkage (default: average)")
    add(
        "--metric",
        default="euclidean",
        metavar="NAME",
        help="euclidean (default), cityblock, l4, chebyshev, matusita, divergence, cosine, "
        "or another that SciPy knows",
    )
    add("--scale", action="store_true", help="standardise each column first, for mixed units")
    _choosing(add)
    _threads(add)
    _writing(command)


def _test(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--column", metavar="C", help="the measurements (required if several columns could be)")
    methods = ("grubbs", "dixon", "esd", "tietjen-moore", "chauvenet", "irwin")
    add("--method", choices=methods, default="grubbs", type=_method, help="default: grubbs")
    add("--alpha", type=_real, metavar="A", help="the significance level (default: 0.05)")
    add("--side", choices=("two-sided", "upper", "lower"), help="default: two-sided")
    add(
        "-k",
        "--max-outliers",
        type=_count,
        metavar="K",
        help="suspects: at most K for esd (default: a third of the values, up to 10), "
        "exactly K for tietjen-moore",
    )
    add(
        "--distribution",
        choices=("normal", "lognormal", "exponential", "gamma"),
        help="what clean values follow (default: normal)",
    )
    _naming(add)
    _grouping(add)
    _writing(command, clean=True)


def _cube(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--dimensions",
        nargs="+",
        action="extend",
        required=True,
        metavar="C",
        help="the columns to total by (required); region/city is one dimension with two levels",
    )
    add("--measure", required=True, metavar="C", help="the column to total (required)")
    add(
        "--threshold",
        type=_real,
        default=2.5,
        metavar="T",
        help="standard deviations that make an exception (default: 2.5)",
    )
    add(
        "--plot",
        metavar="F",
        help="draw a heat map around the strongest exception: .png, .svg or .pdf",
    )
    add("--aggregate", choices=("sum", "mean"), default="sum", help="default: sum")
    add(
        "--fit",
        choices=("robust", "additive", "paper"),
        default="robust",
        help="additive allows totals of 0 or less (default: robust, where effects multiply)",
    )
    _threads(add)
    _writing(command)


_Add = Callable[..., Any]


def _choosing(add: _Add) -> None:
    several = {"nargs": "+", "action": "extend", "default": [], "metavar": "C"}
    add(
        "--columns",
        **several,
        help="use just these, by name or number "
        "(default: the numeric ones that are not IDs, dates or constant)",
    )
    add("--exclude", **several, help="leave these columns out as well")
    _naming(add)


def _naming(add: _Add) -> None:
    add("--id", metavar="C", help="the column that names the rows (default: one that looks so)")


def _grouping(add: _Add) -> None:
    add(
        "--by",
        action="append",
        default=[],
        metavar="C",
        help="judge each group of this column alone; repeat it for several",
    )


def _threads(add: _Add) -> None:
    add("--jobs", type=_count, metavar="J", help="threads (default: all cores)")


def _writing(command: argparse.ArgumentParser, clean: bool = False, report: bool = False) -> None:
    add = command.add_argument_group("results").add_argument
    add("--format", choices=("table", "csv", "json"), default="table", help="of standard output")
    add(
        "-o",
        "--output",
        metavar="F",
        help="write the result too: .csv, .tsv, .json, .parquet, .xlsx or .txt",
    )
    if clean:
        add("--all-rows", action="store_true", help="list every row, not only the outliers")
        add(
            "--clean", metavar="F", help="write the input without its outliers, otherwise unchanged"
        )
    if report:
        add("--report", metavar="F.html", help="write one self-contained page with plots")
    add("-q", "--quiet", action="store_true", help="print no notes")


def _reading(add: _Add) -> None:
    add("--sheet", metavar="NAME", help="the workbook's sheet (default: the first with a table)")
    add("--transpose", action="store_true", help="each column of the file is a record")
    add(
        "--encoding",
        type=_encoding,
        default="utf-8",
        metavar="NAME",
        help="such as cp1252 or utf-16 (default: utf-8)",
    )
    add("--delimiter", type=_delimiter, metavar="D", help="one character, or tab or space")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, . or ,")
    add(
        "--header-row",
        type=lambda text: _count(text, 0),
        metavar="N",
        help="the line of column names, from 1; 0 if there is none",
    )


def _count(text: str, least: int = 1) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"expected a whole number from {least} up, got {text!r}")
    return int(text)


def _real(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise argparse.ArgumentTypeError(f"expected a number, such as 0.5, got {text!r}")
    return number


def _for_detect(_: str) -> NoReturn:
    raise argparse.ArgumentTypeError("the vote only ranks the rows at hand: use hcvote detect")


def _method(text: str) -> str:
    """A test's name, which may be spelled as its function in `hcvote.stats` is."""
    return text.lower().replace("_", "-").removeprefix("generalized-")


def _encoding(name: str) -> str:
    try:
        "a".encode(name)  # unlike a bare look-up, this refuses codecs that are not for text
    except (LookupError, UnicodeError):
        raise argparse.ArgumentTypeError(f"{name!r} is not an encoding that Python knows") from None
    return codecs.lookup(name).name


def _delimiter(text: str) -> str:
    delimiter = _DELIMITERS.get(text, text)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise argparse.ArgumentTypeError(f"expected one character, tab or space, got {text!r}")
    return delimiter
