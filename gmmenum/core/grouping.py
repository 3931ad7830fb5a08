"""People in the groups that the compiled core reads."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gmmenum.model.observations import Indices, Observations
from gmmenum.model.parameters import Floats

Ints = NDArray[np.intc]

# Short sums keep single precision accurate, and the core looks for Ctrl-C between groups.
LARGEST_GROUP = 2048
MOST_PRODUCTS = 12_000_000
BAND = 1 / 12  # SDs of a covariate; two points for each band sum a class logit of any acceptable slope


@dataclass(frozen=True)
class PriorTable:
    """Rows of (covariates, 1), for summing the class logits' normaliser over people."""

    rows: Floats
    weights: Floats | None


@dataclass(frozen=True)
class Grouping:
    """All of a sample except its outcomes, so one serves every bootstrap draw."""

    n_columns: int
    sizes: Ints  # (n_groups, 3): people, waves, whether to store the products of their rows
    waves: Ints  # the observed columns, group after group
    loadings: Floats  # (len(waves), n_factors)
    gaps: Floats  # (len(waves),): the time since the wave before, in the autocorrelation's lags
    covariates: Floats  # (n_people, n_covariates)
    weights: Floats | None
    priors: PriorTable
    coarse_priors: PriorTable  # for single precision


def pattern_keys(data: Observations) -> Indices:
    """A number for each person, which is equal for those with the same times and does not depend on their order."""
    keys, ranks = (
        np.empty(len(data), np.intp),
        np.unique(data.visit_times, return_inverse=True)[1] if data.personal_times else data.waves,
    )
    n_patterns = 0
    for count in np.flatnonzero(np.bincount(data.n_visits))[::-1]:
        people = np.flatnonzero(data.n_visits == count)
        visits = ranks[data.firsts[people, None] + np.arange(count)]
        order = np.lexsort(visits.T[::-1])
        keys[people[order]] = n_patterns + np.cumsum(_changes(visits[order]))
        n_patterns = keys[people[order[-1]]]
    return keys


def _changes(rows: NDArray[np.generic]) -> NDArray[np.bool_]:
    return np.concatenate([[True], (rows[1:] != rows[:-1]).any(axis=1)])


def group_people(
    data: Observations,
    loadings: Floats,
    lag: float,
    covariates: Floats,
    class_basis: Floats,
    weights: Floats | None = None,
    n_varying: int = 0,
    products: bool = False,
) -> Grouping:
    """Group neighbours who share their times. Sorting people by `pattern_keys` first makes the groups large.

    `loadings` has a row for each visit. The orthonormal columns of `class_basis` span the covariates that predict
    class. With `products`, groups in which it pays will store the products of their rows.
    """
    earlier = np.maximum(np.arange(len(data.values)) - data.n_visits[data.person], 0)
    begins = np.add.reduceat(data.visit_times != data.visit_times[earlier], data.firsts) > 0
    begins[1:] |= data.n_visits[1:] != data.n_visits[:-1]
    begins[::LARGEST_GROUP] = True
    counts, n_waves, visits = (
        np.diff(np.flatnonzero(begins), append=len(data)),
        data.n_visits[begins],
        begins[data.person],
    )

    width = n_waves * (1 + n_varying) + covariates.shape[1] + 1
    pays = products & (counts > 3 * width) & (width**2 < 60 * n_waves)
    pays &= np.cumsum(pays * counts * width**2 // 2) < MOST_PRODUCTS
    gaps = np.diff(data.visit_times[visits], prepend=0) / lag

    predictors = covariates @ class_basis
    exact = _distinct(predictors, weights)
    coarse = _condensed(*exact) if class_basis.shape[1] == 1 else exact
    return Grouping(
        n_columns=data.n_waves,
        sizes=np.column_stack([counts, n_waves, pays]).astype(np.intc),
        waves=data.waves[visits].astype(np.intc),
        loadings=np.ascontiguousarray(loadings[visits]),
        gaps=np.where(np.abs(gaps - gaps.round()) < 1e-6, gaps.round(), gaps),
        covariates=np.ascontiguousarray(covariates),
        weights=weights,
        priors=_prior_table(*exact, class_basis),
        coarse_priors=_prior_table(*coarse, class_basis),
    )


def _prior_table(predictors: Floats, weights: Floats | None, class_basis: Floats) -> PriorTable:
    return PriorTable(np.column_stack([predictors @ class_basis.T, np.ones(len(predictors))]), weights)


def _distinct(predictors: Floats, weights: Floats | None) -> tuple[Floats, Floats | None]:
    """Equal rows as one, where that pays for the logarithm that a weight costs."""
    rounded = np.column_stack([predictors.round(10), np.ones(len(predictors))])
    order = np.lexsort(rounded.T)
    firsts = np.flatnonzero(_changes(rounded[order]))
    if weights is None and len(firsts) > len(order) / 2:
        return predictors, None
    return predictors[order[firsts]], np.add.reduceat(
        np.ones(len(order)) if weights is None else weights[order], firsts
    )


def _condensed(predictor: Floats, weights: Floats | None) -> tuple[Floats, Floats | None]:
    """Move the people in each narrow band onto two points with their mean and variance."""
    values, own = predictor[:, 0], np.ones(len(predictor)) if weights is None else weights
    bands = np.unique((values / BAND).round(), return_inverse=True)[1]
    sizes = np.bincount(bands, own)
    if 4 * len(sizes) > len(values):
        return predictor, weights
    means = np.bincount(bands, own * values) / sizes
    spreads = np.sqrt(np.bincount(bands, own * (values - means[bands]) ** 2) / sizes)
    return np.concatenate([means - spreads, means + spreads])[:, None], np.tile(sizes / 2, 2)
