"""Patterns of missing waves, and how those who drop out differ."""

from dataclasses import dataclass
from math import erfc, sqrt

import numpy as np
from numpy.typing import NDArray

from gmmenum.data.panel import Panel


@dataclass(frozen=True)
class Contrast:
    """Leavers against stayers on one variable. p is from a large-sample z test."""

    name: str
    stayers: float
    leavers: float
    standardised_difference: float
    p: float


def patterns(panel: Panel) -> list[tuple[NDArray[np.bool_], int]]:
    """Each pattern of observed waves and its count, the commonest first."""
    data = panel.data
    if data.personal_times:
        lengths, counts = np.unique(data.n_visits, return_counts=True)
        return [(np.arange(lengths[-1]) < lengths[at], int(counts[at])) for at in np.argsort(-counts, kind="stable")]
    observed = np.zeros((len(data), data.n_waves), bool)
    observed[data.person, data.waves] = True
    packed = np.ascontiguousarray(np.packbits(observed, axis=1))
    _, firsts, counts = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_counts=True)
    return [(observed[firsts[each]], int(counts[each])) for each in np.argsort(-counts, kind="stable")]


def left_early(panel: Panel) -> NDArray[np.bool_]:
    """Missing at the last wave or, with personal times, seen less often than the median person."""
    data = panel.data
    if data.personal_times:
        return np.asarray(data.n_visits < np.median(data.n_visits))
    return np.asarray(data.waves[data.firsts + data.n_visits - 1] < data.n_waves - 1)


def dropout_contrasts(panel: Panel) -> list[Contrast]:
    data, left = panel.data, left_early(panel)
    first = "first value" if data.personal_times else panel.summary.waves[0].name
    first_values = np.where(data.waves[data.firsts] == 0, data.values[data.firsts], np.nan)
    contrasts = []
    for name, values in zip([first, *panel.summary.covariate_columns], [first_values, *data.covariates.T], strict=True):
        stay, leave = (values[group & ~np.isnan(values)] for group in (~left, left))
        if min(len(stay), len(leave)) >= 5 and (
            error := sqrt(stay.var(ddof=1) / len(stay) + leave.var(ddof=1) / len(leave))
        ):
            gap = leave.mean() - stay.mean()
            contrasts.append(
                Contrast(name, stay.mean(), leave.mean(), gap / np.nanstd(values), erfc(abs(gap) / error / sqrt(2)))
            )
    return contrasts
