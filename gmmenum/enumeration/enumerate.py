"""Fitting and testing every model at every class count."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from threading import Event

import numpy as np
from numpy.typing import NDArray

from gmmenum.enumeration.blrt import bootstrap_test
from gmmenum.enumeration.chisquare import weighted_chisquare_tail
from gmmenum.enumeration.describe import describe
from gmmenum.enumeration.draws import Bootstrap
from gmmenum.enumeration.fits import Fit, Mediation
from gmmenum.enumeration.lmr import lmr_test
from gmmenum.enumeration.settings import MOST_PARAMETERS, Settings
from gmmenum.errors import InputError
from gmmenum.estimation.identification import check_identified
from gmmenum.estimation.inference import sandwich
from gmmenum.estimation.problem import SMALL, Problem, prepare
from gmmenum.estimation.processes import Helpers, helpers, result_of
from gmmenum.estimation.search import Maximum, find_maximum, one_class_maximum
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import MODELS, model_name

NUMERICAL_FAULTS = (np.linalg.LinAlgError, FloatingPointError)
DISTINCT_CLASSES = 15  # likelihood ratio per added parameter
HUGE = 400_000  # outcomes
TEST_WORK = 4  # of a bootstrap test against a search, for the progress bar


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


class Enumeration:
    """With `verdict_only`, fits hold just what the criteria's choices and the recommendation need."""

    def __init__(
        self,
        data: Observations,
        settings: Settings,
        workers: Workers,
        wave_names: Sequence[str] = (),
        verdict_only: bool = False,
        progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        self.data, self.settings, self.workers, self.verdict_only = data, settings, workers, verdict_only
        self.wave_names = wave_names or [f"wave {j + 1}" for j in range(data.n_waves)]
        self._progress = progress
        # DE starts from GP's solution, which is nested in it.
        needed = {*settings.models, "gp"} if "de" in settings.models else settings.models
        self.chains = {model: Chain(model, settings.most_classes) for model in MODELS if model in needed}
        self._likeliest: dict[tuple[str, int], NDArray[np.int8]] = {}
        self._tested = [count for count in settings.counts if count > 1 and settings.draws]
        work = {model: 1 if model == "u" else 3 for model in self.chains}
        total = sum(work.values()) * sum(range(1, settings.most_classes + 1))
        total += sum(work[model] for model in settings.models) * TEST_WORK * sum(self._tested)
        self._share = {model: amount / total for model, amount in work.items()}

    def run(self) -> list[Fit]:
        # On small data a draw is mostly Python, and threads would queue for the GIL.
        is_small = len(self.data) * (self.data.n_waves + self.data.n_covariates) < SMALL
        n_slow_tests = len(self._tested) * len(set(self.settings.models) - {"u"}) * (self.settings.draws >= 50)
        with helpers(min(self.workers.jobs - 1, n_slow_tests * is_small), bootstrap_test.__module__) as ready:
            return self._run(ready)

    def _run(self, ready: Helpers) -> list[Fit]:
        self.search()
        models = [self.chains[model] for model in MODELS if model in self.settings.models]
        fits = {(fit.model, fit.classes): fit for each in self.workers.map(self._describe, models) for fit in each}
        tests = [fit for fit in fits.values() if fit.classes in self._tested and fit.loglik is not None]
        if self.verdict_only:
            for fit in tests:
                below = fits.get((fit.model, fit.classes - 1))
                if below not in tests or (below.blrt and below.blrt.p <= self.settings.alpha + 1e-12):
                    self._test(fit)
            return list(fits.values())
        tests.sort(key=lambda fit: -fit.classes * self._share[fit.model])
        if ready.pool:
            ready.share(tests, self._test, self.workers)
        else:
            # A test's draws can keep four cores busy, and on huge data each further test costs much memory.
            width = max(self.workers.jobs // 4, 1) if self.data.outcomes.size > HUGE else len(tests) or 1
            for first in range(0, len(tests), width):
                self.workers.map(self._test, tests[first : first + width])
        for fit in fits.values():
            self._compare_models(fit, fits)
        return list(fits.values())

    def search(self) -> None:
        settings, spec = self.settings, self.settings.spec
        refusals = [self._refusal(model, settings.least_classes) for model in settings.models]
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

    def _refusal(self, model: str, count: int, check_data: bool = True) -> str:
        spec = replace(self.settings.spec, model=model)
        size = spec.n_parameters(count, self.data.n_waves, self.data.n_covariates)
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
                chain.failure = self._refusal(chain.model, count, check_data=count == 1)
                if chain.failure:
                    break
                chain.maxima[count] = self._maximum(chain, count)
                settled.set()
                self._progress(self._share[chain.model] * count)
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
                direct = chain.problem.layout(count).block["direct"]
                nested = np.insert(
                    self.chains["gp"].rows(count), [direct.start] * (direct.stop - direct.start), 0, axis=1
                )
        rng = np.random.default_rng(self._seed(chain.model, count, 0))
        with chain.problem.core_for_task():
            return find_maximum(chain.problem, chain.rows(count - 1), self.settings.starts, rng, nested)

    def _describe(self, chain: Chain) -> list[Fit]:
        fits, smaller = [], None
        for count in range(max(self.settings.least_classes - 1, 1), self.settings.most_classes + 1):
            try:
                if count not in chain.maxima:
                    raise InputError(self._refusal(chain.model, count, check_data=False) or chain.failure)
                with chain.problem.core_for_task():
                    errors = sandwich(chain.problem, chain.maxima[count])
                    fit, likeliest = describe(
                        chain.problem, chain.maxima[count], errors, self.data, self.wave_names, self.verdict_only
                    )
                    fit.lmr = lmr_test(chain.lr(count), errors, smaller) if smaller else None
                self._likeliest[chain.model, count], smaller = likeliest, errors
            except (InputError, *NUMERICAL_FAULTS) as error:
                spec = replace(self.settings.spec, model=chain.model)
                size = spec.n_parameters(count, self.data.n_waves, self.data.n_covariates)
                fit, smaller = Fit(chain.model, count, size, flags=["failed"], notes=[str(error)]), None
            fits.append(fit)
        return [fit for fit in fits if fit.classes in self.settings.counts]

    def bootstrap(self, model: str, count: int) -> Bootstrap:
        """The draws for testing `count` classes against one fewer."""
        chain, simpler = self.chains[model], None
        if count > 2 and chain.lr(count - 1) < DISTINCT_CLASSES * chain.problem.layout(count).own.sum():
            simpler = chain.rows(count - 2)
        seed = self._seed(model, count, 1)
        return Bootstrap(chain.problem, chain.rows(count - 1), simpler, chain.lr(count), self.settings.starts, seed)

    def _test(self, fit: Fit, pool: Executor | None = None) -> None:
        share = self._share[fit.model] * TEST_WORK * fit.classes
        try:
            with self.chains[fit.model].problem.core_for_task():
                bootstrap = self.bootstrap(fit.model, fit.classes)
            arguments = bootstrap, self.settings.draws, self.settings.alpha, self.verdict_only
            if pool:
                test = result_of(pool.submit(bootstrap_test, *arguments), self.workers)
                self._progress(share)
            else:
                with bootstrap.problem.core_for_task():
                    test = bootstrap_test(*arguments, lambda part: self._progress(share * part))
        except NUMERICAL_FAULTS as error:
            fit.notes.append(f"the BLRT failed numerically ({error})")
            return
        fit.blrt = test
        if test.failed:
            fit.flags.append("failed_draws")
            fit.notes.append(
                f"{test.failed} of {test.draws} BLRT draws could not be fitted, and count against rejecting"
            )

    def _compare_models(self, fit: Fit, fits: dict[tuple[str, int], Fit]) -> None:
        count, size = fit.classes, fit.classes**2
        if fit.model != "u" and count > 1 and {("u", count), (fit.model, count)} <= self._likeliest.keys():
            cells = count * self._likeliest["u", count].astype(int) + self._likeliest[fit.model, count]
            fit.moves = np.bincount(cells, minlength=size).reshape(count, count).tolist()
        nested = fits.get(("gp", count))
        if fit.model != "de" or not nested or nested.loglik is None or fit.loglik is None:
            return
        df, lr = fit.n_parameters - nested.n_parameters, max(2 * (fit.loglik - nested.loglik), 0.0)
        # Between degenerate solutions the ratio is no chi-square.
        if df and not fit.degenerate and not nested.degenerate:
            fit.mediation = Mediation(lr, df, weighted_chisquare_tail(np.ones(df), lr))
