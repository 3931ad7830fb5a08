"""The recommendation: how many classes, and how sure."""

from collections.abc import Sequence

from gmmenum.enumeration.fits import Fit
from gmmenum.enumeration.rule import apply_rule
from gmmenum.enumeration.settings import Settings
from gmmenum.enumeration.verdicts import Recommendation


def recommend(fits: Sequence[Fit], settings: Settings) -> Recommendation:
    ruling = apply_rule(fits, settings)
    if not ruling:
        return Recommendation(settings.models[0], None, "low", [], settings.models[0], None)
    fit = ruling.evidence.fit
    return Recommendation(fit.model, fit.classes, "low", ruling.reasons, fit.model, fit.classes)
