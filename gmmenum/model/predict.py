"""What parameters imply for given visits. Leading axes of the parameters, before the class, are kept."""

import numpy as np

from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats, Parameters
from gmmenum.model.spec import Spec


def visit_loadings(spec: Spec, parameters: Parameters, origin: float, data: Observations) -> Floats:
    """(..., M, q)."""
    if spec.growth != "free":
        return spec.basis.loadings(data.visit_times, origin)
    scores = parameters["time_scores"][..., 0, data.waves]
    return np.stack([np.ones_like(scores), scores], axis=-1)


def linear_predictor(parameters: Parameters, loadings: Floats, data: Observations) -> Floats:
    """Each class's mean at each visit, (..., K, M). The data's covariates are counted from the model's zero."""
    means = parameters.growth_means @ np.swapaxes(loadings, -1, -2)
    covariates = data.covariates[data.person]
    if parameters.growth_effects is not None:
        means = means + (
            (parameters.growth_effects @ covariates.T) * np.swapaxes(loadings, -1, -2)[..., None, :, :]
        ).sum(axis=-2)
    if parameters.wave_effects is not None:
        means = means + (parameters.wave_effects[..., data.waves, :] * covariates).sum(axis=-1)
    if "time_varying_effects" in parameters.further:
        means = means + (parameters["time_varying_effects"][..., data.waves] * data.time_varying.T).sum(axis=-2)
    return means


def class_curves(spec: Spec, parameters: Parameters, origin: float, person: Observations) -> Floats:
    """Each class's mean outcome at one person's visits, (..., K, M). Under a transform, the mean transformed back."""
    loadings = visit_loadings(spec, parameters, origin, person)
    by_class = loadings[..., None, :, :]
    variance = ((by_class @ parameters.growth_covariance) * by_class).sum(axis=-1)
    variance = variance + parameters.residual_variances[..., person.waves]
    means = spec.family.expected(parameters.further, linear_predictor(parameters, loadings, person), variance)
    bend = parameters["bend"][..., None] if "bend" in parameters.further else None
    return spec.outcome_transform.undo_fixed(spec.outcome_transform.undo_bend(means, bend))
