"""One model's maxima, from one class up."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import log

import numpy as np

from gmmenum.enumeration.settings import MOST_PARAMETERS
from gmmenum.errors import InputError
from gmmenum.estimation.identification import check_identified, free_proportions
from gmmenum.estimation.maximum import Maximum, best_maximum, made_finite, one_class_maximum, people_set_apart, twins
from gmmenum.estimation.one_class import fit_one_class
from gmmenum.estimation.optimise import ROUGH, OptimiserSettings, Starts
from gmmenum.estimation.problem import Problem
from gmmenum.estimation.search import (
    DEFAULT_STARTS,
    NO_GAIN,
    ROUNDS,
    Search,
    leaders,
    needs_double,
    round_size,
    rounds_for,
)
from gmmenum.estimation.starts import Proposer
from gmmenum.model.blocks import Variables, count_parameters, parameter_blocks
from gmmenum.model.observations import Indices, Observations
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import MODELS, Spec, model_name

NUMERICAL_FAULTS = (np.linalg.LinAlgError, FloatingPointError)
LEAST_HITS = 4  # a maximum with fewer gets more rounds
MOST_ROUNDS = rounds_for(4 * DEFAULT_STARTS)


@dataclass(frozen=True)
class SetApart:
    """A better solution than the reported one, which only gives a few people a class of their own."""

    people: Indices
    bic: float


def refusal(data: Observations, spec: Spec, variables: Variables, count: int, check_data: bool = True) -> str:
    """Why a model cannot be fitted, or nothing."""
    size = count_parameters(parameter_blocks(spec, variables), count)
    what = f"{model_name(spec.model)} with {count} class{'es' * (count > 1)} has {size:,} parameters"
    remedy = "Use fewer classes, waves or covariates, or --residuals equal."
    if size > len(data):
        return f"{what}, too many for {len(data):,} people. {remedy}"
    if size > MOST_PARAMETERS:
        return f"{what}, and the limit is {MOST_PARAMETERS:,}. {remedy}"
    if size > (most := free_proportions(data, spec)):
        return f"{what}, and the outcome's patterns can identify only {most:.0f}. Use fewer classes or random factors."
    try:
        if check_data:
            check_identified(data, spec, variables.waves)
    except InputError as error:
        return str(error)
    return ""


def is_settled(search: Search, parent_merit: float, least_rounds: int) -> bool:
    if search.n_rounds < least_rounds:
        return False
    gains = search.runs.best_merit > parent_merit + NO_GAIN
    # Where starts keep falling back to a class fewer, more of them will hardly help.
    return search.hits() >= LEAST_HITS or search.n_rounds >= (MOST_ROUNDS if gains else 2 * least_rounds)


class ModelSequence:
    """Each count's search starts from the best solution so far with one class fewer."""

    def __init__(self, problem: Problem, seed: int, settings: OptimiserSettings = ROUGH) -> None:
        self.problem, self.settings, self.seed = problem, settings, [seed, MODELS.index(problem.spec.model)]
        self.maxima = {1: one_class_maximum(problem, fit_one_class(problem))}
        self.searches: dict[int, Search] = {}
        self._proposer: Proposer | None = None

    @property
    def proposer(self) -> Proposer:
        # Python 3.11's cached_property holds one lock for all instances, and would deadlock with the wait for a core.
        self._proposer = self._proposer or Proposer(self.problem)
        return self._proposer

    def rows(self, count: int) -> Floats:
        return self.problem.layout(count).rows(self.maxima[count].point)

    def best_so_far(self, count: int) -> tuple[Floats, float]:
        if count == 1:
            return self.rows(1), self.maxima[1].merit
        (parent, merit), runs = self.best_so_far(count - 1), self.searches[count].runs
        if runs.best_merit > merit + NO_GAIN:
            return self.problem.layout(count).rows(runs.points[runs.merits.argmax()]), runs.best_merit
        return twins(self.problem, parent), merit

    def explore(self, count: int) -> None:
        """One more round at this count."""
        if count not in self.searches:
            self.searches[count] = Search(self.problem, count, [*self.seed, count, 0], self.settings)
        self.searches[count].explore(*self.best_so_far(count - 1), self.proposer)

    def search(self, most_classes: int, n_starts: int, progress: Callable[[int, float], None]) -> None:
        """Each count builds on the one below. So `n_starts` may say where the rounds end, but never their order."""
        counts, n_rounds = range(2, most_classes + 1), rounds_for(n_starts)

        def unsettled(least_rounds: int) -> list[int]:
            return [k for k in counts if not is_settled(self.searches[k], self.best_so_far(k - 1)[1], least_rounds)]

        number = 0
        while number < n_rounds or unsettled(n_rounds):
            for count in counts:
                if count not in self.searches or self.searches[count].n_rounds <= number:
                    self.explore(count)
                progress(count, (number < n_rounds) * round_size(number) / sum(map(round_size, range(n_rounds))))
            number += 1
            while number >= len(ROUNDS) and (behind := unsettled(number)):
                for count in behind:
                    self.explore(count)

    def start_from(self, nested: "ModelSequence") -> None:
        """DE-GMM also starts from GP-GMM's leaders, so that it never does worse."""
        for count in self.searches.keys() & nested.searches.keys():
            runs, direct = nested.searches[count].runs, self.problem.layout(count).segment["direct"]
            rows = nested.problem.layout(count).rows(runs.points[leaders(runs.merits, 16)])
            if len(rows):
                rows = np.insert(rows, [direct.start] * (direct.stop - direct.start), 0, axis=2)
                starts = Starts.from_rows(self.problem, rows, needs_double(self.problem, rows))
                self.searches[count].add(starts, replace(ROUGH, slack=0), -np.inf)

    def always_collapses(self) -> bool:
        """Whether two classes gain much, but only by a vanishing variance."""
        if 2 not in self.searches or self.best_so_far(2)[1] > self.maxima[1].merit + NO_GAIN:
            return False
        runs = self.searches[2].runs
        return bool((runs.logliks[~runs.too_small] > self.maxima[1].loglik + 10).any())

    def set_apart(self, count: int) -> SetApart | None:
        """Only where BIC would prefer that solution to a class fewer: chance sets someone apart in any sample."""
        problem, maximum = self.problem, self.maxima[count]
        size = log(problem.n_people)
        needed = self.maxima[max(count - 1, 1)].loglik + problem.layout(count).own.sum() * size / 2
        found = (
            people_set_apart(problem, maximum) if maximum.set_apart and maximum.set_apart.logliks[0] > needed else None
        )
        if not found or found[1] < max(needed, maximum.loglik):
            return None
        bic = problem.layout(count).n_parameters * size - 2 * (found[1] + problem.loglik_shift)
        return SetApart(np.sort(problem.standard.order[found[0]]), bic)

    def finish(self, count: int, finite: bool = True) -> Maximum:
        maximum = best_maximum(self.searches[count], self.maxima[count - 1])
        self.maxima[count] = made_finite(self.problem, maximum) if finite else maximum
        return self.maxima[count]
