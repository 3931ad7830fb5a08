"""Summing up a sample's covariates, times and attendance, so that others like it can be drawn."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from gmmenum.data.panel import Panel
from gmmenum.model.cohort import Cohort, Marginal
from gmmenum.model.parameters import Floats

MOST_BANDS = 40
LEAST_PER_BAND = 5


def summarise_cohort(panel: Panel, center: bool) -> Cohort:
    data = panel.data
    last = data.outcomes.shape[1] - 1 - data.observed[:, ::-1].argmax(axis=1)
    before_last = np.arange(data.outcomes.shape[1]) < last[:, None]
    further = [at > 0 for covariate in panel.summary.covariates for at in range(len(covariate.columns))]
    values, marginals = data.covariates.copy(), []
    for at, is_further in enumerate(further):
        if is_further:
            values[values[:, at - 1] != 0, at] = np.nan
        marginal = _marginal(values[~np.isnan(values[:, at]), at])
        marginals.append(replace(marginal, kind="further level") if is_further else marginal)
    personal = data.personal_times
    intervals = np.diff(data.times) if personal else np.empty(0)
    return Cohort(
        last_wave=(np.bincount(last, minlength=data.outcomes.shape[1]) / len(data)).tolist(),
        attendance=((data.observed & before_last).sum(axis=0) / np.maximum(before_last.sum(axis=0), 1)).tolist(),
        times=None if personal else data.times.tolist(),
        first_time=_marginal(data.times[:, 0]) if personal else None,
        interval=_marginal(intervals[~np.isnan(intervals)]) if personal else None,
        covariates=marginals,
        correlation=_latent_correlation(values, marginals).tolist(),
        centre=[mean * center for mean in panel.summary.covariate_means],
    )


def _marginal(values: Floats) -> Marginal:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) == 2 or (len(distinct) <= MOST_BANDS and counts.min() >= LEAST_PER_BAND):
        return Marginal("discrete", distinct.tolist(), (counts / len(values)).tolist())
    # Means of bands, unlike quantiles, are nobody's own value.
    bands = np.array_split(
        np.sort(values), int(np.clip(len(values) // LEAST_PER_BAND, 2, min(MOST_BANDS, len(values))))
    )
    return Marginal("continuous", [float(band.mean()) for band in bands], [len(band) / len(values) for band in bands])


def _latent_correlation(values: Floats, marginals: list[Marginal]) -> Floats:
    """Coarse or skewed variables correlate less than the normal scores behind them; undo that to first order."""
    if len(marginals) < 2:
        return np.eye(len(marginals))
    grid = np.array([NormalDist().inv_cdf(p) for p in np.linspace(0, 1, 2002)[1:-1]])
    curves = [each.from_normal(grid) for each in marginals]
    fidelity = np.array([np.corrcoef(curve, grid)[0, 1] if curve.std() else 1 for curve in curves])
    correlation = np.clip(pd.DataFrame(values).corr().fillna(0).to_numpy() / np.outer(fidelity, fidelity), -0.99, 0.99)
    np.fill_diagonal(correlation, 1)
    eigenvalues, vectors = np.linalg.eigh(correlation)
    correlation = (vectors * np.maximum(eigenvalues, 1e-3)) @ vectors.T
    return np.divide(correlation, np.sqrt(np.outer(np.diag(correlation), np.diag(correlation))), dtype=float)
