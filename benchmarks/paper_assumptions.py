"""Calibrate the values that the paper does not state, on its findings for AIC, BIC and ABIC alone.

The best setting has the nearest effect sizes, of those in which BIC is nearly always right in the easiest condition.
The data sets have their own seed, so the studies themselves are run on others.
"""

from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from common import parser, run_cases, show
from paper_agreement import Figures, as_run, plan_of
from paper_findings import EASIEST, Rates

from gmmenum.enumeration.criteria import MAIN
from gmmenum.montecarlo.design import DESIGNS, read_design
from gmmenum.montecarlo.populations import build_population
from gmmenum.montecarlo.replicate import replicate

SEED, STARTS, REPS = 2, 64, 30
CALIBRATED = ("aic", "bic", "abic")


class Assumed(NamedTuple):
    slope_variance: float
    correlation: int  # this and the next two are signs
    on_class: int
    on_slope: int
    direction: float  # the classes' gap in SDs of the slope, for each SD of the intercept


def design_of(study):
    return read_design(DESIGNS / f"study{study}.toml", {}).population


def shipped(study):
    design = design_of(study)
    signs = np.sign([design.growth_correlation, design.covariates[0].class_weight, design.covariates[0].explains[1]])
    return Assumed(design.growth_variances[1], *map(int, signs), design.class_offsets[1][1])


def settings_of(study):
    """Study 1 sets the variance and the signs. Study 2 keeps them, and sets its direction."""
    if study == 2:
        return [shipped(2)._replace(direction=each) for each in (-1.0, 0.5, 1.0, 1.5, 1.75, 2.0, 3.0)]
    grid = [Assumed(*each, 1, 0.0) for each in product((0.003, 0.01, 0.03, 0.1, 0.2), (1, -1), (1, -1))]
    return [*grid, shipped(1)._replace(on_slope=-1)]


@cache
def population_of(study, assumed, condition):
    design = design_of(study)
    (covariate,) = design.covariates
    explains = [covariate.explains[0], assumed.on_slope * abs(covariate.explains[1])]
    changes = {
        "growth_variances": [1, assumed.slope_variance],
        "growth_correlation": assumed.correlation * abs(design.growth_correlation),
        "class_offsets": [[0, 0], [1, assumed.direction]],
        "covariates": [covariate.model_copy(update={"explains": explains, "class_weight": assumed.on_class})],
    }
    return build_population(design.model_copy(update=changes), condition.separation, condition.pseudo_r2)


def picks(case):
    study, assumed, condition = case
    plan, population = plan_of(study, SEED, starts=STARTS, draws=0), population_of(study, Assumed(*assumed), condition)
    records = (replicate(replace(plan.task(condition, at), population=population)) for at in range(REPS))
    return [row["choices"].get(name) for record in records for row in record for name in MAIN]


def tried(study, options):
    """The figures of each setting. They have no BLRT."""
    cases = list(product([study], map(tuple, settings_of(study)), plan_of(study).populations))
    found = np.array(run_cases("assumptions", picks, cases, options), float).reshape(len(settings_of(study)), -1)
    return Figures.of(study, (as_run(study, each) for each in found))


def distances(figures):
    """From the paper's effect sizes, as a root mean square."""
    gaps = [ours - paper for (name, _), (paper, ours) in figures.effect_sizes().items() if name in CALIBRATED]
    return np.sqrt(np.mean(np.square(gaps), axis=0))


def easiest_rates(figures):
    return Rates(figures.cells, figures.rates).of("BIC", EASIEST).min(axis=1)


def plausible(figures):
    """The paper has BIC right every time at MD 3.9 with N = 2,000."""
    return easiest_rates(figures) >= 90


def ranking(study, figures):
    """The rows and headers of a table, the best setting first."""
    columns = ~plausible(figures), distances(figures), easiest_rates(figures), settings_of(study)
    rows = [
        [*each, f"{distance:.3f}", f"{rate:.0f}", "in use" * (each == shipped(study))]
        for _, distance, rate, each in sorted(zip(*columns, strict=True))
    ]
    names = "Slope variance", "Sign: correlation", "x on class", "x on slope", "Slope gap"
    return rows, [*names, "Distance", "BIC at MD 3.9, N = 2,000", ""]


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--study", type=int, choices=(1, 2))
    options = arguments.parse_args()
    for study in [options.study] if options.study else (1, 2):
        rows, headers = ranking(study, tried(study, options))
        show(rows, *headers)
