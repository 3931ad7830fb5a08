"""The check against freer models."""

import re

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.verdicts import Rival
from gmmenum.report.document import Document, Grid, Heading, Paragraph

N_BEST = 2


def check_section(analysis: Analysis) -> Document:
    if not (check := analysis.check):
        return []
    best, shown = check.rivals[0], list[Rival]()
    # With one class, a model whose classes may differ more is no other model.
    rivals = [each for each in check.rivals if each.classes > 1 or "--vary" not in each.options]
    for rank, rival in enumerate(rivals):
        # Of the rivals that free one thing, only the best for each option.
        aspects = [_aspect(each) for each in shown if each.n_freed == 1]
        if rank < N_BEST or not rival.n_freed or (rival.n_freed == 1 and _aspect(rival) not in aspects):
            shown.append(rival)
    rows = [
        [
            re.sub(r"\ba ", "", rival.name.replace(" and ", ", ")),
            f"{rival.classes}{'+' * (rival.classes == len(rival.bics) > 1)}",
            f"{rival.bic:.0f}",
            f"{rival.bic - best.bic:.0f}",
        ]
        for rival in shown
    ]
    caveat = " K is the count with the lowest BIC; + marks the most that was tried." * any(
        "+" in row[1] for row in rows
    )
    caveat += " These BICs do not compare with those above." * (not check.comparable)
    return [
        Heading("Check: the count under freer models, without covariates"),
        Grid(["Model within classes", "K", "BIC", "Above"], rows),
        Paragraph(check.verdict + caveat),
    ]


def _aspect(rival: Rival) -> str:
    return [word for word in rival.options.split() if word.startswith("--") and word != "--random"][-1]
