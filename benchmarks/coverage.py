"""How often 95% intervals cover the truth, for two well-separated classes at N = 1,000."""

from itertools import product

import numpy as np
from common import parser, run_cases
from tabulate import tabulate

from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.workers import Workers
from gmmenum.model.spec import Spec
from gmmenum.montecarlo.design import PopulationDesign
from gmmenum.montecarlo.populations import build_population


def covered(case):
    gaps, seed = case
    design = PopulationDesign(
        times=range(5),
        shares=[0.65, 0.35],
        class_offsets=[[0, 0], [1, 1]],
        growth_means=[0, 0.5],
        growth_variances=[1, 0.1],
        growth_correlation=0.3,
        reliability=0.7,
        dropout=0.1 * gaps,
        missing=0.1 * gaps,
        covariates=[{"name": "x", "explains": [0.15, 0.05]}],
    )
    population = build_population(design, 3.9, 0.3)
    data, _ = population.draw(1000, np.random.default_rng([seed, gaps]))
    settings = Settings(Spec(center=False), ("gp",), 2, 2, starts=40, draws=0)
    (fit,) = Enumeration(data, settings, Workers()).run()
    truth, errors, result = dict(population.parameters.items()), dict(fit.standard_errors.items()), {}
    for name, estimates in fit.estimates.items():
        true = truth[name] - truth[name][-1] * name.startswith("class_")
        inside = np.abs(estimates - true) <= 1.96 * errors[name]
        result[name] = (inside if name == "growth_means" else inside[0]).ravel()
    return result


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--sets", type=int, default=1500)
    options = arguments.parse_args()
    results = run_cases("coverage", covered, list(product((False, True), range(options.sets))), options)
    table = []
    for name in results[0]:
        rates = 100 * np.array([each[name] for each in results]).reshape(2, options.sets, -1).mean(axis=1)
        table.append([name.replace("_", " "), *(f"{each.min():.1f} to {each.max():.1f}" for each in rates)])
    print(tabulate(table, ["Parameters", "Complete data, %", "Dropout and missed waves, %"], "github"))
