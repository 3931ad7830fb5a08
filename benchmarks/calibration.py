"""How often the recommendation is right, by its confidence: on normal classes, and where the normal model is wrong.

The rule was chosen on --seed 1, without the unseen shapes. The documented figures are from --seed 2, the default.
"""

import zlib
from itertools import product

import misspecified
import numpy as np
import pandas as pd
from common import add_rows_option, parser, picked, run_cases, show

from gmmenum.checking.conclude import conclude
from gmmenum.checking.recommend import Context, recommend
from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.workers import Workers
from gmmenum.model.spec import MODELS, Spec
from gmmenum.model.suit import suit
from gmmenum.montecarlo.design import PopulationDesign
from gmmenum.montecarlo.populations import build_population

SIZES, SEPARATIONS, RELIABILITIES = (200, 400, 1000, 2000), (1.3, 2.6, 3.9), (0.2, 0.7)
SHARES = ((0.5, 0.5), (0.85, 0.15), (1 / 3, 1 / 3, 1 / 3), (0.7, 0.15, 0.15))
ONE_CLASS_COPIES = 6  # so that one, two and three true classes weigh alike
NORMAL = "Normal classes, many close together"
# Each row's shapes, sample size, and data sets in a cell for each of --reps.
ROWS = {
    "Misspecified, N = 1,000": (misspecified.SHAPES, 1000, 6),
    "Unseen shapes, N = 1,000": (misspecified.UNSEEN_SHAPES, 1000, 4),
    "Misspecified, N = 200": (misspecified.SHAPES, 200, 2),
    "Misspecified, N = 400": (misspecified.SHAPES, 400, 2),
    "Misspecified, N = 5,000": (misspecified.SHAPES, 5000, 1),
}


def cells(row, reps):
    if row in ROWS:
        shapes, n, copies = ROWS[row]
        return product(shapes, (1, 2, 3), [n], range(reps * copies))
    rest = SIZES, RELIABILITIES, (True, False)
    return [
        *product([(1.0,)], [0], *rest, range(2 * reps * ONE_CLASS_COPIES)),
        *product(SHARES, SEPARATIONS, *rest, range(2 * reps)),
    ]


def normal_classes(rng, shares, separation, n, reliability, covariate_matters):
    design = PopulationDesign(
        times=range(5),
        shares=shares,
        class_offsets=[[0, 0], [1, 1], [2, 0.5]][: len(shares)],
        growth_means=[0, 0.5],
        growth_variances=[1, 0.03],
        growth_correlation=0.3,
        reliability=reliability,
        covariates=[{"name": "x", "explains": [0.15, 0.05] if covariate_matters else []}],
    )
    return build_population(design, separation, 0.3 * covariate_matters).draw(n, rng)[0]


def analyse(case):
    seed, (*cell, rep) = case
    rng = np.random.default_rng([seed, zlib.crc32(repr(case).encode())])
    if isinstance(cell[0], str):
        shape, true = cell[:2]
        data = misspecified.draw(rng, *cell, gaps=(rep + true + len(shape)) % 2)
    else:
        data, shape, true = normal_classes(rng, *cell), "normal", len(cell[0])
    settings = Settings(suit(Spec(), data), MODELS if data.n_covariates else ("u",), check=True)
    enumeration = Enumeration(data, settings, Workers(), verdict_only=True)
    advice = recommend(conclude(enumeration, enumeration.run()), settings, Context())
    return {"shape": shape, "true": true, "pick": advice.classes, "rule": advice.rule_classes, "is": advice.confidence}


def report(runs):
    def share(which):
        return f"{which.mean():.1%}"

    runs["right"] = runs["pick"] == runs["true"]
    measures = pd.DataFrame({"right": runs["right"], "rule": runs["rule"] == runs["true"]})
    measures["over"], measures["sure"] = runs["pick"] > runs["true"], ~runs["right"] & (runs["is"] != "low")
    headers = "Data sets", "Right", "The paper's rule alone", "Too many", "Wrong, and moderate or high"
    for by, among in ("row", runs), ("shape", runs[runs["row"].str.endswith("1,000")]):
        groups = measures.groupby(among[by], sort=False)
        show([[name, len(own), *(share(own[each]) for each in own)] for name, own in groups], "Population", *headers)
    show([[level, len(own), share(own["right"])] for level, own in runs.groupby("is")], "Confidence", *headers[:2])


def main():
    arguments = parser(__doc__)
    add_rows_option(arguments)
    arguments.add_argument("--seed", type=int, default=2)
    arguments.add_argument("--reps", type=int, default=1, help="copies of the whole grid")
    options, runs = arguments.parse_args(), []
    for row in picked([*ROWS, NORMAL], options):
        cases = [(options.seed, cell) for cell in cells(row, options.reps)]
        runs += [each | {"row": row} for each in run_cases("calibration", analyse, cases, options)]
    report(pd.DataFrame(runs))


if __name__ == "__main__":
    main()
