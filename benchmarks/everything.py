"""Time every public function and command: each speed benchmark in turn, in a process of its own."""

import argparse
import subprocess
import sys
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--adbench", help="a folder of ADBench .npz files, to time real tables too")
folder = parser.parse_args().adbench
tables = ["--adbench", folder] if folder else []

for name, *options in [
    ("vote", "--quick", *tables),
    ("trees",),
    ("detect", *tables),
    ("classical",),
    ("neighbors",),
    ("command",),
]:
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *options], check=True)
