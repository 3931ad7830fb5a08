"""Solutions that owe their likelihood to a vanishing variance. They never win a search."""

import numpy as np
from numpy.typing import NDArray

from gmmenum.estimation.layout import Layout
from gmmenum.model.parameters import Floats

VANISHED = 1e-5
LEAST_PEOPLE = 5


def collapsed(layout: Layout, points: Floats) -> NDArray[np.bool_]:
    """Which points have a class that sits on a few people, or on one value such as a floor."""
    verdict = np.zeros(len(points), bool)
    if layout.n_classes == 1:
        return verdict
    own_residuals = "residuals" in layout.spec.vary
    if not own_residuals:
        # Shared residuals vanish only when every class sits on one of a few distinct values.
        suspects = (points[:, layout.block["deviations"]] ** 2 < VANISHED).any(axis=1)
        if suspects.any():
            covariances = layout.outcome_covariance(layout.rows(points[suspects]))
            verdict[suspects] = (_least_ratio(covariances, layout.frame.covariance) < VANISHED).any(axis=1)
        return verdict

    rows = layout.rows(points)
    covariances = layout.outcome_covariance(rows)
    shares = layout.shares(rows, 1000)
    people = shares * len(layout.covariates)
    pooled = (shares[:, :, None, None] * covariances).sum(axis=1, keepdims=True) + VANISHED * layout.frame.covariance
    # The smaller a class, the more easily chance makes it tight.
    tight = _least_ratio(covariances, pooled) * np.minimum(people, 500) < 0.5
    few = people < max(LEAST_PEOPLE, layout.own[: layout.n_first].sum() + 1)
    verdict[:] = (tight | few | (_least_ratio(covariances, layout.frame.covariance) < VANISHED)).any(axis=1)
    return verdict


def _least_ratio(covariances: Floats, reference: Floats) -> Floats:
    """The least variance of any combination of waves, as a share of its variance under `reference`."""
    inverse_root = np.linalg.inv(np.linalg.cholesky(reference))
    return np.linalg.eigvalsh(inverse_root @ covariances @ np.swapaxes(inverse_root, -1, -2))[..., 0]
