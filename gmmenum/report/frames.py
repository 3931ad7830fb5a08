"""Results as tidy data frames."""

from typing import Any

import numpy as np
import pandas as pd

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.criteria import MAIN, OTHERS, TESTS, value
from gmmenum.enumeration.fits import Fit
from gmmenum.model.blocks import free_parameters, parameter_blocks
from gmmenum.report.presentation import PLAIN, Presentation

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
            "entropy": fit.entropy if fit.best_replicated else None,
            "lr": fit.lmr and fit.lmr.lr,
            "blrt_draws": fit.blrt and fit.blrt.draws,
            "mediation_p": fit.mediation and fit.mediation.p,
            "smallest_share": min(fit.proportions) if fit.proportions and fit.best_replicated else None,
            "separation": fit.separation and fit.separation.growth,
            "outcome_separation": fit.separation and fit.separation.outcomes,
            "best_replicated": fit.best_replicated,
            "starts": fit.starts,
            "flags": ";".join(fit.flags),
            "chosen_by": ";".join(
                name
                for name, count in analysis.choices.get(fit.model, {}).items()
                if count == fit.classes and fit is not analysis.adopted
            ),
            "recommended": recommended,
            "confidence": analysis.recommendation.confidence if recommended else "",
        }

    frame = pd.DataFrame(map(row, filter(None, [*analysis.fits, analysis.adopted])))
    kinds = dict.fromkeys(frame.columns[frame.isna().all()], "float64")
    return frame.astype(kinds | dict.fromkeys(("blrt_draws", "best_replicated", "starts"), "Int64"))


def estimates_frame(analysis: Analysis, fit: Fit, style: Presentation = PLAIN) -> pd.DataFrame:
    """One row for each free parameter. Shared ones have no class."""
    solution, reference, last, rows = fit.solution(), style.reference_of(fit), fit.classes - 1, []
    free = free_parameters(parameter_blocks(fit.spec, analysis.data.variables), fit.classes)
    for at, (block, index, k) in enumerate(free):
        label = block.free[index] + f" against class {reference + 1}" * (block.name == "class_logits")
        label += f" at time {solution.origin:g}" * bool(solution.origin and block.name.startswith("growth_"))
        values = solution.estimates[block.name]
        estimate, error = float(values[k or 0][index]), float(solution.standard_errors[block.name][k or 0][index])
        if block.name.startswith("class_") and k is not None and reference != last:
            # The classes of one parameter lie side by side. The last has no entry, since its log odds are 0.
            first, k = at - k, k + (k >= reference)
            estimate = float(values[k][index] - values[reference][index])
            error = _error_of_difference(fit, first + reference, None if k == last else first + k)
        bounds = interval(estimate, error, *block.bounds_of(index))
        rows.append((block.name, label, None if k is None else k + 1, estimate, error, *bounds))
    columns = ["block", "parameter", "class", "estimate", "se", "lower", "upper"]
    frame = pd.DataFrame(rows, columns=columns).astype({"class": "Int64"})
    if style.class_names:
        frame["class_name"] = frame["class"].map(dict(enumerate(style.class_names, 1)))
    return frame


def _error_of_difference(fit: Fit, one: int, other: int | None) -> float:
    assert fit.covariance
    places = [one] if other is None else [one, other]
    signs = np.array([1, -1])[: len(places)]
    part = np.array([[fit.covariance.matrix[a][b] for b in places] for a in places], float)
    return float(np.sqrt(np.maximum(signs @ part @ signs, 0)))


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
