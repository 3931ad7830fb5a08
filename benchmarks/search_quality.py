"""How often the default search reaches the best acceptable maximum, on real data, against an independent EM.

The best is the higher of EM's and any seed's. Counts run from two to one past the paper's rule's.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from common import SHARED, add_rows_option, parser, percent, picked, run_cases, show
from independent_em import Mixture, merit

from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.rule import apply_rule
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Observations
from gmmenum.model.spec import Spec
from gmmenum.model.suit import suit

CLOSE = 0.02
FURTHER_STEPS = 10_000
MOST_CLASSES = Settings().most_classes + 1
FILES = {  # the first and last wave, the times unless they are even, and a covariate
    "alcohol": ("alc14", "alc16", None, "coa"),
    "curran_anti": ("anti1", "anti4", None, "homecog"),
    "curran_read": ("read1", "read4", None, "homecog"),
    "schizophrenia": ("imps0", "imps6", (0, 1, 1.732, 2.449), "drug"),
    "panss": ("panss0", "panss8", (0, 1, 2, 4, 6, 8), "treat"),
    "sleepstudy": ("rt0", "rt9", None, None),
    "dental": ("d8", "d14", None, None),
    "attitudes": ("s1", "s5", None, None),
    "toronto": ("Offense8", "Offense38", None, None),
    "lsay_math": ("math_07", "math_12", None, None),
    "lsay_science": ("sci7", "sci12", None, "female"),
}
MODELS = {
    "--vary intercept": Spec(vary=("intercept",)),
    "--vary means": Spec(),
    "--vary covariance": Spec(vary=("means", "covariance")),
    "--vary residuals": Spec(vary=("means", "residuals")),
    "--vary effects, GP": Spec("gp", vary=("means", "effects")),
    "LCGA": Spec(random="none"),
}


def read(shared, name, model):
    """The outcomes, the times, and the covariate if the model has one."""
    first, last, times, covariate = FILES[name]
    frame = pd.read_csv(shared / "reference" / f"{name}.csv")
    waves, named = list(frame.loc[:, first:last]), [covariate] * (MODELS[model].model == "gp")
    frame = frame.dropna(subset=waves, how="all").dropna(subset=named)
    return frame[waves].to_numpy(float), np.array(times or range(len(waves)), float), frame[named].to_numpy(float)


def by_em(shared, case):
    name, model, n_classes, n_starts, *further_steps = case
    (outcomes, times, covariates), spec = read(shared, name, model), MODELS[model]
    covariate = covariates[:, 0] if covariates.size else None
    mixture = Mixture(outcomes, times, covariate, spec.vary, spec.random == "none", n_classes)
    # A step costs about as much for each pattern as for a hundred people.
    is_large = len(mixture.groups) + len(outcomes) / 100 > 30
    return mixture.best(n_starts // 4 if is_large else n_starts, np.random.default_rng(n_classes), *further_steps)


def enumerated(shared, name, model, verdict_only, **settings):
    data, spec = Observations.from_wide(*read(shared, name, model)), MODELS[model]
    settings = Settings(suit(spec, data), (spec.model,), **settings)
    return data, settings, Enumeration(data, settings, Workers(), verdict_only=verdict_only).run()


def recommended(shared, case):
    _, settings, fits = enumerated(shared, *case, True)
    ruling = apply_rule(fits, settings)
    return ruling.evidence.fit.classes if ruling else 1


def by_default(shared, case):
    """For each count that can be fitted: the merit, the log-likelihood and the smallest class."""
    name, model, most, seed = case
    data, _, fits = enumerated(shared, name, model, False, most_classes=max(most, 4), draws=0, seed=seed)
    found = {}
    for fit in (fit for fit in fits[1:most] if fit.n_parameters <= fit.n):
        found[fit.classes] = -np.inf, -np.inf, 0
        if fit.loglik is not None and "collapsed" not in fit.flags:
            slopes = fit.estimates.class_effects[:, 0] * data.covariates.std() if data.n_covariates else []
            found[fit.classes] = merit(fit.loglik, slopes, fit.n), fit.loglik, min(fit.proportions) * fit.n
    return found


def report(rows, ems, seeds):
    reached, em_reached, misses = ({model: [] for model in MODELS} for _ in range(3))
    for name, model in rows:
        for count in seeds[name, model][0]:
            em, ours = ems[name, model, count], [each[count] for each in seeds[name, model]]
            best = max(em, *ours)
            # One maximum can lie on either side of the slope that counts as a threshold.
            em_hit, *hits = (each[0] >= best[0] - CLOSE or abs(each[1] - best[1]) < CLOSE for each in (em, *ours))
            reached[model] += hits
            em_reached[model].append(em_hit)
            if not all(hits):
                figures = f"{best[1]:.2f}", f"{best[2]:.1f}", f"{best[0] - min(ours)[0]:.2f}"
                misses[model].append([name, model, count, hits.count(False), *figures, "a seed" if any(hits) else "EM"])
    for each in reached, em_reached:
        each["All (target 98)"] = [hit for hits in each.values() for hit in hits]
    show(
        [[model, len(hits), percent(hits), percent(em_reached[model])] for model, hits in reached.items() if hits],
        *("Model", "Fits", "Reached, % (error)", "By EM, %"),
    )
    headers = "File", "Model", "Classes", "Seeds short", "Best", "Its smallest class", "Largest shortfall", "Found by"
    show([row for each in misses.values() for row in each], *headers)


def main():
    arguments = parser(__doc__)
    add_rows_option(arguments)
    arguments.add_argument("--shared", type=Path, default=SHARED, help="the folder that holds reference/")
    arguments.add_argument("--seeds", type=int, default=10)
    arguments.add_argument("--em-starts", type=int, default=200, help="the largest files get a quarter")
    arguments.add_argument("--em-cache", type=Path, default=Path("build/benchmarks"), help="a folder for EM's results")
    arguments.add_argument("--em-only", action="store_true", help="only fill that folder")
    options = arguments.parse_args()

    def run(name, function, cases, path=None):
        return run_cases(name, lambda case: function(options.shared, case), cases, options, path)

    every = {f"{name} {model}": (name, model) for name in FILES for model in MODELS}
    rows = [every[each] for each in picked(every, options)]
    rows = [(name, model) for name, model in rows if FILES[name][3] or MODELS[model].model == "u"]
    counts = [MOST_CLASSES - 1] * len(rows) if options.em_only else run("search", recommended, rows)
    most = {row: min(count + 1, MOST_CLASSES) for row, count in zip(rows, counts, strict=True)}
    cases = [(*row, k, options.em_starts) for k in range(2, MOST_CLASSES + 1) for row in rows if k <= most[row]]
    ems = dict(zip((case[:3] for case in cases), run("em", by_em, cases, options.em_cache / "em"), strict=True))
    if not options.em_only:
        found = iter(
            run("search", by_default, [(*row, most[row], 1 + at) for row in rows for at in range(options.seeds)])
        )
        seeds = {row: [next(found) for _ in range(options.seeds)] for row in rows}
        # EM can creep along a ridge for thousands of steps. Where it alone leads, see whether it ends at a maximum.
        ahead = [
            (*case, FURTHER_STEPS)
            for case in cases
            if all(ems[case[:3]][0] > each.get(case[2], [np.inf])[0] + CLOSE for each in seeds[case[:2]])
        ]
        ems |= zip((case[:3] for case in ahead), run("em", by_em, ahead, options.em_cache / "em"), strict=True)
        report(rows, ems, seeds)


if __name__ == "__main__":
    main()
