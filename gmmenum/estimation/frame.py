"""The data in standard coordinates.

Units, origins, row order and the coding of covariates all drop out here, so nothing later can depend on them.
"""

from dataclasses import dataclass, replace
from math import comb

import numpy as np
from numpy.typing import NDArray

from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats, polynomial

# Residual variances stay above this share of their wave's variance.
VARIANCE_FLOOR = 1e-8


@dataclass(frozen=True)
class Frame:
    """A user's outcome is `scale * outcome` plus a trend. Here time is (user's - time_mean) / time_unit."""

    order: NDArray[np.intp]  # where each person here stands in the user's data
    outcomes: Floats  # (N, T)
    observed: NDArray[np.bool_]
    loadings: Floats  # (T, q) or (N, T, q)
    covariates: Floats  # (N, P): mean 0, identity covariance
    scale: float
    time_mean: float
    time_unit: float
    trend: Floats  # (q,): coefficients of the powers of time
    basis: Floats  # (q, q): loadings = powers of time @ basis. Being triangular, it keeps the first factors' span.
    whitening: Floats  # (P, P): covariates = (user's - their mean) @ whitening
    covariate_shift: Floats  # (P,): covariates + this is 0 where the model's covariates are 0
    floors: Floats  # (T,)
    covariance: Floats  # (T, T) of one class, or (1, 1) of its residuals with personal times
    departures: Floats  # (T, T - q): with the loadings, they span all curves

    @property
    def personal_times(self) -> bool:
        return self.loadings.ndim == 3

    def to_user_factors(self, origin: float) -> tuple[Floats, Floats]:
        """A and b such that the user's growth factors, with time counted from `origin`, are A @ factors + b."""
        factors, shift = range(len(self.trend)), origin - self.time_mean
        expand = np.array([[comb(b, a) * shift ** max(b - a, 0) / self.time_unit**b for b in factors] for a in factors])
        return self.scale * expand @ np.triu(self.basis), expand @ self.trend

    def whitened_by(self, information: Floats, covariance: Floats) -> "Frame":
        """Change basis so that one person carries unit information on each growth mean."""
        basis = np.linalg.inv(np.linalg.cholesky(information)).T
        loadings, departures = self.loadings @ basis, self.departures
        if not self.personal_times:
            root = np.linalg.cholesky(covariance)
            departures = root @ np.linalg.qr(np.linalg.solve(root, loadings), mode="complete").Q[:, len(basis) :]
        return replace(
            self,
            loadings=loadings,
            basis=self.basis @ basis,
            covariance=covariance,
            departures=departures,
        )


def standardise(data: Observations, n_factors: int, center: bool) -> Frame:
    observed, times = data.observed, data.visit_times
    origin, unit = times.mean(), times.std()
    powers = polynomial((times - origin) / unit, n_factors)
    basis = np.linalg.inv(np.linalg.cholesky(powers.T @ powers / len(times))).T
    values = data.outcomes[observed]
    level = values.mean()
    trend = basis.T @ powers.T @ (values - level) / len(times)
    loadings = polynomial(np.nan_to_num((data.times - origin) / unit), n_factors) @ basis
    residuals = np.where(observed, data.outcomes - level - loadings @ trend, 0)
    scale = float(np.copysign(np.sqrt((residuals**2).sum() / len(times)), (residuals**2 * residuals).sum()))
    outcomes = residuals / scale
    covariates, whitening, shift = _whiten(data.covariates, outcomes, center)

    patterns = np.where(observed, data.times, np.inf) if data.personal_times else np.packbits(~observed, axis=1)
    ties = np.where(observed, data.outcomes * np.sign(scale), 0)
    order = np.lexsort([*covariates.round(6).T, *ties.T, *patterns.T[::-1]])
    n_columns = 1 if data.personal_times else data.outcomes.shape[1]
    variances = np.ones(data.outcomes.shape[1]) if data.personal_times else np.var(outcomes, axis=0, where=observed)
    return Frame(
        order=order,
        outcomes=np.ascontiguousarray(outcomes[order]),
        observed=observed[order],
        loadings=loadings[order] if data.personal_times else loadings,
        covariates=covariates[order],
        scale=scale,
        time_mean=float(origin),
        time_unit=float(unit),
        trend=basis @ trend + level * np.eye(n_factors)[0],
        basis=basis,
        whitening=whitening,
        covariate_shift=shift,
        floors=VARIANCE_FLOOR * variances,
        covariance=np.eye(n_columns),
        departures=np.empty((n_columns, 0)),
    )


def _whiten(covariates: Floats, outcomes: Floats, center: bool) -> tuple[Floats, Floats, Floats]:
    """Uncorrelated standard covariates, turned to face directions that the outcomes fix."""
    n_people, n_covariates = covariates.shape
    if not n_covariates:
        return covariates, np.empty((0, 0)), np.empty(0)
    mean = covariates.mean(axis=0)
    centred = covariates - mean
    whitening = np.linalg.inv(np.linalg.qr(centred, mode="r")) * np.sqrt(n_people)
    signature = outcomes @ np.sqrt(np.arange(2, outcomes.shape[1] + 2))
    directions = (centred @ whitening).T @ np.sin(np.outer(signature, np.arange(1, n_covariates + 1)) + 1)
    if not center:
        # With the whole shift on one axis, scaling that axis is enough to condition the direct effects.
        directions[:, 0] = mean @ whitening
    rotation, triangle = np.linalg.qr(directions)
    whitening = whitening @ (rotation * np.copysign(1, np.diag(triangle)))
    return centred @ whitening, whitening, np.zeros(n_covariates) if center else mean @ whitening
