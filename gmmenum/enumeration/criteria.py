"""The criteria, and the class count that each picks."""

from collections.abc import Sequence
from math import log

from gmmenum.enumeration.fits import Fit
from gmmenum.enumeration.settings import Settings

MAIN = ("aic", "bic", "abic", "lmr", "blrt")
OTHERS = ("caic", "hq", "ht_aic", "nec", "clc", "icl", "adjusted_lmr")
TESTS = ("lmr", "blrt", "adjusted_lmr")


def criterion_name(criterion: str) -> str:
    return {"ht_aic": "HT-AIC", "adjusted_lmr": "aLMR"}.get(criterion, criterion.upper())


def set_criteria(fit: Fit, loglik: float, one_class_loglik: float, classification_entropy: float) -> None:
    """The entropy is minus the sum of w ln w over everyone's posterior probabilities."""
    deviance, p, n = -2 * loglik, fit.n_parameters, fit.n
    fit.loglik = loglik
    fit.aic = deviance + 2 * p
    fit.bic = deviance + p * log(n)
    fit.abic = deviance + p * log((n + 2) / 24)
    fit.caic = fit.bic + p
    fit.hq = deviance + 2 * p * log(log(n))
    fit.ht_aic = fit.aic + 2 * (p + 1) * (p + 2) / (n - p - 2) if n > p + 2 else None
    fit.clc = deviance + 2 * classification_entropy
    fit.icl = fit.bic + 2 * classification_entropy
    if fit.classes == 1:
        fit.nec = 1.0
    else:
        fit.entropy = 1 - classification_entropy / (n * log(fit.classes))
        fit.nec = classification_entropy / (loglik - one_class_loglik) if loglik > one_class_loglik + 1e-6 else None


def value(fit: Fit, criterion: str) -> float | None:
    """An information criterion, or a test's p against one class fewer."""
    if criterion == "adjusted_lmr":
        return fit.lmr.adjusted_p if fit.lmr else None
    found = getattr(fit, criterion)
    return None if found is None else float(found.p if criterion in TESTS else found)


def choice(fits: Sequence[Fit], criterion: str, settings: Settings) -> int | None:
    """The count picked among one model's fits, which rise by one class at a time.

    An information criterion picks its minimum; a test, the first count that the next does not significantly improve.
    A test that did not run where it was needed picks nothing.
    """
    values = {fit.classes: found for fit in fits if (found := value(fit, criterion)) is not None}
    if not values or (criterion == "blrt" and not settings.blrt_can_reject):
        return None
    if criterion not in TESTS:
        return min(values, key=values.__getitem__)
    count = max(fits[0].classes - 1, 1)
    while count + 1 in values and values[count + 1] <= settings.alpha + 1e-12:
        count += 1
    fitted = {fit.classes for fit in fits if fit.loglik is not None}
    return None if count + 1 in fitted - values.keys() else count
