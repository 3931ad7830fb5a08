"""The regressions of step three, each written as if everyone's class were known."""

from typing import Protocol

import numpy as np

from gmmenum.data.people import Mask
from gmmenum.model.parameters import Floats, softmax


class Regression(Protocol):
    n_parameters: int

    def log_densities(self, point: Floats) -> Floats:
        """(N, K): of each person's data, were they in each class."""

    def scores(self, point: Floats, k: int) -> Floats:
        """(N, q): the derivatives of column k of `log_densities`."""

    def information(self, point: Floats, weights: Floats) -> Floats:
        """(q, q): minus the second derivative of the sum of `log_densities` times `weights` (N, K)."""


def _products(left: Floats, right: Floats) -> Floats:
    """Each row's outer product, flattened."""
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)


def _logits(design: Floats, point: Floats) -> Floats:
    """The first category's are 0."""
    return np.column_stack([np.zeros(len(design)), design @ point.reshape(-1, design.shape[1]).T])


def _log_softmax(logits: Floats) -> Floats:
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def _logit_information(design: Floats, point: Floats, weights: Floats) -> Floats:
    chances, width = softmax(_logits(design, point))[:, 1:], design.shape[1]
    spread = _products(chances, design)
    information = -(spread.T * weights) @ spread
    for at in range(0, len(point), width):
        information[at : at + width, at : at + width] += (spread[:, at : at + width].T * weights) @ design
    return information


def _logit_slopes(design: Floats, chances: Floats, category: int) -> Floats:
    """(N, q): the derivatives of one category's log probability."""
    return _products((np.eye(chances.shape[1])[category] - chances)[:, 1:], design)


class Membership:
    """Multinomial logistic regression of class on `predictors` (N, P). The point is (K - 1, 1 + P), flattened."""

    def __init__(self, predictors: Floats, n_classes: int) -> None:
        self.design = np.column_stack([np.ones(len(predictors)), predictors])
        self.n_parameters = (n_classes - 1) * self.design.shape[1]

    def log_densities(self, point: Floats) -> Floats:
        return _log_softmax(_logits(self.design, point))

    def scores(self, point: Floats, k: int) -> Floats:
        return _logit_slopes(self.design, softmax(_logits(self.design, point)), k)

    def information(self, point: Floats, weights: Floats) -> Floats:
        return _logit_information(self.design, point, weights.sum(axis=1))


class Linear:
    """Least squares of `outcomes` (N, J) on class and on centred `controls`, whose slopes the classes share."""

    def __init__(self, outcomes: Floats, controls: Floats, n_classes: int) -> None:
        self.outcomes, self.controls, self.n_classes = outcomes, controls, n_classes
        self.width = n_classes + controls.shape[1]
        self.n_parameters = outcomes.shape[1] * self.width

    def design(self, k: int) -> Floats:
        return np.column_stack([np.tile(np.eye(self.n_classes)[k], (len(self.controls), 1)), self.controls])

    def residuals(self, point: Floats, k: int) -> Floats:
        return self.outcomes - self.design(k) @ point.reshape(-1, self.width).T

    def log_densities(self, point: Floats) -> Floats:
        return np.column_stack([(self.residuals(point, k) ** 2).sum(axis=1) / -2 for k in range(self.n_classes)])

    def scores(self, point: Floats, k: int) -> Floats:
        return _products(self.residuals(point, k), self.design(k))

    def information(self, point: Floats, weights: Floats) -> Floats:
        blocks = [(self.design(k).T * weights[:, k]) @ self.design(k) for k in range(self.n_classes)]
        return np.kron(np.eye(self.outcomes.shape[1]), np.sum(blocks, axis=0))

    def means(self, point: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each class's, (K, J) flattened, and their derivatives."""
        places = (np.arange(self.n_classes)[:, None] + self.width * np.arange(self.outcomes.shape[1])).ravel()
        return point[places], np.eye(len(point))[places]


class Normal:
    """As `Linear` for one outcome, with a residual variance for each class. The point ends with their log SDs."""

    def __init__(self, outcomes: Floats, controls: Floats, n_classes: int) -> None:
        self.linear, self.n_classes = Linear(outcomes, controls, n_classes), n_classes
        self.width = self.linear.width
        self.n_parameters = self.width + n_classes

    def _standardised(self, point: Floats, k: int) -> tuple[Floats, Floats]:
        """The residuals and the design, both divided by the class's SD."""
        precision = np.exp(-point[self.width + k])
        return self.linear.residuals(point[: self.width], k)[:, 0] * precision, self.linear.design(k) * precision

    def log_densities(self, point: Floats) -> Floats:
        log_sds = point[self.width :]
        return self.linear.log_densities(point[: self.width]) * np.exp(-2 * log_sds) - log_sds

    def scores(self, point: Floats, k: int) -> Floats:
        residuals, design = self._standardised(point, k)
        return np.column_stack([residuals[:, None] * design, np.outer(residuals**2 - 1, np.eye(self.n_classes)[k])])

    def information(self, point: Floats, weights: Floats) -> Floats:
        information, width = np.zeros((len(point), len(point))), self.width
        for k, weight in enumerate(weights.T):
            residuals, design = self._standardised(point, k)
            information[:width, :width] += (design.T * weight) @ design
            information[:width, width + k] = information[width + k, :width] = 2 * (weight * residuals) @ design
            information[width + k, width + k] = 2 * weight @ residuals**2
        return information

    def means(self, point: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return point[: self.n_classes], np.eye(self.n_classes, len(point))


class Logistic:
    """Multinomial logistic regression on class and controls. `outcomes` indicates every category but the first."""

    def __init__(self, outcomes: Floats, controls: Floats, n_classes: int) -> None:
        linear = Linear(outcomes, controls, n_classes)
        self.outcomes, self.design, self.n_parameters = outcomes, linear.design, linear.n_parameters
        self.classes = range(n_classes)

    def log_densities(self, point: Floats) -> Floats:
        seen = np.arange(len(self.outcomes)), (self.outcomes @ np.arange(1, self.outcomes.shape[1] + 1)).astype(int)
        return np.column_stack([_log_softmax(_logits(self.design(k), point))[seen] for k in self.classes])

    def scores(self, point: Floats, k: int) -> Floats:
        design = self.design(k)
        return _products(self.outcomes - softmax(_logits(design, point))[:, 1:], design)

    def information(self, point: Floats, weights: Floats) -> Floats:
        return np.sum([_logit_information(self.design(k), point, weights[:, k]) for k in self.classes], axis=0)

    def means(self, point: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The shares that each class would have with the whole sample's controls, and their derivatives."""
        shares, slopes = [], []
        for design in map(self.design, self.classes):
            chances = softmax(_logits(design, point))
            for category in range(1, chances.shape[1]):
                parts = weights * chances[:, category] / weights.sum()
                shares.append(parts.sum())
                slopes.append(parts @ _logit_slopes(design, chances, category))
        return np.array(shares), np.array(slopes)


class Joint:
    """An outcome given class, for those in whom it was `seen`, times class given the controls, for everyone.

    The outcome's parameters come first.
    """

    def __init__(self, outcome: Regression, membership: Membership, seen: Mask) -> None:
        self.outcome, self.membership, self.seen, self.cut = outcome, membership, seen, outcome.n_parameters
        self.n_parameters = self.cut + membership.n_parameters

    def log_densities(self, point: Floats) -> Floats:
        logs = self.membership.log_densities(point[self.cut :])
        logs[self.seen] += self.outcome.log_densities(point[: self.cut])
        return logs

    def scores(self, point: Floats, k: int) -> Floats:
        scores = np.zeros((len(self.seen), len(point)))
        scores[self.seen, : self.cut] = self.outcome.scores(point[: self.cut], k)
        scores[:, self.cut :] = self.membership.scores(point[self.cut :], k)
        return scores

    def information(self, point: Floats, weights: Floats) -> Floats:
        information, cut = np.zeros((len(point), len(point))), self.cut
        information[:cut, :cut] = self.outcome.information(point[:cut], weights[self.seen])
        information[cut:, cut:] = self.membership.information(point[cut:], weights)
        return information
