"""Every model's maxima, from one class up."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Event

import numpy as np

from gmmenum.enumeration.draws import Bootstrap
from gmmenum.enumeration.settings import MOST_PARAMETERS, Settings
from gmmenum.errors import InputError
from gmmenum.estimation.identification import check_identified
from gmmenum.estimation.problem import Problem, prepare
from gmmenum.estimation.search import Maximum, find_maximum, one_class_maximum
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import MODELS, model_name

NUMERICAL_FAULTS = (np.linalg.LinAlgError, FloatingPointError)


class Chain:
    """One model's maxima, each found from the one before."""

    def __init__(self, model: str, most_classes: int) -> None:
        self.model = model
        self.problem: Problem
        self.maxima: dict[int, Maximum] = {}
        self.failure = ""  # why the counts past the last maximum have none
        self.settled = {count: Event() for count in range(1, most_classes + 1)}

    def rows(self, count: int) -> Floats:
        return self.problem.layout(count).rows(self.maxima[count].point)

    def lr(self, count: int) -> float:
        return max(2 * (self.maxima[count].loglik - self.maxima[count - 1].loglik), 0.0)


class Searches:
    """`found` hears of each model and count as it is settled."""

    def __init__(
        self,
        data: Observations,
        settings: Settings,
        workers: Workers,
        wave_names: Sequence[str] = (),
        found: Callable[[str, int], None] = lambda model, count: None,
    ) -> None:
        self.data, self.settings, self.workers, self._found = data, settings, workers, found
        self.wave_names = wave_names or [f"wave {j + 1}" for j in range(data.n_waves)]
        # DE also starts from the solutions of GP, which is nested in it.
        needed = {*settings.models, "gp"} if "de" in settings.models else settings.models
        self.chains = {model: Chain(model, settings.most_classes) for model in MODELS if model in needed}

    def run(self) -> None:
        settings, spec = self.settings, self.settings.spec
        refusals = [self.refusal(model, settings.least_classes) for model in settings.models]
        if all(refusals):
            raise InputError(refusals[0])
        try:
            self.frame = prepare(self.data, spec, self.workers)
        except NUMERICAL_FAULTS:
            raise InputError(
                "Even one class cannot be fitted: the waves follow from one another almost exactly. "
                "Check for a wave that copies or is computed from others."
            ) from None
        self.workers.map(self._search, list(self.chains.values()))

    def n_parameters(self, model: str, count: int) -> int:
        return replace(self.settings.spec, model=model).n_parameters(count, self.data.n_waves, self.data.n_covariates)

    def refusal(self, model: str, count: int, check_data: bool = True) -> str:
        """Why a model cannot be fitted, or nothing."""
        spec, size = replace(self.settings.spec, model=model), self.n_parameters(model, count)
        what = f"{model_name(model)} with {count} class{'es' * (count > 1)} has {size:,} parameters"
        remedy = "Use fewer classes, waves or covariates, or --residuals equal."
        if size > len(self.data):
            return f"{what}, too many for {len(self.data):,} people. {remedy}"
        if size > MOST_PARAMETERS:
            return f"{what}, and the limit is {MOST_PARAMETERS:,}. {remedy}"
        try:
            if check_data:
                check_identified(self.data, spec, self.wave_names)
        except InputError as error:
            return str(error)
        return ""

    def _seed(self, model: str, count: int, purpose: int) -> list[int]:
        return [self.settings.seed, MODELS.index(model), count, purpose]

    def _search(self, chain: Chain) -> None:
        try:
            for count, settled in chain.settled.items():
                chain.failure = self.refusal(chain.model, count, check_data=count == 1)
                if chain.failure:
                    break
                chain.maxima[count] = self._maximum(chain, count)
                settled.set()
                self._found(chain.model, count)
        except NUMERICAL_FAULTS as error:
            chain.failure = f"The search failed numerically ({error})."
        finally:
            for settled in chain.settled.values():
                settled.set()

    def _maximum(self, chain: Chain, count: int) -> Maximum:
        if count == 1:
            chain.problem = Problem(replace(self.settings.spec, model=chain.model), self.frame, self.workers)
            return one_class_maximum(chain.problem)
        nested = None
        if chain.model == "de":
            self.chains["gp"].settled[count].wait()
            if count in self.chains["gp"].maxima:
                smaller, direct = self.chains["gp"], chain.problem.layout(count).block["direct"]
                points = np.vstack([smaller.maxima[count].point, smaller.maxima[count].runners_up])
                rows = smaller.problem.layout(count).rows(points)
                nested = np.insert(rows, [direct.start] * (direct.stop - direct.start), 0, axis=2)
        rng = np.random.default_rng(self._seed(chain.model, count, 0))
        with chain.problem.core_for_task():
            return find_maximum(chain.problem, chain.rows(count - 1), self.settings.starts, rng, nested)

    def bootstrap(self, model: str, count: int) -> Bootstrap:
        """The draws for testing `count` classes against one fewer."""
        chain, seed = self.chains[model], self._seed(model, count, 1)
        simpler, null_lr = (chain.rows(count - 2), chain.lr(count - 1)) if count > 2 else (None, np.inf)
        null = chain.rows(count - 1)
        return Bootstrap(chain.problem, null, simpler, null_lr, chain.lr(count), self.settings.starts, seed)
