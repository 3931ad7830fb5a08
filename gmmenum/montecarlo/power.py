"""The plan for `gmmenum power`: a fitted solution, or a design, as the population."""

import json
from dataclasses import replace
from pathlib import Path

from gmmenum.enumeration.settings import MOST_CLASSES
from gmmenum.enumeration.stored import read_analysis
from gmmenum.errors import InputError
from gmmenum.model.population import Population
from gmmenum.model.spec import model_name
from gmmenum.montecarlo.design import Conditions, sliced
from gmmenum.montecarlo.plan import About, Condition, Plan, plan_design
from gmmenum.montecarlo.selection import Selection
from gmmenum.plain import plain

REPLICATIONS = 200


def plan_power(
    source: Path,
    model: str | None,
    classes: int | None,
    sizes: str,
    seed: int,
    reps: int | None,
    starts: int | None,
    draws: int | None,
) -> Plan:
    if source.suffix.lower() == ".toml":
        if model is not None or classes is not None:
            raise InputError("--model and --classes choose a solution in a result. A design states its own population.")
        plan = plan_design(source, seed, {"n": sizes}, reps, starts, draws)
        return replace(plan, about=replace(plan.about, purpose="power"))

    analysis = read_analysis(source)
    fit = analysis.chosen(model, classes)
    solution, cohort, adopted = fit.solution(), analysis.cohort, fit is analysis.adopted
    population = Population(solution.estimates, cohort, fit.spec, solution.origin)
    draws = analysis.settings.draws if draws is None else draws
    settings = replace(
        analysis.settings,
        spec=replace(fit.spec, model="u"),
        models=("u",) if adopted else analysis.settings.models,
        check=False,
        least_classes=1,
        most_classes=min(fit.classes + 1, MOST_CLASSES),
        starts=analysis.settings.starts if starts is None else starts,
        draws=0 if cohort.weights or cohort.cluster_size or cohort.n_strata else draws,
        seed=seed,
    )
    grid = sliced(Conditions(n=[max(analysis.n, 20)]), {"n": sizes})
    title = f"Power for the fitted {fit.classes}-class {model_name(fit.model)}{' that the check adopted' * adopted}"
    return Plan(
        about=About("power", title, fit.classes, "fitted power"),
        populations={Condition(None, n, None): population for n in sorted(grid.n)},
        analyses=(settings,),
        replications=REPLICATIONS if reps is None else reps,
        source=json.dumps(plain(population)),
        selection=Selection(time_varying=None if "time_varying_effects" in solution.estimates.further else ()),
    )
