"""Bias and coverage of `gmmenum relate`, with classes from growth mixtures fitted to each data set."""

from itertools import product

import numpy as np
import pandas as pd
from common import parser, run_cases
from tabulate import tabulate

import gmmenum

# By class count, the gap between neighbouring classes' growth means, in SDs of each factor, that gives each entropy.
GAPS = {2: {0.6: 1.71, 0.8: 2.32}, 3: {0.6: 1.52, 0.8: 2.17}}
SIZES = (500, 2000)
TRUTH = {"Log odds ratio": 0.7, "Difference in means": 0.7, "Difference in shares": 0.25}


def draw(n, n_classes, gap, rng):
    """Shares are about 60/40 or 50/25/25. Within a class, x and the outcomes are unrelated to the waves."""
    x = rng.normal(size=n)
    log_odds = TRUTH["Log odds ratio"] * x
    if n_classes == 2:
        rank = 1 * (rng.logistic(size=n) < log_odds - 0.45)
    else:
        rank = (np.outer(log_odds, range(3)) - [0, 0.5, 0.9] + rng.gumbel(size=(n, 3))).argmax(axis=1)
    intercept, slope = (gap * rank + rng.normal(size=(2, n))) * [[1], [0.3]]
    waves = intercept[:, None] + (0.5 + slope[:, None]) * np.arange(5) + 0.7 * rng.normal(size=(n, 5))
    return pd.DataFrame(waves, columns=[f"y{j}" for j in range(1, 6)]).assign(
        x=x,
        later=TRUTH["Difference in means"] * rank + (1 + 0.3 * rank) * rng.normal(size=n),
        event=(rng.random(n) < 0.25 + TRUTH["Difference in shares"] * rank).astype(int),
    )


def estimates(relations, upper, lower):
    """One class against another, as (estimate, standard error) for each of TRUTH."""
    found = relations.findings
    at = [each.classes for each in found.predictors.contrasts].index(tuple(sorted((upper, lower))))
    slope, pairs = found.predictors.contrasts[at], [each.pairs[at] for each in found.distals]
    rows = [(slope.coefficient, slope.standard_error), *((each.difference, each.standard_error) for each in pairs)]
    return np.array(rows, float) * [np.sign(lower - upper), 1]


def replicate(case):
    """The fitted entropy, and the second-lowest class against the lowest by each of three routes."""
    n_classes, entropy, n, seed = case
    data = draw(n, n_classes, GAPS[n_classes][entropy], np.random.default_rng([seed, n, round(10 * entropy)]))
    result = gmmenum.fit(data, "y1..y5", classes=n_classes, draws=0, starts=4 * n_classes, jobs=1, check=False)
    fit, asked = result.analysis.select("u", n_classes), {"predictors": "x", "distals": "later,event"}
    lower, upper = np.argsort(fit.estimates.growth_means @ [1, 4])[:2] + 1
    try:
        saved, columns = data.join(result.membership("u", n_classes)), f"p1..p{n_classes}"
        runs = [
            result.relate(data, model="u", classes=n_classes, **asked),
            gmmenum.relate(saved, posteriors=columns, **asked),
            gmmenum.relate(saved, posteriors=columns, method="modal", **asked),
        ]
    except gmmenum.InputError:
        return fit.entropy, np.full((3, len(TRUTH), 2), np.nan)
    return fit.entropy, np.array([estimates(each, upper, lower) for each in runs])


def summary(entropy, n, results):
    fitted = np.mean([each for each, _ in results])
    for at, (name, truth) in enumerate(TRUTH.items()):
        values, errors = np.array([found[:, at] for _, found in results]).transpose(2, 0, 1)
        bias = [f"{each:+.1f}" for each in 100 * (np.nanmean(values, axis=0) / truth - 1)]
        # A data set without an estimate counts as a miss.
        coverage = [f"{each:.1f}" for each in 100 * (np.abs(values - truth) <= 1.96 * errors).mean(axis=0)]
        figures = [bias[0], *coverage[:2], bias[2], coverage[2], np.isnan(values[:, 0]).sum()]
        yield [f"{entropy} ({fitted:.2f})", f"{n:,}", name, *figures]


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--sets", type=int, default=500)
    arguments.add_argument("--classes", type=int, choices=GAPS, default=2)
    options, table = arguments.parse_args(), []
    for entropy, n in product(GAPS[options.classes], SIZES):
        cases = [(options.classes, entropy, n, seed) for seed in range(options.sets)]
        table += summary(entropy, n, run_cases("three_step", replicate, cases, options))
    headers = ["Entropy (fitted)", "N", "Quantity", "Bias, %", "Coverage, %", "With --posteriors"]
    print(tabulate(table, [*headers, "Modal: bias", "Modal: coverage", "Failed"], "github", disable_numparse=True))
