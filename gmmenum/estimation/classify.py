"""Posterior class probabilities under given parameters."""

import numpy as np

from gmmenum import core
from gmmenum.core.inputs import Wiring, group_people
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats, Parameters, matrix_root, polynomial


def posteriors(parameters: Parameters, data: Observations) -> Floats:
    """(N, K). The data's times and covariates must be counted from the origins that the parameters assume."""
    n_classes, n_factors = parameters.growth_means.shape
    if not len(data):
        return np.empty((0, n_classes))
    slopes = np.empty((n_classes, 0)) if parameters.class_effects is None else parameters.class_effects
    n_covariates, logits = slopes.shape[1], np.column_stack([slopes, parameters.class_logits])
    effects, direct = (
        np.zeros((n_classes, n_factors, n_covariates)),
        np.zeros((n_classes, data.outcomes.shape[1], n_covariates + 1)),
    )
    if parameters.growth_effects is not None:
        effects[:] = parameters.growth_effects
    if parameters.wave_effects is not None:
        direct[:, :, :-1] = parameters.wave_effects
    deviations = np.sqrt(parameters.residual_variances) * np.ones(data.outcomes.shape[1])

    # Every slot of the core is a parameter of its own.
    parts = [
        parameters.growth_means,
        effects,
        direct,
        matrix_root(parameters.growth_covariance),
        deviations,
        logits - logits[0],
    ]
    point = np.hstack([part.reshape(n_classes, part[0].size) for part in parts]).ravel()
    offsets = np.cumsum([0, *(part[0].size for part in parts)])
    wiring = Wiring(
        n_parameters=len(point),
        n_slots=len(point),
        n_random=n_factors,
        offsets=(offsets[:-1] + offsets[-1] * np.arange(n_classes)[:, None]).astype(np.intc),
        links=np.repeat(np.arange(len(point), dtype=np.intc), 2).reshape(-1, 2),
        weights=np.ones(len(point)),
        floors=np.zeros(data.outcomes.shape[1]),
    )
    loadings = polynomial(np.nan_to_num(data.times), n_factors)
    grouping = group_people(data.observed, loadings, data.covariates[:, :n_covariates])
    sample = core.double.Sample(grouping, np.ascontiguousarray(data.outcomes))
    found: Floats = core.double.Likelihood(sample, wiring, bytearray(1)).by_person(point[None], "posteriors")[0]
    return found
