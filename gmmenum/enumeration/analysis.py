"""A whole analysis: what `result.json` holds."""

from dataclasses import dataclass

from gmmenum.data.request import Request
from gmmenum.data.summary import Summary
from gmmenum.enumeration.fits import Fit
from gmmenum.enumeration.settings import Settings
from gmmenum.enumeration.verdicts import Check, Recommendation
from gmmenum.errors import InputError
from gmmenum.model.cohort import Cohort
from gmmenum.model.spec import model_name

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Provenance:
    command: str
    data_sha256: str
    versions: dict[str, str]


@dataclass(frozen=True)
class Analysis:
    format_version: int
    n: int
    fits: list[Fit]
    choices: dict[str, dict[str, int | None]]  # by model, then criterion
    recommendation: Recommendation
    data: Summary
    cohort: Cohort
    request: Request
    settings: Settings
    provenance: Provenance
    check: Check | None = None
    adopted: Fit | None = None  # the recommended solution, where the check found it and `fits` lacks it

    def fits_of(self, model: str) -> list[Fit]:
        return [fit for fit in self.fits if fit.model == model]

    def select(self, model: str | None = None, classes: int | None = None) -> Fit:
        """A fitted solution. The recommendation fills in what is not given. Naming a model means one of `fits`."""
        advice = self.recommendation
        if self.adopted and model is None and classes in (None, self.adopted.classes):
            return self.adopted
        usual = (advice.rule_model, advice.rule_classes) if self.adopted else (advice.model, advice.classes)
        model, classes = str(model or usual[0]).lower(), usual[1] if classes is None else classes
        if model not in self.settings.models:
            raise InputError(
                f"This result has no model '{model}'. Choose --model from {', '.join(self.settings.models)}."
            )
        if classes is None:
            raise InputError("This result recommends no class count. Choose one with --classes.")
        if classes not in self.settings.counts:
            counts = ", ".join(map(str, self.settings.counts))
            raise InputError(
                f"{model_name(model)} was not fitted with {classes} classes. Choose --classes from {counts}."
            )
        return self.fits_of(model)[self.settings.counts.index(classes)]

    def chosen(self, model: str | None, count: int | None) -> Fit:
        """As `select`, but only a solution that has its classes."""
        fit = self.select(model, count)
        fit.solution()
        if not fit.best_replicated:
            raise InputError(
                f"No solution of {model_name(fit.model)} with {fit.classes} distinct classes was found. Choose "
                "fewer with --classes, or fit again with more --starts or a lower --min-class."
            )
        return fit

    def shown_fit(self) -> Fit:
        """The recommended solution or, where there is none, the first that was fitted."""
        return self.select() if self.recommendation.classes else max(self.fits, key=lambda fit: bool(fit.estimates))
