"""The numbers that a model is fitted to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gmmenum.model.parameters import Floats


@dataclass(frozen=True)
class Observations:
    """N people, each with every covariate and at least one outcome."""

    outcomes: Floats  # (N, T), NaN where missing
    times: Floats  # (T,); or (N, T) with personal times, where a column is a person's first, second, ... visit
    covariates: Floats  # (N, P)

    def __len__(self) -> int:
        return len(self.outcomes)

    @cached_property
    def observed(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.outcomes)

    @cached_property
    def observed_times(self) -> Floats:
        """The time of each outcome in `outcomes[observed]`."""
        return np.broadcast_to(self.times, self.outcomes.shape)[self.observed]

    @property
    def time_range(self) -> tuple[float, float]:
        """With personal times, the range of nearly all, since an extreme would be one person's own."""
        if not self.personal_times:
            return float(self.times[0]), float(self.times[-1])
        times = np.sort(self.observed_times)
        tail = max(len(times) // 50, min(5, len(times) // 2))
        return float(times[:tail].mean()), float(times[-tail:].mean())

    @property
    def personal_times(self) -> bool:
        return self.times.ndim == 2

    @property
    def n_waves(self) -> int:
        return int(self.outcomes.shape[1])

    @property
    def n_covariates(self) -> int:
        return int(self.covariates.shape[1])
