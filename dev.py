"""Run, test and check hcvote from a clone. Each task sets up what it needs in .venv.

python3 dev.py run ARGUMENTS    the hcvote command
python3 dev.py test [OPTIONS]   the tests; options go to pytest
python3 dev.py lint             ruff, cython-lint and mypy
python3 dev.py bench NAME ...   benchmarks/NAME.py
python3 dev.py sanitize         the tests with bounds checks, ASan and UBSan (Linux, GCC)
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
KERNELS = sorted(path for end in ("pyx", "pxi", "h") for path in ROOT.glob(f"src/**/*.{end}"))


def python(*arguments: object, cwd: Path | None = ROOT, **environment: str) -> None:
    command = [PYTHON, *map(str, arguments)]
    environment["PATH"] = os.pathsep.join([str(PYTHON.parent), *os.get_exec_path()])
    if status := subprocess.run(command, cwd=cwd, env=os.environ | environment).returncode:
        sys.exit(status)


def install(extra: str, *groups: str) -> None:
    """Install the project and some dependency groups, unless nothing has changed since."""
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
    build = [*KERNELS, ROOT / "setup.py", ROOT / "pyproject.toml"]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in build)).hexdigest()
    stamp = VENV / "installed.txt"
    last = stamp.read_text().split() if stamp.exists() else []
    installed = set(last) if digest in last else {digest}
    wanted = [] if {extra, "all"} & installed else ["--editable", f".[{extra}]"]
    wanted += [f"--group={group}" for group in groups if group not in installed]
    if wanted:
        print("Setting up .venv; this takes a minute or two.", file=sys.stderr)
        python("-m", "pip", "install", "--quiet", "pip>=25.1")
        python("-m", "pip", "install", "--quiet", *wanted)
        stamp.write_text(" ".join({*installed, extra, *groups}))


def run(*arguments: str) -> None:
    install("cli")
    python("-m", "hcvote", *arguments, cwd=None)


def test(*options: str) -> None:
    install("all", "test")
    python("-m", "pytest", "-q", "--numprocesses=auto", "--maxprocesses=4", *options)


def lint() -> None:
    install("all", "test", "lint")
    python("-m", "ruff", "check")
    python("-m", "ruff", "format", "--check")
    python("-m", "cython_lint.cython_lint", *(path for path in KERNELS if path.suffix != ".h"))
    python("-m", "mypy")


def bench(name: str, *arguments: str) -> None:
    install("all", "test", "bench")
    python(ROOT / "benchmarks" / f"{name}.py", *arguments, cwd=None)


def sanitize(*options: str) -> None:
    install("all", "test", "build")
    target, flags = ROOT / "build" / "sanitized", "-fsanitize=address,undefined"
    compiler = {"CFLAGS": f"{flags} -fno-sanitize-recover=all -fno-wrapv", "LDFLAGS": flags}
    python("setup.py", "--quiet", "build", f"--build-lib={target}", HCVOTE_CHECKS="1", **compiler)
    libraries = [
        subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    python(
        *("-m", "pytest", "-q", "--numprocesses=auto", "--maxprocesses=4", *options),
        PYTHONPATH=str(target),
        LD_PRELOAD=" ".join(libraries),
        ASAN_OPTIONS="detect_leaks=0:allocator_may_return_null=1",  # CPython never frees everything
    )


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (run, test, lint, bench, sanitize)}
    if len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    tasks[sys.argv[1]](*sys.argv[2:])
