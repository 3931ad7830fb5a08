"""Who is in a study and when they are seen, as distributions that hold no person's data."""

from dataclasses import dataclass, field, replace

import numpy as np

from gmmenum.model.marginal import Marginal, check_shares
from gmmenum.model.observations import Indices, Observations, Role
from gmmenum.model.parameters import Floats, matrix_root
from gmmenum.model.schedule import Group, Pattern

__all__ = ["Cohort", "Marginal", "TimeVarying"]


@dataclass(frozen=True)
class TimeVarying:
    """A time-varying covariate's distribution in each period, which is usually one wave."""

    marginals: list[Marginal]
    boundaries: list[float] = field(default_factory=list)  # the times between the periods
    correlation: float = 0.0  # of the normal scores of any two of a person's visits

    def __post_init__(self) -> None:
        if len(self.marginals) != len(self.boundaries) + 1 or not 0 <= self.correlation <= 1:
            raise ValueError("it needs a distribution for each period, and a correlation from 0 to 1")

    def draw(self, visits: Observations, rng: np.random.Generator) -> Floats:
        scores = self.correlation**0.5 * rng.standard_normal(len(visits))[visits.person]
        scores += (1 - self.correlation) ** 0.5 * rng.standard_normal(len(scores))
        period = np.searchsorted(self.boundaries, visits.visit_times)
        for at, marginal in enumerate(self.marginals):
            scores[period == at] = marginal.from_normal(scores[period == at])
        return scores


@dataclass(frozen=True)
class Cohort:
    """A design gives `times`, `last_wave` and `attendance`. A sample gives `patterns` and `groups` for `last_wave`."""

    last_wave: list[float] = field(default_factory=list)  # the share of people whose last visit is each wave
    attendance: list[float] = field(default_factory=list)  # each wave's rate, short of one's last or, in groups, ends
    times: list[float] | None = None  # None with personal times
    first_time: Marginal | None = None  # these two give personal times in results that have no `groups`
    interval: Marginal | None = None
    covariates: list[Marginal] = field(default_factory=list)
    correlation: list[list[float]] = field(default_factory=list)  # of the columns' normal scores
    centre: list[float] = field(default_factory=list)  # subtracted from the columns before the model sees them
    patterns: list[Pattern] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)  # everyone who has none of the patterns
    roles: list[Role] = field(default_factory=list)  # empty when every column has both
    time_varying: list[TimeVarying] = field(default_factory=list)
    time_varying_centre: list[float] = field(default_factory=list)
    weights: Marginal | None = None
    cluster_size: float | None = None
    n_strata: int | None = None

    def __post_init__(self) -> None:
        check_shares([each.share for each in self._schedules] or self.last_wave)
        if self.times is not None:
            by_wave = [self.attendance, self.last_wave or self.times, *(each.waves for each in self.patterns)]
            whole = all(len(each) == len(self.times) for each in by_wave)
        elif self._schedules:
            whole = not self.patterns
        else:
            whole = bool(self.first_time and self.interval) and len(self.attendance) == len(self.last_wave)
        if not whole or any("1" not in each.waves for each in self.patterns):
            raise ValueError("the times and the attendance do not match")
        by_column = [self.correlation, *self.correlation, self.centre, self.roles or self.centre]
        if any(len(each) != len(self.covariates) for each in by_column):
            raise ValueError("the covariates' distributions, correlations and centres do not match")
        if len(self.time_varying_centre) != len(self.time_varying):
            raise ValueError("each time-varying covariate needs a centre")
        if not all(each is None or each >= 1 for each in (self.cluster_size, self.n_strata)):
            raise ValueError("the cluster size and the number of strata must be 1 or more")

    @property
    def _schedules(self) -> list[Pattern | Group]:
        return [*self.patterns, *self.groups]

    def draw(self, n: int, rng: np.random.Generator) -> Observations:
        """People and their visits, with every outcome still 0."""
        covariates = self.draw_covariates(rng.standard_normal((n, len(self.covariates))))
        visits = self._draw_schedules(n, rng) if self._schedules else self._draw_dropout(n, rng)
        clusters, strata = self._sampling_units(n)
        roles: list[Role] = self.roles or ["both"] * len(self.covariates)
        return replace(
            visits,
            covariates=covariates,
            roles=tuple(roles),
            time_varying=np.column_stack([visits.time_varying, *(one.draw(visits, rng) for one in self.time_varying)]),
            weights=self.weights.from_normal(rng.standard_normal(n)) if self.weights else None,
            clusters=clusters,
            strata=strata,
        )

    def centred(self, data: Observations) -> Observations:
        """With covariates counted from the model's zero. Data without covariates stay so."""
        covariates = data.covariates - self.centre if data.n_covariates else data.covariates
        return replace(data, covariates=covariates, time_varying=data.time_varying - self.time_varying_centre)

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

    def _draw_dropout(self, n: int, rng: np.random.Generator) -> Observations:
        waves = np.arange(len(self.last_wave))
        if self.first_time and self.interval:
            first = self.first_time.from_normal(rng.standard_normal((n, 1)))
            intervals = self.interval.from_normal(rng.standard_normal((n, len(waves) - 1)))
            times = np.cumsum(np.hstack([first, intervals]), axis=1)
        else:
            times = np.array(self.times, float)
        last = rng.choice(waves, (n, 1), p=self.last_wave)
        seen = (waves == last) | ((waves < last) & (rng.random((n, len(waves))) < self.attendance))
        return Observations.from_wide(np.where(seen, 0.0, np.nan), times, np.empty((n, 0)))

    def _draw_schedules(self, n: int, rng: np.random.Generator) -> Observations:
        shares = np.array([each.share for each in self._schedules])
        counts, no_covariates = rng.multinomial(n, shares / shares.sum()).tolist(), np.empty((n, 0))
        if self.times is None:
            drawn = [each.draw_times(count, rng) for each, count in zip(self.groups, counts, strict=True) if count]
            times, n_visits = map(np.concatenate, zip(*drawn, strict=True))
            zeros, nothing = np.zeros(len(times)), np.empty((len(times), 0))
            visits = Observations(zeros, times, zeros.astype(np.intp), n_visits, None, no_covariates, (), nothing)
        else:
            pairs = zip(self._schedules, counts, strict=True)
            seen = np.vstack([each.draw_waves(count, self.attendance, rng) for each, count in pairs if count])
            visits = Observations.from_wide(np.where(seen, 0.0, np.nan), np.array(self.times, float), no_covariates)
        return visits.take(rng.permutation(n))

    def _sampling_units(self, n: int) -> tuple[Indices | None, Indices | None]:
        """Clusters of equal size, dealt out to the strata. A small study has fewer strata, so that each has two."""
        n_units = max(round(n / (self.cluster_size or 1)), 2)
        units = np.arange(n) % n_units
        return units if self.cluster_size else None, units % min(self.n_strata, n_units // 2) if self.n_strata else None
