"""Summing up a sample's covariates, times and attendance, so that others like it can be drawn."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from gmmenum.data.panel import Panel
from gmmenum.data.schedules import LEAST_PEOPLE, summarise_times, summarise_waves
from gmmenum.model.cohort import Cohort, TimeVarying
from gmmenum.model.marginal import Marginal
from gmmenum.model.observations import Indices, Observations
from gmmenum.model.parameters import Floats

MOST_BANDS = 40
MOST_WEIGHT_BANDS = 200  # the few largest weights make much of a design effect
MOST_PERIODS = 30


def summarise_cohort(panel: Panel, center: bool) -> Cohort:
    further = [at > 0 for covariate in panel.summary.covariates for at in range(len(covariate.columns))]
    return summarise_observations(panel.data, further, center)


def summarise_observations(data: Observations, further: list[bool], center: bool) -> Cohort:
    """`further` marks each covariate column that is a dummy of the same variable as the one before."""
    values, marginals = data.covariates.copy(), []
    for at, is_further in enumerate(further):
        if is_further:
            values[values[:, at - 1] != 0, at] = np.nan
        marginal = _marginal(values[~np.isnan(values[:, at]), at])
        marginals.append(replace(marginal, kind="further level") if is_further else marginal)
    patterns, groups, attendance = ([], summarise_times(data), []) if data.personal_times else summarise_waves(data)
    visit_weights = None if data.weights is None else data.weights[data.person]
    return Cohort(
        times=None if data.wave_times is None else data.wave_times.tolist(),
        patterns=patterns,
        groups=groups,
        attendance=attendance,
        covariates=marginals,
        correlation=_latent_correlation(values, marginals).tolist(),
        centre=_centres(data.covariates, data.weights, center),
        roles=list(data.roles),
        time_varying=[_time_varying(data, column) for column in data.time_varying.T],
        time_varying_centre=_centres(data.time_varying, visit_weights, center),
        weights=None if data.weights is None else _marginal(data.weights / data.weights.mean(), MOST_WEIGHT_BANDS),
        cluster_size=None if data.clusters is None else len(data) / len(np.unique(data.clusters)),
        n_strata=None if data.strata is None else len(np.unique(data.strata)),
    )


def _centres(columns: Floats, weights: Floats | None, center: bool) -> list[float]:
    return [float(np.average(column, weights=weights)) if center else 0.0 for column in columns.T]


def _marginal(values: Floats, most: int = MOST_BANDS, least: int = LEAST_PEOPLE) -> Marginal:
    """At most `most` bands, of at least `least` values."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) == 2 or (len(distinct) <= most and counts.min() >= least):
        return Marginal("discrete", distinct.tolist(), (counts / len(values)).tolist())
    # Means of bands, unlike quantiles, are nobody's own value.
    bands = np.array_split(np.repeat(distinct, counts), int(np.clip(len(values) // least, 2, most)))
    return Marginal("continuous", [float(band.mean()) for band in bands], [len(band) / len(values) for band in bands])


def _time_varying(data: Observations, values: Floats) -> TimeVarying:
    # With personal times a period holds several visits of each person.
    least = LEAST_PEOPLE * (-(-len(values) // len(data)) if data.personal_times else 1)
    boundaries = _period_boundaries(data, least)
    period = np.searchsorted(boundaries, data.visit_times)
    marginals, scores = [], np.zeros(len(values))
    for at in range(len(boundaries) + 1):
        own = values[period == at]
        marginals.append(_marginal(own, least=least))
        scores[period == at] = (own - own.mean()) / own.std() if np.ptp(own) else np.nan
    varied = ~np.isnan(scores)
    observed = _within_person_correlation(scores[varied], data.person[varied])
    return TimeVarying(marginals, boundaries, _behind(observed, marginals))


def _period_boundaries(data: Observations, least: int) -> list[float]:
    """Each wave is a period, unless it has few visits or there are many waves. Personal times are cut into tenths."""
    if data.wave_times is None:
        n_periods = int(np.clip(len(data.values) // (20 * least), 1, 10))
        times = np.unique([part.mean() for part in np.array_split(np.sort(data.visit_times), n_periods)])
        counts = np.bincount(np.searchsorted((times[1:] + times[:-1]) / 2, data.visit_times), minlength=len(times))
    else:
        times, counts = data.wave_times, np.bincount(data.waves, minlength=data.n_waves)
    enough = max(2 * least, len(data.values) // MOST_PERIODS * (len(times) > MOST_PERIODS))
    boundaries, placed = [], 0
    for at, so_far in enumerate(counts.cumsum()[:-1]):
        if min(so_far - placed, len(data.values) - so_far) >= enough:
            boundaries.append(float(times[at] + times[at + 1]) / 2)
            placed = so_far
    return boundaries


def _within_person_correlation(scores: Floats, person: Indices) -> float:
    """The mean product of a visit's standard score with the mean of the person's others."""
    n_others = np.bincount(person)[person] - 1
    others = (np.bincount(person, scores)[person] - scores) / np.maximum(n_others, 1)
    return float(scores @ others) / max(int(np.count_nonzero(n_others)), 1)


def _behind(observed: float, marginals: list[Marginal]) -> float:
    """The correlation of normal scores that gives coarse or skewed values the observed one."""
    # A Fibonacci lattice covers the plane more evenly than random pairs would.
    one = _normal_grid(2584)
    noise = one[np.arange(2584) * 1597 % 2584]
    latent = np.sin(np.linspace(0, np.pi / 2, 16))
    others = np.outer(latent, one) + np.outer(np.sqrt(1 - latent**2), noise)
    drawn = np.array([each.from_normal(np.vstack([one, others])) for each in marginals])
    drawn = drawn[np.ptp(drawn, axis=2).all(axis=1)]
    if not len(drawn):
        return 0.0
    drawn = (drawn - drawn.mean(axis=2, keepdims=True)) / drawn.std(axis=2, keepdims=True)
    # A person's visits lie in different periods, and unlike distributions correlate less.
    elsewhere = (drawn[:, 0].sum(axis=0) - drawn[:, 0]) / (len(drawn) - 1) if len(drawn) > 1 else drawn[:, 0]
    return float(np.interp(observed, (drawn[:, 1:] * elsewhere[:, None]).mean(axis=(0, 2)), latent))


def _normal_grid(size: int) -> Floats:
    return np.array([NormalDist().inv_cdf(p) for p in np.linspace(0, 1, size + 2)[1:-1]])


def _latent_correlation(values: Floats, marginals: list[Marginal]) -> Floats:
    """Coarse or skewed variables correlate less than the normal scores behind them; undo that to first order."""
    if len(marginals) < 2:
        return np.eye(len(marginals))
    grid = _normal_grid(2000)
    curves = [each.from_normal(grid) for each in marginals]
    fidelity = np.array([np.corrcoef(curve, grid)[0, 1] if curve.std() else 1 for curve in curves])
    correlation = np.clip(pd.DataFrame(values).corr().fillna(0).to_numpy() / np.outer(fidelity, fidelity), -0.99, 0.99)
    np.fill_diagonal(correlation, 1)
    eigenvalues, vectors = np.linalg.eigh(correlation)
    correlation = (vectors * np.maximum(eigenvalues, 1e-3)) @ vectors.T
    return np.divide(correlation, np.sqrt(np.outer(np.diag(correlation), np.diag(correlation))), dtype=float)
