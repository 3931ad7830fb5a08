"""The findings of `gmmenum relate` as tidy data frames."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gmmenum.report.relations import by_level, shown_levels
from gmmenum.threestep.findings import Distal, Findings, Predictors

LIMITS = ("estimate", "se", "lower", "upper")
LABELS = ("role", "variable", "level", "quantity", "class", "against")
COLUMNS = [*LABELS, *LIMITS, "log_odds", "log_odds_se", "chi2", "df", "p", "p_holm", "method", "n"]
Row = dict[str, Any]


def _predictor_rows(predictors: Predictors) -> Iterator[Row]:
    """Each pair comes once, and against the reference class where it has that."""
    pairs = [
        *predictors.odds_ratios,
        *(each for each in predictors.contrasts if predictors.reference not in each.classes),
    ]
    for test in predictors.tests:
        yield {"variable": test.name, "quantity": f"{test.kind} test", "chi2": test.chi2, "df": test.df, "p": test.p}
        levels = dict(zip(test.terms, test.levels[1:], strict=True)) if test.levels else {}
        for each in (each for term in test.terms for each in pairs if each.term == term):
            yield {
                "variable": test.name,
                "level": levels.get(each.term),
                "quantity": "odds ratio",
                "class": each.classes[0],
                "against": each.classes[1],
                "estimate": each.odds_ratio,
                "log_odds": each.coefficient,
                "log_odds_se": each.standard_error,
                **{name: getattr(each, name) for name in ("lower", "upper", "p", "p_holm")},
            }


def _distal_rows(distal: Distal) -> Iterator[Row]:
    def rows(quantity: str, *figures: Any) -> Iterator[Row]:
        for level, values in zip(shown_levels(distal), by_level(*figures), strict=True):
            yield {"quantity": quantity, "level": level or None, **dict(zip(LIMITS, values, strict=True))}

    yield {"quantity": "wald test", "chi2": distal.chi2, "df": distal.df, "p": distal.p}
    for k, figures in enumerate(zip(distal.means, distal.standard_errors, distal.lower, distal.upper, strict=True)):
        yield from (row | {"class": k + 1} for row in rows("share" if distal.levels else "mean", *figures))
    for pair in distal.pairs:
        between = {"class": pair.classes[0], "against": pair.classes[1]}
        test = {name: getattr(pair, name) for name in ("chi2", "df", "p", "p_holm")}
        # With several levels, the test is of them all together.
        if distal.kind == "categorical":
            yield {"quantity": "pairwise test", **between, **test}
            test = {}
        differences = rows("difference", pair.difference, pair.standard_error, pair.lower, pair.upper)
        yield from (row | between | test for row in differences)


def estimates_frame(findings: Findings) -> pd.DataFrame:
    rows = []
    if predictors := findings.predictors:
        about = {"role": "predictor", "method": predictors.method, "n": predictors.n}
        rows += [row | about for row in _predictor_rows(predictors)]
    for distal in findings.distals:
        about = {"role": "distal", "variable": distal.name, "method": distal.method, "n": distal.n}
        rows += [row | about for row in _distal_rows(distal)]
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(("class", "against", "df"), "Int64"))


def characteristics_frame(findings: Findings) -> pd.DataFrame:
    """The rows for everyone have no class."""
    rows = [
        {
            "variable": each.name,
            "level": each.level,
            "class": k + 1 if k < findings.classes.count else None,
            "n": count,
            **({"share": each.means[k]} if each.sds is None else {"mean": each.means[k], "sd": each.sds[k]}),
            "missing": None if k < findings.classes.count else each.missing,
        }
        for each in findings.characteristics
        for k, count in enumerate(each.counts)
    ]
    frame = pd.DataFrame(rows, columns=["variable", "level", "class", "n", "mean", "sd", "share", "missing"])
    return frame.astype({"class": "Int64", "missing": "Int64"})
