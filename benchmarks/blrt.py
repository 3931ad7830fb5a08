"""How often the BLRT and LMR reject a true null, and how often the BLRT's shortcuts change its verdict."""

import numpy as np
from common import parser, run_cases
from tabulate import tabulate
from varied_data import draw

from gmmenum.enumeration.blrt import bootstrap_test
from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.search import find_maximum
from gmmenum.estimation.workers import Workers

N_PEOPLE = 400


def exceeds_in_full(bootstrap, draw):
    """Whether a draw reaches the observed ratio when both its models get the search that the data had."""
    problem, rng = bootstrap.problem_of(draw.index), bootstrap.generator(draw.index, 99)
    null, rows = draw.null.best_loglik, bootstrap.null_layout.rows(draw.null.points[0])
    if len(rows) == 2:
        found = find_maximum(problem, problem.layout(1).rows(problem.one_class.points[0]), bootstrap.n_starts, rng)
        if found.loglik > null:
            null, rows = found.loglik, bootstrap.null_layout.rows(found.point)
    enough = null + bootstrap.lr / 2
    return find_maximum(problem, rows, bootstrap.n_starts, rng, enough=enough).loglik >= enough


def rejects_in_full(bootstrap):
    larger = 0
    # Any order gives the same verdict; this one settles it soonest.
    for each in sorted(map(bootstrap.glance, range(1, 100)), key=lambda each: -each.lr):
        larger += exceeds_in_full(bootstrap, each)
        if larger == 5:
            return False
    return True


def test(case):
    model, n_classes, seed, compare = case
    rng = np.random.default_rng([seed, n_classes, model == "gp"])
    data = draw(rng, N_PEOPLE, 5, n_classes, n_covariates=int(model == "gp"), separation=3.9)
    settings = Settings(models=(model,), least_classes=n_classes + 1, most_classes=n_classes + 1, draws=0, seed=seed)
    enumeration = Enumeration(data, settings, Workers())
    (fit,) = enumeration.run()
    bootstrap = enumeration.searches.bootstrap(model, n_classes + 1)

    def rejects(verdict_only):
        return bootstrap_test(bootstrap, 99, 0.05, verdict_only).p <= 0.05

    return (
        rejects(True),
        fit.lmr.p <= 0.05,
        *((rejects(False), rejects_in_full(bootstrap)) if compare else (None, None)),
    )


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--sets", type=int, default=2000)
    arguments.add_argument("--compared", type=int, default=250, help="data sets that also get the full search")
    options = arguments.parse_args()
    table = []
    for model, n_classes in ("u", 1), ("u", 2), ("gp", 1), ("gp", 2):
        cases = [(model, n_classes, seed, seed < options.compared) for seed in range(options.sets)]
        blrt, lmr, with_p, full = np.array(run_cases("blrt", test, cases, options), float).T
        changed = [f"{(each != full)[: options.compared].sum()} of {options.compared}" for each in (with_p, blrt)]
        table.append(
            [model.upper(), f"{n_classes} against {n_classes + 1}", 100 * blrt.mean(), 100 * lmr.mean(), *changed]
        )
    headers = ["Model", "Test", "BLRT rejects, %", "LMR rejects, %", "Verdicts changed: fit", "simulate"]
    print(tabulate(table, headers, "github", floatfmt=".1f"))
