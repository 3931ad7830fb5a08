"""Refusing a model that the data cannot identify."""

from collections.abc import Sequence

import numpy as np

from gmmenum.errors import InputError
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import Spec


def check_identified(data: Observations, spec: Spec, wave_names: Sequence[str]) -> None:
    times = np.unique(data.visit_times) if data.wave_times is None else data.wave_times
    if len(times) < spec.n_factors:
        raise InputError(
            f"This shape of growth needs {spec.n_factors} distinct times, and the data have {len(times)}. Choose a "
            "simpler --growth, or fewer --knots."
        )
    if not _has_full_rank(spec.basis.loadings(times[:: -(-len(times) // 5000)], times.mean())):
        raise InputError(
            "Too few of the observed times lie between the knots to tell their pieces apart. Use fewer --knots."
        )
    if spec.autocorrelated and data.n_visits.max() < 2:
        raise InputError("--autocorrelated needs people who were seen more than once, and here nobody was.")
    if not _variances_identified(data, spec):
        what = "the residual variances" + " and their autocorrelation" * spec.autocorrelated
        remedy = (
            ", or use --residuals equal" * spec.family.has_residuals
            + ", or leave out --autocorrelated" * spec.autocorrelated
        )
        raise InputError(
            f"These waves cannot identify {spec.n_random} random growth factor{'s' * (spec.n_random != 1)}"
            f"{f' together with {what}' * spec.family.has_residuals}: there are too few waves, or too few are observed "
            f"in the same people. Let fewer factors vary with --random, or choose a simpler --growth{remedy}."
        )
    on_waves = data.covariates[:, [spec.model == "de" and role != "class" for role in data.roles]]
    varying = data.time_varying[:, : data.time_varying.shape[1] * (spec.time_varying_effects == "wave")]
    for wave, name in enumerate(wave_names if on_waves.size or varying.size else []):
        seen = data.waves == wave
        rows = np.column_stack(
            [
                (on_waves - on_waves.mean(axis=0))[data.person[seen]],
                (varying - varying.mean(axis=0))[seen],
                np.ones(seen.sum()),
            ]
        )
        if not _has_full_rank(rows):
            model, remedy = (
                ("DE-GMM", "--model u,gp") if on_waves.size else ("The model", "--time-varying-effects equal")
            )
            raise InputError(
                f"{model} cannot estimate the covariates' effects on {name}: among the {len(rows)} people seen "
                f"then, a covariate is constant or follows from the others. Use {remedy} or leave out that wave."
            )
    if on_waves.size and data.time_varying.size and _follow_from_covariates(data, on_waves):
        raise InputError(
            "DE-GMM cannot estimate the time-varying effects: at each wave, a time-varying covariate follows from the "
            "covariates, whose direct effects take its place. Use --model u,gp or leave one of them out."
        )


def _follow_from_covariates(data: Observations, covariates: Floats) -> bool:
    """Whether some combination of the time-varying covariates is linear in these, wave by wave."""
    left = (data.time_varying - data.time_varying.mean(axis=0)) / data.time_varying.std(axis=0)
    terms = np.column_stack([(covariates - covariates.mean(axis=0)) / covariates.std(axis=0), np.ones(len(data))])
    for wave in range(data.n_waves):
        seen = data.waves == wave
        left[seen] -= terms[data.person[seen]] @ np.linalg.lstsq(terms[data.person[seen]], left[seen])[0]
    return bool(np.linalg.eigvalsh(left.T @ left / len(left))[0] < 1e-12)


def free_proportions(data: Observations, spec: Spec) -> float:
    """The most parameters that the table of an ordinal outcome's patterns can identify. Covariates lift the limit."""
    has_covariates = data.time_varying.size or (spec.model != "u" and data.n_covariates)
    if spec.distribution != "ordinal" or data.personal_times or has_covariates:
        return np.inf
    return float(len(spec.constants.grades) ** min(data.n_waves, 20) - 1)


def _has_full_rank(columns: Floats) -> bool:
    lengths = np.linalg.norm(columns, axis=0)
    return bool(
        lengths.all()
        and len(columns) >= len(lengths)
        and np.linalg.matrix_rank(columns / lengths, rtol=1e-7) == len(lengths)
    )


def _variances_identified(data: Observations, spec: Spec) -> bool:
    """Whether the observed variances and covariances, which are locally linear in the parameters, determine them."""
    if not spec.n_random:
        return True
    if data.wave_times is None:
        some = data.take(np.argsort(-data.n_visits, kind="stable")[:200])
        first = np.arange(len(some.values)).repeat(8)
        second = np.minimum(
            first + np.tile(np.arange(8), len(some.values)), (some.firsts + some.n_visits - 1)[some.person[first]]
        )
        times = some.visit_times
    else:
        seen = np.zeros((len(data), data.n_waves), np.float32)
        seen[data.person, data.waves] = 1
        (first, second), times = np.nonzero(np.triu(seen.T @ seen)), data.wave_times
    loadings = spec.basis.loadings(times, times.mean())[:, : spec.n_random]
    products = loadings[first, :, None] * loadings[second, None, :]
    design = (products + np.swapaxes(products, 1, 2))[(slice(None), *np.tril_indices(spec.n_random))]
    if spec.autocorrelated:
        # At a correlation that is nothing special.
        lags = (times[second] - times[first]) / spec.constants.lag
        design = np.column_stack([design, lags * 0.37**lags])
    # A residual variance for each wave uses up that wave's variance, and a binary outcome's tells nothing.
    if (spec.family.has_residuals and spec.residuals == "wave") or len(spec.constants.grades) == 2:
        return _has_full_rank(design[first != second])
    return _has_full_rank(np.column_stack([design, first == second]) if spec.family.has_residuals else design)
