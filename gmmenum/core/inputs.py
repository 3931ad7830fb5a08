"""The arrays that the compiled core reads."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gmmenum.model.parameters import Floats

Ints = NDArray[np.intc]
PerPerson = Literal["scores", "posteriors", "logliks", "pulls"]

# Short sums keep single precision accurate, and the core looks for Ctrl-C between groups.
LARGEST_GROUP = 2048
MOST_PRODUCTS = 12_000_000
SLOPES = (8, 16, 32, 64)


@dataclass(frozen=True)
class PriorTable:
    """The covariates, for summing the class logits' normaliser over people."""

    rows: Floats  # distinct rows of (covariates, 1)
    blocks: Ints  # (n_blocks, 2): rows, and how many people each stands for
    steepest: float  # up to this slope between two classes, the sum is good to single precision


@dataclass(frozen=True)
class Grouping:
    """All of a sample except its outcomes, so one serves every bootstrap draw."""

    n_columns: int
    sizes: Ints  # (n_groups, 3): people, waves, whether to store the products of their rows
    waves: Ints  # the observed columns, group after group
    loadings: Floats  # (len(waves), n_factors)
    covariates: Floats  # (n_people, n_covariates)
    priors: list[PriorTable]  # ever finer; the last is exact


@dataclass(frozen=True)
class Wiring:
    """How free parameters fill the slots of each class: slot = sum of weight * parameter."""

    n_parameters: int
    n_slots: int
    n_random: int
    offsets: Ints  # (n_classes, 6): first slot of means, effects, direct (or -1), root, deviations, logits
    links: Ints  # (n_links, 2): slot, parameter
    weights: Floats
    floors: Floats  # least residual variance of each column


def _runs(keys: NDArray[np.generic]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first row and the length of each run of equal rows, cut to LARGEST_GROUP."""
    begins = np.r_[True, (keys[1:] != keys[:-1]).any(axis=1)]
    begins[::LARGEST_GROUP] = True
    firsts = np.flatnonzero(begins)
    return firsts, np.diff(firsts, append=len(keys))


def group_people(
    observed: NDArray[np.bool_], loadings: Floats, covariates: Floats, differing: frozenset[str] = frozenset()
) -> Grouping:
    """Group neighbours who share their waves and times. Sorting people first makes the groups large.

    `loadings` is (n_columns, n_factors), or (n_people, n_columns, n_factors) for personal times.
    `differing` names what differs between classes besides their means.
    """
    n_columns = observed.shape[1]
    personal = loadings.ndim == 3
    firsts, counts = _runs(np.where(observed, loadings[..., 1], np.inf) if personal else observed)
    patterns = observed[firsts]
    groups, waves = np.nonzero(patterns)
    n_waves = patterns.sum(axis=1)

    width = n_waves + covariates.shape[1] + 1
    # Factor scores serve class covariances better, wherever the waves can determine them.
    products = n_waves < loadings.shape[-1] if differing == {"covariance"} else bool(differing)
    pays = products & (counts > 3 * width) & (width**2 < 60 * n_waves)
    pays &= np.cumsum(pays * counts * width**2 // 2) < MOST_PRODUCTS

    exact = _prior_table(covariates, np.inf)
    coarse = [_prior_table(_condense(covariates, 1 / slope), slope) for slope in SLOPES if covariates.shape[1] == 1]
    return Grouping(
        n_columns=n_columns,
        sizes=np.column_stack([counts, n_waves, pays]).astype(np.intc),
        waves=waves.astype(np.intc),
        loadings=np.ascontiguousarray(loadings[firsts[groups], waves] if personal else loadings[waves]),
        covariates=np.ascontiguousarray(covariates),
        priors=[*(table for table in coarse if len(table.rows) < 0.8 * len(exact.rows)), exact],
    )


def _prior_table(covariates: Floats, steepest: float) -> PriorTable:
    rows = np.column_stack([covariates, np.ones(len(covariates))])
    rows = rows[np.lexsort(rows.T)]
    distinct, copies = _runs(rows)
    by_copies = np.argsort(copies, kind="stable")
    blocks, block_sizes = _runs(copies[by_copies, None])
    return PriorTable(
        rows=np.ascontiguousarray(rows[distinct[by_copies]]),
        blocks=np.column_stack([block_sizes, copies[by_copies][blocks]]).astype(np.intc),
        steepest=steepest,
    )


def _condense(covariate: Floats, width: float) -> Floats:
    """Move neighbours within `width` onto two points with their mean and variance."""
    values = np.sort(covariate, axis=0)
    condensed = values.copy()
    for size in 2 ** np.arange(2, 11):
        whole = slice(len(values) // size * size)
        runs, halves = values[whole].reshape(-1, size), condensed[whole].reshape(-1, 2, size // 2)
        close = np.ptp(runs, axis=1) <= width
        halves[close] = runs[close].mean(axis=1)[:, None, None] + runs[close].std(axis=1)[:, None, None] * [[-1], [1]]
    return condensed
