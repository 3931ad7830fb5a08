"""What a reader should know about a solution, in plain words."""

from collections.abc import Iterator

import numpy as np

from gmmenum.estimation.acceptance import SEPARATING_SLOPE, Flags, count_thresholds
from gmmenum.estimation.layout import Layout
from gmmenum.model.blocks import Variables
from gmmenum.model.families.base import Boundary
from gmmenum.model.parameters import Floats, Parameters
from gmmenum.wording import listed

ZERO_VARIANCE = 1e-6  # in standard coordinates
NOBODY = 0.05  # people
NEAR_END = 0.02  # of the outcome's SD, or of one count or grade if that is less


def boundaries(layout: Layout, rows: Floats, estimates: Parameters, variables: Variables) -> Iterator[Boundary]:
    spec, factors = layout.spec, layout.spec.basis.factors[: layout.spec.n_random]

    def by_class(values: Floats, part: str) -> Iterator[tuple[str, str, Floats]]:
        own = part in spec.vary and len(rows) > 1
        shared = f"--vary {','.join(each for each in spec.vary if each != part)}" * own
        return ((f" in class {k + 1}" * own, shared, values[k]) for k in range(len(rows) if own else 1))

    zero = ZERO_VARIANCE * layout.unit(rows) ** 2 * (100 if spec.family.is_integrated else 1)
    for where, shared, growth in by_class(layout.growth_covariance(rows), "covariance"):
        if not factors or np.linalg.eigvalsh(growth)[0] > zero:
            continue
        # The standard basis is triangular, so its last factors vanish exactly when the user's do.
        none = [name for a, name in enumerate(factors) if np.diag(growth)[a:].max() <= zero]
        rank = next(a for a in range(len(factors)) if np.linalg.eigvalsh(growth[: a + 1, : a + 1])[0] <= zero)
        remedy = (
            shared or f"--random {('none', 'intercept', 'slope')[min(rank, 1 if spec.growth == 'piecewise' else 2)]}"
        )
        what = (
            f"{listed(none)} variance{'s are' if len(none) > 1 else ' is'} 0"
            if none
            else f"{listed(factors)} are {'perfectly correlated' if len(factors) == 2 else 'linearly dependent'}"
        )
        if "skewness" in estimates.further:
            # The skewed part still varies, and would go with any factor that was fixed.
            what, remedy = f"{what} apart from the skewed part", shared
        yield Boundary("", f"the {what}{where}", remedy)
    for where, shared, variances in by_class(layout.residual_variances(rows), "residuals"):
        if waves := np.flatnonzero(variances < layout.floors + layout.vanished).tolist():
            which = f" of {', '.join(variables.waves[j] for j in waves)}" if spec.residuals == "wave" else ""
            what, remedy = "0", "--residuals equal" if which else shared
            if layout.standard.rounding.any():
                what, remedy = (
                    "held at that of rounding, since the outcome has too few values",
                    "--distribution ordinal",
                )
            yield Boundary("", f"the residual variance{which} is {what}{where}", remedy)
    if spec.autocorrelated and not spec.constants.whole_lags and estimates["autocorrelation"][0] < 1e-3:
        yield Boundary("autocorrelation", "the autocorrelation is 0", "leaving out --autocorrelated")
    if spec.transform == "estimated" and abs(estimates["bend"][0]) > 0.999:
        yield Boundary("bend", "the transform is bent as far as it goes")
    yield from spec.family.boundaries(estimates.further)


def unbounded(
    layout: Layout, rows: Floats, posteriors: Floats, errors: Parameters, curves: Floats, variables: Variables
) -> Iterator[tuple[str, str]]:
    """Flags and sentences for the estimates that have no finite maximum, given those that have no standard error."""
    at_end = _at_an_end(layout, curves)
    for k in np.flatnonzero(np.isnan(errors.growth_means).any(axis=1) & layout.spec.family.is_integrated):
        if at_end[k].all():
            yield "extreme_class", f"class {k + 1} stays at an end of the scale, so its growth means say only that"
        elif at_end[k].any():
            yield "extreme_class", f"class {k + 1} reaches an end of the scale, so its growth means are not determined"
        else:
            yield "undetermined", f"the data do not determine the growth means of class {k + 1}"
    if errors.class_effects is None or len(rows) == 1:
        return
    undetermined = np.isnan(errors.class_effects).any(axis=0)
    covariates, found = layout.standard.data.covariates, []
    for label, members in _levels(covariates, variables) if undetermined.any() else []:
        absent = np.flatnonzero(posteriors[members].sum(axis=0) < NOBODY)
        if len(absent):
            found.append(f"nobody with {label} is in class {' or '.join(str(k + 1) for k in absent)}")
    if not found and (undetermined.any() or count_thresholds(layout, rows)):
        per_sd = np.ptp(layout.parts(rows)["logits"][:, :-1] @ layout.standard.whitening.T, axis=0) * covariates.std(
            axis=0
        )
        named = np.flatnonzero(per_sd >= min(per_sd.max(), SEPARATING_SLOPE / 2))
        found.append(
            f"{' with '.join(variables.covariates[column] for column in named)} decides a class almost outright"
        )
    if found:
        yield "separated_class", f"{'; '.join(found)}, so those odds ratios give only a direction"


def _at_an_end(layout: Layout, curves: Floats) -> Flags:
    """Where each class's mean outcome is as low or as high as any that was observed."""
    values = layout.spec.outcome_transform.undo_fixed(layout.standard.data.values)
    margin = NEAR_END * (values.std() if layout.spec.family.has_residuals else min(values.std(), 1))
    return (curves < values.min() + margin) | (curves > values.max() - margin)


def _levels(covariates: Floats, variables: Variables) -> Iterator[tuple[str, Flags]]:
    """Each level of a categorical or two-valued covariate that predicts class, and who has it."""
    high = covariates > covariates.min(axis=0)
    others = set(variables.predicting("class"))
    for name, first, levels in variables.levels:
        columns = list(range(first, first + len(levels) - 1))
        if first in others:
            others -= set(columns)
            index = high[:, columns] @ np.arange(1, len(levels))
            yield from ((f"{name} = {level}", index == at) for at, level in enumerate(levels))
    for column in sorted(others):
        if len(np.unique(covariates[:, column])) == 2:
            yield f"the lower {variables.covariates[column]}", ~high[:, column]
            yield f"the higher {variables.covariates[column]}", high[:, column]
