"""The compiled likelihood against the obvious one, over combinations of every option."""

from importlib import import_module

import numpy as np
import pytest
from cases import combination, counted_from_zero, in_user_units, problem_of, random_point
from scipy import special, stats
from support import class_terms, loglik, person_weights, skew_t_logpdf, study, visit_logpdf

from gmmenum import core
from gmmenum.core.constraints import quadrature_nodes
from gmmenum.estimation.classify import posteriors
from gmmenum.estimation.standardise import core_measures
from gmmenum.model.spec import Spec

SPECIAL = {
    "8 pieces": {"growth": "piecewise", "knots": (1.5, 3, 4.5, 6, 8, 9.5), "model": "gp"},
    "8 spline factors": {"growth": "spline", "knots": (1.5, 3, 4.5, 6, 8, 9.5), "vary": ("means", "covariance")},
    "8 skewed factors": {"growth": "piecewise", "knots": (1.5, 3, 4.5, 6, 8, 9.5), "distribution": "skew-normal"},
    "5 factors": {"growth": "spline", "knots": (2, 5, 8), "model": "de", "vary": ("means", "covariance")},
    "8 count means": {"growth": "spline", "knots": (1, 3, 4, 6, 8, 9), "distribution": "poisson", "random": "none"},
    "3 integrated": {"growth": "quadratic", "distribution": "poisson", "times": [0, 1, 2, 3, 4], "n": 16},
}


@pytest.fixture(scope="module", params=[*range(108), *SPECIAL])
def case(request):
    if request.param in SPECIAL:
        seed, options = 1, {"covariates": "x", "times": list(range(12)), "n": 120} | SPECIAL[request.param]
    else:
        seed, options = request.param, combination(request.param)
    # Normal outcomes get groups that are large enough to pool.
    n, n_waves = options.get("n", 30 if seed % 2 else 160), 5 if options["times"] == "t1..t5" else len(options["times"])
    data, problem = problem_of(study(options, n, seed, 2, n_waves, missing=0.25 / n_waves), options)
    problem.n_nodes = 12 if problem.spec.n_random > 2 else 30
    n_classes = (2, 3, 1, 2, 3)[seed % 5]
    return data, problem, n_classes, random_point(problem, n_classes, seed)


def test_loglik_and_posteriors_match_the_obvious_ones(case):
    data, problem, n_classes, point = case
    spec, estimates = problem.spec, in_user_units(problem, n_classes, point)
    tolerance = 1e-4 if problem.has_quadrature or spec.distribution == "skew-t" else 1e-7
    terms = class_terms(estimates, data, spec, spec.time_origin)
    assert problem.logliks(n_classes, point[None])[0] + problem.loglik_shift == pytest.approx(
        person_weights(data) @ special.logsumexp(terms, axis=1), abs=10 * tolerance
    )
    expected = special.softmax(terms, axis=1)
    assert problem.posteriors(n_classes, point) == pytest.approx(expected[problem.standard.order], abs=tolerance)
    classified = posteriors(spec, estimates, spec.time_origin, counted_from_zero(data, spec))
    assert classified == pytest.approx(expected, abs=tolerance)
    sizes = person_weights(data) @ estimates.priors(counted_from_zero(data, spec).covariates)
    assert problem.likelihood(n_classes).class_sizes(point[None])[0] == pytest.approx(sizes)


def test_gradient_matches_differences_and_the_sum_of_scores(case):
    """Scores come from the person-by-person kernel, and the gradient from the pooled forms where there are any."""
    _, problem, n_classes, point = case
    gradient = problem.likelihood(n_classes).evaluate(point[None])[1][0]
    directions = np.random.default_rng(0).normal(size=(8, len(point)))
    above, below = (problem.logliks(n_classes, point + sign * 1e-6 * directions) for sign in (1, -1))
    slack = 2e-3 if problem.has_quadrature else 1e-4
    assert directions @ gradient == pytest.approx((above - below) / 2e-6, abs=slack, rel=1e-6)
    assert gradient == pytest.approx(problem.scores(n_classes, point).sum(axis=0), abs=1e-8)


def test_every_engine_agrees(case):
    _, problem, n_classes, point = case
    spec, standard, points = problem.spec, problem.standard, point * np.linspace(0.8, 1.2, 19)[:, None]
    expected = problem.likelihood(n_classes, n_nodes=5).evaluate(points)
    varying = standard.data.time_varying / standard.varying_scales
    measures = core_measures(spec, standard.data.values, varying, standard.removed, standard.scale)
    nodes = quadrature_nodes(5, spec.n_random) if spec.family.is_integrated else None
    for instructions in core.USABLE:
        for precision, tolerance in ("double", 1e-4 if problem.has_quadrature else 1e-11), ("single", 2e-4):
            engine = import_module(f"gmmenum.core.engine_{instructions}_{precision}")
            sample, constraints = engine.Sample(problem.grouping, *measures), problem.layout(n_classes).constraints
            found = engine.Likelihood(sample, constraints, bytearray(1), nodes).evaluate(points)
            for ours, truth in zip(found, expected, strict=True):
                assert np.abs(ours - truth).max() < tolerance * np.abs(truth).max(), (instructions, precision)


def test_constraints_hold_in_the_users_units(case):
    data, problem, n_classes, point = case
    spec, e, roles = problem.spec, in_user_units(problem, n_classes, point), np.array(data.roles)
    effects = [each for each in (e.growth_effects, e.wave_effects) if each is not None]
    shared = [e.growth_means[:, spec.n_class_means :], *effects * ("effects" not in spec.vary)]
    shared += [e.growth_covariance] * ("covariance" not in spec.vary)
    shared += [e.residual_variances] * ("residuals" not in spec.vary)
    shared += [e.residual_variances.T] * (spec.residuals == "equal")
    shared += [values for name, values in e.further.items() if name != "zero_inflation"]
    for values in shared:
        assert np.allclose(values, values[0], rtol=0, atol=1e-9)
    assert not e.growth_covariance[:, spec.n_random :].any()
    assert not any(each[..., roles == "class"].any() for each in effects)
    assert e.class_effects is None or not e.class_effects[:, roles == "growth"].any()


@pytest.mark.parametrize("distribution", ["poisson", "negative-binomial"])
@pytest.mark.parametrize("size", [10, 300])
@pytest.mark.parametrize("root", [0, 0.05, 0.5, 3])
def test_large_counts_at_any_dispersion(distribution, size, root):
    options = {"distribution": distribution, "random": "none"}
    frame = study(options, 40, gap=1)
    frame.loc[:, "y1":"y5"] = frame.loc[:, "y1":"y5"] * size + np.arange(5)
    data, problem = problem_of(frame, options)
    point = random_point(problem, 2, 0) / 5
    point[problem.layout(2).segment["family"]] = root
    assert data.values.min() < 32 < data.values.max()
    assert problem.logliks(2, point[None])[0] == pytest.approx(
        loglik(in_user_units(problem, 2, point), data, problem.spec), abs=1e-5, rel=1e-8
    )


@pytest.mark.parametrize("df", [2.001, 2.5, 4, 10, 1000])
@pytest.mark.parametrize("missing", [0, 0.9])
def test_skew_t_is_accurate_to_two_hundredths_in_a_thousand_people(df, missing):
    options = {"distribution": "skew-t", "residuals": "equal"}
    data, problem = problem_of(study(options, 1000, gap=0, missing=missing), options)
    point = random_point(problem, 1, 0)
    point[problem.layout(1).segment["family"]] = 1.5, 0.5, (df - 2) ** -0.5
    assert problem.logliks(1, point[None])[0] + problem.loglik_shift == pytest.approx(
        loglik(in_user_units(problem, 1, point), data, problem.spec), abs=0.02
    )


def test_the_obvious_densities_are_scipys():
    y, scale, none = np.array([[0.3, -1.2]]), np.array([[[2, 0.5], [0.5, 1]]]), np.zeros((1, 2))
    assert skew_t_logpdf(y, scale, none, np.inf, 2) == pytest.approx(stats.multivariate_normal(cov=scale[0]).logpdf(y))
    assert skew_t_logpdf(y, scale, none, 3, 2) == pytest.approx(stats.multivariate_t(shape=scale[0], df=3).logpdf(y))
    assert skew_t_logpdf(y[:, :1], np.ones((1, 1, 1)), np.full((1, 1), 2), np.inf, 1) == pytest.approx(
        stats.skewnorm(2, scale=np.sqrt(5)).logpdf(0.3)
    )
    counts = np.arange(60.0)
    for kind, truth in ("poisson", stats.poisson(6)), ("negative-binomial", stats.nbinom(2, 2 / 8)):
        found = visit_logpdf(Spec(distribution=kind), {"dispersion": [0.5]}, 0, counts, np.log(6), None)
        assert found == pytest.approx(truth.logpmf(counts))
