"""From the stated model's fits to a recommendation: the paper's rule, outliers, and the check."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gmmenum.checking.candidate import Changes
from gmmenum.checking.judge import DECISIVE, Judgement, judge
from gmmenum.checking.screening import Screening, screen
from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.fits import Fit
from gmmenum.enumeration.rule import Ruling, apply_rule
from gmmenum.errors import InputError
from gmmenum.estimation.standardise import centred
from gmmenum.model.observations import Indices
from gmmenum.model.suit import suit

MOST_OUTLIER_ROUNDS = 3
SAME_CLASSES = 0.75  # the share of people on whom two solutions must agree


@dataclass(frozen=True)
class Reading:
    """What the rule and the check make of one set of people."""

    enumeration: Enumeration
    ruling: Ruling
    screening: Screening | None
    judgement: Judgement | None

    @property
    def rule_fit(self) -> Fit:
        return self.ruling.evidence.fit

    @property
    def count(self) -> int:
        return self.judgement.count if self.judgement else self.rule_fit.classes

    @property
    def is_overruled(self) -> bool:
        """Whether the stated model gives way to the check's."""
        return self.judgement is not None and self.judgement.grounds not in ("rule", "tail")


@dataclass(frozen=True)
class Conclusion:
    stated: Reading
    final: Reading  # without any outliers
    left_out: Indices
    fit: Fit  # the recommended solution
    is_adopted: bool  # it is none of the stated fits
    changes: Changes  # to the options, for the check's model


def conclude(
    enumeration: Enumeration,
    fits: Sequence[Fit],
    given: Collection[str] = (),
    progress: Callable[[], None] = lambda: None,
) -> Conclusion | None:
    """`given` names the options that the user set. None when every solution is degenerate."""
    data, settings = enumeration.data, enumeration.settings
    if not (stated := _read(enumeration, fits, given, progress)):
        return None
    final, kept = stated, np.arange(len(data))
    for _ in range(MOST_OUTLIER_ROUNDS):
        if (outliers := _outliers(final)) is None:
            break
        rest = Enumeration(
            data.take(np.delete(kept, outliers)), settings, enumeration.workers, enumeration.variables, True
        )
        try:
            reading = _read(rest, rest.run(), given, progress)
        except InputError:
            reading = None
        if not reading:
            break
        final, kept = reading, np.delete(kept, outliers)
    left_out = np.setdiff1d(np.arange(len(data)), kept)

    changes = final.judgement.support.at(final.count).changes if final.judgement and final.is_overruled else ()
    if final.count == stated.rule_fit.classes and (len(left_out) or _same_classes(stated)):
        return Conclusion(stated, final, left_out, stated.rule_fit, False, changes)
    model = "u" if final.is_overruled else final.rule_fit.model
    own = [fit for fit in fits if (fit.model, fit.classes, fit.degenerate) == (model, final.count, False)]
    if own and not changes and not len(left_out):
        return Conclusion(stated, final, left_out, own[0], False, changes)
    adopted = _fit(enumeration, kept, model, changes, final.count)
    return Conclusion(stated, final, left_out, adopted or stated.rule_fit, adopted is not None, changes)


def _read(
    enumeration: Enumeration, fits: Sequence[Fit], given: Collection[str], progress: Callable[[], None]
) -> Reading | None:
    settings = enumeration.settings
    if not (ruling := apply_rule(fits, settings)):
        return None
    count = ruling.evidence.fit.classes
    screening = (
        screen(enumeration.data, settings, given, fits, count, enumeration.workers, progress)
        if settings.check
        else None
    )
    return Reading(
        enumeration,
        ruling,
        screening,
        judge(screening, count, settings.counts, "classes" in given) if screening else None,
    )


def _outliers(reading: Reading) -> Indices | None:
    """A few people whom a class of their own explains decisively, and about as well as any freer model does."""
    enumeration, screening = reading.enumeration, reading.screening
    evidence, found = reading.ruling.evidence, enumeration.set_apart
    own = [found[key] for key in found if key[0] == evidence.model and key[1] <= evidence.fit.classes + 2]
    best = min(own, key=lambda each: each.bic, default=None)
    if not best or best.bic > min(fit.bic or np.inf for fit in evidence.sound.values()) - DECISIVE:
        return None
    if screening and reading.is_overruled:
        plain = [found[key].bic for key in found if key[0] == "u"]
        compares = screening.comparable and len(screening.people) == len(enumeration.data)
        if not compares or min(plain, default=np.inf) > min(screening.models[0].bics) + DECISIVE:
            return None
    return best.people


def _same_classes(reading: Reading) -> bool:
    """Two models can agree on the count, and still divide people in different ways."""
    screening, judgement, fit = reading.screening, reading.judgement, reading.rule_fit
    if not (screening and screening.likeliest and judgement and reading.is_overruled) or fit.classes == 1:
        return True
    theirs = screening.likeliest(judgement.support.at(fit.classes), fit.classes)
    ours = reading.enumeration.likeliest[fit.model, fit.classes][screening.people]
    table = np.bincount(ours * fit.classes + theirs, minlength=fit.classes**2).reshape(fit.classes, -1)
    matched = len(set(table.argmax(axis=1))) == fit.classes
    return matched and table.max(axis=1).sum() >= SAME_CLASSES * len(ours)


def _fit(enumeration: Enumeration, people: Indices, model: str, changes: Changes, count: int) -> Fit | None:
    """With the whole search. Covariates keep the whole sample's centre, which the result stores."""
    stated, data = enumeration.settings.spec, enumeration.data
    data = (centred(data) if stated.center else data).take(people)
    try:
        # Outliers are still classified, so their values count among the grades and their times among the limits.
        spec = suit(replace(stated, center=False, **dict(changes)), enumeration.data)  # type: ignore[arg-type]
        settings = replace(
            enumeration.settings, spec=spec, models=(model,), least_classes=count, most_classes=count, draws=0
        )
        (fit,) = Enumeration(data, settings, enumeration.workers, enumeration.variables, enumeration.verdict_only).run()
    except InputError:
        return None
    return None if fit.degenerate else replace(fit, spec=replace(fit.spec, center=stated.center))
