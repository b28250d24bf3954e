"""Compare all 18 modes with the output of the program that the paper's authors wrote.

The JSON file lists point sets, each with `points`, `per_mode` and, by mode name, `leaf_z`,
`root_height`, `root_distance`, `marked` and `tied`. The authors settle ties by row order, so tied
ballots are not compared.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np

import hcvote

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("reference", type=Path)
reference = parser.parse_args().reference
if not reference.exists():
    sys.exit(f"{reference} is absent, so nothing was compared")

checks = {"lateness": [], "root distance": [], "height": [], "untied ballot": []}
for case in json.loads(reference.read_text()):
    result = hcvote.vote(case["points"], case["per_mode"])
    for mode, ballot in zip(result.modes, result.ballots, strict=True):
        theirs, tree = case["modes"][mode.name], result.trees[mode.name]
        checks["lateness"].append(tree.lateness()[: len(ballot)].tolist() == theirs["leaf_z"])
        checks["root distance"].append(abs(tree.distance[-1] / theirs["root_distance"] - 1) < 1e-12)
        if theirs["root_height"] is not None:
            checks["height"].append(tree.height[-1] == theirs["root_height"])
        if not theirs["tied"]:
            checks["untied ballot"].append(np.flatnonzero(ballot).tolist() == theirs["marked"])
for name, equal in checks.items():
    print(f"{name}: {sum(equal)} of {len(equal)} equal")
sys.exit(not all(map(all, checks.values())))
