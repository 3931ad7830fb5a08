"""What step three maximises, and Newton's method for it."""

from dataclasses import dataclass

import numpy as np

from gmmenum.model.parameters import Floats, softmax
from gmmenum.threestep.regressions import Regression

# Variables are standardised and weights average 1, so one person carries information of about 1.
NO_INFORMATION = 1e-5
MOST_ITERATIONS = 200
LONGEST_STEP = 2.0
TOLERANCE = 1e-10  # of the gain that a further step promises


class NoSolution(Exception):
    """One analysis has no estimate. The others go on."""


@dataclass(frozen=True)
class Objective:
    """With `latent`, a mixture's log-likelihood, in which `links` are the chances of what was seen of a person in
    each class. Otherwise `links` weight the classes' log densities."""

    regression: Regression
    weights: Floats  # (N,)
    links: Floats  # (N, K)
    latent: bool = False

    def _joint(self, point: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return self.regression.log_densities(point) + np.log(self.links)

    def value(self, point: Floats) -> float:
        if self.latent:
            return float(self.weights @ np.logaddexp.reduce(self._joint(point), axis=1))
        return float(self.weights @ (self.links * self.regression.log_densities(point)).sum(axis=1))

    def responsibilities(self, point: Floats) -> Floats:
        return softmax(self._joint(point)) if self.latent else self.links

    def derivatives(self, point: Floats) -> tuple[Floats, Floats]:
        """Each person's unweighted score (N, q), and the observed information by Louis's identity."""
        parts = self.responsibilities(point)
        information = self.regression.information(point, parts * self.weights[:, None])
        scores = np.zeros((len(parts), len(point)))
        for k, part in enumerate(parts.T):
            own = self.regression.scores(point, k)
            scores += part[:, None] * own
            if self.latent:
                information -= (own.T * (part * self.weights)) @ own
        return scores, information + (scores.T * self.weights) @ scores if self.latent else information

    def maximise(self, start: Floats | None = None) -> Floats:
        """The maximum nearest to `start`. A logit that runs to infinity stops where its information has vanished."""
        point = np.zeros(self.regression.n_parameters) if start is None else start
        with np.errstate(all="ignore"):
            value = self.value(point)
            for _ in range(MOST_ITERATIONS):
                scores, information = self.derivatives(point)
                if not np.isfinite(information).all():
                    break
                gradient, (values, vectors) = self.weights @ scores, np.linalg.eigh(information)
                step = vectors @ (gradient @ vectors / np.maximum(np.abs(values), 1e-11))
                if gradient @ step < TOLERANCE:
                    if values[0] < -NO_INFORMATION:
                        break
                    return point
                point, value = self._backtrack(point, value, step / max(np.abs(step).max() / LONGEST_STEP, 1))
        raise NoSolution

    def _backtrack(self, point: Floats, value: float, step: Floats) -> tuple[Floats, float]:
        for halvings in range(40):
            trial = point + step / 2**halvings
            if (reached := self.value(trial)) >= value - 1e-13 * abs(value):
                return trial, reached
        raise NoSolution


def inverse_information(information: Floats) -> tuple[Floats, Floats]:
    """The inverse where there is information, and the directions (q, n) in which there is none."""
    values, vectors = np.linalg.eigh(information)
    curved = np.abs(values) > NO_INFORMATION
    return (vectors[:, curved] / values[curved]) @ vectors[:, curved].T, vectors[:, ~curved]
