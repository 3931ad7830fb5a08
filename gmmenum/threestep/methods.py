"""The ways to fit a regression when classes are uncertain, and their robust covariances."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from gmmenum.data.people import Mask
from gmmenum.model.observations import Indices
from gmmenum.model.parameters import Floats
from gmmenum.threestep.classification import Classification
from gmmenum.threestep.inference import Estimate, Test, chi_square_test
from gmmenum.threestep.objective import NoSolution, Objective, inverse_information
from gmmenum.threestep.regressions import Membership, Regression
from gmmenum.threestep.survey import totals_by

N_DRAWS = 20  # of pseudo-classes


@dataclass(frozen=True)
class Step:
    """Step three for the people who have one analysis's variables."""

    classification: Classification
    present: Mask
    method: str
    seed: int = 1

    @property
    def weights(self) -> Floats:
        return self.classification.survey.weights[self.present]

    @property
    def assigned(self) -> Indices:
        return self.classification.assigned[self.present]

    @property
    def counts(self) -> Indices:
        return np.bincount(self.assigned, minlength=self.classification.n_classes)

    def objective(self, regression: Regression) -> Objective:
        known = self.classification
        if self.method == "lanza":
            # Posteriors over priors are in proportion to the classes' densities of the person's waves.
            return Objective(regression, self.weights, known.posteriors[self.present] / known.shares, latent=True)
        if self.method in ("ml", "bch"):
            inverse = known.inverse  # ML is no better identified than BCH if there is none
            rows = known.table.T if self.method == "ml" else inverse
            return Objective(regression, self.weights, rows[self.assigned], latent=self.method == "ml")
        return Objective(regression, self.weights, np.eye(known.n_classes)[self.assigned])

    def _objectives(self, regression: Regression) -> Iterable[Objective]:
        if self.method != "pseudo-class":
            return [self.objective(regression)]
        draws = self.classification.draws(N_DRAWS, self.seed)
        return (Objective(regression, self.weights, drawn[self.present]) for drawn in draws)

    def maximum(self, objective: Objective) -> Floats:
        if self.counts.min() < 2:
            raise NoSolution
        if not objective.latent:
            return objective.maximise()
        # A mixture may have other maxima, with other classes. The one that is wanted lies near step one's.
        softened = 0.99 * self.classification.posteriors[self.present] + 0.01 / self.classification.n_classes
        return objective.maximise(Objective(objective.regression, self.weights, softened).maximise())

    def estimate(self, regression: Regression, report: Callable[[Estimate], Estimate] = lambda each: each) -> Estimate:
        """`report` turns the regression's parameters into the quantities wanted."""
        found = []
        for objective in self._objectives(regression):
            point = self.maximum(objective)
            scores, information = objective.derivatives(point)
            inverse, flat = inverse_information(information)
            found.append(report(Estimate(point, inverse @ self._spread(objective, point, scores) @ inverse, flat)))
        return found[0] if len(found) == 1 else Estimate.pooled(found)

    def score_test(self, full: Membership, reduced: Membership, tested: Mask) -> Test:
        """That the `tested` parameters, which `reduced` lacks, are 0. It needs no finite estimate of them."""
        if self.method == "pseudo-class":
            raise NoSolution
        objective, point = self.objective(full), np.zeros(full.n_parameters)
        point[~tested] = self.maximum(self.objective(reduced))
        scores, information = objective.derivatives(point)
        efficient = np.eye(len(point))[tested]
        efficient[:, ~tested] = (
            -information[tested][:, ~tested] @ inverse_information(information[~tested][:, ~tested])[0]
        )
        covariance = efficient @ self._spread(objective, point, scores) @ efficient.T
        return chi_square_test(efficient @ (self.weights @ scores), covariance)

    def lanza_means(self, outcomes: Floats, predictors: Floats) -> Estimate:
        """Regress class on the outcome, and turn that round by Bayes's rule over the outcome's observed values."""
        membership = Membership(predictors, self.classification.n_classes)
        objective = self.objective(membership)
        point = self.maximum(objective)
        scores, information = objective.derivatives(point)
        moves = scores @ inverse_information(information)[0]
        means, influences = [], []
        for k, chances in enumerate(np.exp(membership.log_densities(point)).T):
            parts = chances / (self.weights @ chances)
            means.append((self.weights * parts) @ outcomes)
            direct = parts[:, None] * (outcomes - means[-1])
            influences.append(direct + moves @ ((membership.scores(point, k).T * self.weights) @ direct))
        covariance = self.classification.survey.covariance(self._for_everyone(np.hstack(influences)))
        return Estimate(np.concatenate(means), covariance, np.empty((len(covariance), 0)))

    def _for_everyone(self, scores: Floats) -> Floats:
        everyone = np.zeros((self.classification.n, scores.shape[1]))
        everyone[self.present] = scores * self.weights[:, None]
        return everyone

    def _spread(self, objective: Objective, point: Floats, scores: Floats) -> Floats:
        """The covariance of the total score."""
        corrected = self.method in ("ml", "bch") and self.classification.table_root is not None
        slopes = self.table_slopes(objective, point, scores) if corrected else None
        return self.classification.covariance(self._for_everyone(scores), slopes)

    def table_slopes(self, objective: Objective, point: Floats, scores: Floats) -> Floats:
        """(K, K, q): the total score's derivative by each cell of the classification table."""
        known, parts, totals = self.classification, objective.responsibilities(point), []
        for k in range(known.n_classes):
            own = objective.regression.scores(point, k)
            if objective.latent:
                own = (own - scores) * (parts[:, k] / np.maximum(objective.links[:, k], 1e-300))[:, None]
            totals.append(totals_by(self.assigned, own * self.weights[:, None], known.n_classes))
        if objective.latent:
            return np.array(totals)
        # These are derivatives by the inverse H, and dH = -H dD H.
        return -np.einsum("sa,ksq,bk->abq", known.inverse, np.array(totals), known.inverse)
