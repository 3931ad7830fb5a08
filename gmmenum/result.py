"""What `gmmenum.fit` returns."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from gmmenum.data.classifying import read_new_people
from gmmenum.data.files import Source
from gmmenum.data.panel import Panel
from gmmenum.data.request import Request
from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.fits import Fit
from gmmenum.enumeration.verdicts import Recommendation
from gmmenum.errors import InputError
from gmmenum.plain import plain
from gmmenum.report import frames
from gmmenum.report.decision import decision_document
from gmmenum.report.formats import render
from gmmenum.report.means import Members
from gmmenum.report.membership import membership_frame
from gmmenum.report.people import People
from gmmenum.report.presentation import Options, Presentation
from gmmenum.report.solution import has_classes, solution_heading, solution_tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gmmenum.relations import Relations

Missing = str | float | Iterable[str | float] | Mapping[str, object] | None


class Result:
    """An analysis. Where a method takes `model` and `classes`, the default is the recommended solution.

    `style` is any of `reference`, `class_names`, `time_label` and `outcome_label`.
    """

    def __init__(self, analysis: Analysis, panel: Panel | None = None) -> None:
        self.analysis, self._panel = analysis, panel

    @property
    def recommendation(self) -> Recommendation:
        return self.analysis.recommendation

    @property
    def table(self) -> pd.DataFrame:
        """One row for each model and class count, with every criterion."""
        return frames.fits_frame(self.analysis)

    @property
    def choices(self) -> pd.DataFrame:
        """The class count that each criterion picks, one row for each model."""
        return pd.DataFrame(self.analysis.choices, dtype="Int64").T

    @property
    def waves(self) -> pd.DataFrame:
        """Each wave's n, mean, SD, skew, and shares at the floor and ceiling."""
        return pd.DataFrame(plain(self.analysis.data.waves))

    def estimates(self, model: str | None = None, classes: int | None = None, **style: Unpack[Options]) -> pd.DataFrame:
        """One row for each parameter, with its robust standard error and 95% interval."""
        fit = self.analysis.chosen(model, classes)
        return frames.estimates_frame(self.analysis, fit, Presentation.of(fit, style))

    def membership(
        self, model: str | None = None, classes: int | None = None, **style: Unpack[Options]
    ) -> pd.DataFrame:
        """Every input person's most likely class and posterior probabilities; empty for those left out."""
        if self._panel is None:
            raise InputError("A saved result holds no person's data. Use classify(data), or with_data(data) first.")
        fit = self.analysis.chosen(model, classes)
        posteriors = People(self.analysis, self._panel).posteriors(fit)
        return membership_frame(self._panel, posteriors, Presentation.of(fit, style).class_names)

    def with_data(
        self,
        data: Source,
        *,
        id: str | None = None,
        missing: Missing = None,
        names: str | Iterable[str] | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> "Result":
        """A saved result, joined again to the `data` that it was fitted to. Other data are refused."""
        from gmmenum.threestep.fitted import check_people, read_fitted

        waves = [wave.name for wave in self.analysis.data.waves]
        given = Request.from_arguments(waves=waves, id=id, missing=missing, names=names, sheet=sheet, encoding=encoding)
        panel = read_fitted(data, self.analysis, given)[2]
        if fit := next(filter(has_classes, reversed(self.analysis.fits)), None):
            check_people(panel.data, fit, People(self.analysis, panel).posteriors(fit))
        return Result(self.analysis, panel)

    def classify(
        self,
        data: Source,
        model: str | None = None,
        classes: int | None = None,
        *,
        id: str | None = None,
        missing: Missing = None,
        names: str | Iterable[str] | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """As `membership`, for new people whose table has the columns that were analysed."""
        fit, fitted, summary = self.analysis.chosen(model, classes), self.analysis.request, self.analysis.data
        if fit.model == "u":
            summary = replace(summary, covariates=[])
        panel = read_new_people(
            data, fitted, summary, id=id, missing=missing, names=names, sheet=sheet, encoding=encoding
        )
        return membership_frame(panel, People(self.analysis, panel).posteriors(fit))

    def _members(self, fit: Fit) -> Members | None:
        return People(self.analysis, self._panel).members(fit) if self._panel else None

    def _reported(self, model: str | None, classes: int | None) -> Fit | None:
        """An analysis without any solution still has a report."""
        if model is None and classes is None:
            return fit if has_classes(fit := self.analysis.shown_fit()) else None
        return self.analysis.chosen(model, classes)

    def plot_criteria(self) -> "Figure":
        """The information criteria against the class count."""
        from gmmenum.report.figures import criteria_figure

        return criteria_figure(self.analysis)

    def plot_trajectories(self, **style: Unpack[Options]) -> "Figure":
        """The classes' mean trajectories, for every model and count."""
        from gmmenum.report.figures import trajectories_figure

        return trajectories_figure(self.analysis, self._members, Presentation.of(None, style))

    def plot_means(self, model: str | None = None, classes: int | None = None, **style: Unpack[Options]) -> "Figure":
        """The classes' fitted means in one panel, with observed means where the data are at hand."""
        from gmmenum.report.figures import means_figure

        fit = self.analysis.chosen(model, classes)
        return means_figure(self.analysis, fit, self._members(fit), Presentation.of(fit, style))

    def plot_solution(self, model: str | None = None, classes: int | None = None, **style: Unpack[Options]) -> "Figure":
        """Each class's mean and interval, over its members' own curves where the data are at hand."""
        from gmmenum.report.figures import solution_figure

        fit = self.analysis.chosen(model, classes)
        return solution_figure(self.analysis, fit, self._members(fit), Presentation.of(fit, style))

    def paragraphs(self, model: str | None = None, classes: int | None = None, **style: Unpack[Options]) -> str:
        """A paper's methods paragraph and results paragraph."""
        from gmmenum.report.results_text import results_paragraph
        from gmmenum.report.write_up import methods_paragraph

        fit = self._reported(model, classes)
        results = results_paragraph(
            self.analysis, fit, self._members(fit) if fit else None, Presentation.of(fit, style)
        )
        return f"{methods_paragraph(self.analysis, fit)}\n\n{results}\n"

    def render(
        self, format: str = "table", all_criteria: bool = False, estimates: bool = False, **style: Unpack[Options]
    ) -> str:
        """The command's output: table, json, csv, markdown or latex. `estimates` adds the recommended solution's."""
        presentation = Presentation.of(self._reported(None, None), style)
        return render(
            format,
            lambda: decision_document(self.analysis, all_criteria, estimates, presentation),
            lambda: self.table,
            lambda: plain(self.analysis),
        )

    def render_solution(
        self, model: str | None = None, classes: int | None = None, format: str = "table", **style: Unpack[Options]
    ) -> str:
        """One solution in full, as `gmmenum show` prints it."""
        fit = self.analysis.chosen(model, classes)
        presentation = Presentation.of(fit, style)
        return render(
            format,
            lambda: solution_heading(self.analysis, fit) + solution_tables(self.analysis, fit, presentation),
            lambda: frames.estimates_frame(self.analysis, fit, presentation),
            lambda: plain(fit),
        )

    def save(
        self,
        folder: str | Path,
        model: str | None = None,
        classes: int | None = None,
        *,
        mplus_data: bool = False,
        **style: Unpack[Options],
    ) -> None:
        """Write what `--out` writes. A saved result leaves out the parts that need people, unless `with_data`."""
        from gmmenum.report.bundle import save_bundle

        fit, people = self._reported(model, classes), People(self.analysis, self._panel) if self._panel else None
        save_bundle(Path(folder), self.analysis, fit, people, Presentation.of(fit, style), mplus_data)

    def __str__(self) -> str:
        return self.render()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from gmmenum.report.html import fragment

        return fragment(decision_document(self.analysis))

    def relate(self, data: Source, **options: Any) -> "Relations":
        """Relate the classes to other columns of the fitted `data`. The options are those of `gmmenum.relate`."""
        from gmmenum.relations import relate

        return relate(data, self, **options)
