"""The fast paths and single precision, at values that strain them."""

import numpy as np
import pandas as pd
import pytest
from cases import in_user_units, problem_of, random_point
from support import example_frame, loglik, named, study

from gmmenum.enumeration.settings import MOST_CLASSES
from gmmenum.estimation.acceptance import SEPARATING_SLOPE
from gmmenum.estimation.one_class import fit_one_class


def prepared(frame, **options):
    return problem_of(frame, {"covariates": "x"} | options)


def obvious(data, problem, n_classes, point):
    return loglik(in_user_units(problem, n_classes, point), data, problem.spec) - problem.loglik_shift


@pytest.mark.parametrize("vary", [("means",), ("means", "covariance")])
def test_large_groups_far_outliers_and_zero_residuals(vary):
    frame = example_frame(2300, missing=0)
    frame.loc[0, "y2"] = 400
    data, problem = prepared(frame, model="gp", vary=vary)
    layout = problem.layout(2)
    rows = np.random.default_rng(0).normal(0, 0.5, (2, len(layout.own)))
    rows[1, 0], rows[1, -2], rows[0, layout.segment["residual_sds"].start] = 30, 500, 0
    point = layout.points(rows)
    assert problem.logliks(2, point[None])[0] == pytest.approx(obvious(data, problem, 2, point), rel=1e-9)


@pytest.mark.parametrize("slope", [0.5, 3.9, SEPARATING_SLOPE])
def test_single_precision_holds_at_any_class_logit_short_of_a_threshold(slope):
    _, problem = prepared(example_frame(3000, missing=0), model="gp")
    layout, thresholds = problem.layout(2), np.linspace(-2, 2, 24)
    rows = np.tile(problem.layout(1).rows(fit_one_class(problem).points[0]), (len(thresholds), 2, 1))
    rows[:, 1, 0] += 1
    rows[:, 1, -2:] = slope * np.column_stack([np.ones_like(thresholds), thresholds])
    rough, exact = (problem.likelihood(2, exact).evaluate(layout.points(rows))[0] for exact in (False, True))
    assert rough == pytest.approx(exact, abs=0.01 + 5e-4 * slope)


@pytest.mark.parametrize("sd", [0.3, 0.1, 0.03, 0.011, 1e-3, 0])
def test_rare_patterns_stay_accurate_as_a_residual_vanishes(sd):
    data, problem = prepared(example_frame(80, missing=0.3), model="de")
    layout = problem.layout(3)
    rows = np.random.default_rng(0).uniform(0.3, 0.9, (3, len(layout.own)))
    rows[:, layout.segment["residual_sds"].start + 1] = sd
    point = layout.points(rows)
    for exact, tolerance in (True, 1e-8), (False, 3e-3):
        (found,), (gradient,) = problem.likelihood(3, exact).evaluate(point[None])
        assert found == pytest.approx(obvious(data, problem, 3, point), abs=tolerance)
        assert gradient == pytest.approx(problem.scores(3, point).sum(axis=0), abs=10 * tolerance)


@pytest.mark.parametrize("extra", ["covariance", "residuals"])
def test_only_a_narrow_group_is_large_enough_to_pool(extra):
    frame = example_frame(60, missing=0.4)
    frame.loc[:44, "y2":"y5"] = np.nan
    data, problem = prepared(frame, vary=("means", extra))
    point = np.random.default_rng(0).uniform(0.3, 1, problem.layout(4).n_parameters)
    assert problem.logliks(4, point[None])[0] == pytest.approx(obvious(data, problem, 4, point))


@pytest.mark.parametrize("growth", ["linear", "quadratic", "cubic"])
@pytest.mark.parametrize("first_root", [1, 0.03, 0])
@pytest.mark.parametrize("sd", [0.7, 0.1, 0.02])
def test_class_covariances_stay_accurate_when_they_differ_greatly(growth, first_root, sd):
    frame = example_frame(400, missing=0.05)
    frame.loc[:79, "y4":"y5"] = np.nan
    data, problem = prepared(frame, model="de", growth=growth, vary=("means", "covariance"))
    layout = problem.layout(3)
    rows = np.random.default_rng(0).uniform(0.3, 0.9, (3, len(layout.own)))
    rows[0, layout.cholesky_diagonal[1:]] *= first_root
    rows[:, layout.segment["residual_sds"]] *= sd
    point = layout.points(rows)
    scores = problem.scores(3, point).sum(axis=0)
    # The smallest residuals are slivers, which the search gives to double precision.
    for exact, tolerance in (True, 1e-10), (False, 1e-4 if sd > 0.05 else 3e-4):
        (found,), (gradient,) = problem.likelihood(3, exact).evaluate(point[None])
        assert found == pytest.approx(obvious(data, problem, 3, point), rel=tolerance)
        assert gradient == pytest.approx(scores, abs=10 * tolerance * np.abs(scores).max())


@pytest.mark.parametrize("power", [10, 25.9, 26.1, 60, 199, 201, 2000])
@pytest.mark.parametrize("options", [{}, {"distribution": "t"}], ids=["pooled", "by person"])
def test_the_most_classes_do_not_overflow_at_any_logit(power, options):
    _, problem = prepared(example_frame(200, missing=0), **options)
    one_class = fit_one_class(problem)
    rows = np.tile(problem.layout(1).rows(one_class.points[0]), (MOST_CLASSES, 1))
    rows[1:, -1] = power * np.log(2)
    point = problem.layout(MOST_CLASSES).points(rows)
    for exact, tolerance in (True, 1e-8), (False, 0.1):
        found = problem.likelihood(MOST_CLASSES, exact).evaluate(point[None])[0][0]
        assert found == pytest.approx(one_class.logliks[0], abs=tolerance)


def assert_agrees_with_the_obvious(data, problem, n_classes, point):
    (value,), (gradient,) = problem.likelihood(n_classes).evaluate(point[None])
    assert value == pytest.approx(obvious(data, problem, n_classes, point), abs=1e-6)
    steps = 1e-5 * np.eye(len(point))
    above, below = (problem.logliks(n_classes, point + sign * steps) for sign in (1, -1))
    assert gradient == pytest.approx((above - below) / 2e-5, abs=1e-3, rel=1e-6)
    (rough,), (rough_gradient,) = problem.likelihood(n_classes, False).evaluate(point[None])
    assert rough == pytest.approx(value, abs=0.02)
    assert rough_gradient == pytest.approx(gradient, abs=0.05, rel=1e-4)


@pytest.mark.parametrize("n_classes", [1, 2, 4])
@pytest.mark.parametrize(
    "options",
    [{}, {"weight": "w"}, {"model": "u", "vary": ("intercept",)}, {"growth": "quadratic"}, {"random": "none"},
     {"growth": "cubic", "random": "slope", "class_covariates": "c", "weight": "w"}],
    ids=named,
)  # fmt: skip
def test_people_at_their_own_times_beside_a_group_that_shares_them(options, n_classes):
    frame = study({}, 2203, missing=0.4)
    frame.loc[:99, "t1":"t5"] = np.arange(5.0)
    frame.loc[:99, "y1":"y5"] = frame.loc[:99, "y1":"y5"].ffill(axis=1)
    data, problem = prepared(frame, **{"model": "gp", "times": "t1..t5"} | options)
    assert problem.grouping.sizes[:, 0].max() == 100
    assert_agrees_with_the_obvious(data, problem, n_classes, random_point(problem, n_classes, 0))


@pytest.mark.parametrize("gap", [2, 6, 9])
def test_an_ordinal_scale_may_span_any_number_of_logits(gap):
    rng, times = np.random.default_rng(0), np.linspace(0, 11, 23)
    latent = gap * (times - 0.5) + rng.logistic(size=(300, len(times)))
    frame = pd.DataFrame(np.searchsorted(gap * np.arange(11), latent)).add_prefix("y")
    data, problem = problem_of(frame, {"distribution": "ordinal", "random": "none", "times": list(times)})
    point = fit_one_class(problem).points[0]
    assert in_user_units(problem, 1, point)["thresholds"][0, -1] == pytest.approx(10 * gap, rel=0.05)
    assert_agrees_with_the_obvious(data, problem, 1, point)
