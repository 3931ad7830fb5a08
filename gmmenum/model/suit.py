"""Suiting a model to its data: defaults that depend on them, and refusals of what they cannot bear."""

from dataclasses import replace

import numpy as np

from gmmenum.errors import InputError
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import Constants, Spec


def suit(spec: Spec, data: Observations) -> Spec:
    """The model with its knots, origin and constants set."""
    if data.personal_times:
        for option, asked in (
            ("--growth free", spec.growth == "free"),
            ("--time-varying-effects wave", spec.time_varying_effects == "wave"),
        ):
            if asked:
                raise InputError(f"{option} needs waves that people share, and here each has their own times.")
        spec = replace(spec, residuals="equal")
    if spec.time_varying_effects == "wave" and not data.time_varying.size:
        raise InputError("--time-varying-effects needs a time-varying covariate. Name one with --time-varying.")
    constants = Constants()
    if spec.growth in ("piecewise", "spline"):
        limits = float(data.visit_times.min()), float(data.visit_times.max())
        spec, constants = replace(spec, knots=_knots(spec, data, *limits)), Constants(time_limits=limits)
    if spec.growth == "free" and data.wave_times is not None and spec.time_origin not in data.wave_times:
        if spec.origin is not None:
            raise InputError(
                "With --growth free the curve is known only at the waves, so --origin must be a wave's time."
            )
        spec = replace(spec, origin=float(data.wave_times[0]))
    if spec.autocorrelated:
        constants = _with_lag(constants, data)
    if spec.transform == "estimated":
        weights = None if data.weights is None else data.weights[data.person]
        mean = float(np.average(data.values, weights=weights))
        sd = float(np.sqrt(np.average((data.values - mean) ** 2, weights=weights)))
        constants = replace(constants, outcome_mean=mean, outcome_sd=sd)
    if spec.distribution == "ordinal":
        constants = replace(constants, grades=tuple(np.unique(data.values).tolist()))
    spec = replace(spec, constants=constants)
    check_outcomes(spec, data.values)
    if spec.family.is_integrated and not np.ptp(data.values):
        raise InputError(f"The outcome is {data.values[0]:g} at every visit, so there is nothing to model.")
    if np.isin(data.values, [each for each in (spec.floor, spec.ceiling) if each is not None]).all():
        raise InputError(
            "Every outcome is at --floor or at --ceiling, so nothing sets the scale between them. Use "
            "--distribution ordinal instead."
        )
    return spec


def check_outcomes(spec: Spec, values: Floats) -> None:
    """Also for new people, whom a fitted model is to classify."""
    lowest, highest = values.min(initial=np.inf), values.max(initial=-np.inf)
    if spec.floor is not None and lowest < spec.floor:
        raise InputError(f"The outcome has the value {lowest:g}, below --floor {spec.floor:g}. Correct one of them.")
    if spec.ceiling is not None and highest > spec.ceiling:
        raise InputError(
            f"The outcome has the value {highest:g}, above --ceiling {spec.ceiling:g}. Correct one of them."
        )
    if spec.transform in ("log", "sqrt") and lowest <= 0 and lowest != spec.floor:
        remedy = "add --floor 0" if spec.transform == "sqrt" and lowest == 0 else "add a constant to it"
        raise InputError(
            f"--transform {spec.transform} needs an outcome above 0, and it has the value {lowest:g}. Use "
            f"--transform estimated, or {remedy}; for counts, use --distribution negative-binomial."
        )
    spec.family.check(values)


def _knots(spec: Spec, data: Observations, first: float, last: float) -> tuple[float, ...]:
    times = data.visit_times if data.wave_times is None else data.wave_times
    knots = spec.knots or tuple(np.unique(np.quantile(times, [1 / 3, 2 / 3])).tolist())
    for knot in knots:
        if not first < knot < last:
            raise InputError(
                f"The knot {knot:g} is not inside the observed times, which run from {first:g} to {last:g}. "
                "Give --knots between them."
            )
    return knots


def _with_lag(constants: Constants, data: Observations) -> Constants:
    gaps = np.diff(data.visit_times)[np.diff(data.person) == 0] if data.wave_times is None else np.diff(data.wave_times)
    steps = gaps / gaps.min()
    if not data.personal_times and np.abs(steps - steps.round()).max() < 1e-7:
        return replace(constants, lag=float(gaps.min()), whole_lags=True)
    return replace(constants, lag=float(f"{np.median(gaps):.2g}"))
