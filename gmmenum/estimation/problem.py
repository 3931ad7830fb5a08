"""One model on one data set, ready to be maximised at any class count."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gmmenum import core
from gmmenum.core.inputs import PerPerson, group_people
from gmmenum.estimation.frame import Frame, standardise
from gmmenum.estimation.layout import Layout
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import Spec

EXACT_TOLERANCE = 1e-8
SMALL = 20_000  # cells of data
OVERLAP = 1.2  # overlapping classes are less well determined than known ones


@dataclass(frozen=True)
class Climbs:
    """Where some starts ended."""

    points: Floats
    logliks: Floats
    converged: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.logliks)

    def __getitem__(self, which: Any) -> "Climbs":
        return Climbs(self.points[which], self.logliks[which], self.converged[which])

    def __add__(self, other: "Climbs") -> "Climbs":
        return Climbs(*(np.concatenate(pair) for pair in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def best_loglik(self) -> float:
        return float(self.logliks[self.logliks.argmax()]) if len(self.logliks) else -np.inf


class Problem:
    """Log-likelihoods here are those of the frame's standard outcomes; add `loglik_shift` for the user's."""

    def __init__(self, spec: Spec, frame: Frame, workers: Workers) -> None:
        self.spec, self.frame, self.workers = spec, frame, workers
        self.n_people, self.n_observations = len(frame.outcomes), int(frame.observed.sum())
        self.loglik_shift = -self.n_observations * float(np.log(abs(frame.scale)))
        self._layouts: dict[int, Layout] = {}
        self._curvatures: dict[int, Floats] = {}
        covariates = self.layout(1).covariates
        self.grouping = group_people(frame.observed, frame.loadings, covariates, spec.vary_besides_means)
        self._outcomes, self._samples = frame.outcomes, dict[bool, Any]()

        self.one_class_climbs = climbs = self._fit_one_class()
        # The first of those that tie, so that rounding cannot change the choice.
        self.one_class = climbs[[np.argmax(climbs.logliks > climbs.best_loglik - 1e-6)]]
        self.one_class_information = self.information(1, self.one_class.points[0]) / self.n_people
        # Single precision keeps too few digits when residuals are a sliver of the variance.
        covariance = self.layout(1).outcome_covariance(self.layout(1).rows(self.one_class.points[0]))[0]
        self.needs_double = bool(np.linalg.eigvalsh(covariance)[0] < 2e-4)

    def with_outcomes(self, outcomes: Floats) -> "Problem":
        """The same people and model with other outcomes, such as a bootstrap draw."""
        other = object.__new__(Problem)
        vars(other).update(vars(self), _outcomes=outcomes, _samples={})
        return other

    @property
    def is_small(self) -> bool:
        """Whether a search is too short to share between threads."""
        return self.n_people * (self.layout(1).n_columns + self.layout(1).n_covariates) < SMALL

    def core_for_task(self) -> AbstractContextManager[None]:
        """A small task keeps one core throughout, so that no more threads want the GIL than there are cores."""
        return self.workers if self.is_small else nullcontext()

    def __getstate__(self) -> dict[str, Any]:
        """In another process, a problem has that process's one core."""
        return {name: value for name, value in vars(self).items() if name not in ("workers", "_samples")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, workers=Workers(), _samples={})

    def layout(self, n_classes: int) -> Layout:
        if n_classes not in self._layouts:
            self._layouts[n_classes] = Layout(self.spec, self.frame, n_classes)
        return self._layouts[n_classes]

    def likelihood(self, n_classes: int, exact: bool = True) -> "core.double.Likelihood":
        engine = core.double if exact else core.single
        if exact not in self._samples:
            self._samples[exact] = engine.Sample(self.grouping, self._outcomes)
        return engine.Likelihood(self._samples[exact], self.layout(n_classes).wiring, self.workers.stop)

    def logliks(self, n_classes: int, points: Floats) -> Floats:
        with self.workers:
            logliks = self.likelihood(n_classes).evaluate(points)[0]
        return np.where(np.isnan(logliks), -np.inf, logliks)

    def by_person(self, n_classes: int, points: Floats, what: PerPerson) -> Floats:
        """(n_points, N, width), with people in the frame's order."""
        with self.workers:
            return self.likelihood(n_classes).by_person(points, what)

    def scores(self, n_classes: int, point: Floats) -> Floats:
        """Each person's gradient, (N, p)."""
        scores: Floats = self.by_person(n_classes, point[None], "scores")[0]
        return scores

    def person_logliks(self, rows: Floats) -> Floats:
        """(n_solutions, N), for rows (n_solutions, K, row size)."""
        n_classes = rows.shape[1]
        return self.by_person(n_classes, self.layout(n_classes).points(rows), "logliks")[..., 0]

    def information(self, n_classes: int, point: Floats, n_first: int | None = None) -> Floats:
        """Minus the Hessian, or its first rows and columns, by central differences of the analytic gradient."""
        steps = 1e-4 * np.eye(len(point))[:n_first]
        with self.workers:
            gradients = self.likelihood(n_classes).evaluate(np.concatenate([point - steps, point + steps]))[1]
        slopes = (gradients[: len(steps), :n_first] - gradients[len(steps) :, :n_first]) / 2e-4
        return (slopes + slopes.T) / 2

    def optimiser(self, n_classes: int, exact: bool) -> "core.double.Optimiser":
        exact = exact or self.needs_double
        engine = core.double if exact else core.single
        return engine.Optimiser(self.likelihood(n_classes, exact), self._curvature(n_classes))

    def _curvature(self, n_classes: int) -> Floats:
        """The inverse information that equal classes would give if everyone's class were known."""
        if n_classes not in self._curvatures:
            layout = self.layout(n_classes)
            values, vectors = np.linalg.eigh(self.one_class_information)
            per_class = np.zeros((len(layout.own),) * 2)
            per_class[: layout.n_first, : layout.n_first] = (vectors * np.maximum(values, 0.2)) @ vectors.T
            per_class[layout.block["logits"], layout.block["logits"]] = 0.2 * np.eye(layout.n_covariates + 1)
            information = np.zeros((layout.n_parameters + 1,) * 2)
            for index in layout.index:
                information[np.ix_(index, index)] += per_class / n_classes
            self._curvatures[n_classes] = np.linalg.inv(information[:-1, :-1]) * OVERLAP / self.n_people
        return self._curvatures[n_classes]

    def _fit_one_class(self) -> Climbs:
        """Climbs from a few ways to divide the variance between growth factors and residuals."""
        layout = self.layout(1)
        explained = np.linspace(0.05, 0.95, 8)[:, None]
        squares = (self.frame.loadings**2)[..., : self.spec.n_random].reshape(-1, self.spec.n_random or 1)
        spread = squares.mean(axis=0) * self.spec.n_random if squares.size else np.empty(0)
        starts = np.zeros((len(explained), layout.n_parameters))
        starts[:, layout.root_diagonal] = np.sqrt(explained / spread)
        starts[:, layout.block["deviations"]] = np.sqrt(1 - explained)
        with self.workers:
            optimiser = core.double.Optimiser(self.likelihood(1), np.eye(layout.n_parameters) / self.n_people)
            passes = 1000 + 20 * layout.n_parameters
            return Climbs(*optimiser.maximise(starts, np.ones_like(starts), EXACT_TOLERANCE / 100, passes))


def prepare(data: Observations, spec: Spec, workers: Workers) -> Frame:
    """Standardise the data, with one unconditional class as the yardstick for the growth factors."""
    frame = standardise(data, spec.n_factors, spec.center)
    pilot = Problem(replace(spec, model="u", vary=("means",)), frame, workers)
    layout, means = pilot.layout(1), slice(spec.n_factors)
    covariance = layout.outcome_covariance(layout.rows(pilot.one_class.points[0]))[0]
    return frame.whitened_by(pilot.one_class_information[means, means], covariance)
