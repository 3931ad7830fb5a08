"""How a total over people varies from sample to sample."""

from dataclasses import dataclass

import numpy as np

from gmmenum.model.observations import Indices
from gmmenum.model.parameters import Floats


def totals_by(groups: Indices, values: Floats, n_groups: int = 0) -> Floats:
    """The sums of the rows of `values` (N, q) in each group, (groups, q)."""
    return np.column_stack([np.bincount(groups, column, n_groups) for column in values.T])


@dataclass(frozen=True)
class Survey:
    weights: Floats  # (N,) with mean 1
    clusters: Indices | None = None  # (N,) counted from 0; no cluster lies in two strata
    strata: Indices | None = None

    @classmethod
    def of(
        cls, n: int, weights: Floats | None = None, clusters: Indices | None = None, strata: Indices | None = None
    ) -> "Survey":
        return cls(np.ones(n) if weights is None else weights / weights.mean(), clusters, strata)

    @property
    def cluster_strata(self) -> Indices:
        """Each cluster's stratum. Without clusters, each person is one."""
        strata = np.zeros(len(self.weights), np.intp) if self.strata is None else self.strata
        if self.clusters is None:
            return strata
        found = np.zeros(self.clusters.max() + 1, np.intp)
        found[self.clusters] = strata
        return found

    def covariance(self, terms: Floats) -> Floats:
        """Of the sum of the weighted `terms` (N, q). Those who lack a variable stay in the design, with zeros."""
        if self.clusters is None and self.strata is None:
            return terms.T @ terms
        totals, strata = terms if self.clusters is None else totals_by(self.clusters, terms), self.cluster_strata
        sizes = np.bincount(strata)[strata, None]
        # A stratum's only cluster is compared with the average of all, which errs on the wide side.
        centred = totals - np.where(sizes > 1, totals_by(strata, totals)[strata] / sizes, totals.mean(axis=0))
        return (centred * sizes / np.maximum(sizes - 1, 1)).T @ centred
