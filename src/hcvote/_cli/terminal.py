"""Notes, progress and results as a terminal should get them."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_BAR_WIDTH = 30
_QUIET_SECONDS = 0.3


def printable(text: str) -> str:
    """Text on one line, with control characters spelled out so that no cell steers the terminal."""
    return _CONTROLS.sub(lambda found: " " if found[0].isspace() else ascii(found[0])[1:-1], text)


def tell(note: str) -> None:
    """Write a line to standard error. Nobody listening is no reason to stop."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(printable(note), file=sys.stderr, flush=True)


def show(text: str, for_people: bool) -> None:
    """Write results to standard output: in its own encoding for people, in UTF-8 for programs."""
    if not hasattr(sys.stdout, "buffer"):
        sys.stdout.write(text)
        return
    encoding = sys.stdout.encoding if for_people else "utf-8"
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(encoding, "backslashreplace"))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None] | None]:
    """A function of the fraction done that draws a bar, or None away from a terminal."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield None
        return
    start, drawn = time.monotonic(), ""

    def draw(fraction: float) -> None:
        nonlocal drawn
        bar = f"{label} [{'#' * int(fraction * _BAR_WIDTH):{_BAR_WIDTH}}] {fraction:4.0%}"
        if bar != drawn and time.monotonic() - start > _QUIET_SECONDS:
            print(drawn := bar, end="\r", file=sys.stderr, flush=True)

    try:
        yield draw
    finally:
        if drawn:
            print(" " * len(drawn), end="\r", file=sys.stderr, flush=True)
