"""A balanced mixed-design ANOVA, with Olejnik and Algina's generalized eta squared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import fdtrc

from gmmenum.model.parameters import Floats


@dataclass(frozen=True)
class Effect:
    effect: str
    df: int
    error_df: int
    ss: float
    error_ss: float
    f: float | None
    p: float | None
    generalized_eta2: float | None


def _subsets(axes: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return (subset for size in range(len(axes) + 1) for subset in combinations(axes, size))


def mixed_anova(values: Floats, between: Sequence[str], within: Sequence[str]) -> list[Effect]:
    """`values` has an axis for each between factor, then one for data sets, then one for each within factor.

    Every factor is manipulated, so an effect is compared with itself plus all the error strata.
    """
    names, subject = [*between, "", *within], len(between)
    varying = [axis for axis, size in enumerate(values.shape) if size > 1]

    def term(axes: tuple[int, ...], kept: range = range(0)) -> tuple[float, int]:
        """The sum of squares and degrees of freedom of an interaction, within each cell of the `kept` axes."""
        part = values.mean(axis=tuple(set(range(values.ndim)) - {*axes, *kept}), keepdims=True)
        for axis in axes:
            part = part - part.mean(axis=axis, keepdims=True)
        df = np.prod([values.shape[axis] - (axis in axes) for axis in (*axes, *kept)])
        return float((part**2).sum() * values.size / part.size), int(df)

    errors = {axes: term((subject, *axes), range(subject)) for axes in _subsets([a for a in varying if a > subject])}
    all_error = sum(ss for ss, _ in errors.values())
    effects = []
    for axes in list(_subsets([axis for axis in varying if axis != subject]))[1:]:
        (ss, df), (error_ss, error_df) = term(axes), errors[tuple(axis for axis in axes if axis > subject)]
        f = ss / df / (error_ss / error_df) if error_ss > 1e-12 else None
        p = None if f is None else float(fdtrc(df, error_df, f))
        eta2 = ss / (ss + all_error) if ss + all_error > 1e-12 else None
        effects.append(Effect(" x ".join(names[axis] for axis in axes), df, error_df, ss, error_ss, f, p, eta2))
    return effects
