"""Results as tidy data frames."""

from typing import Any

import numpy as np
import pandas as pd

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.criteria import MAIN, OTHERS, TESTS, value
from gmmenum.enumeration.fits import Fit
from gmmenum.model.blocks import free_parameters, parameter_blocks

Z_95 = 1.959963984540054


def fits_frame(analysis: Analysis) -> pd.DataFrame:
    def row(fit: Fit) -> dict[str, Any]:
        recommended = bool(analysis.recommendation.classes) and fit is analysis.select()
        return {
            "model": "check" if fit is analysis.adopted else fit.model,
            "classes": fit.classes,
            "n": fit.n,
            "loglik": fit.loglik,
            "n_parameters": fit.n_parameters,
            **{f"{name}_p" if name in TESTS else name: value(fit, name) for name in MAIN + OTHERS},
            "entropy": fit.entropy,
            "lr": fit.lmr and fit.lmr.lr,
            "blrt_draws": fit.blrt and fit.blrt.draws,
            "mediation_p": fit.mediation and fit.mediation.p,
            "smallest_share": fit.proportions and min(fit.proportions),
            "separation": fit.separation and fit.separation.growth,
            "outcome_separation": fit.separation and fit.separation.outcomes,
            "best_replicated": fit.best_replicated,
            "starts": fit.starts,
            "flags": ";".join(fit.flags),
            "chosen_by": ";".join(
                name
                for name, count in analysis.choices[fit.model].items()
                if count == fit.classes and fit is not analysis.adopted
            ),
            "recommended": recommended,
            "confidence": analysis.recommendation.confidence if recommended else "",
        }

    frame = pd.DataFrame(map(row, filter(None, [*analysis.fits, analysis.adopted])))
    kinds = dict.fromkeys(frame.columns[frame.isna().all()], "float64")
    return frame.astype(kinds | dict.fromkeys(("blrt_draws", "best_replicated", "starts"), "Int64"))


def estimates_frame(analysis: Analysis, fit: Fit) -> pd.DataFrame:
    """One row for each free parameter. Shared ones have no class."""
    solution, rows = fit.solution(), []
    for block, index, k in free_parameters(parameter_blocks(fit.spec, analysis.data.variables), fit.classes):
        label = block.free[index] + f" against class {fit.classes}" * (block.name == "class_logits")
        label += f" at time {solution.origin:g}" * bool(solution.origin and block.name.startswith("growth_"))
        estimate, error = (
            float(each[block.name][k or 0][index]) for each in (solution.estimates, solution.standard_errors)
        )
        rows.append(
            (
                block.name,
                label,
                None if k is None else k + 1,
                estimate,
                error,
                *interval(estimate, error, *block.bounds_of(index)),
            )
        )
    columns = ["block", "parameter", "class", "estimate", "se", "lower", "upper"]
    return pd.DataFrame(rows, columns=columns).astype({"class": "Int64"})


def interval(estimate: float, error: float, low: float, high: float) -> tuple[float, float]:
    """Wald's 95% interval, on the log or logit scale where that keeps it within the parameter's bounds."""
    if np.isinf(low) or np.isnan(error):
        return estimate - Z_95 * error, estimate + Z_95 * error
    if not low < estimate < high:
        return np.nan, np.nan
    odds = (estimate - low) / (1 if np.isinf(high) else high - estimate)
    ends = odds * np.exp(np.array([-1, 1]) * min(Z_95 * error * (1 / (estimate - low) + 1 / (high - estimate)), 200))
    lower, upper = low + (ends if np.isinf(high) else (high - low) * ends / (1 + ends))
    return lower, upper
