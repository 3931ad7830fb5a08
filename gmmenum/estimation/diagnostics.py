"""What is wrong with a solution, in plain words, and how far apart its classes are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gmmenum.estimation.frame import VARIANCE_FLOOR
from gmmenum.estimation.inference import NO_INFORMATION
from gmmenum.estimation.layout import Layout
from gmmenum.estimation.search import Maximum
from gmmenum.estimation.thresholds import STEEP, steepness
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import FACTORS

DEGENERATE = frozenset({"failed", "not_converged", "empty_class", "tiny_class", "duplicate_class", "separated_class"})
ZERO_VARIANCE = 100 * VARIANCE_FLOOR


@dataclass(frozen=True)
class Separation:
    """Mahalanobis distances between the two closest classes."""

    growth: float | None  # the paper's MD, under the growth factors' covariance; None where that is singular
    outcomes: float  # under the outcomes' covariance, which counts the residuals too


def separation(layout: Layout, rows: Floats, shares: Floats) -> Separation:
    first, second = np.triu_indices(len(rows), 1)
    means = layout.mean_structure(rows)[0]
    gaps = means[first] - means[second]
    growth = np.tensordot(shares, layout.growth_covariance(rows), 1)
    residuals = shares @ layout.residual_variances(rows)
    # The information on the growth means, Lambda' Sigma^-1 Lambda, averaged over a spread of people.
    some = slice(
        None, None, -(-len(layout.covariates) // 500) if layout.frame.personal_times else len(layout.covariates)
    )
    loadings = layout.frame.loadings
    if layout.frame.personal_times:
        loadings = loadings[some] * layout.frame.observed[some, :, None]
    covariance = loadings @ growth @ np.swapaxes(loadings, -1, -2) + residuals * np.eye(layout.n_columns)
    information = (np.swapaxes(loadings, -1, -2) @ np.linalg.solve(covariance, loadings)).reshape(-1, *growth.shape)

    def least(precision: Floats) -> float:
        size = len(precision)
        return float(np.sqrt(max(((gaps[:, :size] @ precision) * gaps[:, :size]).sum(axis=1).min(), 0)))

    moved = max(layout.spec.n_class_means, layout.spec.n_random)
    singular = np.linalg.eigvalsh(growth[:moved, :moved])[0] < ZERO_VARIANCE
    return Separation(
        None if singular else least(np.linalg.inv(growth[:moved, :moved])), least(information.mean(axis=0))
    )


def flags(
    layout: Layout, maximum: Maximum, rows: Floats, sizes: Floats, information: Floats, wave_names: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Each flag and its sentence. `rows` and `sizes` (in people) are in the order that users see."""
    if not maximum.converged:
        yield "not_converged", "the optimiser did not converge"
    for label in _boundaries(layout, rows, wave_names):
        yield "boundary", label
    shares = sizes / sizes.sum()
    for k, (size, share) in enumerate(zip(sizes, shares, strict=True), 1):
        if size < 0.5:
            yield "empty_class", f"class {k} is empty"
        elif len(rows) > 1 and (size < 5 or share < 0.01 or (share < 0.05 and size < 25)):
            yield (
                "tiny_class",
                f"class {k} holds only {size:.0f} {'person' if round(size) == 1 else 'people'} ({share:.1%})",
            )
    twins = _duplicates(layout, rows)
    for first, second in twins:
        yield "duplicate_class", f"classes {first + 1} and {second + 1} are the same"
    if layout.n_covariates and len(rows) > 1:
        # A rare category can separate a class while its slope per SD stays modest.
        logits = layout.index[1:, layout.n_first :].ravel()
        unbounded = np.linalg.eigvalsh(information[np.ix_(logits, logits)])[0] < NO_INFORMATION
        if steepness(layout, maximum.point) > STEEP or (unbounded and not twins and sizes.min() >= 0.5):
            yield (
                "separated_class",
                "a covariate separates a class almost perfectly, so LMR and the odds ratios mean little",
            )
    if maximum.replicated < 2 and not twins:
        yield "unreplicated", f"only one of {maximum.n_starts} starts reached this maximum, so a better one may exist"


def _duplicates(layout: Layout, rows: Floats) -> list[tuple[int, int]]:
    parts = [rows[:, : layout.block["root"].start], layout.growth_covariance(rows), layout.residual_variances(rows)]
    values = np.hstack([part.reshape(len(rows), -1) for part in parts])
    same = np.triu(np.abs(values[:, None] - values).max(axis=2) < 0.01, 1)
    return [(int(first), int(second)) for first, second in np.argwhere(same)]


def _boundaries(layout: Layout, rows: Floats, wave_names: Sequence[str]) -> Iterator[str]:
    spec, n_random = layout.spec, layout.spec.n_random

    def by_class(values: Floats, part: str) -> Iterator[tuple[str, Floats]]:
        own = part in spec.vary and len(rows) > 1
        return ((f" in class {k + 1}" if own else "", values[k]) for k in range(len(rows) if own else 1))

    for where, growth in by_class(layout.growth_covariance(rows)[:, :n_random, :n_random], "covariance"):
        if not n_random or np.linalg.eigvalsh(growth)[0] > ZERO_VARIANCE:
            continue
        # The frame's basis is triangular, so its last factors vanish exactly when the user's do.
        zero = [FACTORS[factor] for factor in range(n_random) if np.diag(growth)[factor:].max() <= ZERO_VARIANCE]
        if zero:
            yield f"the {' and '.join(zero)} variance{'s are' if len(zero) > 1 else ' is'} 0{where}"
        else:
            yield f"the {' and '.join(FACTORS[:n_random])} are perfectly correlated{where}"
    for where, variances in by_class(layout.residual_variances(rows), "residuals"):
        zero_waves = np.flatnonzero(variances < 100 * layout.floors[: len(variances)]).tolist()
        if len(zero_waves):
            which = f" of {', '.join(wave_names[j] for j in zero_waves)}" if spec.residuals == "wave" else ""
            yield f"the residual variance{which} is 0{where}"
