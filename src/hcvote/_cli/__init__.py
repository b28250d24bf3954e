"""The `hcvote` command. Nothing heavy is imported until the arguments have been accepted.

Even light imports wait until Ctrl-C is caught, since they take most of the first 50 ms.
"""

import gc
import io
import os
import signal
import sys
from importlib import import_module

_BAD_INPUT, _INTERRUPTED = 2, 130


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        import warnings

        from .._extras import need
        from .parser import make_parser
        from .source import Source
        from .terminal import tell

        options = make_parser().parse_args(arguments)
        options.source = Source(options.file)
        need("pyarrow", "cli")
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
            import_module(f".commands.{options.module}", __name__).run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        tell(f"hcvote: {where}{error.strerror or error}")
        return _BAD_INPUT
    except (ValueError, MemoryError, ImportError) as error:
        tell(f"hcvote: {' '.join(str(error).split()) or 'out of memory'}")
        return _BAD_INPUT
    return 0


def run() -> None:
    """Be the whole process: settings that a program calling `main` would not want."""
    gc.disable()  # it would go over each row read again and again, and find nothing to free
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more would only spin beside the kernels
    sys.meta_path.insert(0, _WithoutPandas)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are removed
    if sys.stdout is None:
        sys.stdout = io.StringIO()
    status = main()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # nor need it at exit
    for stream in 1, 2:  # or Python would try a closed pipe again, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    sys.exit(status)


class _WithoutPandas:
    """Arrow imports pandas wherever it is installed, which takes longer than a small run."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command does not use pandas", name=name)
