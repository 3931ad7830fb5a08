"""The numbers that a model is fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gmmenum.model.parameters import Floats

Indices = NDArray[np.intp]
Role = Literal["both", "class", "growth"]  # what a covariate predicts


@dataclass(frozen=True)
class Observations:
    """N people with M visits in all. Everyone has every covariate and at least one visit.

    Visits lie person after person, each in order of time, so one person's many visits cost the others nothing.
    """

    values: Floats  # (M,) the outcome
    visit_times: Floats  # (M,)
    waves: Indices  # (M,) the index in `wave_times`; 0 with personal times
    n_visits: Indices  # (N,)
    wave_times: Floats | None  # (T,); None when each person has their own times
    covariates: Floats  # (N, P), not centred
    roles: tuple[Role, ...]  # (P,)
    time_varying: Floats  # (M, Z), not centred
    weights: Floats | None = None  # (N,) positive, on any scale
    clusters: Indices | None = None  # (N,) counted from 0; no cluster lies in two strata
    strata: Indices | None = None  # (N,) counted from 0

    @classmethod
    def from_wide(
        cls,
        outcomes: Floats,
        times: Floats,
        covariates: Floats,
        roles: tuple[Role, ...] = (),
        time_varying: Floats | None = None,
        **survey: Any,
    ) -> "Observations":
        """`outcomes` is (N, T) with NaN where missing, `times` (T,) or (N, T), and `time_varying` (N, T, Z)."""
        observed = ~np.isnan(outcomes)
        values = outcomes[observed]
        waves = np.broadcast_to(np.arange(outcomes.shape[1]), outcomes.shape)[observed]
        personal = times.ndim == 2
        return cls(
            values=values,
            visit_times=times[observed] if personal else times.take(waves),
            waves=np.zeros_like(waves) if personal else waves,
            n_visits=np.count_nonzero(observed, axis=1),
            wave_times=None if personal else times,
            covariates=covariates,
            roles=roles or ("both",) * covariates.shape[1],
            time_varying=np.empty((len(values), 0)) if time_varying is None else time_varying[observed],
            **survey,
        )

    def __len__(self) -> int:
        return len(self.n_visits)

    def visits_of(self, people: Indices) -> Indices:
        n_visits = self.n_visits[people]
        return np.arange(n_visits.sum()) + np.repeat(self.firsts[people] - n_visits.cumsum() + n_visits, n_visits)

    def take(self, people: Indices) -> "Observations":
        """These people, in this order."""
        visits = self.visits_of(people)
        by_visit = {name: getattr(self, name)[visits] for name in ("values", "visit_times", "waves", "time_varying")}
        by_person = {name: getattr(self, name) for name in ("covariates", "weights", "clusters", "strata")}
        kept = {name: values[people] for name, values in by_person.items() if values is not None}
        return replace(self, n_visits=self.n_visits[people], **by_visit, **kept)

    @cached_property
    def firsts(self) -> Indices:
        """Each person's first visit, (N,)."""
        return np.cumsum(self.n_visits) - self.n_visits

    @cached_property
    def person(self) -> Indices:
        """Whose each visit is, (M,)."""
        return np.repeat(np.arange(len(self)), self.n_visits)

    def by_wave(self, values: Floats) -> Floats:
        """Visits' values as (N, T), with NaN where missing. It needs shared times."""
        table = np.full((len(self), self.n_waves), np.nan)
        table[self.person, self.waves] = values
        return table

    @property
    def time_range(self) -> tuple[float, float]:
        """With personal times, the range of nearly all, since an extreme would be one person's own."""
        if self.wave_times is not None:
            return float(self.wave_times[0]), float(self.wave_times[-1])
        times = np.sort(self.visit_times)
        tail = max(len(times) // 50, min(5, len(times) // 2))
        return float(times[:tail].mean()), float(times[-tail:].mean())

    @property
    def personal_times(self) -> bool:
        return self.wave_times is None

    @property
    def n_waves(self) -> int:
        """1 with personal times, where all visits count as one wave."""
        return 1 if self.wave_times is None else len(self.wave_times)

    @property
    def n_covariates(self) -> int:
        return int(self.covariates.shape[1])

    @property
    def is_survey(self) -> bool:
        return not (self.weights is None and self.clusters is None and self.strata is None)
