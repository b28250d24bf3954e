"""Race `vote` against the best pipeline of other libraries, and against plain SciPy.

Our time includes the vote; the others only build the 18 trees.
"""

import argparse
from functools import partial
from statistics import geometric_mean

import numpy as np
import peers
from inputs import blobs, gaussian, lognormal, real_table, uniform
from timing import added_memory, duration, print_header, print_row, race

import hcvote

SHAPES = {  # made inputs, then real tables
    "tuned": (
        [(blobs, 200, 2), (blobs, 2000, 8), (blobs, 10_000, 2), (gaussian, 10_000, 32)],
        [("10_cover", 10_000, True), ("25_musk", None, False)],
    ),
    "also-tuned": (
        [
            *[(blobs, 200, 50), (blobs, 350, 5), (gaussian, 400, 20), (uniform, 450, 3)],
            *[(gaussian, 700, 150), (gaussian, 1200, 20), (uniform, 3000, 12)],
            *[(blobs, 3500, 16), (blobs, 4000, 80), (uniform, 8000, 3), (lognormal, 12_000, 3)],
        ],
        [
            *[("6_cardio",), ("12_fault",), ("38_thyroid",), ("44_Wilt",), ("19_landsat",)],
            *[("35_SpamBase",), ("26_optdigits",), ("5_campaign", 5000), ("32_shuttle", 9000)],
        ],
    ),
    "untuned": (
        [(lognormal, 260, 3), (blobs, 2600, 11), (uniform, 11_000, 2), (uniform, 6000, 24)],
        [("1_ALOI", 8000), ("17_InternetAds",)],
    ),
}


def shapes(name, data):
    """Inputs by label. Real tables are left out if there is no folder of them."""
    made, real = SHAPES[name]
    for make, n, columns in made:
        yield make.__name__, make(n, columns)
    for table, *options in real if data else []:
        yield table.partition("_")[2], real_table(data, table, *options)


def check(result, linkages):
    """Count the trees with the peer's merge distances. Ties may change all but single's."""
    equal = {
        name: np.allclose(result.trees[name].to_linkage()[:, 2], Z[:, 2], rtol=1e-9, atol=0)
        for name, Z in linkages.items()
    }
    assert all(same for name, same in equal.items() if name.startswith("single")), equal
    return sum(equal.values())


def our_vote(X, threads):
    return hcvote.vote(X, n_jobs=threads)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--adbench", help="a folder of ADBench .npz files")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--quick", action="store_true", help="skip SciPy and the peer's memory")
    args = parser.parse_args()
    if not args.adbench:
        print("No --adbench: the real tables are left out.")
    peers.pipeline(blobs(20, 2), 1)  # compiles

    for name in args.shapes:
        print_header(
            f"Input ({name})",
            "`vote`",
            "Peer",
            "Ratio",
            "SciPy ratio",
            "Equal trees",
            "MB: ours, peer",
        )
        ratios = []
        for label, X in shapes(name, args.adbench):
            contestants = [our_vote, peers.pipeline] + [peers.plain_scipy] * (not args.quick)
            times, answers = race(*(partial(f, X, args.threads) for f in contestants), budget=4)
            memory = [added_memory(f, X, args.threads) for f in contestants[: 2 - args.quick]]
            ratios.append(times[1] / times[0])
            print_row(
                f"{label} {len(X):,} × {X.shape[1]}",
                *map(duration, times[:2]),
                f"{ratios[-1]:.1f}",
                "" if args.quick else f"{times[2] / times[0]:.1f}",
                check(*answers[:2]),
                ", ".join(f"{size / 1e6:,.0f}" for size in memory),
            )
        print(f"\nGeometric mean {geometric_mean(ratios):.1f}, least {min(ratios):.1f}")


if __name__ == "__main__":
    main()
