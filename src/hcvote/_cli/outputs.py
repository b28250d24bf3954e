"""Output files: checked before the work, and written whole or not at all."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

Writer = Callable[[Path], object]


def check_outputs(outputs: Mapping[str, str | None], inputs: list[str | None]) -> None:
    """Refuse an output, given by its option, that is an input, another output or out of reach."""
    sources = [_identity(source) for source in inputs if source is not None]
    seen: dict[object, str] = {}
    for option, given in outputs.items():
        if given is None:
            continue
        if given in ("", "-"):
            raise ValueError(f"{option} needs the name of a file")
        path, identity = Path(os.path.realpath(given)), _identity(given)
        if identity in sources:
            raise ValueError(f"{option} {given} would overwrite the input: choose another name")
        if seen.setdefault(identity, option) != option:
            raise ValueError(f"{seen[identity]} and {option} name the same file, {given}")
        if path.is_dir() or given.endswith(("/", os.sep)):
            raise ValueError(f"{option} {given} is a folder: name a file")
        if _is_stream(given):
            continue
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
                if _is_stream(given):
                    write(Path(given))
                    continue
                path = Path(os.path.realpath(given))
                drafts[given] = path.with_name(f".hcvote-{secrets.token_hex(6)}{path.suffix}")
                drafts[given].touch(exist_ok=False)
                if path.exists():
                    shutil.copymode(path, drafts[given])
                write(drafts[given])
                with drafts[given].open("r+b") as draft:
                    os.fsync(draft.fileno())
        for given, draft_path in drafts.items():
            with _blamed_on(given):
                draft_path.replace(os.path.realpath(given))
    finally:
        for draft_path in drafts.values():
            with suppress(OSError):
                draft_path.unlink()


@contextmanager
def _blamed_on(given: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ValueError(f"cannot write {given}: {error.strerror or error}") from None


def _is_stream(given: str) -> bool:
    """Whether a path is a pipe or a device, which can be written to but not replaced."""
    return os.path.exists(given) and not os.path.isfile(given)


def _identity(given: str) -> object:
    """What all names of one file share, through links and redirection too."""
    try:
        status = os.fstat(sys.stdin.fileno()) if given == "-" else os.stat(given)
    except (OSError, AttributeError):
        return os.path.realpath(given)
    return status.st_dev, status.st_ino
