"""The solution that is reported at one class count."""

from dataclasses import dataclass, replace

import numpy as np

from gmmenum.estimation.acceptance import least_size
from gmmenum.estimation.optimise import FINAL, Runs, Starts, optimise
from gmmenum.estimation.problem import Problem
from gmmenum.estimation.quadrature import refine
from gmmenum.estimation.search import NO_GAIN, SAME_MAXIMUM, Search
from gmmenum.model.observations import Indices
from gmmenum.model.parameters import Floats

NO_INFORMATION = 1e-3  # in standard coordinates, one person carries about 1
PRIOR_SD = 100  # of the differences between classes that have no finite maximum


@dataclass(frozen=True)
class Maximum:
    """In standard coordinates."""

    n_classes: int
    point: Floats
    loglik: float
    merit: float
    converged: bool
    n_starts: int
    hits: int  # 0 when no acceptable solution was found, and this is the one with a class fewer, that class doubled
    n_nodes: int = 0
    quadrature_error: float = 0.0
    unbounded: Floats | None = None  # (p, n): directions in which the likelihood rises without end
    set_apart: Runs | None = None  # a better solution, but for its small class


def one_class_maximum(problem: Problem, runs: Runs) -> Maximum:
    """`runs` come from `fit_one_class`."""
    hits = int((np.abs(runs.logliks[1:] - runs.logliks[0]) < SAME_MAXIMUM).sum())
    return _exact(problem, _maximum(1, runs[:1], len(runs) - 1, hits))


def twins(problem: Problem, rows: Floats) -> Floats:
    """The same distribution with one class more."""
    layout = problem.layout(len(rows))
    largest = problem.likelihood(len(rows)).class_sizes(layout.points(rows)[None])[0].argmax()
    rows = np.concatenate([rows, rows[[largest]]])
    rows[[largest, -1], -1] -= np.log(2)
    return rows


def best_maximum(search: Search, parent: Maximum) -> Maximum:
    search.polish()
    problem, runs, n_classes = search.problem, search.runs, search.n_classes
    found = None
    if runs.best_merit > parent.merit + NO_GAIN:
        found = _exact(problem, _maximum(n_classes, _plainest(search), len(runs), search.hits()))
    if found is None or found.loglik < parent.loglik + NO_GAIN:
        point = search.layout.points(twins(problem, problem.layout(n_classes - 1).rows(parent.point)))
        found = replace(parent, n_classes=n_classes, point=point, n_starts=len(runs), hits=0, unbounded=None)
    small = np.flatnonzero(runs.too_small & runs.converged & (runs.logliks > found.loglik + SAME_MAXIMUM))
    return replace(found, set_apart=runs[small[[runs.logliks[small].argmax()]]] if len(small) else None)


def _plainest(search: Search) -> Runs:
    """The best run. A level that lies in one class fits as well in another, with effects that make up the gap."""
    problem, runs, layout = search.problem, search.runs, search.layout
    best, effects = runs[[runs.merits.argmax()]], layout.segment["effects"]
    rows = layout.rows(best.points).copy()
    if not (rows[..., effects].size and layout.class_basis.size):
        return best
    size = (rows[..., effects] ** 2).sum()
    rows[..., effects] = rows[..., layout.logit_slopes] = 0
    rival = optimise(problem, search.n_classes, Starts.from_rows(problem, rows), FINAL, best.best_merit)
    is_plainer = (layout.rows(rival.points)[..., effects] ** 2).sum() < 0.9 * size
    return rival if is_plainer and rival.best_merit > best.best_merit - NO_GAIN else best


def people_set_apart(problem: Problem, maximum: Maximum) -> tuple[Indices, float] | None:
    """Who the better solution's small classes hold, in the standardised order; and that solution's log-likelihood."""
    if not maximum.set_apart:
        return None
    starts = Starts.from_rows(problem, problem.layout(maximum.n_classes).rows(maximum.set_apart.points))
    run = optimise(problem, maximum.n_classes, starts, FINAL)
    classes = problem.posteriors(maximum.n_classes, run.points[0]).argmax(axis=1)
    sizes = np.bincount(classes)
    people = np.flatnonzero((sizes < least_size(problem.layout(maximum.n_classes), problem.min_class))[classes])
    return (people, float(run.logliks[0])) if run.too_small[0] and len(people) else None


def _maximum(n_classes: int, best: Runs, n_starts: int, hits: int) -> Maximum:
    loglik, merit = float(best.logliks[0]), float(best.merits[0])
    return Maximum(n_classes, best.points[0], loglik, merit, bool(best.converged[0]), n_starts, hits)


def _continued(problem: Problem, maximum: Maximum, n_nodes: int, penalty: Floats | None = None) -> Maximum:
    starts = Starts(maximum.point[None], np.ones((1, len(maximum.point))))
    run = optimise(problem, maximum.n_classes, starts, FINAL, n_nodes=n_nodes, penalty=penalty)
    loglik = float(problem.logliks(maximum.n_classes, run.points, n_nodes=n_nodes)[0])
    return replace(maximum, point=run.points[0], loglik=loglik, converged=bool(run.converged[0]), n_nodes=n_nodes)


def _exact(problem: Problem, maximum: Maximum) -> Maximum:
    """With as many nodes as this solution needs."""
    if not problem.has_quadrature:
        return maximum
    loglik, error, n_nodes = refine(problem, maximum.n_classes, maximum.point, problem.n_nodes)
    if n_nodes > problem.n_nodes:
        maximum = _continued(problem, maximum, n_nodes)
        loglik, error, _ = refine(problem, maximum.n_classes, maximum.point, n_nodes)
    return replace(maximum, loglik=loglik, quadrature_error=error, n_nodes=n_nodes)


def made_finite(problem: Problem, maximum: Maximum) -> Maximum:
    """Where a covariate decides a class, or a class never leaves the floor, the maximum lies at infinity.

    A weak normal prior on the differences between classes then picks a finite point of nearly the same likelihood.
    """
    layout = problem.layout(maximum.n_classes)
    columns = np.zeros(len(layout.own), bool)
    columns[layout.n_first :] = layout.class_basis.size > 0
    columns[: layout.segment["cholesky"].start] = problem.spec.family.is_integrated
    among = np.setdiff1d(layout.index[:, columns & layout.own], layout.n_parameters)
    if maximum.n_classes == 1 or not maximum.hits or not len(among):
        return maximum
    values, vectors = np.linalg.eigh(problem.information(maximum.n_classes, maximum.point, among, maximum.n_nodes))
    weak = values < 100 * NO_INFORMATION
    if not weak.any():
        return maximum
    directions = vectors[:, weak].T @ np.eye(layout.n_parameters)[among]
    # The optimiser may stop on the way up, where some curvature is left. A step further on is then no lower.
    points = maximum.point + np.concatenate([np.zeros((1, layout.n_parameters)), directions, -directions])
    here, *around = problem.logliks(maximum.n_classes, points, n_nodes=maximum.n_nodes)
    rises = np.reshape(around, (2, -1)).max(axis=0) > here - NO_INFORMATION / 10
    unbounded = directions[rises | (values[weak] <= NO_INFORMATION)].T
    if not unbounded.size:
        return maximum
    rows = layout.rows(np.eye(layout.n_parameters))[:, :, columns & layout.own]
    gaps = (rows - rows.mean(axis=1, keepdims=True)).reshape(layout.n_parameters, -1)
    n_classes, n_nodes, penalty = maximum.n_classes, maximum.n_nodes, 2 * gaps @ gaps.T / PRIOR_SD**2
    finite = _continued(problem, maximum, n_nodes, penalty)
    # So weak a prior hardly moves the optimiser, which would leave the slopes wherever the seed put them.
    for _ in range(30):
        gradient = problem.likelihood(n_classes, True, n_nodes, penalty).evaluate(finite.point[None])[1][0]
        curvature = problem.information(n_classes, finite.point, among, n_nodes) + penalty[np.ix_(among, among)]
        step, point = np.linalg.solve(curvature, gradient[among]), finite.point.copy()
        point[among] += step / max(np.abs(step).max() / 0.3, 1)
        finite = replace(finite, point=point)
        if np.abs(step).max() < 1e-4:
            break
    finite = _continued(problem, finite, n_nodes, penalty)
    return replace(_exact(problem, finite), unbounded=unbounded)
