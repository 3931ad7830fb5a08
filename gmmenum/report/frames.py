"""Results as tidy data frames."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.criteria import MAIN, OTHERS, TESTS, value
from gmmenum.enumeration.fits import Fit
from gmmenum.model.spec import FACTORS

Z_95 = 1.959963984540054


def fits_frame(analysis: Analysis) -> pd.DataFrame:
    def row(fit: Fit) -> dict[str, Any]:
        recommended = (fit.model, fit.classes) == (analysis.recommendation.model, analysis.recommendation.classes)
        return {
            "model": fit.model,
            "classes": fit.classes,
            "n": analysis.n,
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
            "chosen_by": ";".join(name for name, count in analysis.choices[fit.model].items() if count == fit.classes),
            "recommended": recommended,
            "confidence": analysis.recommendation.confidence if recommended else "",
        }

    frame = pd.DataFrame(map(row, analysis.fits))
    kinds = dict.fromkeys(frame.columns[frame.isna().all()], "float64")
    return frame.astype(kinds | dict.fromkeys(("blrt_draws", "best_replicated", "starts"), "Int64"))


def _free_parameters(analysis: Analysis, fit: Fit) -> Iterator[tuple[str, str, bool, tuple[int, ...]]]:
    """Each parameter's block, its label, whether classes have their own, and its index within a class."""
    spec, columns = analysis.settings.spec, [] if fit.model == "u" else analysis.data.covariate_columns
    factors, waves = FACTORS[: spec.n_factors], [wave.name for wave in analysis.data.waves]
    for a, factor in enumerate(factors):
        yield "growth_means", f"{factor} mean", a < spec.n_class_means, (a,)
    for a, b in np.argwhere(np.tri(spec.n_random)).tolist():
        label = f"{factors[a]} variance" if a == b else f"{factors[b]}-{factors[a]} covariance"
        yield "growth_covariance", label, "covariance" in spec.vary, (a, b)
    for j, label in enumerate([f" of {wave}" for wave in waves] if spec.residuals == "wave" else [""]):
        yield "residual_variances", f"residual variance{label}", "residuals" in spec.vary, (j,)
    block, targets = ("wave_effects", waves) if fit.model == "de" else ("growth_effects", list(factors))
    for at, column in enumerate(columns):
        for j, target in enumerate(targets):
            yield block, f"{target} on {column}", "effects" in spec.vary, (j, at)
    yield "class_logits", f"log odds against class {fit.classes}", True, ()
    for at, column in enumerate(columns):
        yield "class_effects", f"log odds on {column}", True, (at,)


def estimates_frame(analysis: Analysis, fit: Fit) -> pd.DataFrame:
    """One row for each free parameter. Shared ones have no class."""
    solution = fit.solution()
    rows = []
    for block, label, own, index in _free_parameters(analysis, fit):
        estimates, errors = getattr(solution.estimates, block), getattr(solution.standard_errors, block)
        if fit.anchored and block.startswith("growth_"):
            label += f" at time {solution.origin:g}"
        for k in range(fit.classes - block.startswith("class_") if own else 1):
            rows.append((block, label, k + 1 if own else None, estimates[k][index], errors[k][index]))
    frame = pd.DataFrame(rows, columns=["block", "parameter", "class", "estimate", "se"]).astype({"class": "Int64"})
    return frame.assign(lower=frame["estimate"] - Z_95 * frame["se"], upper=frame["estimate"] + Z_95 * frame["se"])
