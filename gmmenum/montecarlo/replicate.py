"""One replication: draw a data set, enumerate, and note what each criterion picked."""

from dataclasses import replace
from typing import Any

import numpy as np

from gmmenum.enumeration.criteria import MAIN, choice
from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.recommend import recommend
from gmmenum.enumeration.settings import Settings
from gmmenum.errors import InputError
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats
from gmmenum.model.suit import suit
from gmmenum.montecarlo.plan import Task

Record = list[dict[str, Any]]  # one row for each `vary` and model


def replicate(task: Task) -> Record:
    rng = task.generator()
    data, _ = task.draw(rng)
    seed = int(rng.integers(2**62))
    data = analysable(data)
    return [row for settings in task.analyses for row in _analyse(data, replace(settings, seed=seed))]


def analysable(data: Observations) -> Observations:
    """Leave out what a user would: a wave with under two people, a level that nobody has, a constant covariate."""
    if data.wave_times is not None:
        kept = np.bincount(data.waves, minlength=data.n_waves) >= 2
        if kept.any() and not kept.all():
            visits = kept[data.waves]
            n_visits = np.bincount(data.person[visits], minlength=len(data))
            data = replace(
                data,
                values=data.values[visits],
                visit_times=data.visit_times[visits],
                time_varying=data.time_varying[visits],
                waves=(kept.cumsum() - 1)[data.waves[visits]],
                wave_times=data.wave_times[kept],
                n_visits=n_visits,
            ).take(np.flatnonzero(n_visits))
    columns = _independent(data.covariates)
    return replace(
        data,
        covariates=data.covariates.take(columns, axis=1),
        roles=tuple(data.roles[at] for at in columns),
        time_varying=data.time_varying.take(_independent(data.time_varying), axis=1),
    )


def _independent(columns: Floats) -> list[int]:
    """The columns that add to those before. Where nobody has the reference level, the last dummy adds nothing."""
    kept: list[int] = []
    for at in np.flatnonzero(np.ptp(columns, axis=0)).tolist():
        if not kept or np.linalg.eigvalsh(np.corrcoef(columns[:, [*kept, at]].T))[0] > 1e-9:
            kept.append(at)
    return kept


def _analyse(data: Observations, settings: Settings) -> Record:
    """A data set that cannot be analysed counts as failed."""
    if not data.n_covariates and settings.models != ("u",):
        # With no covariate left, every model is U-GMM.
        (row,) = _analyse(data, replace(settings, models=("u",)))
        return [row | {"model": model} for model in settings.models]
    vary, criteria = ",".join(settings.spec.vary), MAIN if settings.draws else MAIN[:-1]
    try:
        settings = replace(settings, spec=suit(settings.spec, data))
        fits = Enumeration(data, settings, Workers(), verdict_only=True).run()
    except InputError as error:
        failed = {"choices": dict.fromkeys(criteria), "recommended": None, "confidence": None, "error": str(error)}
        counts = {"failed_fits": settings.most_classes, "degenerate_fits": 0, "logliks": []}
        return [{"vary": vary, "model": model, **failed, **counts} for model in settings.models]
    advice = recommend(fits, settings)
    record = []
    for model in settings.models:
        own = [fit for fit in fits if fit.model == model]
        record.append(
            {
                "vary": vary,
                "model": model,
                "choices": {name: choice(own, name, settings) for name in criteria},
                "recommended": advice.classes,
                "confidence": advice.confidence,
                "failed_fits": sum(fit.loglik is None or "not_converged" in fit.flags for fit in own),
                "degenerate_fits": sum(fit.degenerate for fit in own),
                "logliks": [fit.loglik for fit in own],
            }
        )
    return record
