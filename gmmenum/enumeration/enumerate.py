"""Fitting and testing every model at every class count."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor

import numpy as np
from numpy.typing import NDArray

from gmmenum.enumeration.blrt import bootstrap_test
from gmmenum.enumeration.chisquare import weighted_chisquare_tail
from gmmenum.enumeration.describe import describe
from gmmenum.enumeration.fits import Fit, Mediation
from gmmenum.enumeration.lmr import lmr_test
from gmmenum.enumeration.searches import NUMERICAL_FAULTS, Chain, Searches
from gmmenum.enumeration.settings import Settings
from gmmenum.errors import InputError
from gmmenum.estimation.inference import sandwich
from gmmenum.estimation.problem import SMALL
from gmmenum.estimation.processes import Helpers, helpers, result_of
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Observations
from gmmenum.model.spec import MODELS

HUGE = 400_000  # outcomes
TEST_WORK = 4  # of a bootstrap test against a search, for the progress bar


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
        self._progress = progress
        self.searches = Searches(data, settings, workers, wave_names, lambda model, k: progress(self._share[model] * k))
        self.chains = self.searches.chains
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
        self.searches.run()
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

    def _describe(self, chain: Chain) -> list[Fit]:
        fits, smaller = [], None
        for count in range(max(self.settings.least_classes - 1, 1), self.settings.most_classes + 1):
            try:
                if count not in chain.maxima:
                    raise InputError(self.searches.refusal(chain.model, count, check_data=False) or chain.failure)
                with chain.problem.core_for_task():
                    errors = sandwich(chain.problem, chain.maxima[count])
                    fit, likeliest = describe(
                        chain.problem,
                        chain.maxima[count],
                        errors,
                        self.data,
                        self.searches.wave_names,
                        self.verdict_only,
                    )
                    fit.lmr = lmr_test(chain.lr(count), errors, smaller) if smaller else None
                self._likeliest[chain.model, count], smaller = likeliest, errors
            except (InputError, *NUMERICAL_FAULTS) as error:
                size = self.searches.n_parameters(chain.model, count)
                fit, smaller = Fit(chain.model, count, size, flags=["failed"], notes=[str(error)]), None
            fits.append(fit)
        return [fit for fit in fits if fit.classes in self.settings.counts]

    def _test(self, fit: Fit, pool: Executor | None = None) -> None:
        share = self._share[fit.model] * TEST_WORK * fit.classes
        try:
            with self.chains[fit.model].problem.core_for_task():
                bootstrap = self.searches.bootstrap(fit.model, fit.classes)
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
