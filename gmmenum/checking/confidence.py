"""How sure a recommendation is. Each finding sets a ceiling, and says why."""

from collections.abc import Iterator
from math import ceil

from gmmenum.checking.conclude import Conclusion
from gmmenum.checking.groups import least_distinctness
from gmmenum.checking.judge import DECISIVE, DISTINCT, Judgement
from gmmenum.enumeration.rule import ENOUGH_ENTROPY, Evidence
from gmmenum.enumeration.settings import Settings
from gmmenum.enumeration.verdicts import Confidence
from gmmenum.wording import classes

Limit = tuple[Confidence, str]
OVERWHELMING = 40  # BIC points
STABILITY = "gmmenum compare shows how stable they are."
POWER = "gmmenum power --classes {} shows what sample would find such classes."


def limits(conclusion: Conclusion, settings: Settings, range_given: bool) -> list[Limit]:
    final = conclusion.final
    if final.count != conclusion.fit.classes:
        strength: Limit = (
            "low",
            f"No sound solution with {classes(final.count)} was found for everyone. Try more --starts.",
        )
    elif final.judgement:
        strength = _checked(final.judgement, final.rule_fit.classes)
    else:
        strength = _unchecked(final.ruling.evidence, settings)
    return [strength, *_search_limits(conclusion, settings, range_given)]


def _checked(judgement: Judgement, rule_count: int) -> Limit:
    support, count = judgement.support, judgement.count
    if judgement.grounds == "tail" or (count > 1 and support.margin(count) < DECISIVE):
        return "low", _near_tie(judgement, max(count, rule_count) if judgement.grounds == "tail" else count)
    if count == 1:
        if judgement.grounds == "rule" and support.count() > 1:
            return "low", f"The check finds {classes(support.count())} where the rule finds one. See gmmenum compare."
        if judgement.grounds == "rule":
            unseen = "There is no evidence of distinct classes, but close ones could not be seen."
            return "low", f"{unseen} {POWER.format(2)}"
        if support.is_firm:
            return (
                "moderate",
                "There is no evidence of distinct classes. Classes that lie close together cannot be ruled out.",
            )
        return (
            "low",
            "One class is a close call: a second lies on the edge of being distinct. See it with gmmenum compare.",
        )
    solution = support.at(count).solutions[count - 1]
    evidence = (
        f"With {count} classes, the best model beats every one with fewer by {support.margin(count):,.0f} BIC points"
    )
    if support.count() > count:
        return "low", f"{evidence}, but the check also finds {support.count()} distinct classes. See gmmenum compare."
    if least_distinctness(solution) < DISTINCT:
        level: Confidence = "moderate" if judgement.grounds == "rule" else "low"
        return (
            level,
            f"{evidence}, but the classes overlap, and do not make separate modes. {STABILITY}",
        )
    if not support.is_firm or support.count() != count:
        stands = support.margin(count) >= OVERWHELMING and support.models[0].classes == count
        level = "moderate" if judgement.grounds == "rule" or stands else "low"
        return (
            level,
            f"{evidence}, but some classes lie on the edge of being distinct. {STABILITY}",
        )
    if support.margin(count) < OVERWHELMING or support.models[0].classes > count + 1:
        return "moderate", f"{evidence}, and the classes are distinct, but a further one could be hidden."
    return "high", f"{evidence}, and the classes are distinct."


def _near_tie(judgement: Judgement, count: int) -> str:
    support = judgement.support
    fewer = min(range(1, count), key=support.bic)
    rival, lead = min(support.models, key=lambda model: model.bic(fewer)), support.margin(count)
    smaller = classes(fewer) + f" with {rival.name}" * bool(rival.names)
    if lead < -DECISIVE:
        return f"BIC finds no support for {count} classes: it prefers {smaller}. {POWER.format(count)}"
    return (
        f"It is a near tie between {count} classes and {smaller} ({abs(lead):.0f} BIC points apart): a small or close "
        f"class and one skewed or heavy-tailed population look alike. Report both. {POWER.format(count)}"
    )


def _unchecked(evidence: Evidence, settings: Settings) -> Limit:
    if evidence.fit.entropy is None:
        return "low", f"One class means a lack of evidence for more: close classes cannot be seen. {POWER.format(2)}"
    power = POWER.format(evidence.fit.classes)
    if evidence.entropy < ENOUGH_ENTROPY:
        return (
            "low",
            f"The classes overlap heavily (entropy {evidence.entropy:.2f}), and then the count is often wrong. {power}",
        )
    if not evidence.agree("abic", "bic"):
        return "low", f"Without both BIC and ABIC behind it, a count is often wrong. {power}"
    remedy = "It could not be run on these data." if settings.check else "Leave out --no-check to try that."
    return "moderate", f"Skew, heavy tails or a floor could make these classes, and only the check would tell. {remedy}"


def _search_limits(conclusion: Conclusion, settings: Settings, range_given: bool) -> Iterator[Limit]:
    fit, evidence = conclusion.fit, conclusion.stated.ruling.evidence
    if len(settings.counts) == 1:
        yield "low", "Only one class count was fitted. Compare several with --classes 1..4."
    elif fit.classes == settings.most_classes and (range_given or not conclusion.final.judgement):
        yield (
            "moderate",
            f"This is the largest count tried, so more may fit better still: try --classes 1..{fit.classes + 2}.",
        )
    elif fit.classes == settings.least_classes > 1:
        tested = evidence.agree("lmr") or evidence.agree("blrt")
        yield (
            "moderate" if tested else "low",
            "This is the smallest count tried, so fewer may do: start --classes at 1.",
        )
    if fit.classes > 1 and not fit.spec.n_random:
        yield (
            "moderate",
            "With no variation within classes, they may be only slices of a continuum. Try without --random none.",
        )
    elif conclusion.final.screening and len(conclusion.final.screening.models) == 1:
        yield "moderate", "No freer model was tried. Set fewer options, or see gmmenum compare."
    if settings.draws and not settings.blrt_can_reject:
        yield (
            "high",
            f"The BLRT has no say: it needs --draws {ceil(1 / settings.alpha) - 1} or more to reach significance.",
        )
    if "unreplicated" in fit.flags or "saddle" in fit.flags:
        yield "moderate", "This solution may not be the best one. Run again with more --starts."
