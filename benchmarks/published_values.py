"""Check the classical methods against a JSON file of worked examples, as given and shuffled.

    python benchmarks/published_values.py examples.json

The file has a list `examples`, each with id, method, data, params, expected and abs_tol.
"""

import json
import sys

import numpy as np
from scipy.special import ndtr, ndtri

from hcvote import deviation, neighbors, stats

CHECKS = {}


def check(*methods):
    def register(function):
        CHECKS.update(dict.fromkeys(methods, function))
        return function

    return register


def figures(result, order):
    found = {"statistic": result.statistic, "critical": result.critical, "sp": result.pvalue}
    found |= {"statistics": result.statistic, "criticals": result.critical}
    return found | {"outliers": sorted(order[result.outliers])}


def critical(test, n, **options):
    return test(np.arange(1.0, n + 1), **options).critical


@check("grubbs", "tietjen_moore", "generalized_esd", "dixon", "wilks", "cochran")
def plain_test(example, x, order):
    return figures(getattr(stats, example["method"].split()[0])(x, **example["params"]), order)


@check("chauvenet")
def chauvenet(example, x, order):
    result = stats.chauvenet(x)
    return figures(result, order) | result.summary().iloc[0].to_dict()


@check("irwin")
def irwin(example, x, order):
    lower, upper = (stats.irwin(x, side=side) for side in ("lower", "upper"))
    both = {"lower_statistic": lower.statistic, "upper_statistic": upper.statistic}
    return figures(lower, order) | both


@check("tietjen_moore_critical")
def pair_table(example, *_):
    alphas = example["params"]["alpha"]
    return {
        key: [
            critical(stats.tietjen_moore, int(key[2:]), k=2, side="upper", alpha=a) for a in alphas
        ]
        for key in example["expected"]
    }


@check("dixon_critical")
def dixon_table(example, *_):
    params = example["params"]
    if "n" in params:
        return {"critical": [critical(stats.dixon, n, ratio="r10") for n in params["n"]]}
    return {
        key: [
            critical(stats.dixon, int(key[6:]), ratio=key[:3], side="upper", alpha=alpha)
            for alpha in params["alpha"]
        ]
        for key in example["expected"]
    }


@check("chauvenet_critical")
def chauvenet_table(example, *_):
    return {"critical": [critical(stats.chauvenet, n) for n in example["params"]["n"]]}


@check("irwin_critical")
def irwin_table(example, *_):
    params = example["params"]
    sigma = 1 if params["sigma"] == "known" else None
    alphas = {key: params.get("alpha") or float(key[6:]) for key in example["expected"]}
    return {
        key: [critical(stats.irwin, n, sigma=sigma, side="upper", alpha=a) for n in params["n"]]
        for key, a in alphas.items()
    }


@check("exponential_upper_critical")
def fisher_table(example, *_):
    sizes = example["params"]["n"]
    return {
        "critical": [critical(stats.grubbs, n, model="exponential", side="upper") for n in sizes]
    }


@check("wilks_critical")
def wilks_table(example, *_):
    params = example["params"]
    X = np.random.default_rng(0).normal(size=(params["n"], params["k"]))
    return {"critical": stats.wilks(X, alpha=params["alpha"]).critical}


@check("shapiro_wilk", "upper")
def working_models(example, x, order):
    found = {}
    for model in ("normal", "lognormal", "exponential"):
        fit, test = stats.inherent(x, model=model), stats.grubbs(x, side="upper", model=model)
        found |= {f"W_{model}": fit.statistic, f"p_{model}": fit.pvalue}
        found |= {f"{model}_{letter}": test.statistic for letter in "GT"}
        found[f"{model}_sp"] = test.pvalue
    return found


@check("mixture_em")
def mixture(example, x, order):
    fit = stats.mixture(x, form="shift" if "shift" in example["params"]["model"] else "free").fit
    return dict(zip(("r", "means", "sds", "loglik"), fit, strict=True))


@check("exception_set_exact")
def exception_set(example, x, order):
    from hcvote.deviation._dissimilarities import Variance

    variance, everything = Variance(x[:, None].astype(float)), np.arange(len(x))
    kept = [everything[~np.isin(order, gone)] for gone in example["params"]["removed_sets"]]
    factors = [len(rest) * (variance.of(everything) - variance.of(rest)) for rest in kept]
    outliers = sorted(order[deviation.sequential_exceptions(x).outliers])
    return {"smoothing_factors": factors, "outliers": outliers}


@check("exception_set_single_pass")
def single_pass(example, *_):
    # The order is what these examples are about, so they are never shuffled.
    result = deviation.sequential_exceptions(example["data"], **example["params"])
    found = {"increments": result.increments, "candidate": sorted(result.outliers)}
    return found | {"exact_smoothing_factor": result.smoothing_factor}


@check("cube_exceptions")
def cube(example, x, order):
    month, item = (axis.ravel() for axis in np.meshgrid(np.arange(x.shape[1]), order))
    fit = "paper" if example["params"]["sweeps"] == 1 else "robust"
    table = {"item": item, "month": month, "y": x.ravel()}
    result = deviation.cube_exceptions(table, ["item", "month"], "y", fit=fit)
    cell = result.view(where={"item": 2, "month": 5})
    found = {"rho": cell.rho, "yhat_2_5": cell.expected[0], "residual_2_5": abs(cell.z[0])}
    found["c"] = (((cell.value - cell.expected) / cell.z) ** 2 / cell.expected**cell.rho)[0]
    found["exceptions"] = sorted(zip(item[result.outliers], month[result.outliers], strict=True))
    for level in ("item", "month"):
        view = result.view(level)
        found |= {f"selfexp_{level}": view.self_exp, f"inexp_{level}": view.in_exp}
    return found | {"inexp_apex": result.view().in_exp[0]}


@check("lof")
def lof(example, x, order):
    result, back = neighbors.lof(x, **example["params"]), np.argsort(order)
    return {"lof": result.scores[back], "k_distance": result.k_distance[back]}


@check("db_outliers")
def db_outliers(example, x, order):
    p, d = example["params"]["p"], example["params"]["d"]
    result, *others = (
        neighbors.db_outliers(x, p, d, algorithm=name) for name in ("index", "nested", "cell")
    )
    assert all(np.array_equal(other.counts, result.counts) for other in others)
    found = {"M": result.max_neighbors, "outliers": sorted(order[result.outliers])}
    if x.ndim == 2:
        # Counting stops at M + 1, so the whole counts need a p that makes M large.
        counts = neighbors.db_outliers(x, 1e-9, d).counts
        return found | {"neighbour_counts": counts[np.argsort(order)]}
    beyond = np.abs(x) > 3
    found |= {"n_outliers": len(result.outliers), "n_beyond_3_sigma": beyond.sum()}
    found["all_beyond_3_sigma_flagged"] = result.mask[beyond].all()
    return found | {"mass_within_d_of_3": ndtr(3 + d) - ndtr(3 - d)}


def data_of(example):
    if example["id"] == "db_three_sigma":  # given as a formula
        return ndtri((np.arange(100_000) + 0.5) / 100_000)
    return np.array(example["data"] or [])


def misses(example, shuffled):
    x = data_of(example)
    order = np.random.default_rng(1).permutation(len(x)) if shuffled else np.arange(len(x))
    found = CHECKS[example["method"].split()[0]](example, x[order], order)
    tolerances = example["abs_tol"]
    if not isinstance(tolerances, dict):
        tolerances = {"default": tolerances}
    for key, expected in example["expected"].items():
        tolerance = tolerances.get(key, tolerances["default"])
        same_shape = np.shape(found[key]) == np.shape(expected)
        if not (same_shape and np.allclose(found[key], expected, rtol=0, atol=tolerance)):
            yield f"{key}: expected {expected}, got {found[key]}"


def main(path):
    with open(path) as file:
        examples = json.load(file)["examples"]
    failed = False
    for example in examples:
        if example["method"].split()[0] not in CHECKS:
            print(f"{example['id']:32} no check for {example['method']}")
            failed = True
            continue
        wrong = [*misses(example, False), *misses(example, True)]
        print(f"{example['id']:32} {'; '.join(wrong) or 'ok'}")
        failed |= bool(wrong)
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
