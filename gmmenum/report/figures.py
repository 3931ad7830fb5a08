"""The figures of an analysis."""

import os
import textwrap
from collections.abc import Callable
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.criteria import criterion_name, value
from gmmenum.enumeration.fits import Fit
from gmmenum.model.spec import model_name
from gmmenum.report.drawing import panels, series
from gmmenum.report.means import Curve, Members, fitted_curves, observed_means
from gmmenum.report.presentation import Presentation
from gmmenum.report.solution import has_classes
from gmmenum.wording import classes

MOST_CURVES = 60  # people drawn in each class
MOST_COLUMNS = 4


def criteria_figure(analysis: Analysis) -> Figure:
    models = analysis.settings.models
    with panels(1, len(models), 1.9) as (figure, (row,)):
        for axes, model in zip(row, models, strict=True):
            fits = [fit for fit in analysis.fits_of(model) if fit.loglik is not None]
            for index, name in enumerate(("aic", "bic", "abic")):
                points = {fit.classes: found for fit in fits if (found := value(fit, name)) is not None}
                axes.plot(list(points), list(points.values()), label=criterion_name(name), **series(index))
                if (best := analysis.choices[model][name]) is not None and best in points:
                    axes.plot(best, points[best], "o", markersize=9, fillstyle="none", color=series(index)["color"])
            axes.set(title=model_name(model), xlabel="Classes")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        row[0].set_ylabel("Criterion (lower is better)")
        figure.legend(*row[0].get_legend_handles_labels(), loc="upper center", ncols=3)
    return figure


def _label_axes(figure: Figure, analysis: Analysis, axes: Axes, style: Presentation) -> None:
    request, sources = analysis.request, analysis.data.sources
    names = sources.outcomes if sources else [wave.name for wave in analysis.data.waves]
    stem = os.path.commonprefix(names).rstrip("_-. 0123456789")  # noqa: RUF071
    time = f"Time ({request.time_unit})" if request.time_unit else request.time or "Time"
    figure.supxlabel(style.time_label or time[:60], fontsize=8, y=0.08 / figure.get_figheight())
    outcome = style.outcome_label or (request.outcome or stem or "Outcome")[:40]
    figure.supylabel(
        textwrap.fill(outcome, int(14 * figure.get_figheight())), fontsize=8, x=0.15 / figure.get_figwidth()
    )
    whole = all(time.is_integer() for time in analysis.data.times) and bool(analysis.data.times)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole))
    axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))


def _draw_mean(axes: Axes, curve: Curve, k: int) -> None:
    axes.plot(curve.times, curve.means, markevery=ceil(len(curve.times) / 8) or None, **series(k))


def _draw_band(axes: Axes, curve: Curve, k: int, alpha: float) -> None:
    axes.fill_between(curve.times, curve.lower, curve.upper, color=series(k)["color"], alpha=alpha, lw=0, zorder=1.5)


def _class_title(fit: Fit, k: int, style: Presentation, width: int) -> str:
    assert fit.proportions
    return textwrap.fill(f"{style.title(k)} ({fit.proportions[k]:.1%})", width, max_lines=2, placeholder="...")


def trajectories_figure(analysis: Analysis, members: Callable[[Fit], Members | None], style: Presentation) -> Figure:
    counts, models = analysis.settings.counts, analysis.settings.models
    n_columns = min(len(counts), MOST_COLUMNS)
    rows_each = ceil(len(counts) / n_columns)
    most = max((fit.classes for fit in analysis.fits if has_classes(fit)), default=1)
    with panels(rows_each * len(models), n_columns, 1.35, ceil(most / 6)) as (figure, grid):
        for at, model in enumerate(models):
            own = [axes for row in grid[at * rows_each : (at + 1) * rows_each] for axes in row]
            for axes, fit in zip(own, analysis.fits_of(model), strict=False):
                shares = "/".join(f"{100 * share:.0f}" for share in fit.proportions or [])
                detail = f"{shares}%" if 1 < fit.classes < 5 and has_classes(fit) else classes(fit.classes)
                axes.set_title(f"{model.upper()}: {detail}{' !' * fit.degenerate}", y=1)
                if not has_classes(fit):
                    axes.text(0.5, 0.5, "No solution", ha="center", color="0.4", transform=axes.transAxes)
                    continue
                for k, curve in enumerate(fitted_curves(fit, members(fit) if fit.classes > 1 else None)):
                    _draw_mean(axes, curve, k)
            for axes in own[len(counts) :]:
                axes.set_visible(False)
        _label_axes(figure, analysis, grid[0][0], style)
        keys = [Line2D([], [], label=f"Class {k + 1}", **series(k)) for k in range(most)]
        figure.legend(handles=keys, loc="upper center", ncols=min(len(keys), 6))
    return figure


def means_figure(analysis: Analysis, fit: Fit, members: Members | None, style: Presentation) -> Figure:
    """The classes together: lines for fitted means, and markers for observed ones."""
    titles = [_class_title(fit, k, style, 60) for k in range(fit.classes)]
    n_rows = ceil(fit.classes / max(1, 80 // (max(map(len, titles)) + 9)))
    with panels(1, 1, 3, n_rows, width=5.5) as (figure, ((axes,),)):
        for k, curve in enumerate(fitted_curves(fit, members)):
            _draw_band(axes, curve, k, 0.15)
            axes.plot(curve.times, curve.means, **series(k, marker=""))
        for k, (times, means) in enumerate(observed_means(fit, members) if members else []):
            axes.plot(times, means, **series(k, linestyle="", markersize=4.5, fillstyle="none"))
        marker = {"fillstyle": "none"} if members else {"marker": ""}
        keys = [Line2D([], [], **series(k, **marker)) for k in range(fit.classes)]
        figure.legend(keys, titles, loc="upper center", ncols=ceil(fit.classes / n_rows))
        key = "Lines: fitted means, with 95% intervals." + " Markers: observed means." * bool(members)
        axes.set_title(key, y=1, fontsize=7, color="0.35")
        _label_axes(figure, analysis, axes, style)
    return figure


def solution_figure(analysis: Analysis, fit: Fit, members: Members | None, style: Presentation) -> Figure:
    n_rows, curves = ceil(fit.classes / MOST_COLUMNS), fitted_curves(fit, members)
    n_columns = ceil(fit.classes / n_rows)
    with panels(n_rows, n_columns, 2.2, legend_rows=int(bool(style.class_names))) as (figure, grid):
        for k, axes in enumerate(axes for row in grid for axes in row):
            if k >= fit.classes:
                axes.set_visible(False)
                continue
            if members:
                _draw_people(axes, members, k)
            _draw_band(axes, curves[k], k, 0.35)
            _draw_mean(axes, curves[k], k)
            axes.set_title(_class_title(fit, k, style, min(90 // n_columns, 50)), y=1)
        _label_axes(figure, analysis, grid[0][0], style)
    return figure


def _draw_people(axes: Axes, members: Members, k: int) -> None:
    some = members.data.take(np.random.default_rng(0).permutation(np.flatnonzero(members.likeliest == k))[:MOST_CURVES])
    lines = np.split(np.column_stack([some.visit_times, some.values]), some.firsts[1:])
    axes.add_collection(LineCollection(lines, colors="0.78", linewidths=0.45, zorder=1))
