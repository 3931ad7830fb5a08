"""The tables of `gmmenum relate`."""

from collections.abc import Callable
from math import isfinite

import numpy as np

from gmmenum.model.parameters import Floats
from gmmenum.report.document import Bullets, Document, Grid, Heading, Paragraph, figure, fixed, p_value
from gmmenum.threestep.findings import Characteristic, Contrast, Distal, Findings, Predictors
from gmmenum.threestep.methods import N_DRAWS
from gmmenum.wording import counted

RELATE_FILES = ("characteristics.csv", *(f"relations.{kind}" for kind in ("json", "csv", "txt", "tex", "html")))
METHOD_NAMES = {
    "ml": "the three-step maximum likelihood method",
    "bch": "the BCH method",
    "lanza": "Lanza's method",
    "pseudo-class": f"{N_DRAWS} pseudo-class draws",
    "modal": "most likely class",
}
UNCORRECTED = ("pseudo-class", "modal")
Writer = Callable[[float], str]


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def percent(share: float) -> str:
    return f"{share:z.1%}" if isfinite(share) else "-"


def points(difference: float) -> str:
    return fixed(100 * difference, 1)


def interval(lower: float, upper: float, write: Writer) -> str:
    return "-" if np.isnan(lower) else f"{write(lower)} to {write(upper)}"


def ratio_writer(contrast: Contrast) -> Writer:
    """For a predictor in small units, with enough decimals to tell the ratio from its limits."""
    error = contrast.standard_error
    if error < 0.02 and abs(contrast.coefficient) < 1:
        return lambda value: fixed(value, min(1 - int(np.floor(np.log10(max(error, 1e-12)))), 12))
    return lambda value: fixed(value, 2) if 0.1 <= value < 1000 else figure(value, 2)


def mean_writer(distal: Distal) -> Writer:
    """Two decimals, or as many as show two digits of the smallest error."""
    if distal.kind != "continuous":
        return percent
    error = np.fmin.reduce(distal.standard_errors)
    decimals = 1 - int(np.floor(np.log10(error))) if error > 0 else 2
    return figure if not -6 < decimals < 10 else lambda value: fixed(value, max(decimals, 2 * (error < 10)))


def shown_levels(distal: Distal) -> list[str]:
    """The levels that the columns of its estimates stand for; one blank for a continuous outcome."""
    return [""] if distal.levels is None else distal.levels[distal.kind == "binary" :]


def by_level(*arrays: Floats) -> list[list[float]]:
    """One class's or pair's figures, as a row for each level."""
    return np.column_stack([np.ravel(each) for each in arrays]).tolist()


def people_used(n: int, missing: dict[str, int]) -> str:
    lacking = [f"{count:,} lacked {name}" for name, count in missing.items() if count]
    return counted(n, "person", "people") + f" ({listed(lacking)})" * bool(lacking)


def design_sentence(findings: Findings) -> str:
    design = findings.design
    groups = [f"{noun} ({name})" for noun, name in (("clusters", design.cluster), ("strata", design.strata)) if name]
    parts = [f"estimates were weighted by {design.weight}"] * bool(design.weight)
    parts += [f"standard errors allow for {listed(groups)}"] * bool(groups)
    text = ", and ".join(parts)
    return text and f"{text[0].upper()}{text[1:]}."


def errors_sentence(findings: Findings) -> str:
    methods = {each.method for each in (findings.predictors, *findings.distals) if each}
    if not methods:
        return ""
    if not findings.classes.first_step_uncertainty or not methods & {"ml", "bch"}:
        return "Standard errors are robust, and take the class model's estimates as known."
    but = ", except under Lanza's method" * ("lanza" in methods)
    return f"Standard errors are robust, and allow for the uncertainty of the growth model's estimates{but}."


def relations_document(findings: Findings) -> Document:
    classes = findings.classes
    source = classes.source if classes.is_fitted else f"{classes.count} classes from the posteriors {classes.source}"
    left_out = listed([f"{count:,} with {reason}" for reason, count in findings.left_out.items()])
    sentences = [
        f"{source}: {counted(findings.n, 'person', 'people')}, entropy {fixed(classes.entropy, 2)}.",
        left_out and f"Left out: {left_out}.",
        design_sentence(findings),
        errors_sentence(findings),
    ]
    document: Document = [Heading("The classes"), Paragraph(" ".join(filter(None, sentences)))]
    if findings.warnings:
        document += [Heading("Warnings"), Bullets([each.text for each in findings.warnings])]
    document += _characteristics(findings)
    if findings.predictors:
        document += _predictors(findings.predictors, classes.count)
    for distal in findings.distals:
        document += _distal(distal)
    return document


def _characteristic_row(row: Characteristic, is_first: bool) -> list[str]:
    if row.sds is None:
        cells = [f"{count:,} ({percent(share)})" for count, share in zip(row.counts, row.means, strict=True)]
    else:
        cells = [f"{figure(mean)} ({figure(sd)})" for mean, sd in zip(row.means, row.sds, strict=True)]
    return [row.name if row.level is None else f"{row.name}: {row.level}", *cells, f"{row.missing:,}" * is_first]


def _characteristics(findings: Findings) -> Document:
    classes, described = findings.classes, findings.characteristics
    rows = [
        ["People", *(f"{count:,}" for count in (*classes.assigned, findings.n)), ""],
        ["Estimated share", *map(percent, classes.shares), "", ""],
        ["Assigned correctly", *map(percent, np.diag(classes.classification)), "", ""],
        *(_characteristic_row(row, not at or row.name != described[at - 1].name) for at, row in enumerate(described)),
    ]
    weighted = " Counts are of people; the other figures are weighted." * bool(findings.design.weight)
    return [
        Heading("Characteristics of the classes"),
        Grid(["", *(f"Class {k + 1}" for k in range(classes.count)), "All", "Missing"], rows),
        Paragraph(
            "Mean (SD) or people (%), by most likely class. These are not corrected for misclassification, so the "
            f"classes look more alike than they are.{weighted}"
        ),
    ]


def _method_and_people(method: str, n: int, missing: dict[str, int]) -> str:
    biased = ", which is not corrected for misclassification and understates differences" * (method in UNCORRECTED)
    return f"By {METHOD_NAMES[method]}{biased}; {people_used(n, missing)}."


def _ratio_cells(each: Contrast) -> list[str]:
    write = ratio_writer(each)
    pair = f"{each.classes[0]} vs {each.classes[1]}"
    return [each.term, pair, write(each.odds_ratio), interval(each.lower, each.upper, write)]


def _predictors(predictors: Predictors, n_classes: int) -> Document:
    adjusted = ", with the others held constant" * (len(predictors.tests) > 1)
    baselines = listed([f"{test.levels[0]} for {test.name}" for test in predictors.tests if test.levels])
    sentences = [
        _method_and_people(predictors.method, predictors.n, predictors.missing),
        f"Odds ratios are for one unit of a predictor{adjusted}.",
        baselines and f"Categories are compared with {baselines}.",
    ]
    tests = [
        [test.name, test.kind.capitalize(), fixed(test.chi2, 2), str(test.df), p_value(test.p)]
        for test in predictors.tests
    ]
    ratios = [
        [*_ratio_cells(each), figure(each.coefficient), figure(each.standard_error), p_value(each.p)]
        for each in predictors.odds_ratios
    ]
    headers = ["Predictor", "Classes", "Odds ratio", "95% interval"]
    document: Document = [
        Heading("Predictors of class"),
        Paragraph(" ".join(filter(None, sentences))),
        Grid(["Predictor", "Overall test", "Chi-square", "df", "p"], tests, {0, 1}),
        Grid([*headers, "Log odds", "SE", "p"], ratios, {0, 1}),
    ]
    if n_classes > 2:
        pairs = [[*_ratio_cells(each), p_value(each.p), p_value(each.p_holm)] for each in predictors.contrasts]
        document += [Paragraph("Every pair of classes:"), Grid([*headers, "p", "Holm's p"], pairs, {0, 1})]
    return document


def _distal(distal: Distal) -> Document:
    write, levels, wide = mean_writer(distal), shown_levels(distal), distal.kind == "categorical"
    gap = write if distal.kind == "continuous" else points
    columns = zip(distal.means, distal.standard_errors, distal.lower, distal.upper, strict=True)
    estimates = [
        [str(k + 1), *[level] * wide, write(mean), write(error), interval(lower, upper, write)]
        for k, figures in enumerate(columns)
        for level, (mean, error, lower, upper) in zip(levels, by_level(*figures), strict=True)
    ]
    pairs = []
    for pair in distal.pairs:
        (difference, lower, upper), *_ = by_level(pair.difference, pair.lower, pair.upper)
        size = [] if wide else [gap(difference), interval(lower, upper, gap)]
        test = [fixed(pair.chi2, 2), str(pair.df), p_value(pair.p), p_value(pair.p_holm)]
        pairs.append([f"{pair.classes[0]} vs {pair.classes[1]}", *size, *test])
    what = {"continuous": "Mean", "binary": f"Share with {levels[0]}", "categorical": "Share"}[distal.kind]
    sizes = [] if wide else ["Difference" + ", points" * (distal.kind == "binary"), "95% interval"]
    sentences = [
        _method_and_people(distal.method, distal.n, distal.missing),
        f"Adjusted for {listed(distal.controls)}." * bool(distal.controls),
        f"Overall Wald test: chi-square {fixed(distal.chi2, 2)} on {distal.df} df, p {p_relation(distal.p)}."
        * isfinite(distal.chi2),
    ]
    return [
        Heading(f"Later outcome: {distal.name}"),
        Paragraph(" ".join(filter(None, sentences))),
        Grid(["Class", *["Level"] * wide, what, "SE", "95% interval"], estimates, {0, int(wide)}),
        Grid(["Classes", *sizes, "Chi-square", "df", "p", "Holm's p"], pairs),
    ]


def p_relation(p: float) -> str:
    text = p_value(p)
    return f"< {text[1:]}" if text.startswith("<") else f"= {text}"
