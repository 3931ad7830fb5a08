"""From a maximum in the frame's coordinates to a `Fit` in the user's."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gmmenum.enumeration.criteria import set_criteria
from gmmenum.enumeration.fits import Anchored, Curves, Fit
from gmmenum.estimation.diagnostics import flags, separation
from gmmenum.estimation.inference import Sandwich, standard_errors
from gmmenum.estimation.layout import Layout
from gmmenum.estimation.problem import Problem
from gmmenum.estimation.search import Maximum
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats, Parameters
from gmmenum.plain import plain

N_CURVE_POINTS = 21


def describe(
    problem: Problem, maximum: Maximum, errors: Sandwich, data: Observations, wave_names: Sequence[str], brief: bool
) -> tuple[Fit, NDArray[np.int8]]:
    """The fit, and everyone's most likely class. A `brief` fit holds only what a recommendation reads."""
    n_classes, layout = maximum.n_classes, problem.layout(maximum.n_classes)
    posteriors = problem.by_person(n_classes, maximum.point[None], "posteriors")[0]
    # Largest class first: unlike an order by level, this survives any change of units or origin.
    order = np.argsort(-posteriors.sum(axis=0).round(6), kind="stable")
    posteriors, rows = posteriors[:, order], layout.rows(maximum.point)[order]
    sizes, likeliest = posteriors.sum(axis=0), posteriors.argmax(axis=1)

    fit = Fit(problem.spec.model, n_classes, layout.n_parameters)
    loglik, one_class = (each + problem.loglik_shift for each in (maximum.loglik, problem.one_class.best_loglik))
    set_criteria(fit, loglik, one_class, problem.n_people, float(-(posteriors * np.log(posteriors)).sum()))
    fit.proportions = (sizes / sizes.sum()).tolist()
    fit.starts, fit.best_replicated = maximum.n_starts, maximum.replicated
    found = list(flags(layout, maximum, rows, sizes, errors.information, wave_names))
    fit.flags, fit.notes = list(dict.fromkeys(flag for flag, _ in found)), [note for _, note in found]
    if n_classes > 1:
        fit.separation = separation(layout, rows, sizes / sizes.sum())
    if not brief:
        _add_estimates(fit, layout, maximum.point, order, errors, data)
        fit.assigned = np.bincount(likeliest, minlength=n_classes).tolist()
        fit.average_posteriors = [
            posteriors[likeliest == k].mean(axis=0).tolist() if count else [None] * n_classes
            for k, count in enumerate(fit.assigned)
        ]
    return fit, likeliest.astype(np.int8)


def _add_estimates(
    fit: Fit, layout: Layout, point: Floats, order: NDArray[np.intp], errors: Sandwich, data: Observations
) -> None:
    def counted_from(origin: float) -> tuple[Parameters, Parameters]:
        deviations = standard_errors(lambda at: dict(layout.user_parameters(at, order, origin).items()), point, errors)
        return layout.user_parameters(point, order, origin), Parameters(**deviations)

    first, last = data.time_range
    fit.estimates, fit.standard_errors = counted_from(0)
    if min(abs(first), abs(last)) > last - first:
        fit.anchored = Anchored(first, *counted_from(first))
    times = np.linspace(first, last, N_CURVE_POINTS) if data.personal_times else data.times
    deviations = standard_errors(lambda at: {"curves": layout.user_curves(at, order, times)}, point, errors)["curves"]
    fit.curves = Curves(times.tolist(), layout.user_curves(point, order, times).tolist(), plain(deviations))
