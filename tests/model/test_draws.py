"""Draws against the likelihood. Scores have mean zero only under the distribution that they belong to."""

import numpy as np
import pytest
from cases import FAMILIES, combination, counted_from_zero, in_user_units, is_integrated, problem_of, random_point
from support import WAVES, described, named, quick, study

from gmmenum.enumeration.draws import Bootstrap
from gmmenum.enumeration.sequence import ModelSequence
from gmmenum.estimation.classify import posteriors
from gmmenum.model.draw import Sampler
from gmmenum.model.population import Population


def assert_mean_zero(scores):
    z = scores.mean(axis=0) / scores.std(axis=0) * np.sqrt(len(scores))
    assert np.abs(z).max() < 4.3, z.round(1)


@pytest.mark.parametrize("seed", range(48))
def test_a_sampler_draws_from_the_likelihood(seed):
    options = combination(seed)
    _, problem = problem_of(study(options, 250, seed, gap=2), options)
    spec, point, rng = problem.spec, random_point(problem, 2, seed), np.random.default_rng(seed)
    sampler = Sampler(spec, in_user_units(problem, 2, point), spec.time_origin, problem.standard.data)
    assert_mean_zero(np.vstack([problem.with_outcomes(sampler.draw(rng)[0]).scores(2, point, 9) for _ in range(40)]))


BOOTSTRAPS = [
    *({"random": "intercept", "model": "gp"} | family for family in FAMILIES),
    {"model": "u", "vary": ("means", "covariance"), "times": "t1..t5", "autocorrelated": True},
    {"model": "de", "vary": ("means", "covariance"), "center": False, "time_varying": "z1..z5"},
    {"model": "gp", "growth": "free", "autocorrelated": True, "times": [2, 3, 5, 6, 8]},
    {"model": "de", "growth": "piecewise", "knots": (2,), "random": "intercept"},
]


@pytest.mark.parametrize("options", BOOTSTRAPS, ids=named)
def test_bootstrap_draws_come_from_the_fitted_null(options):
    _, problem = problem_of(study(options, 200), options | {"covariates": "x"})
    problem.n_nodes = 5
    sequence = ModelSequence(problem, 1)
    for count in (2, 3):
        sequence.explore(count)
        sequence.finish(count)
    bootstrap, null = Bootstrap(sequence, 3, 16), sequence.maxima[2]
    assert_mean_zero(np.vstack([bootstrap.problem_of(index).scores(2, null.point, 16) for index in range(50)]))


@pytest.fixture(scope="module", params=FAMILIES, ids=named)
def fitted(request):
    options = request.param | {"random": "intercept" if is_integrated(request.param) else "all"}
    frame = study(options)
    return described(frame, options), quick(frame, classes=2, **options).analysis


def drawn(analysis, n):
    fit = analysis.fits[0]
    return Population(fit.estimates, analysis.cohort, fit.spec).draw(n, np.random.default_rng(0))


def test_a_population_draws_outcomes_that_its_model_classifies_with_calibration(fitted):
    fit, (data, classes) = fitted[1].fits[0], drawn(fitted[1], 6000)
    chances = posteriors(fit.spec, fit.estimates, 0, counted_from_zero(data, fit.spec))[:, 0]
    assert_mean_zero(((classes == 0) - chances)[:, None] * np.column_stack([chances, 1 - chances]))
    assert np.mean(classes == 0) == pytest.approx(fit.proportions[0], abs=0.025)
    for limit in {fit.spec.floor, fit.spec.ceiling} - {None}:
        assert np.mean(data.values == limit) == pytest.approx(np.mean(fitted[0].values == limit), abs=0.04)


def test_curves_are_the_means_of_large_draws(fitted):
    """Under a transform, the means on its scale."""
    fit, (data, classes) = fitted[1].fits[0], drawn(fitted[1], 40_000)
    transform, bend = fit.spec.outcome_transform, fit.estimates.further.get("bend", [None])[0]
    outcomes, curves = (
        transform.apply_bend(transform.fixed(each), bend)
        for each in (data.by_wave(data.values), np.array(fit.curves.means))
    )
    for k, curve in enumerate(curves):
        own = outcomes[classes == k]
        assert_mean_zero((own - curve)[~np.isnan(own).any(axis=1)])


@pytest.mark.parametrize("options", [{}, {"autocorrelated": True}, {"distribution": "skew-normal"}], ids=named)
def test_separation_is_the_distance_between_the_classes_draws(options):
    analysis = quick(study(options, missing=0), classes=2, **options).analysis
    data, classes = drawn(analysis, 40_000)
    first, second = (data.by_wave(data.values)[classes == k] for k in range(2))
    gap = first.mean(axis=0) - second.mean(axis=0)
    distance = np.sqrt(gap @ np.linalg.solve(np.cov(first.T), gap))
    assert analysis.fits[0].separation.outcomes == pytest.approx(distance, rel=0.02)


@pytest.mark.parametrize("options", [{"growth": "free"}, {"growth": "spline", "random": "slope"}], ids=named)
@pytest.mark.parametrize("model", ["gp", "de"])
def test_curves_lie_at_the_average_covariates(options, model):
    options = options | {"covariates": "x", "time_varying": "z1..z5", "center": False}
    frame = study(options, missing=0)
    fit, data = quick(frame, classes=1, models=model, **options).analysis.fits[0], described(frame, options)
    sampler = Sampler(fit.spec, fit.estimates, 0, data)
    rng = np.random.default_rng(0)
    means = np.array([sampler.draw(rng)[0].reshape(-1, len(WAVES)).mean(axis=0) for _ in range(300)])
    assert_mean_zero(means - fit.curves.means[0])
