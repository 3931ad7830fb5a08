"""Who is in a study and when they are seen, as distributions that hold no person's data."""

from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats, matrix_root


@dataclass(frozen=True)
class Marginal:
    """One variable's distribution. `shares` of the people lie at, or for `continuous` around, each of `values`.

    A `further level` is a dummy of the same variable as the column before. Its shares are among the people who are
    in none of that variable's earlier dummies.
    """

    kind: Literal["normal", "continuous", "discrete", "further level"]
    values: list[float] = field(default_factory=list)
    shares: list[float] = field(default_factory=list)

    def from_normal(self, scores: Floats) -> Floats:
        """The values of people with these standard normal scores."""
        if self.kind == "normal":
            return scores
        upper, quantile = np.cumsum(self.shares), NormalDist().inv_cdf
        if self.kind == "continuous":
            return np.interp(scores, [quantile(p) for p in upper - np.divide(self.shares, 2)], self.values)
        return np.take(self.values, np.searchsorted([quantile(p) for p in upper[:-1]], scores))


@dataclass(frozen=True)
class Cohort:
    last_wave: list[float]  # the share of people whose last visit is each wave
    attendance: list[float]  # the chance of being seen at each wave before one's last
    times: list[float] | None = None  # None with personal times, which come from the next two
    first_time: Marginal | None = None
    interval: Marginal | None = None
    covariates: list[Marginal] = field(default_factory=list)
    correlation: list[list[float]] = field(default_factory=list)  # of the columns' normal scores
    centre: list[float] = field(default_factory=list)  # subtracted from the columns before the model sees them

    def draw_covariates(self, scores: Floats) -> Floats:
        """Covariate columns from independent standard normal scores."""
        if not self.covariates:
            return scores
        scores = scores @ matrix_root(np.array(self.correlation)).T
        unplaced = np.ones(len(scores))
        for marginal, column in zip(self.covariates, scores.T, strict=True):
            unplaced = unplaced if marginal.kind == "further level" else np.ones(len(scores))
            column[:] = unplaced * marginal.from_normal(column)
            unplaced = unplaced - column
        return scores

    def draw_times(self, n: int, rng: np.random.Generator) -> Floats:
        if self.first_time is None or self.interval is None:
            return np.array(self.times, float)
        first = self.first_time.from_normal(rng.standard_normal((n, 1)))
        intervals = self.interval.from_normal(rng.standard_normal((n, len(self.last_wave) - 1)))
        return np.cumsum(np.hstack([first, intervals]), axis=1)

    def draw_attendance(self, n: int, rng: np.random.Generator) -> NDArray[np.bool_]:
        waves = np.arange(len(self.last_wave))
        last = rng.choice(waves, (n, 1), p=self.last_wave)
        seen: NDArray[np.bool_] = (waves == last) | ((waves < last) & (rng.random((n, len(waves))) < self.attendance))
        return seen

    def draw(self, n: int, rng: np.random.Generator) -> Observations:
        """People and their visits, with every outcome still 0."""
        covariates = self.draw_covariates(rng.standard_normal((n, len(self.covariates))))
        times = self.draw_times(n, rng)
        return Observations.from_wide(np.where(self.draw_attendance(n, rng), 0.0, np.nan), times, covariates)
