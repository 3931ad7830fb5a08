"""The figure of a simulation: percent correct against N."""

from matplotlib.figure import Figure

from gmmenum.enumeration.criteria import criterion_name
from gmmenum.model.spec import model_name
from gmmenum.montecarlo.outcome import ENOUGH_POWER, Outcome
from gmmenum.report.drawing import panels, series

MOST_ROWS = 24


def rate_figure(outcome: Outcome) -> Figure:
    cells, is_power = outcome.cells, outcome.about.purpose != "study"
    criteria, sizes = cells["criterion"].unique(), sorted(cells["n"].unique())
    models = [model for model in cells["model"].unique() if model != "recommended"]
    groups = list(cells.groupby(["vary", "separation", "pseudo_r2"], sort=False, dropna=False))[:MOST_ROWS]
    with panels(len(groups), len(criteria), 1.7 if len(groups) < 3 else 0.8) as (figure, grid):
        for row, ((vary, separation, pseudo_r2), part) in zip(grid, groups, strict=True):
            for axes, criterion in zip(row, criteria, strict=True):
                for model, line in part[part["criterion"] == criterion].groupby("model", sort=False):
                    style = series(models.index(model)) if model in models else {"color": "black", "marker": "D"}
                    axes.plot(
                        [sizes.index(n) for n in line["n"]], line["correct"], label=model_name(str(model)), **style
                    )
                if is_power:
                    axes.axhline(ENOUGH_POWER, color="0.6", linewidth=0.6, zorder=0)
                if row is grid[0]:
                    axes.set_title("Recommended" if criterion == "recommendation" else criterion_name(criterion))
            labels = ["% correct"]
            if part["separation"].notna().all():
                labels = [f"MD {separation:g}, R² {pseudo_r2:g}", *[str(vary)] * (cells["vary"].nunique() > 1), *labels]
            row[0].set_ylabel("\n".join(labels), fontsize=7)
        grid[0][0].set(ylim=(-5, 105), xlim=(-0.4, len(sizes) - 0.6), yticks=[0, 50, 100])
        for axes in grid[-1]:
            axes.set_xticks(range(len(sizes)), map(str, sizes), rotation=90 * (len(sizes) > 3), fontsize=7)
        figure.supxlabel("N", fontsize=8, y=0.02 / figure.get_figheight())
        figure.legend(*grid[0][-1].get_legend_handles_labels(), loc="upper center", ncols=3)
    return figure
