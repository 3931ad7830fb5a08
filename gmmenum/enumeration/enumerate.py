"""Fitting and testing every model at every class count."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gmmenum.enumeration.blrt import bootstrap_test
from gmmenum.enumeration.describe import describe
from gmmenum.enumeration.draws import Bootstrap
from gmmenum.enumeration.fits import Fit
from gmmenum.enumeration.lmr import lmr_test
from gmmenum.enumeration.mediation import mediation_test
from gmmenum.enumeration.sequence import NUMERICAL_FAULTS, ModelSequence, SetApart, refusal
from gmmenum.enumeration.settings import Settings
from gmmenum.errors import InputError
from gmmenum.estimation.inference import Sandwich, sandwich
from gmmenum.estimation.one_class import prepare
from gmmenum.estimation.problem import Problem
from gmmenum.estimation.workers import Workers
from gmmenum.model.blocks import Variables, count_parameters, parameter_blocks
from gmmenum.model.observations import Indices, Observations
from gmmenum.model.spec import MODELS

HUGE = 400_000  # visits
FEW_VALUES = 20
TEST_WORK = 3  # of a bootstrap test against a search, for the progress bar
Key = tuple[str, int]  # model and class count


class Enumeration:
    """`settings.spec` must be suited to the data. With `verdict_only`, fits hold just what a recommendation reads."""

    def __init__(
        self,
        data: Observations,
        settings: Settings,
        workers: Workers,
        variables: Variables | None = None,
        verdict_only: bool = False,
        progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        self.data, self.settings, self.workers, self.verdict_only = data, settings, workers, verdict_only
        self.variables = variables or Variables.numbered(data)
        # DE also starts from the solutions of GP, which is nested in it.
        needed = {*settings.models, "gp"} if "de" in settings.models else settings.models
        self.specs = {model: replace(settings.spec, model=model) for model in MODELS if model in needed}
        self.sequences: dict[str, ModelSequence] = {}
        self.likeliest: dict[Key, Indices] = {}  # in the data's order
        self.set_apart: dict[Key, SetApart] = {}
        self._failures: dict[str, str] = {}
        self._direct_errors: dict[int, Sandwich] = {}
        self._tested = [count for count in settings.counts if count > 1 and settings.draws]
        work = len(self.specs) * sum(range(2, settings.most_classes + 1)) + len(settings.models) * TEST_WORK * sum(
            self._tested
        )
        self._progress: Callable[[int, float], None] = lambda count, share: progress(count * share / work)

    def run(self) -> list[Fit]:
        self._prepare()
        self.workers.map(self._search, list(self.specs)[::-1])
        if any(each.always_collapses() for each in self.sequences.values()) and self._floor_at_rounding():
            self._progress = lambda count, share: None
            self.workers.map(self._search, list(self.specs)[::-1])
        if {"gp", "de"} <= self.sequences.keys():
            self.sequences["de"].start_from(self.sequences["gp"])
        fits = {
            (fit.model, fit.classes): fit
            for each in self.workers.map(self._describe, self.settings.models)
            for fit in each
        }
        tests = [fit for fit in fits.values() if fit.classes in self._tested and fit.loglik is not None]
        if self.verdict_only:
            for fit in tests:
                below = fits.get((fit.model, fit.classes - 1))
                if below not in tests or (below.blrt and below.blrt.p <= self.settings.alpha + 1e-12):
                    self._test(fit)
            return list(fits.values())
        tests.sort(key=lambda fit: (fit.model == "u", -fit.classes))
        # A test's draws can keep four cores busy, and on huge data each further test costs much memory.
        width = max(self.workers.jobs // 4, 1) if len(self.data.values) > HUGE else len(tests) or 1
        for first in range(0, len(tests), width):
            self.workers.map(self._test, tests[first : first + width])
        for fit in fits.values():
            self._compare_models(fit, fits)
        return list(fits.values())

    def _refusal(self, model: str, count: int, check_data: bool = True) -> str:
        return refusal(self.data, self.specs[model], self.variables, count, check_data)

    def _prepare(self) -> None:
        self._failures = {model: self._refusal(model, self.settings.least_classes) for model in self.specs}
        if all(self._failures[model] for model in self.settings.models):
            raise InputError(self._failures[self.settings.models[0]])
        try:
            self.standard = prepare(self.data, self.settings.spec, self.workers)
        except NUMERICAL_FAULTS:
            raise InputError(
                "Even one class cannot be fitted: the waves follow from one another almost exactly. "
                "Check for a wave that copies or is computed from others."
            ) from None

    def _floor_at_rounding(self) -> bool:
        """On a few values, every split can end with a class on each. Rounding itself then sets the least variance."""
        values, standard = np.unique(self.standard.data.values), self.standard
        if len(values) > FEW_VALUES:
            return False
        one_class = [each.problem.layout(1).residual_variances(each.rows(1))[0] for each in self.sequences.values()]
        rounding = (np.diff(values).min() / standard.scale) ** 2 / 12
        self.standard = replace(standard, rounding=np.minimum(rounding, np.min(one_class, axis=0) / 2))
        return True

    def _search(self, model: str) -> None:
        if self._failures[model]:
            return
        most = max(k for k in range(1, self.settings.most_classes + 1) if not self._refusal(model, k, check_data=False))
        problem = Problem(
            self.specs[model], self.standard, self.workers, self.settings.least_class_size(len(self.data))
        )
        try:
            with problem.core_for_task():
                sequence = ModelSequence(problem, self.settings.seed)
                sequence.search(most, self.settings.starts, self._progress)
            self.sequences[model] = sequence
        except NUMERICAL_FAULTS as error:
            self._failures[model] = f"The search failed numerically ({error})."

    def _describe(self, model: str) -> list[Fit]:
        fits, smaller, sequence = [], None, self.sequences.get(model)
        for count in range(1, self.settings.most_classes + 1):
            try:
                if not sequence or (count > 1 and count not in sequence.searches):
                    raise InputError(self._refusal(model, count, check_data=False) or self._failures[model])
                if count > 1 and count - 1 not in sequence.maxima:
                    raise InputError("The model with a class fewer could not be fitted.")
                with sequence.problem.core_for_task():
                    fit, smaller = self._fit(sequence, count, smaller)
            except (InputError, *NUMERICAL_FAULTS) as error:
                size = count_parameters(parameter_blocks(self.specs[model], self.variables), count)
                fit, smaller = Fit(model, count, size, self.specs[model], len(self.data)), None
                fit.add_note("failed", str(error))
            fits.append(fit)
        return [fit for fit in fits if fit and fit.classes in self.settings.counts]

    def _fit(self, sequence: ModelSequence, count: int, smaller: Sandwich | None) -> tuple[Fit | None, Sandwich | None]:
        problem, maxima, model = sequence.problem, sequence.maxima, sequence.problem.spec.model
        maximum = sequence.finish(count) if count > 1 else maxima[1]
        if count < self.settings.least_classes - 1:
            return None, None
        errors = sandwich(problem, maximum)
        fit, posteriors = describe(problem, maximum, maxima[1], self.variables, errors, self.verdict_only)
        self.likeliest[model, count] = posteriors.argmax(axis=1)[np.argsort(self.standard.order)]
        if model == "de" and self.data.is_survey:
            self._direct_errors[count] = errors
        if smaller:
            fit.lmr = lmr_test(2 * max(maximum.loglik - maxima[count - 1].loglik, 0), errors, smaller, len(self.data))
        if apart := sequence.set_apart(count):
            self.set_apart[model, count] = apart
        return fit, errors

    def _test(self, fit: Fit) -> None:
        sequence, reported = self.sequences[fit.model], 0.0

        def progress(share: float) -> None:
            nonlocal reported
            reported += share
            self._progress(fit.classes, TEST_WORK * share)

        try:
            with sequence.problem.core_for_task():
                bootstrap = Bootstrap(sequence, fit.classes, self.settings.starts)
                fit.blrt = bootstrap_test(
                    bootstrap, self.settings.draws, self.settings.alpha, self.verdict_only, progress
                )
        except NUMERICAL_FAULTS as error:
            fit.add_note("failed_draws", f"the BLRT failed numerically ({error})")
        progress(1 - reported)
        if fit.blrt and fit.blrt.failed:
            note = f"{fit.blrt.failed} of {fit.blrt.draws} BLRT draws could not be fitted, and count against rejecting"
            fit.add_note("failed_draws", note)

    def _compare_models(self, fit: Fit, fits: dict[Key, Fit]) -> None:
        count, plain, nested = fit.classes, fits.get(("u", fit.classes)), fits.get(("gp", fit.classes))
        if fit.model != "u" and count > 1 and plain and not plain.degenerate and not fit.degenerate:
            cells = count * self.likeliest["u", count] + self.likeliest[fit.model, count]
            fit.moves = np.bincount(cells, minlength=count**2).reshape(count, count).tolist()
        if (
            fit.model == "de"
            and nested
            and (fit.loglik or 0) < (nested.loglik or -np.inf) - 0.05
            and not fit.degenerate
        ):
            fit.add_note(
                "below_nested", "GP-GMM's solution is higher, but is not acceptable once direct effects are freed"
            )
        # Between degenerate solutions the ratio is no chi-square.
        if fit.model == "de" and nested and not fit.degenerate and not nested.degenerate:
            fit.mediation = mediation_test(fit, nested, self.sequences["de"], self._direct_errors.get(count))
