"""The check against freer models."""

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.verdicts import Rival
from gmmenum.report.document import Document, Grid, Heading, Paragraph

N_BEST = 2


def check_section(analysis: Analysis) -> Document:
    if not (check := analysis.check):
        return []
    best, shown = check.rivals[0], list[Rival]()
    for rank, rival in enumerate(check.rivals):
        # Of the rivals that free one thing, only the best for each option.
        aspects = [_aspect(each) for each in shown if each.n_freed == 1]
        if rank < N_BEST or not rival.n_freed or (rival.n_freed == 1 and _aspect(rival) not in aspects):
            shown.append(rival)
    rows = [[rival.name, str(rival.classes), f"{rival.bic:.0f}", f"{rival.bic - best.bic:.0f}"] for rival in shown]
    caveat = " These BICs do not compare with those above." * (not check.comparable)
    return [
        Heading("Check: the count under freer models, without covariates"),
        Grid(["Model within classes", "Classes", "BIC", "Above the best"], rows),
        Paragraph(check.verdict + caveat),
    ]


def _aspect(rival: Rival) -> str:
    return [word for word in rival.options.split() if word.startswith("--") and word != "--random"][-1]
