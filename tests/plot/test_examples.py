"""The scripts under examples/ run and draw their figures."""

import runpy
import sys
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt

matplotlib.use("Agg")


def run(monkeypatch, script, *arguments):
    monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / script), run_name="__main__")
    plt.close("all")


def test_the_papers_experiment(monkeypatch, tmp_path, capsys):
    run(monkeypatch, "paper.py", tmp_path, "--sets", 100)
    ranked = [line.split()[0] for line in capsys.readouterr().out.splitlines() if "±" in line]
    assert (ranked[:3], ranked[-1]) == (["average", "complete", "single"], "divergence")
    assert len(list(tmp_path.glob("*.png"))) == 5


def test_the_wells(monkeypatch, tmp_path, capsys):
    run(monkeypatch, "wells.py", tmp_path / "wells.png")
    assert "W-109" in capsys.readouterr().out
    assert (tmp_path / "wells.png").exists()
