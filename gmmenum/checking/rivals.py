"""The freer models that suit a data set."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from gmmenum.checking.candidate import Changes
from gmmenum.model.observations import Observations
from gmmenum.model.spec import CONTINUOUS, Spec

ASPECTS = ("measurement", "distribution", "transform", "growth", "random", "autocorrelated", "residuals", "vary")
FEW_GRADES = 7
PILED_UP, PILED_UP_IN_A_WAVE = 0.04, 0.1  # shares of the values at one end
LEAST_PILE = 10  # values
COUNT_SKEW = 1.5


@dataclass(frozen=True)
class Choice:
    """One way to free one aspect of a model."""

    aspect: str
    name: str
    changes: Changes
    cause: str = ""  # completes "The outcome ..."

    def place(self) -> int:
        return ASPECTS.index(self.aspect)


def measurement(data: Observations, stated: Spec, given: Collection[str]) -> Choice | None:
    """Where the outcome has a few grades, is a count, or piles up at an end, the family that says so."""
    if stated.family.is_integrated or "distribution" in given or stated.autocorrelated:
        return None
    values, counts = np.unique(data.values, return_counts=True)
    can_be_discrete = stated.transform == "none" and "residuals" not in stated.vary
    if len(values) <= FEW_GRADES and can_be_discrete:
        return Choice("measurement", "ordinal grades", (("distribution", "ordinal"),), f"has only {len(values)} values")
    ends = {
        end: float(values[at]) for end, at in (("floor", 0), ("ceiling", -1)) if _piles_up(data, values[at], counts[at])
    }
    skew = ((data.values - data.values.mean()) ** 3).mean() / data.values.std() ** 3
    if ends == {"floor": 0} and (values == values.round()).all() and skew > COUNT_SKEW and can_be_discrete:
        return Choice(
            "measurement", "negative binomial counts", (("distribution", "negative-binomial"),), "is a skewed count"
        )
    name = " and ".join(ends)
    return Choice("measurement", f"a {name}", tuple(ends.items()), f"piles up at its {name}") if ends else None


def _piles_up(data: Observations, value: float, count: int) -> bool:
    by_wave = np.bincount(data.waves, data.values == value)
    in_a_wave = (by_wave >= np.maximum(PILED_UP_IN_A_WAVE * np.bincount(data.waves), LEAST_PILE)).any()
    return bool(count >= max(PILED_UP * len(data.values), LEAST_PILE) or in_a_wave)


def choices(data: Observations, base: Spec, given: Collection[str]) -> list[Choice]:
    """Whatever the user set stays fixed. Those that turn out meaningless or unidentified fall away when tried."""
    found = [
        Choice("distribution", name, (("distribution", value),))
        for name, value in (("heavy tails", "t"), ("skewed factors", "skew-normal"), ("skewed heavy tails", "skew-t"))
        if base.distribution in CONTINUOUS
    ]
    found.append(Choice("transform", "a transform", (("transform", "estimated"),)))
    if 0 < 2 * data.values.min() < data.values.max():
        found.append(Choice("transform", "a log scale", (("transform", "log"),)))
    # A bend need not be random.
    random: Changes = () if "random" in given else (("random", "slope"),)
    found.append(Choice("growth", "a quadratic", (("growth", "quadratic"), *random)))
    if random and not base.family.is_integrated:
        found.append(Choice("growth", "a random quadratic", (("growth", "quadratic"),)))
    if data.personal_times or data.n_waves > 4:
        found.append(Choice("growth", "a spline", (("growth", "spline"), *random)))
    if not data.personal_times and 3 < data.n_waves <= 12 and "origin" not in given:
        found.append(Choice("growth", "a free curve", (("growth", "free"),)))
    found.append(Choice("autocorrelated", "autocorrelation", (("autocorrelated", True),)))
    for name, parts in (
        ("class covariances", ("covariance",)),
        ("class residuals", ("residuals",)),
        ("all class variances", ("covariance", "residuals")),
    ):
        found.append(Choice("vary", name, (("vary", (*base.vary, *parts)),)))
    return [choice for choice in found if choice.aspect not in given]
