"""How often each test rejects samples that do come from its working model.

    python benchmarks/false_alarms.py [part of a name]

Prints the table of docs/stats.md, and fails if a rate exceeds alpha by more than sampling error.
"""

import sys
from functools import partial

import numpy as np

from hcvote import stats

ALPHA = 0.05
SAMPLES = {5: 40_000, 10: 40_000, 30: 40_000, 100: 20_000, 1000: 10_000, 10_000: 2000}


def normal(*columns):
    return lambda rng, n: rng.standard_normal((n, *columns))


def gamma(shape):
    return lambda rng, n: rng.standard_gamma(shape, n)


def lognormal(rng, n):
    return rng.lognormal(size=n)


def esd(steps, **options):
    return lambda x, by: stats.generalized_esd(x, steps(np.sum(by == 0)), by=by, **options)


# name, test, data, and the least and most n
CASES = [
    ("Grubbs", stats.grubbs, normal()),
    ("Grubbs, upper", partial(stats.grubbs, side="upper"), normal()),
    ("Grubbs, log-normal", partial(stats.grubbs, model="lognormal"), lognormal),
    ("Grubbs, exponential", partial(stats.grubbs, model="exponential"), gamma(1)),
    ("Grubbs, gamma, known shape 3", partial(stats.grubbs, model="gamma", shape=3), gamma(3)),
    ("Grubbs, gamma, estimated shape 3", partial(stats.grubbs, model="gamma"), gamma(3)),
    (
        "Grubbs, gamma, estimated shape 0.5, upper",
        partial(stats.grubbs, model="gamma", side="upper"),
        gamma(0.5),
    ),
    ("Dixon", stats.dixon, normal(), 3, 100),
    ("Irwin", stats.irwin, normal()),
    ("Irwin, known SD", partial(stats.irwin, sigma=1), normal()),
    ("Tietjen-Moore, 2", partial(stats.tietjen_moore, k=2), normal()),
    ("Tietjen-Moore, 3, upper", partial(stats.tietjen_moore, k=3, side="upper"), normal()),
    ("Generalized ESD, 2", esd(lambda n: 2), normal()),
    ("Generalized ESD, n/2", esd(lambda n: n // 2), normal()),
    ("Generalized ESD, n - 2", esd(lambda n: n - 2), normal(), 3, 1000),
    ("Wilks, 3 columns", stats.wilks, normal(3)),
    ("Cochran, n groups of 4", stats.cochran, normal(4)),
    ("Slippage, 2, exponential", partial(stats.slippage, k=2, model="exponential"), gamma(1)),
    ("Slippage, 2, gamma", partial(stats.slippage, k=2, model="gamma", shape=3), gamma(3)),
    ("Inherent, normal", stats.inherent, normal()),
    ("Inherent, exponential", partial(stats.inherent, model="exponential"), gamma(1)),
    ("Inherent, gamma", partial(stats.inherent, model="gamma"), gamma(3)),
    ("Mixture, spread", partial(stats.mixture, form="spread"), normal(), 8, np.inf),
    ("Mixture, shift", partial(stats.mixture, form="shift"), normal(), 8, np.inf),
    ("Mixture, free", partial(stats.mixture, form="free"), normal(), 8, np.inf),
    ("Chauvenet (no alpha)", stats.chauvenet, normal()),
]


def false_alarm_rate(test, draw, n, samples, rng):
    """Test many samples at a time, as the groups of one call."""
    at_once, alarms = max(1, min(samples, 2_000_000 // n)), []
    by = np.repeat(np.arange(at_once), n)
    while len(alarms) < samples:
        alarms += test(draw(rng, len(by)), by=by).rejected.values()
    return np.mean(alarms)


def main(wanted=""):
    print("| Test |", " | ".join(f"n = {n:,}" for n in SAMPLES), "|")
    print("|---|" + "--:|" * len(SAMPLES))
    exceeded = []
    for place, (name, test, draw, *limits) in enumerate(CASES):
        if wanted not in name:
            continue
        least, most = limits or (0, np.inf)
        cells = []
        for n, samples in SAMPLES.items():
            if not least <= n <= most:
                cells.append("")
                continue
            samples //= 2 if "Mixture" in name else 1
            rate = false_alarm_rate(test, draw, n, samples, np.random.default_rng([place, n]))
            cells.append(f"{100 * rate:.1f}")
            # The second term is the error of a simulated null of the smallest size.
            error = np.sqrt(ALPHA * (1 - ALPHA) * (1 / samples + 1 / 10_000))
            if rate > ALPHA + 3 * error and "no alpha" not in name:
                exceeded.append(f"{name}, n = {n}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return f"above alpha: {exceeded}" if exceeded else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
