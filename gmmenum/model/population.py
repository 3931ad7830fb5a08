"""A model together with the people whom it describes."""

from dataclasses import dataclass, replace

import numpy as np

from gmmenum.model.cohort import Cohort
from gmmenum.model.draw import Sampler
from gmmenum.model.observations import Indices, Observations
from gmmenum.model.parameters import Parameters, polynomial


@dataclass(frozen=True)
class Population:
    parameters: Parameters
    cohort: Cohort
    time_origin: float = 0.0

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Observations, Indices]:
        """A data set, and each person's true class."""
        data = self.cohort.draw(n, rng)
        loadings = polynomial(data.times - self.time_origin, self.parameters.n_factors)
        outcomes, classes = Sampler(self.parameters, loadings, data.covariates - self.cohort.centre).draw(rng)
        return replace(data, values=outcomes[data.observed]), classes
