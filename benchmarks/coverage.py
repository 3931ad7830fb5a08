"""The bias of the estimates, and how often 95% intervals cover the truth, for two classes of each kind of model."""

import zlib
from dataclasses import replace

import numpy as np
from common import add_rows_option, parser, picked, run_cases, show
from kinds import KINDS, is_integrated, population_of

from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.workers import Workers
from gmmenum.model.blocks import Variables, free_parameters, parameter_blocks
from gmmenum.model.suit import suit
from gmmenum.report.frames import interval

# Quadrature over two factors costs so much more that only the first of each density has it.
ROWS = {
    f"{kind}, random intercept" if is_integrated(kind) else kind: (kind, "intercept" if is_integrated(kind) else None)
    for kind in KINDS
} | {f"{kind}, two factors": (kind, None) for kind in ("floor", "ordinal", "Poisson")}


def recover(case):
    """For each free parameter, its error and whether its interval covers the truth; None if the fit is degenerate."""
    row, n, seed = case
    population = population_of(*ROWS[row])
    data, _ = population.draw(n, np.random.default_rng([zlib.crc32(row.encode()), seed]))
    # The population's covariates have mean 0, and centring on the sample's would move the truth.
    spec = suit(replace(population.spec, model="gp" if data.n_covariates else "u", center=False), data)
    (fit,) = Enumeration(data, Settings(spec, (spec.model,), 2, 2, starts=16, draws=0), Workers()).run()
    if fit.degenerate:
        return None
    # The classes are matched by where they end, since the larger in a sample may be the smaller in truth.
    order, found = np.argsort(np.argsort(np.array(fit.curves.means)[:, -1])), {}
    for block, index, k in free_parameters(parameter_blocks(spec, Variables.numbered(data)), 2):
        truth = population.parameters[block.name][order]
        truth = (truth - truth[-1] * block.name.startswith("class_"))[k or 0][index]
        estimate, error = (float(each[block.name][k or 0][index]) for each in (fit.estimates, fit.standard_errors))
        lower, upper = interval(estimate, error, *block.bounds_of(index))
        is_logit = block.name.startswith("class_")
        label = block.free[index] + ("" if k is None or is_logit else f" in class {order[k] + 1}")
        found[label] = (estimate - truth) * (-1 if is_logit and order[0] else 1), lower <= truth <= upper
    return found


def summary(results):
    fitted = [each for each in results if each]
    if len(fitted) < 2:
        return [f"{len(fitted)} of {len(results)}"]
    labels = list(fitted[0])
    errors, covered = np.array([[each[label] for label in labels] for each in fitted], float).T
    biases, rates, root = (
        errors.mean(axis=1) / errors.std(axis=1, ddof=1),
        100 * covered.mean(axis=1),
        len(fitted) ** 0.5,
    )
    worst = np.abs(biases).argmax()
    return [
        f"{len(fitted)} of {len(results)}",
        f"{rates.mean():.1f} ({100 * covered.mean(axis=0).std(ddof=1) / root:.1f})",
        f"{rates.min():.1f} to {rates.max():.1f} ({np.sqrt(95 * 5) / root:.1f})",
        labels[rates.argmin()],
        f"{biases[worst]:+.2f} ({1 / root:.2f})",
        labels[worst],
    ]


def main():
    arguments = parser(__doc__)
    add_rows_option(arguments)
    arguments.add_argument(
        "--sets", type=int, default=1000, help="quadrature gets a quarter, or with two factors a twelfth"
    )
    arguments.add_argument("--n", type=int, default=1000)
    options, table = arguments.parse_args(), []
    for row in picked(ROWS, options):
        sets = max(options.sets // (12 if row.endswith("two factors") else 4 if ROWS[row][1] else 1), 2)
        cases = [(row, options.n, seed) for seed in range(sets)]
        table.append([row, *summary(run_cases("coverage", recover, cases, options))])
    print(f"N = {options.n:,}. Monte Carlo errors are in brackets. A missing interval counts as not covering.\n")
    coverage = "Mean coverage, %", "Range over parameters", "Lowest for"
    show(table, "Model", "Fitted", *coverage, "Largest bias, in SDs of the estimate", "For")


if __name__ == "__main__":
    main()
