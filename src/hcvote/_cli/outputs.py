"""Output files: checked before the work, and written whole or not at all."""

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

Writer = Callable[[Path], object]


def check_outputs(outputs: Mapping[str, str | None], inputs: list[str | None]) -> None:
    """Refuse an output, given by its option, that is an input, another output or out of reach."""
    sources = [_identity(sys.stdin if source == "-" else source) for source in inputs if source]
    seen = {_identity(sys.stdout): "standard output"}
    for option, given in outputs.items():
        if given is None:
            continue
        if given in ("", "-"):
            raise ValueError(f"{option} needs the name of a file")
        if _is_stream(given):
            continue
        path, identity = Path(os.path.realpath(given)), _identity(given)
        if identity in sources:
            raise ValueError(f"{option} {given} would overwrite the input: choose another name")
        if seen.setdefault(identity, option) != option:
            raise ValueError(f"{seen[identity]} and {option} name the same file, {given}")
        if path.is_dir() or given.endswith(("/", os.sep)):
            raise ValueError(f"{option} {given} is a folder: name a file")
        if not path.parent.is_dir():
            raise ValueError(f"cannot write {given}: its folder does not exist")
        if not all(os.access(part, os.W_OK) for part in (path.parent, path) if part.exists()):
            raise ValueError(f"cannot write {given}: {os.strerror(errno.EACCES)}")


def write_all(writers: Mapping[str, Writer]) -> None:
    """Write each file as a draft beside its place, and move them in only when all are whole."""
    drafts: dict[str, Path] = {}
    try:
        for given, write in writers.items():
            with _blamed_on(given):
                path = Path(os.path.realpath(given))
                folder = Path(tempfile.gettempdir()) if _is_stream(given) else path.parent
                draft = drafts[given] = folder / f".hcvote-{os.urandom(6).hex()}"
                draft.touch(0o600 if path.exists() else 0o666, exist_ok=False)
                write(draft)
                with draft.open("r+b") as written:
                    os.fsync(written.fileno())
                if path.is_file():
                    shutil.copymode(path, draft)
        for given, draft in drafts.items():
            with _blamed_on(given):
                if _is_stream(given):
                    Path(given).write_bytes(draft.read_bytes())
                else:
                    draft.replace(os.path.realpath(given))
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


@contextmanager
def _blamed_on(given: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ValueError(f"cannot write {given}: {error.strerror or error}") from None


def _is_stream(given: str) -> bool:
    """Whether a path is a pipe or a device, which can be written to but not replaced."""
    return os.path.exists(given) and not os.path.isfile(given) and not os.path.isdir(given)


def _identity(file: str | TextIO) -> object:
    """What all names of one file share, through links and redirection too."""
    try:
        status = os.stat(file if isinstance(file, str) else file.fileno())
    except (OSError, AttributeError):
        return os.path.realpath(file) if isinstance(file, str) else file
    return status.st_dev, status.st_ino
