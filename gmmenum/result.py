"""What `gmmenum.fit` returns."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gmmenum.data.classifying import read_new_people
from gmmenum.data.files import Source
from gmmenum.data.panel import Panel
from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.fits import Fit
from gmmenum.enumeration.verdicts import Recommendation
from gmmenum.errors import InputError
from gmmenum.estimation.classify import posteriors
from gmmenum.model.parameters import Floats, Parameters
from gmmenum.plain import plain
from gmmenum.report import frames
from gmmenum.report.decision import decision_document
from gmmenum.report.formats import render
from gmmenum.report.membership import membership_frame
from gmmenum.report.solution import solution_document

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gmmenum.relations import Relations


class Result:
    """An analysis. Where a method takes `model` and `classes`, the default is the recommended solution."""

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

    def estimates(self, model: str | None = None, classes: int | None = None) -> pd.DataFrame:
        """One row for each parameter, with its robust standard error and 95% interval."""
        return frames.estimates_frame(self.analysis, self.analysis.select(model, classes))

    def membership(self, model: str | None = None, classes: int | None = None) -> pd.DataFrame:
        """Every input person's most likely class and posterior probabilities; empty for those left out."""
        if self._panel is None:
            raise InputError("A saved result holds no person's data. Use classify(data) instead.")
        return self._membership(self._panel, self.analysis.select(model, classes))

    def classify(
        self,
        data: Source,
        model: str | None = None,
        classes: int | None = None,
        *,
        id: str | None = None,
        missing: str | float | Iterable[str | float] | Mapping[str, object] | None = None,
        names: str | Iterable[str] | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """As `membership`, for new people whose table has the columns that were analysed."""
        fit, fitted, summary = self.analysis.select(model, classes), self.analysis.request, self.analysis.data
        if fit.model == "u":
            summary = replace(summary, covariates=[])
        panel = read_new_people(
            data, fitted, summary, id=id, missing=missing, names=names, sheet=sheet, encoding=encoding
        )
        return self._membership(panel, fit)

    def _posteriors(self, panel: Panel, fit: Fit, estimates: Parameters | None = None) -> Floats:
        solution, data = fit.solution(), panel.data
        if fit.model == "u":
            data = replace(data, covariates=data.covariates[:, :0], roles=())
        return posteriors(
            fit.spec, estimates or solution.estimates, solution.origin, self.analysis.cohort.centred(data)
        )

    def _membership(self, panel: Panel, fit: Fit) -> pd.DataFrame:
        return membership_frame(panel, self._posteriors(panel, fit))

    def plot_criteria(self) -> "Figure":
        """The information criteria against the class count."""
        from gmmenum.report.figures import criteria_figure

        return criteria_figure(self.analysis)

    def plot_trajectories(self) -> "Figure":
        """The classes' mean trajectories, for every model and count."""
        from gmmenum.report.figures import trajectories_figure

        return trajectories_figure(self.analysis)

    def plot_solution(self, model: str | None = None, classes: int | None = None) -> "Figure":
        """Each class's mean and interval, over its members' own curves where the data are at hand."""
        from gmmenum.report.figures import solution_figure

        fit = self.analysis.select(model, classes)
        if self._panel is None:
            return solution_figure(self.analysis, fit)
        likeliest = self._membership(self._panel, fit)["class"].dropna().to_numpy(int) - 1
        return solution_figure(self.analysis, fit, (self._panel.data, likeliest))

    def render(self, format: str = "table", all_criteria: bool = False, estimates: bool = False) -> str:
        """The command's output: table, json, csv, markdown or latex. `estimates` adds the recommended solution's."""
        return render(
            format,
            lambda: decision_document(self.analysis, all_criteria, estimates),
            lambda: self.table,
            lambda: plain(self.analysis),
        )

    def render_solution(self, model: str | None = None, classes: int | None = None, format: str = "table") -> str:
        """One solution in full, as `gmmenum show` prints it."""
        fit = self.analysis.select(model, classes)
        return render(
            format,
            lambda: solution_document(self.analysis, fit),
            lambda: self.estimates(model, classes),
            lambda: plain(fit),
        )

    def save(self, folder: str | Path) -> None:
        """Write what `--out` writes: result.json, classes.csv, report.html, tables and figures."""
        from gmmenum.report.bundle import save_bundle

        if self._panel is None:
            raise InputError("A saved result holds no person's data, so its report cannot be written again.")
        fit = self.analysis.shown_fit()
        save_bundle(Path(folder), self.analysis, self._panel, self._membership(self._panel, fit))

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
