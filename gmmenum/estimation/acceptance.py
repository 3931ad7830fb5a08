"""Which maxima a researcher would accept, and how they rank."""

from functools import cache
from math import log

import numpy as np
from numpy.typing import NDArray

from gmmenum.estimation.layout import Layout
from gmmenum.model.parameters import Floats

Flags = NDArray[np.bool_]

SEPARATING_SLOPE = 8  # log odds per SD of the covariates
LEAST_WITH_OWN_RESIDUALS = 5  # people
SAME_CLASS = 0.03  # in standard errors of one person's growth factors


def rank(layout: Layout, points: Floats, logliks: Floats, sizes: Floats, min_class: float) -> tuple[Floats, Flags]:
    """Each solution's merit, or minus infinity if it is not acceptable; and whether a small class is its only fault.

    Merit is the log-likelihood less a charge for each covariate threshold. A threshold can lie in about N places
    along each covariate, and some place always fits by chance. One that is really there earns far more than it costs.
    """
    rows, smallest = layout.rows(points), sizes.min(axis=1)
    sound = np.isfinite(logliks) & (smallest >= 0.5) & ~collapsed(layout, rows, sizes)
    if layout.n_classes == 1:
        return np.where(sound, logliks, -np.inf), sound & False
    sound &= ~has_twins(layout, rows)
    large = smallest >= least_size(layout, min_class) - 0.5
    charge = (layout.class_basis.shape[1] + 1) * log(len(layout.standard.data))
    return np.where(sound & large, logliks - charge * count_thresholds(layout, rows), -np.inf), sound & ~large


def least_size(layout: Layout, min_class: float) -> float:
    """A class needs more people than parameters before its own residual variances mean anything."""
    if "residuals" not in layout.spec.vary:
        return min_class
    return max(min_class, LEAST_WITH_OWN_RESIDUALS, int(layout.own[: layout.n_first].sum()) + 1)


def count_thresholds(layout: Layout, rows: Floats) -> NDArray[np.intp]:
    """How many quasi-separations divide the classes: one fewer than the sets that gentler slopes join."""
    slopes = rows[..., layout.logit_slopes]
    joined = ((slopes[..., :, None, :] - slopes[..., None, :, :]) ** 2).sum(axis=-1) <= SEPARATING_SLOPE**2
    if joined.all():
        return np.zeros(rows.shape[:-2], np.intp)
    return (1 / np.linalg.matrix_power(joined, layout.n_classes).sum(axis=-1).clip(1)).sum(axis=-1).round().astype(
        np.intp
    ) - 1


@cache
def _pairs(n_classes: int) -> tuple[NDArray[np.intp], ...]:
    return np.triu_indices(n_classes, 1)


def has_twins(layout: Layout, rows: Floats) -> Flags:
    first, second = _pairs(layout.n_classes)
    located = layout.segment["cholesky"].start
    # Signs of standard deviations mean nothing.
    values = np.concatenate([rows[..., :located], np.abs(rows[..., located : layout.n_first])], axis=-1)
    gaps = np.abs(values[:, first] - values[:, second]).max(axis=2).min(axis=1)
    return np.asarray(gaps < SAME_CLASS * layout.unit(rows))


def collapsed(layout: Layout, rows: Floats, sizes: Floats) -> Flags:
    """Which solutions owe their likelihood to a vanishing variance, as when a class sits on one value."""
    verdict, spec = np.zeros(len(rows), bool), layout.spec
    if not spec.family.has_residuals:
        return verdict
    own_residuals = "residuals" in spec.vary and layout.n_classes > 1
    suspects = own_residuals | (layout.residual_variances(rows) < 10 * layout.vanished).any(axis=(1, 2))
    suspects &= np.isfinite(sizes).all(axis=1)
    if not suspects.any():
        return verdict
    covariances, sizes = layout.outcome_covariance(rows[suspects]), sizes[suspects].clip(1e-9)
    found = _least_ratio(covariances, np.diag(layout.vanished)) < 10
    if own_residuals:
        pooled = (sizes[:, :, None, None] * covariances).sum(axis=1, keepdims=True) / sizes.sum(axis=1)[
            :, None, None, None
        ]
        # The smaller a class, the more easily chance makes it tight.
        found |= (
            _least_ratio(
                covariances,
                pooled + 1e-9 * np.trace(pooled, axis1=2, axis2=3)[..., None, None] * np.eye(len(layout.vanished)),
            )
            * np.minimum(sizes, 500)
            < 0.5
        )
    verdict[suspects] = found.any(axis=1)
    return verdict


def _least_ratio(covariances: Floats, reference: Floats) -> Floats:
    """The least variance of any combination of waves, as a share of its variance under `reference`."""
    inverse_root = np.linalg.inv(np.linalg.cholesky(reference))
    return np.linalg.eigvalsh(inverse_root @ covariances @ np.swapaxes(inverse_root, -1, -2))[..., 0]
