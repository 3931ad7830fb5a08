"""Everything that `fit --out` and `show --out` write."""

from pathlib import Path

from gmmenum.data.missingness import dropout_contrasts, left_early, patterns
from gmmenum.data.panel import Panel
from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.fits import Fit
from gmmenum.errors import InputError
from gmmenum.plain import plain
from gmmenum.report import decision, figures, mplus, solution, write_up
from gmmenum.report.check import check_section
from gmmenum.report.document import Document, Grid, Heading, Paragraph, Picture, figure, fixed, p_value
from gmmenum.report.drawing import exported, font_notes
from gmmenum.report.folder import FIT_FILES, Folder
from gmmenum.report.formats import latex_file, to_csv, to_json
from gmmenum.report.html import page
from gmmenum.report.means import Members, is_adjusted, is_transformed
from gmmenum.report.membership import membership_frame
from gmmenum.report.people import People
from gmmenum.report.presentation import Presentation
from gmmenum.report.results_text import results_paragraph
from gmmenum.wording import counted

MOST_PATTERNS = 12
Files = dict[str, str | bytes]


def save_bundle(
    path: Path, analysis: Analysis, fit: Fit | None, people: People | None, style: Presentation, mplus_data: bool
) -> None:
    """`fit` is the solution to report, if there is one. Without `people`, the parts that need them are left out."""
    if not people and mplus_data:
        raise InputError("--mplus-data needs the data that were fitted. Give them with --data.")
    if not people and (path / "classes.csv").exists():
        raise InputError(
            f"{path} holds a classes.csv, which cannot be written again without the data. Give them with --data, or "
            "choose another folder with --out."
        )
    folder, members = Folder(path, FIT_FILES), people.members(fit) if people and fit else None
    methods, results = write_up.methods_paragraph(analysis, fit), results_paragraph(analysis, fit, members, style)
    files: Files = {"result.json": to_json(plain(analysis)), "paragraphs.txt": f"{methods}\n\n{results}\n"}
    if people and fit:
        files["classes.csv"] = to_csv(membership_frame(people.panel, people.posteriors(fit), style.class_names))

    drawn = {
        "criteria": figures.criteria_figure(analysis),
        "trajectories": figures.trajectories_figure(analysis, people.members if people else lambda each: None, style),
    }
    if fit:
        drawn["means"] = figures.means_figure(analysis, fit, members, style)
        drawn["solution"] = figures.solution_figure(analysis, fit, members, style)
    captions, pictures = _captions(analysis, fit, bool(people)), {}
    for name, each in drawn.items():
        kinds = exported(each)
        pictures[name] = Picture(kinds["png"], captions[name])
        files |= {f"{name}.{kind}": data for kind, data in kinds.items()}

    heading: Document = []
    chosen: Document = []
    in_mplus: Document = []
    if fit:
        heading = solution.solution_heading(analysis, fit)
        chosen = solution.solution_tables(analysis, fit, style) + solution.with_covariates(analysis, fit, style)
        in_mplus, mplus_files = _mplus(analysis, fit, members, mplus_data)
        files |= mplus_files
    tables = decision.decision_tables(analysis, all_criteria=False) + check_section(analysis)
    document = [
        *decision.recommendation_section(analysis),
        *_other_choice(analysis, fit),
        *tables,
        *map(Paragraph, dict.fromkeys(note for each in drawn.values() for note in font_notes(each))),
        pictures.pop("criteria"),
        pictures.pop("trajectories"),
        *_class_sizes(analysis),
        *heading,
        *pictures.values(),
        *chosen,
        *decision.sample_section(analysis),
        *(_missing_data(people.panel) if people else []),
        *(Heading("Methods paragraph"), Paragraph(methods), Heading("Results paragraph"), Paragraph(results)),
        *write_up.checklist(analysis, fit, bool(people)),
        *in_mplus,
        *_provenance(analysis),
    ]
    files["tables.tex"] = latex_file([*tables, *heading, *chosen, *decision.sample_section(analysis)])
    files["report.html"] = page("Growth mixture class enumeration", document)
    folder.write_all(files)


def _captions(analysis: Analysis, fit: Fit | None, has_people: bool) -> dict[str, str]:
    stated = " of the stated model" * bool(analysis.check)
    reach = "Without the data, every curve spans the whole study, whether or not its class was seen throughout."
    reach = "Each curve spans the times at which its class's people were seen." if has_people else reach
    usual = next(filter(solution.has_classes, reversed(analysis.fits)), None)
    captions = {
        "criteria": f"Information criteria{stated} against the class count. A ring marks each one's choice.",
        "trajectories": f"Fitted means{stated}, with class shares. ! marks a degenerate solution. {reach} "
        + (solution.about_means(usual) if usual else ""),
    }
    if fit is None:
        return captions
    observed = own = ""
    if has_people:
        observed = (
            f" Markers are observed means{' in ten periods' * (not analysis.data.times)}, weighted by "
            f"posterior probability{' and survey weight' * bool(analysis.request.weight)}"
            f"{', taken on the transformed scale and carried back' * is_transformed(fit)}"
            f"{', and adjusted to average covariates' * is_adjusted(fit)}. They can depart from the lines through "
            "misfit, or where dropout depends on earlier outcomes."
        )
        own = f", over the curves of up to {figures.MOST_CURVES} people drawn at random from each most likely class"
    lead, about = "Each class's fitted mean with its 95% interval", solution.about_means(fit)
    return captions | {"means": f"{lead}.{observed} {reach} {about}", "solution": f"{lead}{own}. {about}"}


def _other_choice(analysis: Analysis, fit: Fit | None) -> Document:
    if fit is None or (analysis.recommendation.classes and fit is analysis.select()):
        return []
    title = solution.solution_title(fit, fit is analysis.adopted)
    return [Paragraph(f"This report shows {title}, which is not the recommended solution.")]


def _mplus(analysis: Analysis, fit: Fit, members: Members | None, with_data: bool) -> tuple[Document, Files]:
    heading, data = Heading("The same model in Mplus"), members.data if members else None
    if reason := mplus.why_not(analysis, fit, data):
        return [heading, Paragraph(f"There is no Mplus input file. {reason}")], {}
    files: Files = {"mplus.inp": mplus.InputFile(analysis, fit, data).text()}
    if with_data and data is not None:
        files[mplus.DATA_FILE] = mplus.data_file(fit, data)
    text = (
        "mplus.inp states this solution for Mplus, with our estimates as starting values. It is untested: we could "
        "not run Mplus. Its first lines say how to get the data file that it reads."
    )
    return [heading, Paragraph(text)], files


def _class_sizes(analysis: Analysis) -> Document:
    rows = [
        [solution.solution_title(fit, fit is analysis.adopted), " / ".join(f"{count:,}" for count in fit.assigned)]
        for fit in filter(None, [*analysis.fits, analysis.adopted])
        if fit.assigned and fit.classes > 1 and solution.has_classes(fit)
    ]
    return [Heading("Class sizes"), Grid(["Solution", "People by most likely class"], rows, {0, 1})] if rows else []


def _missing_data(panel: Panel) -> Document:
    found, n = patterns(panel), len(panel.data)
    if len(found) == 1:
        alike = "the same number of visits" if panel.data.personal_times else "every wave, so nobody dropped out"
        return [Heading("Missing data"), Paragraph(f"Everyone analysed has {alike}.")]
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
                "Each p is from a z test of that variable alone, without any survey design. The model "
                "allows dropout to depend on earlier waves and on its covariates."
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
