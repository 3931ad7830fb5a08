"""From a maximum in standard coordinates to a `Fit` in the user's units."""

from collections.abc import Iterator

import numpy as np

from gmmenum.enumeration.criteria import set_criteria
from gmmenum.enumeration.fits import Anchored, Covariance, Curves, Fit
from gmmenum.estimation.diagnostics import ZERO_VARIANCE, boundaries, unbounded
from gmmenum.estimation.inference import Sandwich, delta_method, standard_errors
from gmmenum.estimation.layout import Layout
from gmmenum.estimation.maximum import Maximum
from gmmenum.estimation.problem import Problem
from gmmenum.estimation.quadrature import ACCURACY
from gmmenum.estimation.units import user_parameters
from gmmenum.model.blocks import Variables, free_parameters, parameter_blocks
from gmmenum.model.observations import Indices
from gmmenum.model.parameters import Floats, Parameters
from gmmenum.model.predict import class_curves
from gmmenum.model.separation import average_person, separation
from gmmenum.plain import plain

N_CURVE_POINTS = 21
SMALL_SHARE = 0.05


def describe(
    problem: Problem, maximum: Maximum, one_class: Maximum, variables: Variables, errors: Sandwich, brief: bool
) -> tuple[Fit, Floats]:
    """The fit, and everyone's posteriors in the standardised order. A `brief` fit holds what a recommendation reads."""
    n_classes, layout, standard = maximum.n_classes, problem.layout(maximum.n_classes), problem.standard
    posteriors = problem.posteriors(n_classes, maximum.point, maximum.n_nodes)
    weights = np.ones(problem.n_people) if standard.data.weights is None else standard.data.weights
    # Largest class first: unlike an order by level, this survives any change of units or origin.
    order = np.argsort(-(weights @ posteriors).round(4), kind="stable")
    posteriors, rows = posteriors[:, order], layout.rows(maximum.point)[order]
    proportions, likeliest = weights @ posteriors / problem.n_people, posteriors.argmax(axis=1)

    fit, shift = (
        Fit(problem.spec.model, n_classes, layout.n_parameters, problem.spec, problem.n_people),
        problem.loglik_shift,
    )
    entropy = -float(weights @ (posteriors * np.log(posteriors)).sum(axis=1))
    set_criteria(fit, maximum.loglik + shift, one_class.loglik + shift, entropy)
    fit.proportions, fit.assigned = proportions.tolist(), np.bincount(likeliest, minlength=n_classes).tolist()
    fit.starts, fit.best_replicated = maximum.n_starts, maximum.hits
    found = list(_flags(maximum, errors, fit))
    if not brief:
        estimates = user_parameters(layout, rows, standard.origin)
        on_boundary = list(boundaries(layout, rows, estimates, variables))
        _add_estimates(fit, layout, maximum.point, order, errors, variables, {each.block for each in on_boundary})
        fit.average_posteriors = [
            posteriors[likeliest == k].mean(axis=0).tolist() if count else [None] * n_classes
            for k, count in enumerate(fit.assigned)
        ]
        if maximum.hits:
            found += [
                ("boundary", each.note + f" ({each.remedy} avoids that)" * bool(each.remedy)) for each in on_boundary
            ]
            curves = np.array(fit.curves.means if fit.curves else [])
            found += unbounded(layout, rows, posteriors, fit.solution().standard_errors, curves, variables)
        if maximum.hits and n_classes > 1:
            pooled = np.tensordot(proportions, layout.growth_covariance(rows), 1)
            singular = bool(np.linalg.eigvalsh(pooled).min(initial=1) < ZERO_VARIANCE * errors.unit**2)
            fit.separation = separation(problem.spec, estimates, standard.origin, proportions, standard.data, singular)
    for flag, note in found:
        fit.add_note(flag, note)
    return fit, posteriors


def _flags(maximum: Maximum, errors: Sandwich, fit: Fit) -> Iterator[tuple[str, str]]:
    if not maximum.hits:
        yield "duplicate_class", f"no solution with {fit.classes} distinct classes was found"
        return
    if not np.isfinite(maximum.merit):
        yield "collapsed", "a variance vanishes, so the likelihood has no maximum; the outcome may have too few values"
    if not maximum.converged and not errors.newton_gain < 1e-3:
        yield "not_converged", "the optimiser did not converge"
    elif errors.is_saddle:
        yield "saddle", "this is a saddle point and not a maximum, so its standard errors and LMR are not to be trusted"
    if maximum.quadrature_error > ACCURACY:
        yield "quadrature", f"the log-likelihood is accurate only to about {maximum.quadrature_error:.1g}"
    for k, (count, share) in enumerate(zip(fit.assigned or [], fit.proportions or [], strict=True), 1):
        if share < SMALL_SHARE:
            yield (
                "tiny_class",
                f"class {k} is small ({count:,} {'person' if count == 1 else 'people'}, share {share:.1%})",
            )
    if maximum.hits < 2:
        yield "unreplicated", f"only one of {maximum.n_starts} starts reached this maximum, so a better one may exist"


def _add_estimates(
    fit: Fit,
    layout: Layout,
    point: Floats,
    order: Indices,
    errors: Sandwich,
    variables: Variables,
    on_boundary: set[str],
) -> None:
    spec, standard = layout.spec, layout.standard

    def counted_from(origin: float) -> tuple[Anchored, Parameters]:
        """Also the Jacobian of each value, along a last axis."""

        def flat(points: Floats) -> Floats:
            blocks = user_parameters(layout, layout.rows(points)[:, order], origin).items()
            return np.hstack([values.reshape(len(points), -1) for _, values in blocks])

        estimates, jacobian = (
            user_parameters(layout, layout.rows(point)[order], origin),
            delta_method(flat, point, errors),
        )
        sds, slopes, at = {}, {}, 0
        for name, values in estimates.items():
            part = jacobian[:, at : (at := at + values.size)] * (np.nan if name in on_boundary else 1)
            sds[name], slopes[name] = (
                standard_errors(part, errors).reshape(values.shape),
                part.T.reshape(*values.shape, len(point)),
            )
        return Anchored(origin, estimates, Parameters.from_blocks(sds)), Parameters.from_blocks(slopes)

    (first, last), (solution, slopes) = standard.data.time_range, counted_from(spec.time_origin)
    fit.estimates, fit.standard_errors = solution.estimates, solution.standard_errors
    if min(abs(first), abs(last)) > last - first and spec.origin is None:
        fit.anchored, slopes = counted_from(first)
    free = free_parameters(parameter_blocks(spec, variables), fit.classes)
    jacobian = np.array([slopes[block.name][k or 0][index] for block, index, k in free])
    labels = [block.free[index] + ("" if k is None else f" in class {k + 1}") for block, index, k in free]
    matrix = jacobian @ errors.covariance @ jacobian.T
    np.fill_diagonal(matrix, matrix.diagonal().clip(0))  # rounding can take a variance of 0 below it
    fit.covariance = Covariance(labels, plain(matrix))

    person = average_person(standard.data, np.linspace(first, last, N_CURVE_POINTS))

    def curves(points: Floats) -> Floats:
        estimates = user_parameters(layout, layout.rows(points)[:, order], standard.origin)
        return class_curves(spec, estimates, standard.origin, person).reshape(len(points), -1)

    sds = standard_errors(delta_method(curves, point, errors), errors).reshape(fit.classes, -1)
    fit.curves = Curves(person.visit_times.tolist(), curves(point[None]).reshape(fit.classes, -1).tolist(), plain(sds))
