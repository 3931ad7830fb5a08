"""The findings of `gmmenum relate` in whole sentences, for a paper."""

from collections.abc import Iterator
from math import isfinite

from gmmenum.report.document import Document, Heading, Paragraph, fixed
from gmmenum.report.relations import (
    METHOD_NAMES,
    UNCORRECTED,
    by_level,
    design_sentence,
    errors_sentence,
    interval,
    listed,
    mean_writer,
    p_relation,
    people_used,
    percent,
    ratio_writer,
    shown_levels,
)
from gmmenum.threestep.findings import Contrast, Distal, Findings, Predictors, PredictorTest
from gmmenum.wording import counted

ALPHA = 0.05
SOURCES = {
    "ml": " (Vermunt, 2010)",
    "bch": " (Bolck, Croon and Hagenaars, 2004)",
    "lanza": " (Lanza, Tan and Bray, 2013)",
}


def write_up(findings: Findings) -> Document:
    return [Heading("Text for the paper"), *map(Paragraph, paragraphs(findings))]


def paragraphs(findings: Findings) -> list[str]:
    """The method, the results, and then the warnings, so that the text is never copied without them."""
    parts = [_method(findings), _classes(findings)]
    parts += [_predictors(findings.predictors, findings.classes.count)] if findings.predictors else []
    parts += map(_distal, findings.distals)
    texts = [text for sentences in parts if (text := " ".join(filter(None, sentences)))]
    return texts + [f"For the author: {each.text}" for each in findings.warnings]


def _named(method: str) -> str:
    effect = "does not correct" if method in UNCORRECTED else "allows"
    return f"{METHOD_NAMES[method]}{SOURCES.get(method, '')}, an approach that {effect} for errors of classification"


def _method(findings: Findings) -> Iterator[str]:
    predictors, distals = findings.predictors, findings.distals
    if not predictors and not distals:
        return
    yield f"We held the classes fixed and related them to other variables with gmmenum {findings.version}."
    if predictors:
        names = listed([test.name for test in predictors.tests])
        method = _named(predictors.method)
        yield f"Class membership was regressed on {names} by multinomial logistic regression, using {method}."
    if distals:
        adjusted = f", adjusting for {listed(distals[0].controls)}" * bool(distals[0].controls)
        names = listed([each.name for each in distals])
        yield f"The classes were compared on {names}{adjusted}, using {_named(distals[0].method)}."
    yield design_sentence(findings)
    yield errors_sentence(findings)
    if any(count for each in (predictors, *distals) if each for count in each.missing.values()):
        yield "People who lacked a variable were left out only of the analyses that used it."
    if findings.classes.count > 2:
        yield "Comparisons of pairs of classes were adjusted by Holm's method; confidence intervals were not."


def _classes(findings: Findings) -> Iterator[str]:
    classes = findings.classes
    yield (
        f"The {classes.count} classes held an estimated {listed([percent(share) for share in classes.shares])} of the "
        f"{'population, from a sample of ' * bool(findings.design.weight)}{counted(findings.n, 'person', 'people')} "
        f"(entropy = {fixed(classes.entropy, 2)})."
    )


def _statistic(kind: str, chi2: float, df: int, p: float) -> str:
    return f"{kind} χ²({df}) = {fixed(chi2, 2)}, p {p_relation(p)}"


def _odds_ratio(each: Contrast) -> str:
    if not isfinite(each.odds_ratio):
        return f"not estimable for class {each.classes[0]}"
    write = ratio_writer(each)
    return f"{write(each.odds_ratio)} (95% CI {interval(each.lower, each.upper, write)}) for class {each.classes[0]}"


def _change(test: PredictorTest, at: int) -> str:
    if test.levels:
        return f"{test.name} {test.levels[at + 1]} rather than {test.levels[0]}"
    return f"{test.name} = 1 rather than 0" if test.is_binary else f"each further unit of {test.name}"


def _differing(pairs: list[tuple[tuple[int, int], float]], how: str = "") -> str:
    """From each pair of classes with its adjusted p."""
    found = [f"classes {a} and {b} (p {p_relation(p)})" for (a, b), p in pairs if p <= ALPHA]
    untested = sum(not isfinite(p) for _, p in pairs)
    rest = f"; {counted(untested, 'pair')} could not be tested" * bool(untested)
    if not found:
        return f"After Holm's adjustment, no pair of classes differed significantly{how}{rest}."
    return f"After Holm's adjustment, there were differences{how} between {listed(found)}{rest}."


def _predictors(predictors: Predictors, n_classes: int) -> Iterator[str]:
    yield f"The analysis of class membership included {people_used(predictors.n, predictors.missing)}."
    for test in predictors.tests:
        adjusted = ", given the other predictors" * (len(predictors.tests) > 1)
        if not isfinite(test.p):
            yield f"The association of class with {test.name} could not be tested."
        else:
            verb = "was" if test.p <= ALPHA else "was not significantly"
            statistic = _statistic("Wald" if test.kind == "wald" else "score", test.chi2, test.df, test.p)
            yield f"Class {verb} associated with {test.name}{adjusted} ({statistic})."
        for at, term in enumerate(test.terms):
            ratios = [each for each in predictors.odds_ratios if each.term == term]
            if any(isfinite(each.odds_ratio) for each in ratios):
                yield (
                    f"With {_change(test, at)}, the odds ratio against class {predictors.reference} was "
                    f"{listed([_odds_ratio(each) for each in ratios])}."
                )
            if n_classes > 2 and test.p <= ALPHA and test.kind == "wald":
                pairs = [(each.classes, each.p_holm) for each in predictors.contrasts if each.term == term]
                yield _differing(pairs, " in this respect")


def _distal(distal: Distal) -> Iterator[str]:
    if not any(map(isfinite, distal.means.ravel())):
        yield f"The classes could not be compared on {distal.name}."
        return
    yield f"The analysis of {distal.name} included {people_used(distal.n, distal.missing)}."
    if isfinite(distal.p):
        verb = "differed" if distal.p <= ALPHA else "did not differ significantly"
        yield f"The classes {verb} ({_statistic('Wald', distal.chi2, distal.df, distal.p)})."
    write, adjusted = mean_writer(distal), "adjusted " * bool(distal.controls)
    by_class = [by_level(*figures) for figures in zip(distal.means, distal.lower, distal.upper, strict=True)]
    for level, figures in zip(shown_levels(distal), zip(*by_class, strict=True), strict=True):
        what = f"share with {distal.name} = {level}" if distal.levels else "mean"
        values = [
            f"{write(mean)}{f' (95% CI {interval(lower, upper, write)})' * isfinite(lower)} in class {k + 1}"
            for k, (mean, lower, upper) in enumerate(figures)
        ]
        yield f"The {adjusted}{what} was {listed(values)}."
    if len(distal.pairs) > 1 and distal.p <= ALPHA:
        yield _differing([(pair.classes, pair.p_holm) for pair in distal.pairs])
