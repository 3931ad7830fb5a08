"""The figure of docs/reproduction.md."""

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from paper_verdicts import AGREES

from gmmenum.report.drawing import COLOURS, PAGE_WIDTH, STYLE

TICKS = (0, 0.01, 0.05, 0.2, 0.4, 0.8)


def save_figure(sizes, ratios, path):
    """`sizes` are the verdicts on effect sizes, and `ratios` each fit's likelihood ratio under GP and DE."""
    with style.context(STYLE):
        figure = Figure(figsize=(PAGE_WIDTH, 3.4), layout="constrained")
        left, right = figure.subplots(1, 2)
        for agrees, label, marker in (True, "Within error", "o"), (False, "Differs", "X"):
            own = [each for each in sizes if (each.verdict == AGREES) == agrees]
            paper, ours, low, high = np.sqrt([[each.paper, each.ours, *each.interval] for each in own]).T
            looks = {"color": COLOURS[not agrees], "elinewidth": 0.6, "markersize": 4.5, "label": label}
            left.errorbar(paper, ours, [ours - low, high - ours], fmt=marker, **looks)
        left.set(xlabel="The paper's η²", ylabel="Ours, with its 95% interval", title="Effect sizes in both studies")
        left.set_xticks(np.sqrt(TICKS), TICKS)
        left.set_yticks(np.sqrt(TICKS), TICKS)
        left.legend(loc="lower right", handlelength=1)
        right.plot(ratios["gp"], ratios["de"], ".", color=COLOURS[0], markersize=2, alpha=0.25, markeredgewidth=0)
        right.set(xlabel="GP-GMM", ylabel="DE-GMM", title="Likelihood ratio, two classes against one")
        for axes in left, right:
            axes.axline((0, 0), slope=1, color="0.6", linewidth=0.6, zorder=0)
        figure.savefig(path, dpi=150)
