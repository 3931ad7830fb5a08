"""One model on one data set: its likelihood at any class count."""

from contextlib import AbstractContextManager, nullcontext
from copy import copy
from typing import Any

import numpy as np

from gmmenum import core
from gmmenum.core.constraints import quadrature_nodes
from gmmenum.core.grouping import group_people
from gmmenum.estimation.layout import Layout
from gmmenum.estimation.standardise import StandardisedData, core_measures
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Indices
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import Spec

SMALL = 20_000  # cells of data
OVERLAP = 1.2  # overlapping classes are less well determined than known ones


class Problem:
    """Log-likelihoods here are those of the standard outcomes. `one_class.py` completes a problem."""

    # The one-class fit sets the scale of starts and first steps. A bootstrap draw borrows the real data's.
    yardstick: Floats  # its row
    information_per_person: Floats

    def __init__(self, spec: Spec, standard: StandardisedData, workers: Workers, min_class: float = 0) -> None:
        self.spec, self.standard, self.workers, self.min_class = spec, standard, workers, min_class
        data = standard.data
        self.n_people, self.n_visits = len(data), len(data.values)
        self.has_quadrature = spec.family.is_integrated and spec.n_random > 0
        self.n_nodes = self.n_rough_nodes = 5  # for each random factor
        self._layouts: dict[int, Layout] = {}
        self._inverse_hessians: dict[int, Floats] = {}
        layout = self.layout(1)
        others = {name for name in ("covariance", "residuals", "effects") if name in spec.vary}
        others -= set() if layout.growth_basis.size else {"effects"}
        self.grouping = group_people(
            data,
            standard.user_loadings @ standard.basis,
            spec.constants.lag,
            standard.covariates[:, : layout.n_covariates],
            layout.class_basis,
            data.weights,
            data.time_varying.shape[1] + (spec.transform == "estimated"),
            # Factor scores serve class covariances better.
            products=not spec.family.is_integrated
            and (not others if spec.family.features else bool(others - {"covariance"})),
        )
        self._varying = data.time_varying / standard.varying_scales
        self._outcomes, self._samples = data.values, dict[bool, Any]()

    def with_outcomes(self, outcomes: Floats) -> "Problem":
        """The same people and model with other outcomes, such as a bootstrap draw."""
        other, data = copy(self), self.standard.data
        if self.spec.family.is_integrated and not (
            self.grouping.covariates.size or self._varying.size or data.is_survey
        ):
            # People in a group are then interchangeable, and the core is quicker when neighbours are alike.
            groups = np.arange(len(self.grouping.sizes)).repeat(self.grouping.sizes[:, 0])
            signature = np.add.reduceat(outcomes * np.sqrt(data.waves + 2) * np.sign(self.standard.scale), data.firsts)
            outcomes = outcomes[data.visits_of(np.lexsort([signature.round(9), groups]))]
        other._outcomes, other._samples = outcomes, {}
        return other

    @property
    def loglik_shift(self) -> float:
        """What turns a log-likelihood here into that of the outcomes as the user gave them."""
        data, transform = self.standard.data, self.spec.outcome_transform
        weights = self.spec.family.is_exact(self._outcomes) * (1 if data.weights is None else data.weights[data.person])
        exact = weights > 0
        jacobians = transform.log_jacobian(transform.undo_fixed(self._outcomes[exact])) - np.log(
            abs(self.standard.scale)
        )
        return float(weights[exact] @ jacobians)

    @property
    def work(self) -> int:
        """Roughly what one class costs in one pass, in cells of pooled normal data."""
        per_visit = (
            self.n_rough_nodes**self.spec.n_random * 8
            if self.spec.family.is_integrated
            else 1 + 4 * bool(self.spec.family.features)
        )
        return self.n_visits * per_visit + self.n_people * self.layout(1).n_covariates

    def core_for_task(self) -> AbstractContextManager[None]:
        return self.workers.taking_turns() if self.work < SMALL else nullcontext()

    def set_yardstick(self, row: Floats, information_per_person: Floats) -> None:
        self.yardstick, self.information_per_person, self._inverse_hessians = row, information_per_person, {}

    def layout(self, n_classes: int) -> Layout:
        if n_classes not in self._layouts:
            self._layouts[n_classes] = Layout(self.spec, self.standard, n_classes)
        return self._layouts[n_classes]

    def likelihood(
        self, n_classes: int, double: bool = True, n_nodes: int = 0, penalty: Floats | None = None
    ) -> "core.double.Likelihood":
        engine, standard = core.double if double else core.single, self.standard
        if double not in self._samples:
            measures = core_measures(self.spec, self._outcomes, self._varying, standard.removed, standard.scale)
            self._samples[double] = engine.Sample(self.grouping, *measures)
        nodes = (
            quadrature_nodes(n_nodes or self.n_nodes, self.spec.n_random) if self.spec.family.is_integrated else None
        )
        constraints = self.layout(n_classes).constraints
        return engine.Likelihood(self._samples[double], constraints, self.workers.stop, nodes, penalty)

    def logliks(self, n_classes: int, points: Floats, double: bool = True, n_nodes: int = 0) -> Floats:
        with self.workers:
            logliks = self.likelihood(n_classes, double, n_nodes).evaluate(points)[0]
        return np.where(np.isnan(logliks), -np.inf, logliks)

    def scores(self, n_classes: int, point: Floats, n_nodes: int = 0) -> Floats:
        """Each person's weighted gradient, (N, p), in the standardised data's order."""
        with self.workers:
            return self.workers.in_core(self.likelihood(n_classes, n_nodes=n_nodes).by_person, point, True)

    def posteriors(self, n_classes: int, point: Floats, n_nodes: int = 0) -> Floats:
        with self.workers:
            return self.likelihood(n_classes, n_nodes=n_nodes).by_person(point, False)[:, :-1]

    def information(self, n_classes: int, point: Floats, among: Indices | None = None, n_nodes: int = 0) -> Floats:
        """Minus the Hessian, or its block `among` some parameters, by central differences of the analytic gradient."""
        which = slice(None) if among is None else among
        step = 1e-4 * self.layout(n_classes).unit(self.layout(n_classes).rows(point))
        steps = step * np.eye(len(point))[which]
        with self.workers:
            gradients = self.likelihood(n_classes, n_nodes=n_nodes).evaluate(
                np.concatenate([point - steps, point + steps])
            )[1]
        slopes = (gradients[: len(steps), which] - gradients[len(steps) :, which]) / (2 * step)
        return (slopes + slopes.T) / 2

    def inverse_hessian(self, n_classes: int) -> Floats:
        """The optimiser's first: what equal classes would give if everyone's class were known."""
        if n_classes not in self._inverse_hessians:
            layout = self.layout(n_classes)
            values, vectors = np.linalg.eigh(self.information_per_person)
            per_class = 0.2 * np.eye(len(layout.own))
            per_class[: layout.n_first, : layout.n_first] = (vectors * np.maximum(values, 0.2)) @ vectors.T
            information = np.zeros((layout.n_parameters + 1,) * 2)
            for index in layout.index:
                information[np.ix_(index, index)] += per_class / n_classes
            self._inverse_hessians[n_classes] = np.linalg.inv(information[:-1, :-1]) * OVERLAP / self.n_people
        return self._inverse_hessians[n_classes]
