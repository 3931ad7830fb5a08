"""Estimates with their covariance: intervals, Wald tests, Holm's adjustment and Rubin's rules.

statsmodels has these too, but importing it takes longer than a whole analysis. The tests compare the two.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri

from gmmenum.model.parameters import Floats

Z_95 = float(ndtri(0.975))


class Test(NamedTuple):
    chi2: float  # NaN where there is no test
    df: int
    p: float


def chi_square_test(values: Floats, covariance: Floats) -> Test:
    """That every value is 0."""
    errors, chi2 = np.sqrt(np.maximum(np.diag(covariance), 0)), np.nan
    if np.isfinite(values).all() and (errors > 0).all():
        correlation, z = covariance / np.outer(errors, errors), values / errors
        if np.linalg.eigvalsh(correlation)[0] > 1e-8:
            chi2 = float(z @ np.linalg.solve(correlation, z))
    return Test(chi2, len(values), float(chdtrc(len(values), chi2)))


def holm(p_values: Sequence[float]) -> list[float]:
    """A test that could not be made stays NaN, and still counts in the family."""
    p = np.array(p_values)
    order = np.argsort(p)
    p[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return p.tolist()


@dataclass(frozen=True)
class Estimate:
    point: Floats  # (q,)
    covariance: Floats
    flat: Floats  # (q, n): directions that the data do not determine

    @classmethod
    def unknown(cls, size: int) -> "Estimate":
        return cls(np.zeros(size), np.zeros((size, size)), np.eye(size))

    @classmethod
    def pooled(cls, draws: Sequence["Estimate"]) -> "Estimate":
        """By Rubin's rules."""
        points = np.array([each.point for each in draws])
        within = np.mean([each.covariance for each in draws], axis=0)
        covariance = within + (1 + 1 / len(draws)) * np.cov(points, rowvar=False)
        return cls(points.mean(axis=0), covariance, np.hstack([each.flat for each in draws]))

    def mapped(self, slopes: Floats, values: Floats | None = None) -> "Estimate":
        """Linear combinations or, by the delta method, the `values` of a function with these `slopes`."""
        point = slopes @ self.point if values is None else values
        return Estimate(point, slopes @ self.covariance @ slopes.T, slopes @ self.flat)

    @property
    def values(self) -> Floats:
        """NaN where undetermined."""
        return np.where(np.linalg.norm(self.flat, axis=1) > 1e-3, np.nan, self.point)

    @property
    def errors(self) -> Floats:
        return np.where(np.isnan(self.values), np.nan, np.sqrt(np.maximum(np.diag(self.covariance), 0)))

    def test(self) -> Test:
        """Wald's, that every value is 0. An error this small in standard units is a share stuck at 0 or 1."""
        return chi_square_test(np.where(self.errors > 1e-7, self.values, np.nan), self.covariance)
