"""How often the BLRT and LMR reject a true null, and how often the BLRT's shortcuts change its verdict."""

import zlib

import numpy as np
from common import add_rows_option, parser, percent, picked, run_cases, show
from kinds import FAMILIES, can_be_lcga, is_integrated, population_of
from varied_data import draw

from gmmenum.enumeration.blrt import bootstrap_test
from gmmenum.enumeration.draws import Bootstrap
from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.sequence import ModelSequence
from gmmenum.enumeration.sequential import ruling_out
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.workers import Workers
from gmmenum.model.spec import Spec
from gmmenum.model.suit import suit

N_PEOPLE, N_IN_FAMILIES, FEW_DRAWS, ALPHA = 400, 200, 19, 0.05
NORMAL_ROWS = {  # the covariates, the true classes, and what varies
    "U, 1 against 2": (0, 1, ("means",)),
    "U, 2 against 3": (0, 2, ("means",)),
    "GP, 1 against 2": (1, 1, ("means",)),
    "GP, 2 against 3": (1, 2, ("means",)),
    "GP with three covariates, 1 against 2": (3, 1, ("means",)),
    "U with class residuals, 1 against 2": (0, 1, ("means", "residuals")),
}
FAMILY_ROWS = {f"{kind}, LCGA": (kind, "none") for kind in FAMILIES if can_be_lcga(kind)} | {
    f"{kind}, random {'intercept' if is_integrated(kind) else 'factors'}": (
        kind,
        "intercept" if is_integrated(kind) else None,
    )
    for kind in FAMILIES
}


def tested(row, seed):
    """An enumeration that has tested one class too many, as `simulate` does; and that fit."""
    rng = np.random.default_rng([zlib.crc32(row.encode()), seed])
    if row in NORMAL_ROWS:
        n_covariates, n_classes, vary = NORMAL_ROWS[row]
        data, spec = draw(rng, N_PEOPLE, 5, n_classes, n_covariates, separation=3.9), Spec(vary=vary)
        search = {}
    else:
        population, n_classes = population_of(*FAMILY_ROWS[row], one_class=True), 1
        data, spec, search = population.draw(N_IN_FAMILIES, rng)[0], population.spec, {"draws": FEW_DRAWS}
    models = ("gp" if data.n_covariates else "u",)
    settings = Settings(suit(spec, data), models, n_classes + 1, n_classes + 1, seed=seed, **search)
    enumeration = Enumeration(data, settings, Workers(), verdict_only=True)
    return enumeration, enumeration.run()[0]


def rejects(test):
    return bool(test) and test.p <= ALPHA + 1e-12


def level(case):
    fit = tested(*case)[1]
    return rejects(fit.blrt), rejects(fit.lmr), fit.blrt is None


def ratio_in_full(bootstrap, index, n_starts):
    """A draw's likelihood ratio when it is analysed from one class up, as the data were."""
    sequence = ModelSequence(bootstrap.problem_of(index), index)
    sequence.search(bootstrap.count, n_starts, lambda count, share: None)
    merits = [sequence.maxima[1].merit] + [sequence.finish(k, False).merit for k in range(2, bootstrap.count + 1)]
    return 2 * max(merits[-1] - merits[-2], 0)


def rejects_in_full(bootstrap, settings):
    n_larger = 0
    # Any order gives the same verdict; this one settles it soonest.
    for each in sorted(map(bootstrap.screen, range(1, settings.draws + 1)), key=lambda each: -each.lr):
        n_larger += ratio_in_full(bootstrap, each.index, settings.starts) >= bootstrap.lr
        if n_larger == ruling_out(settings.draws, ALPHA):
            return False
    return True


def verdicts(case):
    """Those of `fit`, of `simulate`, and of a full search of every draw."""
    enumeration, fit = tested(*case[1:])
    settings = enumeration.settings
    bootstrap = Bootstrap(enumeration.sequences[fit.model], fit.classes, settings.starts)
    with_p = bootstrap_test(bootstrap, settings.draws, ALPHA, False)
    return rejects(with_p), rejects(fit.blrt), rejects_in_full(bootstrap, settings)


def main():
    arguments = parser(__doc__)
    add_rows_option(arguments)
    arguments.add_argument("--sets", type=int, default=1500, help="for each row with a normal outcome")
    arguments.add_argument("--compared", type=int, default=100, help="those of them that also get the full search")
    arguments.add_argument("--family-sets", type=int, default=300, help="for each row of another family")
    options, normal, families, pooled = arguments.parse_args(), [], [], []
    for row in picked([*NORMAL_ROWS, *FAMILY_ROWS], options):
        if not (sets := options.sets if row in NORMAL_ROWS else options.family_sets):
            continue
        blrt, lmr, untested = zip(
            *run_cases("blrt", level, [(row, seed) for seed in range(sets)], options), strict=True
        )
        line = [row, sets, percent(blrt), percent(lmr), sum(untested)]
        if row in FAMILY_ROWS:
            families, pooled = [*families, line], [*pooled, *blrt]
            continue
        found = run_cases("blrt", verdicts, [("full", row, seed) for seed in range(options.compared)], options)
        normal.append(line + [f"{sum(each[at] != each[2] for each in found)} of {len(found)}" for at in (0, 1)])
    headers = "Data sets", "BLRT rejects, %", "LMR rejects, %", "Not tested"
    if normal:
        print(f"N = {N_PEOPLE}, 99 draws. Monte Carlo errors are in brackets. The BLRT's target is 3.5 to 6.5%.\n")
        show(normal, "Test", *headers, "Verdicts changed: fit", "simulate")
    if families:
        print(f"One class against two, N = {N_IN_FAMILIES}, {FEW_DRAWS} draws. The BLRT's target is 3 to 7%.\n")
        show([*families, ["All", len(pooled), percent(pooled), "", ""]], "Family", *headers)


if __name__ == "__main__":
    main()
