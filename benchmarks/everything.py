"""Time every public function and command: each speed benchmark in turn, in a process of its own."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--adbench", help="a folder of ADBench .npz files, to time real tables too")
parser.add_argument("--quick", action="store_true", help="leave out the largest inputs")
args = parser.parse_args()
tables = ["--adbench", args.adbench] if args.adbench else []

for name, options, if_quick in [
    ("vote", ["--quick", *tables], "--shapes untuned"),
    ("trees", [], ""),
    ("detect", tables, "100000x100 10000x10 2000x100 1000x10 100x4 60x20000"),
    ("classical", [], ""),
    ("neighbors", [], "peers --rows 300 3000"),
    ("interfaces", [], ""),
    ("command", [], "files commands"),
]:
    print(f"\n## {name}", flush=True)
    script, start = Path(__file__).with_name(f"{name}.py"), time.perf_counter()
    subprocess.run([sys.executable, script, *options, *if_quick.split() * args.quick], check=True)
    print(f"\nThat took {time.perf_counter() - start:.0f} s.", flush=True)
