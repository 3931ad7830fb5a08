"""One replication: draw a data set, enumerate, and note what each criterion picked."""

from dataclasses import replace
from typing import Any

import numpy as np

from gmmenum.checking.conclude import conclude
from gmmenum.checking.recommend import Context, recommend
from gmmenum.data.checks import check_continuous
from gmmenum.data.survey import check_design
from gmmenum.data.waves import describe_waves
from gmmenum.enumeration.criteria import MAIN, choice
from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.settings import Settings
from gmmenum.errors import InputError
from gmmenum.estimation.workers import Workers
from gmmenum.model.blocks import Variables
from gmmenum.model.observations import Indices, Observations
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import Spec
from gmmenum.model.suit import suit
from gmmenum.montecarlo.plan import Task

Record = list[dict[str, Any]]  # one row for each `vary` and model


def replicate(task: Task) -> Record:
    rng = task.generator()
    data, _ = task.draw(rng)
    seed = int(rng.integers(2**62))
    data = analysable(task.selection.of(data))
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
            data = replace(data, clusters=_renumbered(data.clusters), strata=_renumbered(data.strata))
    columns = _independent(data.covariates)
    return replace(
        data,
        covariates=data.covariates.take(columns, axis=1),
        roles=tuple(data.roles[at] for at in columns),
        time_varying=data.time_varying.take(_independent(data.time_varying), axis=1),
    )


def _renumbered(groups: Indices | None) -> Indices | None:
    return None if groups is None else np.unique(groups, return_inverse=True)[1]


def _independent(columns: Floats) -> list[int]:
    """The columns that add to those before. Where nobody has the reference level, the last dummy adds nothing."""
    kept: list[int] = []
    for at in np.flatnonzero(np.ptp(columns, axis=0)).tolist():
        if not kept or np.linalg.eigvalsh(np.corrcoef(columns[:, [*kept, at]].T))[0] > 1e-9:
            kept.append(at)
    return kept


def suited(spec: Spec, data: Observations) -> Spec:
    """The model for what `analysable` has left. It refuses the data sets that `fit` would."""
    if not np.isfinite(data.values).all():
        raise InputError("The outcomes are too large to compute with.")
    if spec.family.has_residuals:
        check_continuous(data, describe_waves(data, Variables.numbered(data).waves))
    check_design(data.clusters, data.strata)
    # The origin's wave may be gone, and no likelihood depends on the origin.
    spec = replace(spec, origin=None) if spec.growth == "free" else spec
    return suit(spec if data.time_varying.size else replace(spec, time_varying_effects="equal"), data)


def _analyse(data: Observations, settings: Settings) -> Record:
    """A data set that cannot be analysed counts as failed."""
    # With no covariate left, every model is U-GMM; with none for growth, DE-GMM is GP-GMM.
    same = {} if data.n_covariates else {"gp": "u"}
    same |= {"de": same.get("gp", "gp")} if set(data.roles) <= {"class"} else {}
    models = tuple(dict.fromkeys(same.get(model, model) for model in settings.models))
    if models != settings.models:
        rows = dict(zip(models, _analyse(data, replace(settings, models=models)), strict=True))
        return [rows[same.get(model, model)] | {"model": model} for model in settings.models]
    vary, criteria = ",".join(settings.spec.vary), MAIN if settings.draws else MAIN[:-1]
    try:
        settings = replace(settings, spec=suited(settings.spec, data))
        enumeration = Enumeration(data, settings, Workers(), verdict_only=True)
        fits = enumeration.run()
    except InputError as error:
        failed = {"choices": dict.fromkeys(criteria), "recommended": None, "confidence": None, "error": str(error)}
        counts = {"failed_fits": settings.most_classes, "degenerate_fits": 0, "logliks": []}
        return [{"vary": vary, "model": model, **failed, **counts} for model in settings.models]
    advice = recommend(conclude(enumeration, fits), settings, Context())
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
