"""The Lo-Mendell-Rubin test, in the form that reproduces Mplus's TECH11."""

from dataclasses import dataclass

import numpy as np

from gmmenum.enumeration.chisquare import weighted_chisquare_tail
from gmmenum.estimation.inference import Sandwich
from gmmenum.model.parameters import matrix_root


@dataclass(frozen=True)
class Lmr:
    lr: float
    mean: float
    sd: float
    p: float
    adjusted_p: float


def lmr_test(lr: float, larger: Sandwich, smaller: Sandwich, n_people: int) -> Lmr:
    size = larger.scores.shape[1]
    products = np.block([[a.scores.T @ b.scores for b in (larger, smaller)] for a in (larger, smaller)])
    signed = np.zeros_like(products)
    signed[:size, :size], signed[size:, size:] = larger.covariance, -smaller.covariance
    # This symmetric matrix has the eigenvalues of [[B11 V1, B10 V0], [-B01 V1, -B00 V0]].
    root = matrix_root(products)
    weights = np.linalg.eigvalsh(root.T @ signed @ root)
    mean, sd = float(weights.sum()), float(np.sqrt(2 * (weights**2).sum()))
    if lr < 1e-4:
        # The two models are one and the same, and the weights are rounding errors.
        return Lmr(lr, mean, sd, 1.0, 1.0)
    adjusted = lr / (1 + 1 / ((size - smaller.scores.shape[1]) * np.log(n_people)))
    return Lmr(lr, mean, sd, weighted_chisquare_tail(weights, lr), weighted_chisquare_tail(weights, adjusted))
