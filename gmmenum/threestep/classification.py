"""Step two: each person's most likely class, and the table of how often that is wrong."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from gmmenum.errors import InputError
from gmmenum.model.parameters import Floats
from gmmenum.threestep.survey import Survey, totals_by

PERTURBATION = 0.01  # in standard errors of the growth model's parameters


class Classification:
    """`perturbed` holds the posteriors at the estimate plus and minus PERTURBATION times each column of a root of
    its covariance, in any order. Without them the table is taken as known."""

    def __init__(self, posteriors: Floats, survey: Survey, perturbed: Iterable[Floats] | None = None) -> None:
        self.posteriors, self.survey = posteriors, survey
        self.n, self.n_classes = posteriors.shape
        self.assigned = posteriors.argmax(axis=1)
        self.counts = np.bincount(self.assigned, minlength=self.n_classes)
        if not self.counts.all():
            raise InputError(
                f"Class {self.counts.argmin() + 1} is nobody's most likely class, so it cannot be told from the "
                "others. Use a solution with fewer classes."
            )
        self.shares = survey.weights @ posteriors / self.n
        self.table = self._table(posteriors)  # P(assigned to the column's class | in the row's class)
        self.table_root = None if perturbed is None else self._table_root(perturbed)

    def _table(self, posteriors: Floats) -> Floats:
        joint = totals_by(self.assigned, posteriors * self.survey.weights[:, None]).T
        return joint / joint.sum(axis=1, keepdims=True)

    def _table_root(self, perturbed: Iterable[Floats]) -> Floats:
        """(2p, K, K): their outer products add up to the covariance that the growth model's error gives the table.

        Assignments stay as they are: any rule gives consistent estimates, so long as the table is that rule's.
        """
        tables = np.array([self._table(each) for each in perturbed])
        return (tables - tables.mean(axis=0)) / (PERTURBATION * np.sqrt(2))

    @property
    def entropy(self) -> float:
        terms = self.posteriors * np.log(np.maximum(self.posteriors, 1e-300))
        return float(1 + self.survey.weights @ terms.sum(axis=1) / (self.n * np.log(self.n_classes)))

    @cached_property
    def inverse(self) -> Floats:
        """Row s holds the BCH weights of a person assigned to class s."""
        if np.linalg.cond(self.table) > 1e8:
            raise InputError(
                "The classes overlap so much that misclassification cannot be corrected. Use fewer classes."
            )
        return np.linalg.inv(self.table)

    def covariance(self, scores: Floats, slopes: Floats | None) -> Floats:
        """Of the sum of the weighted `scores` (N, q), whose derivatives by the table are `slopes` (K, K, q).

        The table is an average over these same people, at estimated parameters. Once the first is allowed for, what
        is left of a BCH score has mean 0 given the person's waves, and so is uncorrelated with the growth model's
        estimates. The same holds for ML scores but for a small term in the class shares.
        """
        if slopes is None or self.table_root is None:
            return self.survey.covariance(scores)
        centred = slopes - np.einsum("ks,ksq->kq", self.table, slopes)[:, None]
        parts: Floats = self.posteriors * self.survey.weights[:, None] / (self.n * self.shares)
        for k in range(self.n_classes):
            scores = scores + parts[:, k, None] * centred[k, self.assigned]
        moves = np.tensordot(self.table_root, slopes, 2)
        return self.survey.covariance(scores) + moves.T @ moves

    def draws(self, n_draws: int, seed: int) -> Iterable[Floats]:
        """Classes drawn from the posteriors, as indicators (N, K)."""
        rng, thresholds = np.random.default_rng(seed), self.posteriors.cumsum(axis=1)[:, :-1]
        # Random numbers go to people by their posteriors, so that sorting the file changes nothing.
        ranks = np.argsort(np.lexsort(self.posteriors.T))
        for _ in range(n_draws):
            yield np.eye(self.n_classes)[(np.take(rng.random(self.n), ranks)[:, None] >= thresholds).sum(axis=1)]
