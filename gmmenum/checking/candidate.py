"""One model without covariates, screened across class counts by BIC."""

from dataclasses import replace
from math import inf, log

import numpy as np

from gmmenum.checking.groups import Component, components
from gmmenum.enumeration.sequence import NUMERICAL_FAULTS, ModelSequence, refusal
from gmmenum.enumeration.settings import Settings
from gmmenum.errors import InputError
from gmmenum.estimation.one_class import prepare
from gmmenum.estimation.optimise import OptimiserSettings
from gmmenum.estimation.problem import Problem
from gmmenum.estimation.search import NO_GAIN
from gmmenum.estimation.units import user_parameters
from gmmenum.estimation.workers import Workers
from gmmenum.model.blocks import Variables
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import Spec
from gmmenum.model.suit import suit

Changes = tuple[tuple[str, object], ...]  # to the stated model's options
# BIC needs no more than a tenth of a point.
QUICK = OptimiserSettings(exact=False, tolerance=4e-3, most_passes=36, slack=4e-3)
MANY_PEOPLE = 2500  # with more, few maxima are there by chance, and one round finds the rest


class Candidate:
    def __init__(
        self, data: Observations, stated: Spec, changes: Changes, settings: Settings, workers: Workers
    ) -> None:
        self.changes, self.data = changes, data
        self.spec = suit(replace(stated, **dict(changes)), data)  # type: ignore[arg-type]
        self._variables = Variables.numbered(data)
        if why := refusal(data, self.spec, self._variables, 1):
            raise InputError(why)
        self.problem = Problem(
            self.spec, prepare(data, self.spec, workers), workers, settings.least_class_size(len(data))
        )
        self.sequence, self._shift = ModelSequence(self.problem, settings.seed, QUICK), self.problem.loglik_shift
        if self.sequence.maxima[1].merit == -inf:
            raise InputError("A variance vanishes even with one class.")
        if (
            self.spec.family.is_integrated
            and (np.abs(self.sequence.rows(1)[0, self.problem.layout(1).segment["bend"]]) > 20).any()
        ):
            raise InputError("The transform flattens the censored end altogether.")

    @classmethod
    def attempt(
        cls, data: Observations, stated: Spec, changes: Changes, settings: Settings, workers: Workers
    ) -> "Candidate | None":
        """None for a model that has no meaning, or that these data cannot bear."""
        try:
            return cls(data, stated, changes, settings, workers)
        except (InputError, *NUMERICAL_FAULTS):
            return None

    def screen(self, least_classes: int, most_classes: int, extra_rounds: int = 0) -> None:
        """Add classes up to `least_classes`, and on to `most_classes` while BIC falls."""
        n_rounds = (1 if self.problem.has_quadrature or len(self.data) > MANY_PEOPLE else 2) + extra_rounds
        for count in range(2, most_classes + 1):
            if count > max(least_classes, self.classes + 1) or refusal(
                self.data, self.spec, self._variables, count, False
            ):
                break
            while count not in self.sequence.searches or self.sequence.searches[count].n_rounds < n_rounds:
                self.sequence.explore(count)

    def bic(self, count: int) -> float:
        """Infinite where no solution with that many distinct classes was found."""
        if count > 1 and count not in self.sequence.searches:
            return inf
        loglik = self.sequence.best_so_far(count)[1]
        if count > 1 and loglik <= self.sequence.best_so_far(count - 1)[1] + 10 * NO_GAIN:
            return inf
        return self.problem.layout(count).n_parameters * log(len(self.data)) - 2 * (loglik + self._shift)

    @property
    def bics(self) -> list[float]:
        return [self.bic(count) for count in range(1, len(self.sequence.searches) + 2)]

    @property
    def classes(self) -> int:
        """The count with the lowest BIC."""
        bics = self.bics
        return 1 + bics.index(min(bics))

    def posteriors(self, count: int) -> Floats:
        """In the data's order, with the largest class first."""
        point = self.problem.layout(count).points(self.sequence.best_so_far(count)[0])
        found = self.problem.posteriors(count, point, self.problem.n_rough_nodes)[self.problem.standard.order.argsort()]
        return found[:, (-found.sum(axis=0).round(2)).argsort(kind="stable")]

    def components(self, count: int) -> list[Component]:
        problem, rows = self.problem, self.sequence.best_so_far(count)[0]
        layout, standard = problem.layout(count), problem.standard
        shares = problem.likelihood(count).class_sizes(layout.points(rows)[None])[0] / problem.n_people
        return components(
            self.spec, user_parameters(layout, rows, standard.origin), standard.origin, shares, standard.data
        )
