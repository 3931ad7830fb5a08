"""Posterior class probabilities under given parameters."""

import numpy as np

from gmmenum import core
from gmmenum.core.constraints import PARTS, Constraints, place_parts, quadrature_nodes
from gmmenum.core.grouping import group_people
from gmmenum.estimation.standardise import core_measures
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats, Parameters, matrix_root
from gmmenum.model.predict import visit_loadings
from gmmenum.model.spec import Spec
from gmmenum.model.suit import check_outcomes

N_NODES = (1, 60, 30, 16)  # for no random factor, one, two and three


def posteriors(spec: Spec, parameters: Parameters, origin: float, data: Observations) -> Floats:
    """(N, K). The data's covariates are counted from the model's zero, and U-GMM's data have none."""
    if not len(data):
        return np.empty((0, parameters.n_classes))
    check_outcomes(spec, data.values)
    loadings, every = visit_loadings(spec, parameters, origin, data), np.eye(data.n_covariates)
    grouping = group_people(data, loadings, spec.constants.lag, data.covariates, every)
    measures = core_measures(spec, spec.outcome_transform.fixed(data.values), data.time_varying)
    nodes = quadrature_nodes(N_NODES[spec.n_random], spec.n_random) if spec.family.is_integrated else None
    likelihood = core.double.Likelihood(
        core.double.Sample(grouping, *measures), _fixed(spec, parameters, data), bytearray(1), nodes
    )
    return likelihood.by_person(np.zeros(1), False)[:, :-1]


def _fixed(spec: Spec, parameters: Parameters, data: Observations) -> Constraints:
    """A model whose every value is a constant."""
    n_classes, n_random, further = parameters.n_classes, spec.n_random, parameters.further
    per_covariate = np.zeros((n_classes, data.n_covariates))
    slopes = per_covariate if parameters.class_effects is None else parameters.class_effects
    logits = np.column_stack([slopes, parameters.class_logits])
    varying = [further.get("time_varying_effects", np.empty((n_classes, 0, data.n_waves)))]
    if "bend" in further:
        varying.append((further["bend"] / np.sqrt(1 - further["bend"] ** 2))[:, None, None] * np.ones(data.n_waves))
    parts = {
        "means": parameters.growth_means,
        "effects": per_covariate.repeat(spec.n_factors, axis=1)
        if parameters.growth_effects is None
        else parameters.growth_effects,
        "varying": np.concatenate(varying, axis=1),
        "cholesky": matrix_root(parameters.growth_covariance[:, :n_random, :n_random]),
        "residual_sds": np.sqrt(parameters.residual_variances),
        "family": spec.family.to_raw(further, n_classes, n_random),
        "logits": logits - logits[0],
    }
    if parameters.wave_effects is not None:
        parts["direct"] = np.pad(parameters.wave_effects, [(0, 0), (0, 0), (0, 1)])
    if spec.autocorrelated:
        rho = further["autocorrelation"]
        parts["autocorrelation"] = (
            rho / np.sqrt(1 - rho**2) if spec.constants.whole_lags else (-np.log(rho + 1e-300)) ** -0.5
        )
    differing = frozenset(parts) - {"varying"}
    offsets, length = place_parts({name: part[0].size for name, part in parts.items()}, differing, n_classes)
    constants = np.zeros(length)
    for name, part in parts.items():
        constants[offsets[:, PARTS.index(name), None] + np.arange(part[0].size)] = part.reshape(n_classes, part[0].size)
    return Constraints(
        n_parameters=1,
        n_random=n_random,
        n_family=parts["family"].shape[1],
        features=spec.core_features - {"scores"},
        differing=differing,
        offsets=offsets,
        constants=constants,
        links=np.zeros((1, 2), np.intc),
        weights=np.zeros(1),
        floors=np.zeros(data.n_waves),
    )
