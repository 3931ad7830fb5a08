"""The classes' fitted and observed means over time, on the outcome's own scale."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gmmenum.enumeration.fits import Fit
from gmmenum.model.observations import Indices, Observations
from gmmenum.model.parameters import Floats
from gmmenum.model.predict import class_curves
from gmmenum.model.separation import average_person
from gmmenum.report.frames import Z_95

N_PERIODS = 10  # into which personal times are grouped
AT_ONCE = 2000  # people, since a family's mean may take many points for each visit


@dataclass(frozen=True)
class Members:
    """The people whom a solution was fitted to, with covariates counted from the model's zero."""

    data: Observations
    posteriors: Floats

    @cached_property
    def likeliest(self) -> Indices:
        return self.posteriors.argmax(axis=1)

    def visits_of(self, k: int) -> Indices:
        return self.data.visits_of(np.flatnonzero(self.likeliest == k))


@dataclass(frozen=True)
class Curve:
    times: Floats
    means: Floats
    lower: Floats
    upper: Floats


def is_adjusted(fit: Fit) -> bool:
    """Whether covariates move the means within a class."""
    return fit.estimates is not None and any(
        name.endswith("_effects") and not name.startswith("class_") and values.any()
        for name, values in fit.estimates.items()
    )


def is_transformed(fit: Fit) -> bool:
    return bool(fit.spec.outcome_transform.describe())


def fitted_curves(fit: Fit, members: Members | None = None) -> list[Curve]:
    """With `members`, each runs only from its people's first visit to their last, and is empty if it has none."""
    assert fit.curves
    grid, limits, curves = np.array(fit.curves.times), outcome_range(fit), []
    for k, (means, errors) in enumerate(zip(fit.curves.means, fit.curves.standard_errors, strict=True)):
        times = grid
        if members:
            seen = members.data.visit_times[members.visits_of(k)]
            times = np.unique(grid.clip(seen.min(), seen.max())) if len(seen) else seen
            times = times[(grid[0] <= times) & (times <= grid[-1])]
        middle, margin = np.interp(times, grid, means), Z_95 * np.interp(times, grid, np.array(errors, float))
        curves.append(Curve(times, middle, (middle - margin).clip(*limits), (middle + margin).clip(*limits)))
    return curves


def outcome_range(fit: Fit) -> tuple[float, float]:
    """The means that the family gives when the linear predictor is far out on either side."""
    assert fit.curves
    far = 1e6 * (1 + np.abs(fit.curves.means).max()) * np.tile([-1, 1], (fit.classes, 1))
    ends = fit.spec.family.expected(fit.solution().estimates.further, far, np.ones_like(far))
    low, high = _carried_back(fit, np.array([ends.min(), ends.max()]))
    # Undoing a square root folds negative values over.
    return float(low if low < high else 0), float(high)


def observed_means(fit: Fit, members: Members) -> list[tuple[Floats, Floats]]:
    """Each class's times and means, at the waves or periods in which some of its people were seen.

    Everyone counts by their posterior probability and survey weight. Like the fitted means, these are taken on the
    transformed scale and at average covariates: a class whose covariates are unusual would otherwise seem to misfit.
    """
    found: list[tuple[Floats, Floats]] = []
    data, periods = members.data, members.data.waves
    if data.personal_times:
        periods = np.searchsorted(np.quantile(data.visit_times, np.arange(1, N_PERIODS) / N_PERIODS), data.visit_times)
    shifts = _covariate_shifts(fit, data) if is_adjusted(fit) else np.zeros((fit.classes, 1))
    values, limits = _transformed(fit, data.values), outcome_range(fit)
    for k, posteriors in enumerate(members.posteriors.T):
        weights = (posteriors if data.weights is None else posteriors * data.weights)[data.person]
        seen = np.unique(periods[members.visits_of(k)])
        times, means = (
            np.bincount(periods, weights * each)[seen] / np.bincount(periods, weights)[seen]
            for each in (data.visit_times, values - shifts[k])
        )
        found.append((times, _carried_back(fit, means).clip(*limits)))
    return found


def _covariate_shifts(fit: Fit, data: Observations) -> Floats:
    """What each visit's own covariates add to each class's mean, (K, M)."""
    solution, average, shifts = fit.solution(), average_person(data, np.zeros(1)), []
    for people in np.array_split(np.arange(len(data)), -(-len(data) // AT_ONCE)):
        own = data.take(people)
        usual = replace(
            own, covariates=average.covariates.repeat(len(own), axis=0), time_varying=average.time_varying[own.waves]
        )
        with_own, with_usual = (
            _transformed(fit, class_curves(fit.spec, solution.estimates, solution.origin, each))
            for each in (own, usual)
        )
        shifts.append(with_own - with_usual)
    return np.hstack(shifts)


def _bend(fit: Fit) -> Floats | None:
    further = fit.solution().estimates.further
    return further["bend"][:1] if "bend" in further else None


def _transformed(fit: Fit, values: Floats) -> Floats:
    transform = fit.spec.outcome_transform
    return transform.apply_bend(transform.fixed(values), _bend(fit))


def _carried_back(fit: Fit, values: Floats) -> Floats:
    transform = fit.spec.outcome_transform
    return transform.undo_fixed(transform.undo_bend(values, _bend(fit)))
