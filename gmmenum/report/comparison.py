"""What `compare` prints."""

from collections.abc import Sequence

import pandas as pd

from gmmenum.checking.compare import Ranking, Solution
from gmmenum.checking.stability import N_RESAMPLES
from gmmenum.model.spec import Spec
from gmmenum.report.document import Document, Grid, Heading, Paragraph, fixed
from gmmenum.wording import classes, counted

COMPARE_FILES = tuple(f"comparison.{kind}" for kind in ("json", "csv", "tex", "html", "png", "pdf"))
OPTIONS = (
    "model",
    "growth",
    "random",
    "vary",
    "residuals",
    "autocorrelated",
    "distribution",
    "transform",
    "floor",
    "ceiling",
    "zero_inflated",
)


def short_words(spec: Spec) -> list[str]:
    """Growth, random factors, what differs, residuals and outcome."""
    differing = "".join(f"+{part[:3]}" for part in spec.vary[1:])
    outcome = ["ZI"] * spec.zero_inflated + [
        "censored" if spec.floor is not None or spec.ceiling is not None else spec.distribution
    ]
    outcome += [f"({spec.transform})"] * (spec.transform != "none")
    return [
        spec.growth + f" {spec.model.upper()}" * (spec.model != "u"),
        "slope" if spec.n_random == spec.n_factors == 2 else spec.random,
        spec.vary[0] + differing,
        (spec.residuals if spec.family.has_residuals else "-") + ", AR" * spec.autocorrelated,
        " ".join(outcome),
    ]


def comparison_document(n: int, rankings: Sequence[Ranking], most_rows: int | None = 12) -> Document:
    document: Document = []
    for ranking in rankings:
        best, shown = ranking.models[0].bic, {each.rank for each in ranking.solutions}
        rows = [
            [str(rank), *short_words(model.spec), str(model.classes), str(model.groups), f"{model.bic - best:,.0f}"]
            for rank, model in enumerate(ranking.models, 1)
            if most_rows is None or rank <= most_rows or rank in shown
        ]
        scope = f", whose likelihoods are {ranking.measure}" * (len(rankings) > 1)
        document += [
            Heading(f"{counted(len(ranking.models), 'model')} for {n:,} people{scope}"),
            Grid(
                ["", "Growth", "Random", "Vary", "Residuals", "Outcome", "K", "Groups", "BIC +"], rows, {1, 2, 3, 4, 5}
            ),
            Paragraph(
                f"K: the count with the lowest BIC. Groups: how many of those classes are distinct. "
                f"BIC +: above the lowest, {best:.0f}. AR: autocorrelated. In brackets: the transform."
            ),
            Heading(f"Verdict: {classes(ranking.classes)}"),
            Paragraph(ranking.verdict),
        ]
        for solution in ranking.solutions:
            document += _solution(solution)
    return document + [Paragraph("BICs compare only within one table: a density is no probability.")] * (
        len(rankings) > 1
    )


def _solution(solution: Solution) -> Document:
    document: Document = [Heading(f"Model {solution.rank} with {classes(solution.classes)} (BIC {solution.bic:.0f})")]
    if solution.stability:
        group_of = {k: number for number, group in enumerate(solution.groups, 1) for k in group}
        rows = [
            [str(k), f"{share:.1%}", str(group_of[k]), fixed(stable, 2)]
            for k, (share, stable) in enumerate(zip(solution.shares, solution.stability, strict=True), 1)
        ]
        key = (
            f"Stability: the class's mean Jaccard similarity to its best match in {N_RESAMPLES} resamples. "
            "Above .75 its members stay together; below .5 it dissolves."
        )
        document += [Grid(["Class", "Share", "Group", "Stability"], rows), Paragraph(key)]
    return [*document, Paragraph(f"For its estimates and tests: {solution.command}")]


def models_frame(rankings: Sequence[Ranking]) -> pd.DataFrame:
    rows = [
        {"measure": ranking.measure, "rank": rank}
        | {
            name: "+".join(value) if isinstance(value := getattr(model.spec, name), tuple) else value
            for name in OPTIONS
        }
        | {"classes": model.classes, "groups": model.groups, "n_parameters": model.n_parameters, "bic": model.bic}
        | {f"bic_{count}": bic for count, bic in enumerate(model.bics, 1)}
        for ranking in rankings
        for rank, model in enumerate(ranking.models, 1)
    ]
    return pd.DataFrame(rows)
