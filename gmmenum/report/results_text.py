"""The results paragraph."""

import re
from collections.abc import Iterator
from math import exp, isfinite

import numpy as np

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.fits import Fit
from gmmenum.model.spec import model_name
from gmmenum.report.document import figure, fixed
from gmmenum.report.frames import estimates_frame
from gmmenum.report.means import Curve, Members, fitted_curves
from gmmenum.report.presentation import Presentation
from gmmenum.report.solution import about_means, solution_title, time_text
from gmmenum.wording import classes, counted, listed

CRITERIA = {"bic": "BIC", "abic": "adjusted BIC", "lmr": "the Lo-Mendell-Rubin test", "blrt": "the bootstrap test"}
MOST_ODDS_RATIOS = 6  # more belong in a table
TURN = 0.1  # of a curve's range: how far it must pass both its ends to be said to turn


def results_paragraph(analysis: Analysis, fit: Fit | None, members: Members | None, style: Presentation) -> str:
    sentences = [*_count(analysis, fit), analysis.check.verdict if analysis.check else "", _choice(analysis, fit)]
    if fit:
        sentences += [*_quality(fit), *_classes(fit, members, style), *_odds(analysis, fit, style), *_cautions(fit)]
    return " ".join(filter(None, sentences))


def _count(analysis: Analysis, fit: Fit | None) -> Iterator[str]:
    settings = analysis.settings
    model = analysis.recommendation.rule_model if fit is None or fit is analysis.adopted else fit.model
    camps: dict[int, list[str]] = {}
    for criterion, name in CRITERIA.items():
        if (count := analysis.choices.get(model, {}).get(criterion)) is not None:
            camps.setdefault(count, []).append(name)
    if camps and len(settings.counts) > 1:
        votes = "; ".join(
            f"{listed(names)} pointed to {classes(count)}" + ", the top of the range" * (count == settings.most_classes)
            for count, names in camps.items()
        )
        name = "the stated " * bool(analysis.adopted) + model_name(model)
        yield f"For {name}, {votes}."
    faults: dict[str, list[str]] = {}
    for each in analysis.fits_of(model):
        if each.estimates is None:
            faults.setdefault("The model could not be fitted with {}.", []).append(str(each.classes))
        elif each.best_replicated == 0:
            faults.setdefault("No solution was found with {} that were distinct.", []).append(str(each.classes))
        elif each.degenerate:
            faults.setdefault("The best solution with {} was degenerate.", []).append(str(each.classes))
    for sentence, counts in faults.items():
        yield sentence.format(classes(1) if counts == ["1"] else f"{' or '.join(counts)} classes")


def _choice(analysis: Analysis, fit: Fit | None) -> str:
    advice = analysis.recommendation
    best = analysis.select() if advice.classes else None
    title = best and solution_title(best, best is analysis.adopted)
    if fit is None:
        return "No solution could be retained."
    if fit is best:
        return f"We retained {title}; gmmenum rated its confidence in that count as {advice.confidence}."
    verdict = f"gmmenum recommended {title}" if best else "gmmenum recommended no class count"
    return f"We report {solution_title(fit, fit is analysis.adopted)}, although {verdict}."


def _quality(fit: Fit) -> Iterator[str]:
    reached = f"; {fit.best_replicated} of {fit.starts} starts reached it" * (fit.classes > 1)
    yield (
        f"For {counted(fit.n, 'person', 'people')} and {fit.n_parameters} parameters, its log-likelihood was "
        f"{fixed(fit.loglik, 2)} (BIC = {fixed(fit.bic, 1)}{reached})."
    )
    own = [value for k, row in enumerate(fit.average_posteriors or []) if (value := row[k]) is not None]
    if fit.classes > 1 and own:
        low, high = fixed(min(own), 2), fixed(max(own), 2)
        yield (
            f"Entropy was {fixed(fit.entropy, 2)}, and the average posterior probability of people's most likely class "
            + (f"was {low} in each class." if low == high else f"ranged from {low} to {high} across classes.")
        )


def _classes(fit: Fit, members: Members | None, style: Presentation) -> Iterator[str]:
    assert fit.assigned
    assert fit.proportions
    for k, curve in enumerate(fitted_curves(fit, members)):
        if fit.classes == 1:
            yield f"The fitted mean {_course(curve)}." if len(curve.times) else ""
            continue
        yield (
            f"C{style.phrase(k)[1:]} had an estimated share of {fit.proportions[k]:.1%} and was the most likely class "
            f"of {counted(fit.assigned[k], 'person', 'people')}"
            + (f"; its fitted mean {_course(curve)}." if len(curve.times) else ".")
        )
    yield about_means(fit)


def _course(curve: Curve) -> str:
    def at(index: int) -> str:
        return f"{figure(curve.means[index])} at time {time_text(curve.times[index], curve.times)}"

    if len(curve.times) == 1:
        return f"was {at(0)}"
    margin, ends, turns = TURN * np.ptp(curve.means), curve.means[[0, -1]], {}
    if curve.means.max() > ends.max() + margin:
        turns[int(curve.means.argmax())] = "a high of"
    if curve.means.min() < ends.min() - margin:
        turns[int(curve.means.argmin())] = "a low of"
    through = listed([f"{turns[index]} {at(index)}" for index in sorted(turns)])
    return f"went from {at(0)}{f', through {through},' * bool(turns)} to {at(-1)}"


def _odds(analysis: Analysis, fit: Fit, style: Presentation) -> Iterator[str]:
    frame = estimates_frame(analysis, fit, style)
    rows = frame[frame["block"] == "class_effects"].to_dict("records")
    # Where a covariate decides a class, a note says so in place of the figures.
    if not 0 < len(rows) <= MOST_ODDS_RATIOS or "separated_class" in fit.flags:
        return
    ratios = [
        "{:s} (95% CI {:s} to {:s}) for {} per unit of {}".format(
            *(figure(exp(row[name])) for name in ("estimate", "lower", "upper")),
            style.phrase(row["class"] - 1),
            row["parameter"].removeprefix("log odds on "),
        )
        for row in rows
        if isfinite(row["se"]) and max(abs(row["lower"]), abs(row["upper"])) < 30
    ]
    if len(ratios) == len(rows):
        yield f"Against {style.phrase(style.reference_of(fit))}, the odds ratio was {listed(ratios)}."


def _cautions(fit: Fit) -> Iterator[str]:
    """A paper has no use for the notes' advice on options, and must not name people."""
    notes = [re.sub(r" \([^()]* avoids that\)$", "", note) for note in fit.notes if "setting apart" not in note]
    if notes:
        yield f"In this solution, {'; '.join(notes).rstrip('.')}."
    if fit.set_apart:
        few = counted(len(fit.set_apart), "person", "people")
        yield f"A solution with a higher likelihood only set {few} apart, and was not accepted."
