"""The data in standard coordinates.

Units, origins, row order and the coding of covariates all drop out here, so nothing later can depend on them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gmmenum.core.grouping import pattern_keys
from gmmenum.model.observations import Indices, Observations
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import Spec


@dataclass(frozen=True)
class StandardisedData:
    """The user's growth factors, with time counted from `origin`, are scale * basis @ (standard factors) + trend."""

    order: Indices  # where each person here stands in the user's data
    data: Observations  # after any fixed transform, with covariates counted from the model's zero; weights sum to N
    origin: float
    user_loadings: Floats  # (M, q)
    basis: Floats  # (q, q). Being triangular, it keeps the span of the first factors.
    scale: float
    trend: Floats  # (q,)
    removed_trend: Floats  # the part of it that is subtracted from the outcomes; the rest joins the model's means
    covariates: Floats  # (N, P): mean 0, identity covariance
    whitening: Floats  # (P, P): covariates + covariate_shift = data.covariates @ whitening
    covariate_shift: Floats
    varying_scales: Floats  # (Z,)
    variances: Floats  # (T,) of the linearised outcome about the trend
    rounding: Floats  # (T,) residual variances stay above these; usually 0
    covariance: Floats  # (T, T) of one class, or (1, 1) of its residuals with personal times

    @cached_property
    def wave_loadings(self) -> Floats:
        """(T, q). It needs shared times."""
        return self.user_loadings[np.unique(self.data.waves, return_index=True)[1]] @ self.basis

    @cached_property
    def departures(self) -> Floats:
        """(T, T - q): with the loadings, they span all curves over the waves."""
        root = np.linalg.cholesky(self.covariance)
        return root @ np.linalg.qr(np.linalg.solve(root, self.wave_loadings), mode="complete").Q[:, len(self.basis) :]

    @cached_property
    def removed(self) -> Floats:
        """What is subtracted from each outcome, (M,)."""
        return self.user_loadings @ self.removed_trend

    def whitened_by(self, information: Floats, covariance: Floats) -> "StandardisedData":
        """Change basis so that one person carries unit information on each growth mean."""
        return replace(self, basis=self.basis @ np.linalg.inv(np.linalg.cholesky(information)).T, covariance=covariance)


def standardise(data: Observations, spec: Spec) -> StandardisedData:
    weights = None if data.weights is None else data.weights / data.weights.mean()
    data = replace(data, values=spec.outcome_transform.fixed(data.values), weights=weights)
    data = centred(data) if spec.center else data
    origin, linear = float(data.visit_times.mean()), spec.family.linearise(data.values)[0]
    loadings = _free_loadings(data, linear) if spec.growth == "free" else spec.basis.loadings(data.visit_times, origin)
    basis = np.linalg.inv(np.linalg.cholesky(loadings.T @ loadings / len(linear))).T
    level = linear.mean()
    trend = basis @ basis.T @ (loadings.T @ (linear - level)) / len(linear)
    residuals = linear - level - loadings @ trend
    trend[0] += level
    scale = 1.0
    if spec.family.has_residuals:
        scale = float(np.copysign(np.sqrt((residuals**2).mean()), (residuals**2 * residuals).sum()))
    residuals /= scale

    ranks = np.arange(len(linear)) - data.firsts[data.person]
    signature = np.add.reduceat(residuals * np.sqrt(ranks + 2), data.firsts)
    covariates, whitening, shift = _whiten(data.covariates, signature, spec.center)
    order = np.lexsort([*covariates.round(6).T, signature.round(6), pattern_keys(data)])
    counts = np.bincount(data.waves)
    deviations = residuals - (np.bincount(data.waves, residuals) / counts)[data.waves]
    return StandardisedData(
        order=order,
        data=data.take(order),
        origin=origin,
        user_loadings=loadings[data.visits_of(order)],
        basis=basis,
        scale=scale,
        trend=trend,
        removed_trend=trend * spec.family.has_residuals * ([1, 0] if spec.growth == "free" else 1),
        covariates=covariates[order],
        whitening=whitening,
        covariate_shift=shift,
        varying_scales=np.sqrt((data.time_varying**2).mean(axis=0)),
        variances=np.bincount(data.waves, deviations**2) / counts,
        rounding=np.zeros(data.n_waves),
        covariance=np.eye(data.n_waves),
    )


def centred(data: Observations) -> Observations:
    by_visit = None if data.weights is None else data.weights[data.person]
    return replace(
        data,
        covariates=data.covariates - (np.average(data.covariates, 0, data.weights) if data.n_covariates else 0),
        time_varying=data.time_varying - (np.average(data.time_varying, 0, by_visit) if data.time_varying.size else 0),
    )


def _free_loadings(data: Observations, linear: Floats) -> Floats:
    """The curve about which time scores are estimated: that of the means, or a line where they are flat."""
    assert data.wave_times is not None
    means, line = np.bincount(data.waves, linear) / np.bincount(data.waves), data.wave_times - data.wave_times.mean()
    curve = (means - means.mean()) / np.copysign(linear.std(), means @ line) + 0.1 * line / line.std()
    return np.column_stack([np.ones(len(linear)), curve[data.waves]])


def _whiten(covariates: Floats, signature: Floats, center: bool) -> tuple[Floats, Floats, Floats]:
    """Uncorrelated standard covariates, turned to face directions that the outcomes fix."""
    n_people, n_covariates = covariates.shape
    if not n_covariates:
        return covariates, np.empty((0, 0)), np.empty(0)
    mean = covariates.mean(axis=0)
    deviations = covariates - mean
    whitening = np.linalg.inv(np.linalg.qr(deviations, mode="r")) * np.sqrt(n_people)
    directions = (deviations @ whitening).T @ np.sin(np.outer(signature, np.arange(1, n_covariates + 1)) + 1)
    if not center and np.abs(mean @ whitening).max() > 1e-6:
        # With the whole shift on one axis, scaling that axis is enough to condition the direct effects.
        directions[:, 0] = mean @ whitening
    rotation, triangle = np.linalg.qr(directions)
    whitening = whitening @ (rotation * np.copysign(1, np.diag(triangle)))
    return deviations @ whitening, whitening, mean @ whitening


def core_measures(
    spec: Spec, values: Floats, time_varying: Floats, removed: Floats | float = 0, scale: float = 1
) -> tuple[Floats, Floats | None]:
    """The core's measures and auxiliary values. The estimated transform's curve is the last time-varying covariate."""
    outcomes, auxiliary = spec.family.encode(values, np.sign(scale))
    columns = [(outcomes - removed) / scale, time_varying]
    if spec.transform == "estimated":
        curve, slope = spec.outcome_transform.curve(values)
        columns.append(curve / abs(scale))
        slope *= np.sign(scale)
        auxiliary = slope if auxiliary is None else np.where(auxiliary, auxiliary, slope)
    return np.column_stack(columns), auxiliary
