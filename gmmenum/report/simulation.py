"""What `simulate` and `power` print and save."""

from typing import Any

import pandas as pd

from gmmenum.enumeration.criteria import criterion_name
from gmmenum.montecarlo.outcome import BETWEEN, ENOUGH_POWER, Outcome
from gmmenum.montecarlo.store import FORMAT_VERSION
from gmmenum.report.document import Document, Grid, Heading, Paragraph, fixed
from gmmenum.report.folder import Folder
from gmmenum.report.formats import records, render, to_csv
from gmmenum.wording import classes

SUBSTANTIAL = 0.01
FLATTERS = (
    "A fitted solution flatters its own separation: it was chosen to fit this sample, and its classes lie further "
    "apart than the true ones are likely to. Read these rates as optimistic, and not as evidence that the classes "
    "exist."
)
UNCHECKED = (
    "Each data set is analysed with this one stated model, as by fit --no-check. The check against freer models is "
    "not rerun, and could change a count."
)


def _notes(outcome: Outcome) -> list[str]:
    purpose, refusals = outcome.about.purpose, outcome.refusals
    notes = [FLATTERS] * (purpose == "fitted power") + [UNCHECKED] * (purpose != "study")
    if refusals:
        notes.append(
            f"Data sets that could not be analysed, and count as undecided: {len(refusals):,}. For the first, fit "
            f"would say: {refusals[0]}"
        )
    return notes


def render_outcome(outcome: Outcome, format: str) -> str:
    def values() -> dict[str, Any]:
        about = outcome.about
        extra = {"anova": outcome.anova} if about.purpose == "study" else {"smallest_n": outcome.smallest_n()}
        return {
            "format_version": FORMAT_VERSION,
            "study": about.study,
            "true_classes": about.true_classes,
            "notes": _notes(outcome),
            **{name: records(frame) for name, frame in {"cells": outcome.cells, **extra}.items()},
        }

    return render(format, lambda: _document(outcome), lambda: outcome.cells, values)


def save_outcome(outcome: Outcome, folder: Folder) -> None:
    from gmmenum.report.drawing import exported
    from gmmenum.report.rate_figure import rate_figure

    formats = {"summary.json": "json", "summary.csv": "csv", "summary.md": "markdown"}
    files: dict[str, str | bytes] = {name: render_outcome(outcome, format) for name, format in formats.items()}
    files["replications.csv"] = to_csv(outcome.replications)
    if outcome.about.purpose == "study":
        files["anova.csv"] = to_csv(outcome.anova)
    folder.write_all(files | {f"figure.{kind}": data for kind, data in exported(rate_figure(outcome)).items()})


def _document(outcome: Outcome) -> Document:
    cells, about = outcome.cells, outcome.about
    counts = sorted({cells["replications"].min(), cells["replications"].max()})
    per_model = outcome.replications
    document: Document = [
        Heading(about.title),
        Paragraph(
            f"The population has {classes(about.true_classes)}. Each condition has {' to '.join(map(str, counts))} "
            f"data sets, so a rate's Monte Carlo error is at most {50 / counts[0] ** 0.5:.1f} points. Fits that "
            f"failed or did not converge: {per_model['failed_fits'].sum():,}. Degenerate fits, which the criteria may "
            f"still pick: {per_model['degenerate_fits'].sum():,}."
        ),
    ]
    document += map(Paragraph, _notes(outcome))
    for vary, part in cells.groupby("vary", sort=False):
        fitted = f", fitted with --vary {vary}" if cells["vary"].nunique() > 1 else ""
        if about.purpose == "study":
            document += [Heading(f"Percent correct{fitted}"), *_by_condition(part), _errors(part)]
        else:
            document += _power_tables(part, outcome.smallest_n().query("vary == @vary"), fitted)
    if len(outcome.anova):
        document += _effect_sizes(outcome.anova)
    return document


def _by_condition(cells: pd.DataFrame) -> Document:
    models, criteria = cells["model"].unique(), cells["criterion"].unique()
    rows = []
    for (separation, n, pseudo_r2), part in cells.groupby(BETWEEN, sort=False, dropna=False):
        triples = [
            " /".join(f"{rate:3.0f}" for rate in part[part["criterion"] == name]["correct"]) for name in criteria
        ]
        rows.append(
            ["-" if part["separation"].isna().all() else f"{separation:g}", f"{n:,}", f"{pseudo_r2:g}", *triples]
        )
    key = f"Each entry gives {' / '.join(models).upper()}. MD: class separation. R2: the covariates' pseudo-R2."
    return [Paragraph(key), Grid(["MD", "N", "R2", *map(criterion_name, criteria)], rows, left=set())]


def _errors(cells: pd.DataFrame) -> Grid:
    means = cells.groupby(["model", "criterion"], sort=False)[["under", "correct", "over"]].mean()
    rows = [
        [model.upper(), *(" /".join(f"{rate:3.0f}" for rate in row) for row in means.loc[model].to_numpy())]
        for model in cells["model"].unique()
    ]
    return Grid(["Under / right / over", *map(criterion_name, cells["criterion"].unique())], rows)


def _power_tables(cells: pd.DataFrame, smallest: pd.DataFrame, fitted: str) -> Document:
    document: Document = []
    keys = ["separation", "pseudo_r2"]
    groups = (frame.groupby(keys, sort=False, dropna=False) for frame in (cells, smallest))
    for ((separation, pseudo_r2), part), (_, needed) in zip(*groups, strict=True):
        values = {"separation": f"MD {separation:g}", "pseudo_r2": f"pseudo-R2 {pseudo_r2:g}"}
        stated = " and ".join(text for key, text in values.items() if part[key].notna().any())
        where = f" at {stated}" * bool(stated)
        rows = []
        for row in records(needed):
            own = part[(part["model"] == row["model"]) & (part["criterion"] == row["criterion"])]
            label = (
                "Recommendation"
                if row["model"] == "recommended"
                else f"{row['model'].upper()} {criterion_name(row['criterion'])}"
            )
            rates = [f"{each.correct:.0f} ({each.under:.0f}/{each.over:.0f})" for each in own.itertuples()]
            rows.append([label, *rates, f"{row['smallest_n']:,}" if row["smallest_n"] else "none tried"])
        headers = ["", *(f"N = {n:,}" for n in part["n"].unique()), f"Smallest N for {ENOUGH_POWER}%"]
        document += [Heading(f"Percent correct (too few / too many){where}{fitted}"), Grid(headers, rows)]
    return document


def _effect_sizes(anova: pd.DataFrame) -> Document:
    sizes = anova.set_index(["effect", "criterion"])["generalized_eta2"].astype(float)
    rows = [
        [effect, *(fixed(size, 3) for size in sizes[effect])]
        for effect in anova["effect"].unique()
        if " x " not in effect or sizes[effect].max() >= SUBSTANTIAL
    ]
    return [
        Heading("Generalized eta squared, from the mixed-design ANOVA"),
        Paragraph(
            f"Main effects, and interactions that reach {SUBSTANTIAL} for some criterion. The JSON has the whole ANOVA."
        ),
        Grid(["Effect", *map(criterion_name, anova["criterion"].unique())], rows),
    ]
