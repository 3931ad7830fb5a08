"""How far apart classes are."""

from dataclasses import dataclass

import numpy as np

from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats, Parameters
from gmmenum.model.predict import visit_loadings
from gmmenum.model.spec import Spec

N_PEOPLE = 100  # whose own times stand for everyone's


@dataclass(frozen=True)
class Separation:
    """Mahalanobis distances between the two closest classes."""

    growth: float | None  # the paper's MD, under the growth factors' covariance; None where that is singular
    outcomes: float | None  # under the outcomes' covariance, which counts the residuals too; None without residuals


def separation(
    spec: Spec, estimates: Parameters, origin: float, proportions: Floats, data: Observations, singular: bool
) -> Separation:
    first, second = np.triu_indices(len(proportions), 1)
    gaps = estimates.growth_means[first] - estimates.growth_means[second]
    growth = np.tensordot(proportions, estimates.growth_covariance, 1)
    if "skewness" in estimates.further:
        growth = growth + (1 - 2 / np.pi) * np.outer(estimates["skewness"][0], estimates["skewness"][0])

    def least(precision: Floats) -> float:
        size = len(precision)
        return float(np.sqrt(max(((gaps[:, :size] @ precision) * gaps[:, :size]).sum(axis=1).min(), 0)))

    moved = max(spec.n_class_means, spec.n_random)
    on_factors = None if singular or moved > spec.n_random else least(np.linalg.inv(growth[:moved, :moved]))
    if not spec.family.has_residuals:
        return Separation(on_factors, None)
    spread = range(0, len(data), -(-len(data) // N_PEOPLE))
    people = [data.take(np.array([each])) for each in spread] if data.personal_times else [average_person(data)]
    information = np.zeros_like(growth)
    for person in people:
        loadings, sds = (
            visit_loadings(spec, estimates, origin, person),
            np.sqrt(proportions @ estimates.residual_variances)[person.waves],
        )
        lags = np.abs(person.visit_times[:, None] - person.visit_times) / spec.constants.lag
        correlations = estimates.further.get("autocorrelation", [0.0])[0] ** (
            lags.round() if spec.constants.whole_lags else lags
        )
        information += loadings.T @ np.linalg.solve(
            loadings @ growth @ loadings.T + correlations * np.outer(sds, sds), loadings
        )
    return Separation(on_factors, least(information / len(people)))


def average_person(data: Observations, times: Floats | None = None) -> Observations:
    """Someone with average covariates, seen at every wave; or with personal times, at `times`."""
    weights = np.ones(len(data)) if data.weights is None else data.weights
    by_visit = weights[data.person]
    varying = np.array([np.bincount(data.waves, by_visit * each) for each in data.time_varying.T]).reshape(
        -1, data.n_waves
    )
    varying = varying.T / np.bincount(data.waves, by_visit)[:, None]
    if data.wave_times is not None:
        times = data.wave_times
    assert times is not None
    covariates = (weights @ data.covariates / weights.sum())[None]
    by_time = np.broadcast_to(varying, (len(times), varying.shape[1]))[None]
    return Observations.from_wide(
        np.zeros((1, len(times))), times[None] if data.personal_times else times, covariates, data.roles, by_time
    )
