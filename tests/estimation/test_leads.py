import numpy as np
from support import WAVES, example_frame, observations

from gmmenum.estimation.leads import Leads
from gmmenum.estimation.problem import Problem, prepare
from gmmenum.estimation.workers import Workers
from gmmenum.model.spec import Spec


def test_the_best_band_holds_the_neighbours_who_stand_out():
    frame = example_frame(300, missing=0)
    planted = frame["x"].sort_values().index[140:144]
    frame.loc[planted, WAVES] += 60
    spec = Spec("gp")
    problem = Problem(spec, prepare(observations(frame), spec, Workers()), Workers())
    one_class = problem.layout(1).rows(problem.one_class.points[0])
    outer, inner, _ = Leads(problem, one_class, np.random.default_rng(0)).bands(5)
    predictors = np.column_stack([problem.frame.covariates, np.ones(300)])
    inside = (predictors @ outer[0] > 0) & (predictors @ inner[0] < 0)
    assert set(problem.frame.order[inside]) == set(planted)
