"""Refusing a model that the data cannot identify."""

from collections.abc import Sequence

import numpy as np

from gmmenum.errors import InputError
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import polynomial
from gmmenum.model.spec import Spec


def check_identified(data: Observations, spec: Spec, wave_names: Sequence[str]) -> None:
    times = data.visit_times
    n_times = len(np.unique(times if data.personal_times else data.times))
    if n_times < spec.n_factors:
        raise InputError(
            f"{spec.growth.capitalize()} growth needs {spec.n_factors} distinct times, and the data have "
            f"{n_times}. Choose a simpler --growth."
        )
    if not _variances_identified(data, spec):
        raise InputError(
            f"These waves cannot identify {spec.n_random} random growth factor{'s' * (spec.n_random != 1)} together "
            "with the residual variances: there are too few waves, or too few are observed in the same people. Let "
            "fewer factors vary with --random, choose a simpler --growth, or use --residuals equal."
        )
    if spec.model == "de":
        for name, seen in zip(wave_names, data.observed.T, strict=True):
            covariates = (data.covariates[seen] - data.covariates.mean(axis=0)) / data.covariates.std(axis=0)
            rows = np.column_stack([covariates, np.ones(len(covariates))])
            if np.linalg.matrix_rank(rows.T @ rows, rtol=1e-11, hermitian=True) < rows.shape[1]:
                raise InputError(
                    f"DE-GMM cannot estimate the covariates' effects on {name}: among the {len(rows)} people seen "
                    "then, a covariate is constant or follows from the others. Use --model u,gp or leave out that "
                    "wave."
                )


def _variances_identified(data: Observations, spec: Spec) -> bool:
    """Whether the observed variances and covariances, which are linear in Psi and Theta, determine them."""
    if not spec.n_random:
        return True
    times = (data.times - data.visit_times.mean()) / data.visit_times.std()
    if data.personal_times:
        fullest = np.argsort(-data.observed.sum(axis=1), kind="stable")[:200]
        seen, times = data.observed[fullest, :8], times[fullest, :8]
        person, first, second = np.nonzero(seen[:, :, None] & seen[:, None, :])
        early, late = times[person, first], times[person, second]
    else:
        seen = data.observed.astype(np.float32)
        first, second = np.nonzero(np.triu(seen.T @ seen))
        early, late = times[first], times[second]
    products = polynomial(early, spec.n_random)[:, :, None] * polynomial(late, spec.n_random)[:, None, :]
    design = (products + np.swapaxes(products, 1, 2))[(slice(None), *np.tril_indices(spec.n_random))]
    # A residual variance for each wave uses up that wave's variance.
    design = design[first != second] if spec.residuals == "wave" else np.column_stack([design, first == second])
    return bool(len(design) >= design.shape[1] and np.linalg.matrix_rank(design, rtol=1e-9) == design.shape[1])
