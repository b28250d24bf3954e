"""The input's bytes."""

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path


class Source:
    """A file, or standard input as '-'. A file is read while the libraries are imported."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.name = "standard input" if file == "-" else Path(file).name
        self._early: list[bytes] = []
        self._thread = threading.Thread(target=self._read_early, daemon=True)
        self._thread.start()

    def read(self) -> bytes:
        """All of the content."""
        self._thread.join()
        if self.file != "-":
            return self._early.pop() if self._early else Path(self.file).read_bytes()
        if sys.stdin is None or sys.stdin.isatty():
            raise ValueError("name a file, or pipe a table in")
        return sys.stdin.buffer.read()

    def _read_early(self) -> None:
        with suppress(OSError, MemoryError):  # `read` meets the error again, and raises it
            if self.file != "-" and os.path.isfile(self.file):
                self._early.append(Path(self.file).read_bytes())
