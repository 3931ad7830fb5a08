"""One variable's distribution, drawn through normal scores so that variables can be correlated."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Literal

import numpy as np

from gmmenum.model.parameters import Floats


def check_shares(shares: Sequence[float]) -> None:
    """A saved result may have been edited. Its reader reports a ValueError as damage."""
    if not (abs(sum(shares) - 1) < 1e-8 and min(shares) >= 0):
        raise ValueError("the shares do not add up to 1")


@dataclass(frozen=True)
class Marginal:
    """`shares` of the people lie at, or for `continuous` around, each of `values`.

    A `further level` is a dummy of the same variable as the column before. Its shares are among the people who are
    in none of that variable's earlier dummies.
    """

    kind: Literal["normal", "continuous", "discrete", "further level"]
    values: list[float] = field(default_factory=list)
    shares: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.kind != "normal":
            check_shares(self.shares)
            if len(self.values) != len(self.shares) or not min(self.shares) > 0:
                raise ValueError("each value needs a share above 0")

    def from_normal(self, scores: Floats) -> Floats:
        """The values of people with these standard normal scores."""
        if self.kind == "normal":
            return scores
        upper, quantile = np.cumsum(self.shares), NormalDist().inv_cdf
        if self.kind == "continuous":
            return np.interp(scores, [quantile(p) for p in upper - np.divide(self.shares, 2)], self.values)
        return np.take(self.values, np.searchsorted([quantile(p) for p in upper[:-1]], scores))
