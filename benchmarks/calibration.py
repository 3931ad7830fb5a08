"""How often the recommendation is right, by its confidence, and against each single criterion.

The rule was chosen on --seed 1. The documented figures are from --seed 2, the default.
"""

from itertools import product

import numpy as np
import pandas as pd
from common import parser, run_cases
from tabulate import tabulate

from gmmenum.data.waves import describe_waves
from gmmenum.enumeration.criteria import MAIN, choice
from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.recommend import recommend
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Observations
from gmmenum.model.spec import MODELS
from gmmenum.montecarlo.design import PopulationDesign
from gmmenum.montecarlo.populations import build_population

SIZES, SEPARATIONS, RELIABILITIES = (200, 400, 1000, 2000), (1.3, 2.6, 3.9), (0.2, 0.7)
SHARES = ((0.5, 0.5), (0.85, 0.15), (1 / 3, 1 / 3, 1 / 3), (0.7, 0.15, 0.15))
SHAPES = ("skewed waves, mild", "skewed waves, strong", "skewed intercept", "floor")
SETTINGS = Settings(models=MODELS)
ONE_CLASS_COPIES = 6  # so that one, two and three true classes weigh alike


def grid(reps):
    """Each case: shares, separation, N, reliability, whether the covariate matters, shape, replication."""
    rest = SIZES, RELIABILITIES, (True, False)
    return [
        *product([(1.0,)], [0], *rest, ["normal"], range(reps * ONE_CLASS_COPIES)),
        *product(SHARES, SEPARATIONS, *rest, ["normal"], range(reps)),
        *product([(1.0,)], [0], *rest, SHAPES, range((reps + 1) // 2)),
    ]


def distort(outcomes, shape, rng):
    centre, spread = outcomes.mean(axis=0), outcomes.std(axis=0)
    if shape.startswith("skewed waves"):
        bend = 0.2 if shape.endswith("mild") else 0.45  # a skew of about 0.6, or 1.5
        return centre + spread * np.expm1(bend * (outcomes - centre) / spread) / bend
    if shape == "skewed intercept":
        return outcomes + spread[0] * rng.exponential(size=(len(outcomes), 1))
    return np.maximum(outcomes, np.quantile(outcomes, 0.15)) if shape == "floor" else outcomes


def analyse(case):
    seed, index, (shares, separation, n, reliability, matters, shape, _) = case
    design = PopulationDesign(
        times=range(5),
        shares=shares,
        class_offsets=[[0, 0], [1, 1], [2, 0.5]][: len(shares)],
        growth_means=[0, 0.5],
        growth_variances=[1, 0.03],
        growth_correlation=0.3,
        reliability=reliability,
        covariates=[{"name": "x", "explains": [0.15, 0.05] if matters else []}],
    )
    rng = np.random.default_rng([seed, *index])
    data, _ = build_population(design, separation, 0.3 * matters).draw(n, rng)
    data = Observations.from_wide(distort(data.outcomes, shape, rng), data.times, data.covariates)
    return Enumeration(data, SETTINGS, Workers(), verdict_only=True).run(), describe_waves(data, "abcde")


def collect(options):
    cells = {cell[:-1]: at for at, cell in enumerate(grid(1))}
    cases = [(options.seed, (cells[cell[:-1]], cell[-1]), cell) for cell in grid(options.reps)]
    return zip((case[2] for case in cases), run_cases("calibration", analyse, cases, options), strict=True)


def judge(results):
    rows = []
    for (shares, separation, n, reliability, _, shape, _), (fits, waves) in results:
        advice = recommend(fits, SETTINGS, n, waves)
        row = {"true": len(shares), "md": separation, "n": n, "reliable": reliability > 0.5, "shape": shape}
        row |= {"confidence": advice.confidence, "pick": advice.classes}
        for model, name in product(MODELS, MAIN):
            row[f"{model.upper()} {name.upper()}"] = choice([fit for fit in fits if fit.model == model], name, SETTINGS)
        rows.append(row)
    return pd.DataFrame(rows)


def report(runs):
    def rate(which):
        return f"{which.mean():.1%} of {len(which):,}"

    normal, skewed = runs[runs["shape"] == "normal"], runs[runs["shape"] != "normal"]
    right = normal["pick"] == normal["true"]
    easy = normal[(normal["md"] == 3.9) & (normal["n"] >= 1000) & normal["reliable"]]
    singles = normal.loc[:, "U AIC":].eq(normal["true"], axis=0)
    best = singles.mean().idxmax()
    table = [
        [f'"{level}" is right', rate(right[normal["confidence"] == level])] for level in ("high", "moderate", "low")
    ]
    table += [
        ['"high" is given at MD 3.9, N of 1,000 or more, reliable outcome', rate(easy["confidence"] == "high")],
        ["The recommendation is right", rate(right)],
        [f"The best single criterion ({best}) is right", rate(singles[best])],
        ["The recommendation is too many classes", rate(normal["pick"] > normal["true"])],
        ['One skewed class: "high" for more than one', rate((skewed["confidence"] == "high") & (skewed["pick"] > 1))],
    ]
    print(tabulate(table, ["Measure", "Runs"], "github"))


def arguments():
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=2)
    arguments.add_argument("--reps", type=int, default=4, help="data sets in each cell of the grid")
    return arguments.parse_args()


if __name__ == "__main__":
    report(judge(collect(arguments())))
