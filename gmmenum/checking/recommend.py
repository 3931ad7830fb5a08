"""The recommendation and the check, in words."""

import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from math import isfinite

from gmmenum.checking.candidate import Changes
from gmmenum.checking.conclude import Conclusion
from gmmenum.checking.confidence import limits
from gmmenum.checking.judge import DECISIVE, Judgement, Support
from gmmenum.checking.screening import Screened, Screening
from gmmenum.enumeration.settings import Settings
from gmmenum.enumeration.verdicts import Check, Recommendation, Rival
from gmmenum.model.words import model_words
from gmmenum.wording import classes, counted, listed

LEVELS = ("low", "moderate", "high")
COSTLY_COVARIATES = 0.1


@dataclass(frozen=True)
class Context:
    """What the words need to know of the call."""

    given: Collection[str] = ()
    outliers: str = ""  # such as "id 3 and 17"
    command: Callable[[Changes, str, int], str] = lambda changes, model, most_classes: ""
    lost_to_covariates: float = 0


def recommend(conclusion: Conclusion | None, settings: Settings, context: Context) -> Recommendation:
    if not conclusion:
        reason = "Every solution is degenerate or failed, as the notes under the tables say. Try fewer classes."
        return Recommendation(settings.models[0], None, "low", [reason], settings.models[0], None)
    fit, final, rule = conclusion.fit, conclusion.final, conclusion.stated.rule_fit
    reasons, command = list(conclusion.stated.ruling.reasons), None
    if fit is not rule and not any("rule gives" in reason for reason in reasons):
        reasons[-1:] = [f"{''.join(reasons[-1:])} The paper's rule gives {rule.classes}.".strip()]
    if len(conclusion.left_out):
        reasons.append(
            f"{counted(len(conclusion.left_out), 'person stands', 'people stand')} far apart ({context.outliers}), too "
            f"few for a class; check their data. Among the rest, the rule gives {final.rule_fit.classes}."
        )
    if final.judgement and final.is_overruled:
        reasons.append(_overruling(conclusion, final.judgement))
    if conclusion.is_adopted or conclusion.changes:
        # Past its distinct classes, the rule would go on to count a freer model's components.
        further = final.judgement and final.judgement.support.at(fit.classes).classes > fit.classes
        most = (
            fit.classes if further else settings.most_classes if "classes" in context.given else max(fit.classes + 1, 4)
        )
        command = context.command(conclusion.changes, "u" if final.is_overruled else fit.model, most)
    found = limits(conclusion, settings, "classes" in context.given)
    reasons += [sentence for _, sentence in found]
    if context.lost_to_covariates > COSTLY_COVARIATES:
        reasons.append(
            f"Missing covariates cost {context.lost_to_covariates:.0%} of the sample. "
            "Run the analysis without them too, to see whether the classes depend on who was left out."
        )
    confidence = min((level for level, _ in found), key=LEVELS.index)
    return Recommendation(fit.model, fit.classes, confidence, reasons, rule.model, rule.classes, command)


def _overruling(conclusion: Conclusion, judgement: Judgement) -> str:
    model, count = judgement.support.at(judgement.count), judgement.count
    subject = {
        "measurement": "The check, with a model that suits how the outcome is measured,",
        "freer": "A freer model fits decisively better, and the check",
        "further": "Fit kept improving, so the check went on to more classes, and",
    }[judgement.grounds]
    if conclusion.fit is conclusion.stated.rule_fit:
        also = "also " * (count == conclusion.fit.classes)
        return f"{subject} {also}finds {classes(count)}. The solution below is the stated model's."
    otherwise = ", but divides people differently" * (count == conclusion.stated.rule_fit.classes)
    source = f"the model with {model.name}" if model.names else "the stated model"
    return f"{subject} finds {classes(count)}{otherwise}. The solution below is that of {source}."


def describe_check(conclusion: Conclusion | None, left_out: list[str]) -> Check | None:
    if not (conclusion and (screening := conclusion.final.screening) and (judgement := conclusion.final.judgement)):
        return None
    support, best = judgement.support, screening.models[0]
    sentences = [_comparison(screening, judgement), describe_groups(support)]
    if len(screening.people) < len(conclusion.final.enumeration.data):
        sentences.insert(0, f"The check used a random {len(screening.people):,} of the people.")
    return Check(
        rivals=[as_rival(model, screening.base) for model in screening.models],
        comparable=screening.comparable and len(screening.people) == len(conclusion.stated.enumeration.data),
        groups=[list(group.classes) for group in support.groups()],
        shares=[each.share for each in best.solutions[best.classes - 1]],
        verdict=" ".join(sentences),
        left_out=left_out,
    )


def as_rival(model: Screened, base: Screened) -> Rival:
    bics = [bic if isfinite(bic) else None for bic in model.bics]
    options = shlex.join(model_words(dict(model.changes)))
    return Rival(model.name, options, model.classes, min(model.bics), bics, len(model.names) - len(base.names))


def _comparison(screening: Screening, judgement: Judgement) -> str:
    best, others = screening.models[0], counted(len(screening.models) - 1, "freer model")
    gain = f"with {best.name} fits {judgement.advantage:,.0f} BIC points better"
    if not screening.comparable:
        lead = f"The outcome {screening.measurement}, so every model here allows for that."
        return lead + f" The one {gain} than the plainest." * (judgement.advantage >= DECISIVE)
    if len(screening.models) == 1:
        return "The options that were set leave no freer model to try."
    if judgement.advantage >= DECISIVE:
        return f"Of {others}, the one {gain} than the stated model."
    return f"Of {others}, none fits decisively better than the stated model."


def describe_groups(support: Support) -> str:
    """About the model with the lowest BIC."""
    best, groups, count = support.models[0], support.groups(), support.count()
    sentence = f"The lowest BIC is at {classes(best.classes)}"
    if len(groups) == 1 < best.classes:
        return f"{sentence}, but they overlap so much that they form one group, of a shape that is not normal."
    if len(groups) < best.classes:
        members = "; ".join(_members(group.classes, group.share) for group in groups)
        sentence += f", which form {len(groups)} distinct groups (by size, {members})"
    elif best.classes > 1:
        sentence += ", all distinct"
    if count == len(groups):
        return f"{sentence}."
    if support.bic(count) < support.bic(len(groups)) + DECISIVE:
        return f"{sentence}. But no model with {len(groups)} classes fits decisively better than the best with {count}."
    return f"{sentence}. But the best model with {len(groups)} classes does not find those groups."


def _members(numbers: Sequence[int], share: float) -> str:
    return f"{'classes' if len(numbers) > 1 else 'class'} {listed([str(number) for number in numbers])}: {share:.0%}"
