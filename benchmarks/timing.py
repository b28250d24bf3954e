"""What all benchmarks share: timing, peak memory and tables."""

import multiprocessing
import time
from pathlib import Path


def race(*contestants, budget=1.0):
    """The best time and the last answer of each function. They take turns, to share the noise."""
    best, answers = [float("inf")] * len(contestants), [None] * len(contestants)
    spent, runs = [0.0] * len(contestants), 0
    while runs == 0 or (min(spent) < budget and runs < 200):
        for i, contestant in enumerate(contestants):
            if spent[i] < budget:
                answers[i] = None
                start = time.perf_counter()
                answers[i] = contestant()
                seconds = time.perf_counter() - start
                best[i], spent[i] = min(best[i], seconds), spent[i] + seconds
        runs += 1
    return best, answers


def added_memory(function, *args):
    """The bytes by which `function(*args)` raises the peak of a fresh process. Linux only."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_added_memory, (function, args))


def _added_memory(function, args):
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = peak_memory()
    function(*args)
    return peak_memory() - before


def peak_memory():
    """The most bytes that this process has held. Linux only."""
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index("VmHWM:") + 1]) * 1024


def duration(seconds):
    return f"{seconds:,.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def print_row(*cells):
    """A row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
