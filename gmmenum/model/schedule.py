"""When people are seen: a pattern of waves, or a group of people who start, end and attend alike."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gmmenum.model.observations import Indices
from gmmenum.model.parameters import Floats, matrix_root


@dataclass(frozen=True)
class Pattern:
    share: float
    waves: str  # 1 where seen and 0 where not, as in "0011100"

    def draw_waves(self, n: int, attendance: list[float], rng: np.random.Generator) -> NDArray[np.bool_]:
        return np.tile([mark == "1" for mark in self.waves], (n, 1))


@dataclass(frozen=True)
class Group:
    """The moments of three things: the first visit, the span from it to the last, and how often a person is seen.

    With shared waves, the first two count waves and the third is the share attended of the waves in between. With
    personal times, the first two are times and the third is the number of visits.
    """

    share: float
    means: tuple[float, float, float]
    sds: tuple[float, float, float]
    correlations: tuple[float, float, float]  # of the first with the second and third, and of those two
    # With personal times: the share of the span that has passed, at even steps from the first visit to the last,
    spacing: list[float] = field(default_factory=lambda: [0.0, 1.0])
    # and that share's variance between people, over the most that it could be.
    irregularity: float = 0.0

    def __post_init__(self) -> None:
        if len(self.spacing) < 2 or not 0 <= self.irregularity <= 1:
            raise ValueError("the spacing of visits is incomplete")

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        a, b, c = self.correlations
        root = matrix_root(np.array([[1, a, b], [a, 1, c], [b, c, 1]]))
        # Uniform scores, since a normal's tails would reach times at which nobody was seen.
        return (rng.uniform(-(3**0.5), 3**0.5, (n, 3)) @ root.T * self.sds + self.means).T

    def draw_waves(self, n: int, attendance: list[float], rng: np.random.Generator) -> NDArray[np.bool_]:
        """(n, T). `attendance` is each wave's rate between people's first and last."""
        first, span, filled = self._draw(n, rng)[:, :, None]
        waves = np.arange(len(attendance))
        span = np.rint(span).clip(0, waves[-1])
        first = np.rint(first).clip(0, waves[-1] - span)
        between = (first < waves) & (waves < first + span)
        n_between = np.floor(filled.clip(0, 1) * (span - 1) + rng.random((n, 1)))
        # Rosén's Pareto sampling picks a fixed number of waves, each at about its own rate.
        rates = np.clip(attendance, 1e-9, 1 - 1e-9)
        keys = np.where(between, rng.logistic(np.log(1 / rates - 1), size=between.shape), np.inf)
        picked = keys.argsort(axis=1).argsort(axis=1) < n_between
        return np.asarray((waves == first) | (waves == first + span) | (between & picked))

    def draw_times(self, n: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
        """The visits' times, person after person, and each person's number of visits."""
        first, span, visits = self._draw(n, rng)
        span = np.maximum(span, self.means[1] / 10)
        n_visits = np.maximum(visits + rng.random(n), 1).astype(np.intp)
        starts, person = n_visits.cumsum() - n_visits, np.repeat(np.arange(n), n_visits)
        gaps = np.diff(usual_progress(self.spacing, n_visits), prepend=0)
        # Dirichlet gaps. The floor on their shape keeps two visits from falling together.
        gaps = rng.gamma(np.maximum(gaps * (1 / max(self.irregularity, 1e-12) - 1), 0.5))
        gaps[starts] = 0
        totals = np.bincount(person, gaps)
        passed = np.cumsum(gaps / np.where(totals, totals, 1)[person])
        return first[person] + span[person] * (passed - passed[starts][person]), n_visits


def usual_progress(spacing: list[float], n_visits: Indices) -> Floats:
    """The share of a person's span that has usually passed at each of their visits."""
    steps = np.arange(n_visits.sum()) - np.repeat(n_visits.cumsum() - n_visits, n_visits)
    return np.interp(steps / np.repeat(np.maximum(n_visits - 1, 1), n_visits), np.linspace(0, 1, len(spacing)), spacing)
