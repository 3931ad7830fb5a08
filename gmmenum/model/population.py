"""A model together with the people whom it describes."""

from dataclasses import dataclass, replace

import numpy as np

from gmmenum.model.cohort import Cohort
from gmmenum.model.draw import Sampler
from gmmenum.model.observations import Indices, Observations
from gmmenum.model.parameters import Parameters
from gmmenum.model.spec import Spec


@dataclass(frozen=True)
class Population:
    parameters: Parameters
    cohort: Cohort
    spec: Spec
    time_origin: float = 0.0

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Observations, Indices]:
        """A data set, and each person's true class."""
        data, spec = self.cohort.draw(n, rng), self.spec
        outcomes, classes = Sampler(spec, self.parameters, self.time_origin, self.cohort.centred(data)).draw(rng)
        values = spec.outcome_transform.undo_fixed(outcomes)
        for limit in (each for each in (spec.floor, spec.ceiling) if each is not None):
            # A transform and its inverse would round a censored value off its limit.
            values[outcomes == spec.outcome_transform.fixed(np.array(limit))] = limit
        return replace(data, values=values), classes
