"""The figures of an analysis."""

import os
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.criteria import criterion_name, value
from gmmenum.enumeration.fits import Curves, Fit
from gmmenum.model.observations import Observations
from gmmenum.model.spec import model_name
from gmmenum.report.drawing import panels, series
from gmmenum.report.frames import Z_95
from gmmenum.wording import classes

MOST_CURVES = 60  # people drawn in each class
MOST_COLUMNS = 4


def criteria_figure(analysis: Analysis) -> Figure:
    models = analysis.settings.models
    with panels(1, len(models), 1.9) as (figure, (row,)):
        for axes, model in zip(row, models, strict=True):
            fits = [fit for fit in analysis.fits_of(model) if fit.loglik is not None]
            for index, name in enumerate(("aic", "bic", "abic")):
                points = {fit.classes: value(fit, name) or 0.0 for fit in fits}
                axes.plot(list(points), list(points.values()), label=criterion_name(name), **series(index))
                if (best := analysis.choices[model][name]) is not None:
                    axes.plot(best, points[best], "o", markersize=9, fillstyle="none", color=series(index)["color"])
            axes.set(title=model_name(model), xlabel="Classes")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        row[0].set_ylabel("Criterion (lower is better)")
        figure.legend(*row[0].get_legend_handles_labels(), loc="upper center", ncols=3)
    return figure


def _label_axes(figure: Figure, analysis: Analysis, axes: Axes) -> None:
    names = [wave.name for wave in analysis.data.waves]
    stem = os.path.commonprefix(names).rstrip("_-. 0")  # noqa: RUF071
    figure.supxlabel((analysis.request.time or "Time")[:60], fontsize=8, y=0.08 / figure.get_figheight())
    figure.supylabel((analysis.request.outcome or stem or "Outcome")[:40], fontsize=8)
    whole = all(time.is_integer() for time in analysis.data.times) and bool(analysis.data.times)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=whole))
    axes.yaxis.set_major_locator(MaxNLocator(5))


def _draw_mean(axes: Axes, curves: Curves, k: int) -> None:
    axes.plot(curves.times, curves.means[k], markevery=ceil(len(curves.times) / 8), **series(k))


def trajectories_figure(analysis: Analysis) -> Figure:
    counts, models = analysis.settings.counts, analysis.settings.models
    n_columns = min(len(counts), MOST_COLUMNS)
    rows_each = ceil(len(counts) / n_columns)
    with panels(rows_each * len(models), n_columns, 1.35, ceil(counts[-1] / 6)) as (figure, grid):
        for at, model in enumerate(models):
            own = [axes for row in grid[at * rows_each : (at + 1) * rows_each] for axes in row]
            for axes, fit in zip(own, analysis.fits_of(model), strict=False):
                shares = "/".join(f"{100 * share:.0f}" for share in fit.proportions or [])
                detail = f"{shares}%" if 1 < fit.classes < 5 and shares else classes(fit.classes)
                axes.set_title(f"{model.upper()}: {detail}{' !' * fit.degenerate}", y=1)
                for k in range(fit.classes):
                    if fit.curves:
                        _draw_mean(axes, fit.curves, k)
            for axes in own[len(counts) :]:
                axes.set_visible(False)
        _label_axes(figure, analysis, grid[0][0])
        keys = [Line2D([], [], label=f"Class {k + 1}", **series(k)) for k in range(counts[-1])]
        figure.legend(handles=keys, loc="upper center", ncols=min(len(keys), 6))
    return figure


def solution_figure(
    analysis: Analysis, fit: Fit, people: tuple[Observations, NDArray[np.intp]] | None = None
) -> Figure:
    """`people` holds the data, and each person's most likely class counted from 0."""
    fit.solution()
    assert fit.curves
    assert fit.proportions
    n_rows = ceil(fit.classes / MOST_COLUMNS)
    with panels(n_rows, ceil(fit.classes / n_rows), 2.2, legend_rows=0) as (figure, grid):
        for k, axes in enumerate(axes for row in grid for axes in row):
            if k >= fit.classes:
                axes.set_visible(False)
                continue
            if people:
                _draw_members(axes, people[0], np.flatnonzero(people[1] == k))
            means, margin = np.array(fit.curves.means[k]), Z_95 * np.array(fit.curves.standard_errors[k], float)
            axes.fill_between(
                fit.curves.times,
                means - margin,
                means + margin,
                color=series(k)["color"],
                alpha=0.35,
                linewidth=0,
                zorder=2,
            )
            _draw_mean(axes, fit.curves, k)
            axes.set_title(f"Class {k + 1} ({fit.proportions[k]:.1%})", y=1)
        _label_axes(figure, analysis, grid[0][0])
    return figure


def _draw_members(axes: Axes, data: Observations, members: NDArray[np.intp]) -> None:
    chosen = np.random.default_rng(0).permutation(members)[:MOST_CURVES]
    some = data.take(chosen)
    lines = np.split(np.column_stack([some.visit_times, some.values]), some.firsts[1:])
    axes.add_collection(LineCollection(lines, colors="0.78", linewidths=0.45, zorder=1))
