"""Draw what `detect` finds in wells.csv, a made-up table of water samples.

python examples/wells.py [PICTURE.png]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import hcvote
from hcvote import plot

wells = pd.read_csv(Path(__file__).with_name("wells.csv"), index_col="well_id")
result = hcvote.detect(wells, nan_policy="omit")
print(result.explain())

figure, (left, right) = plt.subplots(1, 2, figsize=(10.5, 3.7), layout="constrained")
plot.columns(wells, result, ax=left)
plot.votes(wells, result, ax=right)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "wells.png", dpi=120)
