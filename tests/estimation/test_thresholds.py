import numpy as np
import pytest
from support import example_frame, observations

from gmmenum.estimation.problem import Problem, prepare
from gmmenum.estimation.thresholds import hard_thresholds
from gmmenum.estimation.workers import Workers
from gmmenum.model.spec import Spec


def blurred(n_classes):
    """A problem, and rows whose last class lies beyond a steep logit."""
    data, spec = observations(example_frame(120, missing=0.1)), Spec("gp")
    problem = Problem(spec, prepare(data, spec, Workers()), Workers())
    rows = np.tile(problem.layout(1).rows(problem.one_class.points[0]), (n_classes, 1))
    rows[:, :2] += np.random.default_rng(n_classes).normal(0, 0.5, (n_classes, 2))
    rows[:, -2] = 0.5 * np.arange(n_classes)
    rows[-1, -2:] = 12, -6
    return problem, rows


@pytest.mark.parametrize("n_classes", [2, 3, 4])
def test_the_first_threshold_is_the_best_of_every_gap(n_classes):
    problem, rows = blurred(n_classes)
    layout = problem.layout(n_classes)
    x = np.sort(layout.covariates[:, 0])
    every = np.tile(rows, (len(x) - 1, 1, 1))
    every[:, -1, -2:] = 1e7 * np.column_stack([np.ones(len(x) - 1), -(x[1:] + x[:-1]) / 2])
    found, _ = hard_thresholds(problem, rows[None], 6, np.random.default_rng(0))
    logliks = problem.logliks(n_classes, layout.points(found))
    assert logliks[0] == pytest.approx(problem.logliks(n_classes, layout.points(every)).max(), abs=1e-4)
    assert (np.diff(logliks) < 0).all()


def test_a_solution_at_two_degrees_of_blur_is_tried_once_and_another_too():
    problem, rows = blurred(2)
    sharper, other = rows.copy(), rows.copy()
    sharper[-1, -2:] *= 2
    other[-1, 0] += 0.3
    alone, twice, different = (
        hard_thresholds(problem, np.array(sources), 100, np.random.default_rng(0))[1]
        for sources in ([rows], [rows, sharper], [rows, other])
    )
    assert len(twice) == len(alone) == (different == 0).sum() < len(different)


def test_a_steep_logit_made_of_gentle_steps_has_no_threshold():
    problem, rows = blurred(4)
    rows[:, -2] = 3 * np.arange(4)
    found, origins = hard_thresholds(problem, rows[None], 6, np.random.default_rng(0))
    assert len(found) == len(origins) == 0
