from importlib import import_module

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from support import class_terms, example_frame, loglik, observations

from gmmenum import core
from gmmenum.enumeration.settings import MOST_CLASSES
from gmmenum.estimation.classify import posteriors
from gmmenum.estimation.problem import Problem, prepare
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Observations
from gmmenum.model.spec import Spec

FRAME = example_frame(70, missing=0.08).assign(z=lambda frame: 1.0 + (frame["group"] == "a"))


@st.composite
def problems(draw):
    personal, random = draw(st.booleans()), draw(st.sampled_from(["none", "intercept", "slope", "all"]))
    extras = draw(st.sets(st.sampled_from(["residuals", "effects"] + ["covariance"] * (random != "none"))))
    spec = Spec(
        model=draw(st.sampled_from(["u", "gp"] if personal else ["u", "gp", "de"])),
        growth=draw(st.sampled_from(["linear", "quadratic", "cubic"])),
        random=random,
        vary=(draw(st.sampled_from(["means", "intercept"])), *sorted(extras)),
        residuals="equal" if personal else draw(st.sampled_from(["wave", "equal"])),
        center=draw(st.booleans()),
    )
    data = observations(FRAME, draw(st.sampled_from([("x",), ("z",), ("x", "z")])), personal)
    problem, n_classes = Problem(spec, prepare(data, spec, Workers()), Workers()), draw(st.integers(1, 3))
    layout = problem.layout(n_classes)
    rows = np.random.default_rng(draw(st.integers(0, 99))).normal(0, 0.5, (n_classes, len(layout.own)))
    rows[:, layout.block["deviations"]] = 0.3 + np.abs(rows[:, layout.block["deviations"]])
    return data, problem, n_classes, layout.points(rows)


def in_user_units(data, problem, n_classes, point):
    estimates = problem.layout(n_classes).user_parameters(point, np.arange(n_classes))
    return estimates, data.covariates.mean(axis=0) * problem.spec.center


@settings(max_examples=80)
@given(problems())
def test_loglik_and_posteriors_match_the_obvious_ones(case):
    data, problem, n_classes, point = case
    estimates, centre = in_user_units(*case)
    assert problem.logliks(n_classes, point[None])[0] + problem.loglik_shift == pytest.approx(
        loglik(estimates, data, centre), abs=1e-7
    )
    expected = softmax(class_terms(estimates, data, centre), axis=1)
    found = problem.by_person(n_classes, point[None], "posteriors")[0]
    assert found == pytest.approx(expected[problem.frame.order], abs=1e-8)
    own = problem.person_logliks(problem.layout(n_classes).rows(point)[None])[0]
    own -= problem.frame.observed.sum(axis=1) * np.log(abs(problem.frame.scale))
    assert own == pytest.approx(logsumexp(class_terms(estimates, data, centre), axis=1)[problem.frame.order], abs=1e-8)
    centred = Observations.from_wide(data.outcomes, data.times, data.covariates - centre)
    assert posteriors(estimates, centred) == pytest.approx(expected, abs=1e-7)


@settings(max_examples=120)
@given(problems())
def test_gradient_matches_differences_and_the_sum_of_scores(case):
    _, problem, n_classes, point = case
    gradient = problem.likelihood(n_classes).evaluate(point[None])[1][0]
    steps = 1e-6 * np.eye(len(point))
    numerical = (problem.logliks(n_classes, point + steps) - problem.logliks(n_classes, point - steps)) / 2e-6
    assert gradient == pytest.approx(numerical, abs=1e-4, rel=1e-6)
    assert gradient == pytest.approx(problem.scores(n_classes, point).sum(axis=0), abs=1e-8)


@settings(max_examples=30)
@given(problems())
def test_every_engine_agrees(case):
    _, problem, n_classes, point = case
    points = point * np.linspace(0.8, 1.2, 19)[:, None]
    expected = problem.likelihood(n_classes).evaluate(points)
    for instructions in core.USABLE:
        for precision, tolerance in ("double", 1e-11), ("single", 2e-4):
            engine = import_module(f"gmmenum.core.engine_{instructions}_{precision}")
            sample = engine.Sample(problem.grouping, problem.frame.outcomes)
            found = engine.Likelihood(sample, problem.layout(n_classes).wiring, bytearray(1)).evaluate(points)
            for ours, truth in zip(found, expected, strict=True):
                assert ours == pytest.approx(truth, abs=tolerance * np.abs(truth).max())


@settings(max_examples=40)
@given(problems())
def test_constraints_hold_in_the_users_units(case):
    spec, (estimates, _) = case[1].spec, in_user_units(*case)
    shared = [estimates.growth_means[:, spec.n_class_means :]]
    shared += [estimates.growth_covariance] * ("covariance" not in spec.vary)
    shared += [estimates.residual_variances] * ("residuals" not in spec.vary)
    shared += [
        each
        for each in (estimates.growth_effects, estimates.wave_effects)
        if each is not None and "effects" not in spec.vary
    ]
    for values in shared:
        assert np.allclose(values, values[0], rtol=0, atol=1e-9)
    assert not estimates.growth_covariance[:, spec.n_random :].any()


@pytest.mark.parametrize("vary", [("means",), ("means", "covariance")])
def test_large_groups_far_outliers_and_zero_residuals(vary):
    frame = example_frame(2300, missing=0)
    frame.loc[0, "y2"] = 400
    data, spec = observations(frame), Spec("gp", vary=vary)
    problem = Problem(spec, prepare(data, spec, Workers()), Workers())
    layout = problem.layout(2)
    rows = np.random.default_rng(0).normal(0, 0.5, (2, len(layout.own)))
    rows[1, 0], rows[1, -2], rows[0, layout.block["deviations"].start] = 30, 500, 0
    point = layout.points(rows)
    estimates, centre = in_user_units(data, problem, 2, point)
    assert problem.logliks(2, point[None])[0] + problem.loglik_shift == pytest.approx(
        loglik(estimates, data, centre), rel=1e-9
    )


@pytest.mark.parametrize("slope", [0.5, 3.9, 7.9, 15, 31, 63, 200])
def test_single_precision_holds_at_any_class_logit(slope):
    data, spec = observations(example_frame(3000, missing=0)), Spec("gp")
    problem = Problem(spec, prepare(data, spec, Workers()), Workers())
    assert len(problem.grouping.priors) > 3
    layout, thresholds = problem.layout(2), np.linspace(-2, 2, 24)
    rows = np.tile(problem.layout(1).rows(problem.one_class.points[0]), (len(thresholds), 2, 1))
    rows[:, 1, 0] += 1
    rows[:, 1, -2:] = slope * np.column_stack([np.ones_like(thresholds), thresholds])
    rough, exact = (problem.likelihood(2, exact).evaluate(layout.points(rows))[0] for exact in (False, True))
    assert rough == pytest.approx(exact, abs=0.01 + 5e-4 * slope)


@pytest.mark.parametrize("deviation", [0.3, 0.1, 0.03, 0.011, 1e-3, 0])
def test_rare_patterns_stay_accurate_as_a_residual_vanishes(deviation):
    data, spec = observations(example_frame(80, missing=0.3)), Spec("de")
    problem = Problem(spec, prepare(data, spec, Workers()), Workers())
    layout = problem.layout(3)
    rows = np.random.default_rng(0).uniform(0.3, 0.9, (3, len(layout.own)))
    rows[:, layout.block["deviations"].start + 1] = deviation
    point = layout.points(rows)
    estimates, centre = in_user_units(data, problem, 3, point)
    for exact, tolerance in (True, 1e-8), (False, 3e-3):
        (found,), (gradient,) = problem.likelihood(3, exact).evaluate(point[None])
        assert found + problem.loglik_shift == pytest.approx(loglik(estimates, data, centre), abs=tolerance)
        assert gradient == pytest.approx(problem.scores(3, point).sum(axis=0), abs=10 * tolerance)


def test_only_a_narrow_group_is_large_enough_to_pool():
    frame = example_frame(60, missing=0.4)
    frame.loc[:44, "y2":"y5"] = np.nan
    data, spec = observations(frame), Spec(vary=("means", "covariance"))
    problem = Problem(spec, prepare(data, spec, Workers()), Workers())
    assert problem.grouping.sizes[problem.grouping.sizes[:, 2] == 1, 1].tolist() == [1]
    point = np.random.default_rng(0).uniform(0.3, 1, problem.layout(4).n_parameters)
    estimates, _ = in_user_units(data, problem, 4, point)
    assert problem.logliks(4, point[None])[0] + problem.loglik_shift == pytest.approx(loglik(estimates, data))


@pytest.mark.parametrize("growth", ["linear", "quadratic", "cubic"])
@pytest.mark.parametrize("first_root", [1, 0.03, 0])
@pytest.mark.parametrize("deviation", [0.7, 0.1, 0.02])
def test_class_covariances_stay_accurate_when_they_differ_greatly(growth, first_root, deviation):
    frame = example_frame(400, missing=0.05)
    frame.loc[:79, "y4":"y5"] = np.nan
    data, spec = observations(frame), Spec("de", growth, vary=("means", "covariance"))
    problem = Problem(spec, prepare(data, spec, Workers()), Workers())
    layout = problem.layout(3)
    rows = np.random.default_rng(0).uniform(0.3, 0.9, (3, len(layout.own)))
    rows[0, layout.root_diagonal[1:]] *= first_root
    rows[:, layout.block["deviations"]] *= deviation
    point = layout.points(rows)
    estimates, centre = in_user_units(data, problem, 3, point)
    scores = problem.scores(3, point).sum(axis=0)
    for exact, tolerance in (True, 1e-10), (False, 1e-4):
        (found,), (gradient,) = problem.likelihood(3, exact).evaluate(point[None])
        assert found + problem.loglik_shift == pytest.approx(loglik(estimates, data, centre), rel=tolerance)
        assert gradient == pytest.approx(scores, abs=10 * tolerance * np.abs(scores).max())


@pytest.mark.parametrize("power", [10, 25.9, 26.1, 60, 199, 201, 2000])
def test_the_most_classes_do_not_overflow_at_any_logit(power):
    data, spec = observations(example_frame(200, missing=0)), Spec()
    problem = Problem(spec, prepare(data, spec, Workers()), Workers())
    rows = np.tile(problem.layout(1).rows(problem.one_class.points[0]), (MOST_CLASSES, 1))
    rows[1:, -1] = power * np.log(2)
    point = problem.layout(MOST_CLASSES).points(rows)
    for exact, tolerance in (True, 1e-8), (False, 0.1):
        found = problem.likelihood(MOST_CLASSES, exact).evaluate(point[None])[0][0]
        assert found == pytest.approx(problem.one_class.best_loglik, abs=tolerance)
