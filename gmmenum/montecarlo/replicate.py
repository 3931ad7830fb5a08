"""One replication: draw a data set, enumerate, and note what each criterion picked."""

from dataclasses import replace
from typing import Any

import numpy as np

from gmmenum.data.waves import describe_waves
from gmmenum.enumeration.criteria import MAIN, choice
from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.recommend import recommend
from gmmenum.enumeration.settings import Settings
from gmmenum.errors import InputError
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Observations
from gmmenum.montecarlo.plan import Task

Record = list[dict[str, Any]]  # one row for each `vary` and model


def replicate(task: Task) -> Record:
    rng = task.generator()
    data, _ = task.draw(rng)
    seed = int(rng.integers(2**62))
    return [row for settings in task.analyses for row in _analyse(data, replace(settings, seed=seed))]


def _analyse(data: Observations, settings: Settings) -> Record:
    """A data set that cannot be analysed, say for a category that nobody fell into, counts as failed."""
    vary, criteria = ",".join(settings.spec.vary), MAIN if settings.draws else MAIN[:-1]
    try:
        if (
            data.n_covariates
            and np.linalg.matrix_rank(data.covariates - data.covariates.mean(axis=0)) < data.n_covariates
        ):
            raise InputError("A covariate is constant or collinear.")
        if not data.personal_times and data.observed.sum(axis=0).min() < 2:
            raise InputError("A wave is empty.")
        fits = Enumeration(data, settings, Workers(), verdict_only=True).run()
    except InputError as error:
        failed = {"choices": dict.fromkeys(criteria), "recommended": None, "confidence": None, "error": str(error)}
        counts = {"failed_fits": settings.most_classes, "degenerate_fits": 0, "logliks": []}
        return [{"vary": vary, "model": model, **failed, **counts} for model in settings.models]
    advice = recommend(fits, settings, len(data), describe_waves(data, [f"y{j + 1}" for j in range(data.n_waves)]))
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
