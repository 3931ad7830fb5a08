"""The figure of `compare`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from gmmenum.checking.compare import Ranking
from gmmenum.report.comparison import short_words
from gmmenum.report.drawing import panels, series

N_COLOURED = 5


def comparison_figure(rankings: Sequence[Ranking]) -> Figure:
    with panels(len(rankings), 2, 3.2, legend_rows=0, sharey=False) as (figure, grid):
        for (axes, key), ranking in zip(grid, rankings, strict=True):
            for rank, model in enumerate(ranking.models):
                above = np.array(model.bics, float) - ranking.models[0].bic
                counts = np.arange(1, len(above) + 1)
                if rank >= N_COLOURED:
                    axes.plot(counts, above, color="0.85", linewidth=0.5, zorder=0)
                    continue
                axes.plot(counts, above, label=f"{rank + 1}. {' / '.join(short_words(model.spec))}", **series(rank))
                axes.plot(
                    model.classes,
                    above[model.classes - 1],
                    "o",
                    markersize=9,
                    fillstyle="none",
                    color=series(rank)["color"],
                )
            # The differences that matter are small beside those of the worst models.
            axes.set_yscale("symlog", linthresh=10)
            axes.set(
                xlabel="Classes",
                ylabel="BIC above the lowest",
                title=f"Likelihoods as {ranking.measure}" * (len(rankings) > 1),
            )
            axes.set_ylim(bottom=-1)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            axes.yaxis.set_major_formatter(ScalarFormatter())
            key.axis("off")
            title = "Growth / random / vary / residuals / outcome"
            key.legend(
                *axes.get_legend_handles_labels(),
                title=title,
                loc="center left",
                bbox_to_anchor=(-0.42, 0.5),
                fontsize=7,
                alignment="left",
            )
    return figure
