"""Everything that `fit --out` writes."""

from pathlib import Path

import pandas as pd

from gmmenum.data.missingness import dropout_contrasts, left_early, patterns
from gmmenum.data.panel import Panel
from gmmenum.enumeration.analysis import Analysis
from gmmenum.plain import plain
from gmmenum.report import decision, solution, write_up
from gmmenum.report.check import check_section
from gmmenum.report.document import Document, Grid, Heading, Paragraph, Picture, figure, fixed, p_value
from gmmenum.report.drawing import exported, font_notes
from gmmenum.report.figures import MOST_CURVES, criteria_figure, solution_figure, trajectories_figure
from gmmenum.report.folder import FIT_FILES, Folder
from gmmenum.report.formats import latex_file, to_csv, to_json
from gmmenum.report.html import page
from gmmenum.wording import counted

MOST_PATTERNS = 12


def save_bundle(path: Path, analysis: Analysis, panel: Panel, membership: pd.DataFrame) -> None:
    folder, fit = Folder(path, FIT_FILES), analysis.shown_fit()
    files: dict[str, str | bytes] = {"result.json": to_json(plain(analysis)), "classes.csv": to_csv(membership)}

    likeliest = membership["class"].dropna().to_numpy(int) - 1
    figures = {
        "criteria": criteria_figure(analysis),
        "trajectories": trajectories_figure(analysis),
        "solution": solution_figure(analysis, fit, (panel.data, likeliest)),
    }
    pictures = {}
    for name, drawn in figures.items():
        kinds = exported(drawn)
        pictures[name] = kinds["png"]
        files |= {f"{name}.{kind}": data for kind, data in kinds.items()}

    average = " at average covariates" * bool(analysis.data.covariates)
    chosen = solution.solution_document(analysis, fit) + solution.with_covariates(analysis, fit)
    tables = decision.decision_tables(analysis, all_criteria=False)
    document = [
        *decision.recommendation_section(analysis),
        *tables,
        *check_section(analysis),
        *map(Paragraph, dict.fromkeys(note for drawn in figures.values() for note in font_notes(drawn))),
        Picture(pictures["criteria"], "Information criteria against the class count. A ring marks each minimum."),
        Picture(
            pictures["trajectories"], f"Mean trajectories{average}, with class shares. ! marks a degenerate solution."
        ),
        *_class_sizes(analysis),
        *chosen[:2],
        Picture(
            pictures["solution"],
            f"Class means{average * (fit.model != 'u')} with 95% intervals, over the curves of up to {MOST_CURVES} "
            "people drawn at random from each class.",
        ),
        *chosen[2:],
        *decision.sample_section(analysis),
        *_missing_data(panel),
        *write_up.methods(analysis, fit),
        *write_up.checklist(analysis, fit),
        *_provenance(analysis),
    ]
    files["tables.tex"] = latex_file([*tables, *chosen, *decision.sample_section(analysis)])
    files["report.html"] = page("Growth mixture class enumeration", document)
    folder.write_all(files)


def _class_sizes(analysis: Analysis) -> Document:
    rows = [
        [solution.solution_title(fit), ", ".join(f"{count:,}" for count in fit.assigned)]
        for fit in analysis.fits
        if fit.assigned and fit.classes > 1
    ]
    return [Heading("Class sizes"), Grid(["Solution", "People by most likely class"], rows, {0, 1})] if rows else []


def _missing_data(panel: Panel) -> Document:
    found, n = patterns(panel), len(panel.data)
    if len(found) == 1:
        return [Heading("Missing data"), Paragraph("Everyone analysed has every wave, so nobody dropped out.")]
    rows = [
        ["".join("●" if seen else "○" for seen in pattern), f"{count:,}", f"{count / n:.1%}"]
        for pattern, count in found[:MOST_PATTERNS]
    ]
    if rest := sum(count for _, count in found[MOST_PATTERNS:]):
        rows.append([counted(len(found) - MOST_PATTERNS, "other pattern"), f"{rest:,}", f"{rest / n:.1%}"])
    document: Document = [Heading("Missing data"), Grid(["Waves (● seen, ○ missing)", "People", "Share"], rows)]
    who = "had fewer visits than the median person" if panel.data.personal_times else "lack the last wave"
    document.append(Paragraph(f"{counted(int(left_early(panel).sum()), 'person', 'people')} left early: they {who}."))
    contrasts = [
        [each.name, figure(each.stayers), figure(each.leavers), fixed(each.standardised_difference, 2), p_value(each.p)]
        for each in dropout_contrasts(panel)
    ]
    if contrasts:
        document += [
            Grid(["What predicts dropout", "Mean, stayed", "Mean, left", "Difference in SDs", "p"], contrasts),
            Paragraph(
                "Each p is from a z test of that variable alone. The model allows dropout to depend on earlier "
                "waves and on its covariates."
            ),
        ]
    return document


def _provenance(analysis: Analysis) -> Document:
    provenance = analysis.provenance
    versions = ", ".join(f"{name} {version}" for name, version in provenance.versions.items())
    return [
        Heading("To repeat this analysis"),
        Paragraph(provenance.command),
        Paragraph(
            f"Seed {analysis.settings.seed}. Versions: {versions}. SHA-256 of the data: {provenance.data_sha256}"
        ),
    ]
