"""A design's analyses: the population's own model and columns, but for what `[analysis]` changes."""

from dataclasses import replace

import numpy as np

from gmmenum.enumeration.settings import Settings
from gmmenum.errors import InputError
from gmmenum.model.observations import Role
from gmmenum.model.population import Population
from gmmenum.model.spec import Spec
from gmmenum.montecarlo.design import Design
from gmmenum.montecarlo.options import DEFAULTS, faults_in, growth_only
from gmmenum.montecarlo.selection import Selection
from gmmenum.options import least_class, suited_settings

INHERITED = 'What it does not state is the population\'s; undo that with "none" or false.'


def select_columns(design: Design) -> Selection:
    population, analysis = design.population, design.analysis
    names, varying = ([each.name for each in part] for part in (population.covariates, population.time_varying))
    lists: dict[Role, list[str] | None] = {
        "both": analysis.covariates,
        "class": analysis.class_covariates,
        "growth": analysis.growth_covariates,
    }
    roles = {name: role for role, named in lists.items() for name in named or []}
    with faults_in("analysis"):
        for name in sorted((roles.keys() - names) | set(analysis.time_varying or []).difference(varying)):
            raise InputError(f"'{name}' is no such covariate of the population. Check its name and kind.")
        if len(roles) < sum(len(named or []) for named in lists.values()):
            raise InputError("a covariate is named twice. One that predicts class and growth goes in covariates.")
    used = {"weights": analysis.weight, "clusters": analysis.cluster, "strata": analysis.strata}
    return Selection(
        roles=None if all(named is None for named in lists.values()) else tuple(map(roles.get, names)),
        time_varying=tuple(at for at, name in enumerate(varying) if name in (analysis.time_varying or []))
        if analysis.time_varying is not None
        else None,
        ignored=tuple(name for name, wanted in used.items() if not wanted),
    )


def plan_analyses(
    design: Design, population: Population, seed: int, starts: int | None, draws: int | None
) -> tuple[Settings, ...]:
    analysis, stated = design.analysis, design.analysis.options
    search = Settings(
        most_classes=len(design.population.shares) + 1 if analysis.classes is None else analysis.classes,
        starts=analysis.starts if starts is None else starts,
        draws=analysis.draws if draws is None else draws,
        alpha=analysis.alpha,
        seed=seed,
    )
    visits = select_columns(design).of(population.draw(1000, np.random.default_rng(0))[0])
    if set(analysis.models) - {"u"} and not visits.n_covariates:
        raise InputError("The design asks for GP-GMM or DE-GMM, but its analysis has no covariates.")
    options = {name: getattr(population.spec, name) for name in DEFAULTS}
    if stated.get("growth", options["growth"]) != options["growth"]:
        del options["knots"]
    if not visits.time_varying.size:
        del options["time_varying_effects"]
    own_residuals = np.ptp(population.parameters.residual_variances, axis=0).any()
    varies = analysis.vary or ["means" + ",residuals" * bool(own_residuals)]
    analyses = []
    for vary in dict.fromkeys(tuple(part.strip() for part in vary.split(",")) for vary in varies):
        with faults_in("analysis", INHERITED):
            spec = Spec(**options | stated, vary=vary)
        with faults_in("analysis"):
            plain = replace(search, spec=growth_only(spec), min_class=least_class(analysis.min_class))
            analyses.append(replace(suited_settings(plain, visits, analysis.models, stated), spec=spec))
    return tuple(analyses)
