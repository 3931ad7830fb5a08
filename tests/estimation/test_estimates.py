"""What `fit` reports, against the obvious likelihood and another program."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from cases import combination, is_integrated
from scipy.special import softmax
from support import class_terms, described, loglik, observations, person_weights, quick, study, to_long


def test_one_class_matches_a_mixed_model(frame):
    long = to_long(frame).dropna()
    long["t"] += np.random.default_rng(0).uniform(0, 0.9, len(long))
    mixed = smf.mixedlm("y ~ t * x", long, groups="id", re_formula="~t").fit(reml=False)
    options = {"waves": None, "outcome": "y", "time": "t", "id": "id", "covariates": "x", "center": False}
    fit = quick(long, classes=1, **options).analysis.select("gp", 1)
    assert fit.loglik == pytest.approx(mixed.llf, abs=1e-3)
    assert fit.estimates.growth_means[0] == pytest.approx(mixed.fe_params[["Intercept", "t"]].to_numpy(), abs=1e-3)
    assert fit.estimates.growth_covariance[0] == pytest.approx(mixed.cov_re.to_numpy(), abs=5e-3)


def test_reported_estimates_give_the_reported_loglik(frame, result):
    data = observations(frame.assign(b=frame["group"] == "b", c=frame["group"] == "c"), ("x", "b", "c"))
    for fit in result.analysis.fits:
        assert loglik(fit.estimates, data) == pytest.approx(fit.loglik, abs=1e-5)
        assert fit.proportions == sorted(fit.proportions, reverse=True)


@pytest.mark.parametrize("seed", [*range(1, 72, 2), *range(0, 24, 2)])
def test_any_model_reports_the_loglik_and_classes_of_its_estimates(seed):
    options = combination(seed)
    model = options.pop("model")
    if is_integrated(options) and "residuals" in options["vary"]:
        # One wave's variance in one class may vanish, and then no even grid is dense enough.
        options["residuals"] = "equal"
    frame = study(options, 90, seed)
    result, data = quick(frame, classes=2, models=model, missing="none", **options), described(frame, options)
    (fit,) = result.analysis.fits
    terms = class_terms(fit.estimates, data, fit.spec, fit.spec.time_origin)
    truth = person_weights(data) @ np.logaddexp.reduce(terms, axis=1)
    assert fit.loglik == pytest.approx(truth, abs=0.02), fit.notes
    assert fit.proportions == pytest.approx(person_weights(data) @ softmax(terms, axis=1) / len(data), abs=1e-3)
    for table in result.membership(model, 2), result.classify(frame.iloc[:40], model, 2):
        assert table[["p1", "p2"]].to_numpy() == pytest.approx(softmax(terms, axis=1)[: len(table)], abs=2e-3)
    assert len(fit.covariance.parameters) == fit.n_parameters


def test_a_negative_autocorrelation_is_found_and_given_at_the_least_gap():
    rng, frame = np.random.default_rng(0), study({}, 1500, missing=0)
    times = np.array([0, 2, 4, 8, 10])
    correlations = (-0.5) ** np.abs((times[:, None] - times) // 2)
    frame.loc[:, "y1":"y5"] = rng.normal(size=(1500, 1)) + rng.multivariate_normal(np.zeros(5), correlations, 1500)
    (fit,) = quick(frame, times=times, autocorrelated=True, random="intercept", classes=1).analysis.fits
    assert fit.estimates["autocorrelation"][0] == pytest.approx(-0.5, abs=0.04)
    assert "residual correlation at lag 2" in fit.covariance.parameters


def test_a_far_time_origin_keeps_cubic_growth_exact(frame):
    near, far = (
        quick(frame, times=times, growth="cubic", random="slope", classes=2) for times in ("0..4", "2008..2012")
    )
    assert far.analysis.fits[0].solution().estimates.growth_means == pytest.approx(
        near.analysis.fits[0].estimates.growth_means, abs=1e-5
    )
    assert far.membership(classes=2)["p1"].to_numpy() == pytest.approx(near.membership(classes=2)["p1"], abs=1e-5)


def test_weights_undo_informative_sampling():
    population = study({}, 6000)
    chances = np.where(population["y1"] > population["y1"].median(), 0.8, 0.2)
    sample = population.assign(w=1 / chances)[np.random.default_rng(0).random(len(chances)) < chances]
    truth, naive, weighted = (
        quick(frame, classes=2, **options).analysis.fits[0]
        for frame, options in ((population, {}), (sample, {}), (sample, {"weight": "w"}))
    )
    gaps = (weighted.estimates.growth_means - truth.estimates.growth_means) / weighted.standard_errors.growth_means
    assert np.abs(gaps).max() < 3
    assert weighted.proportions == pytest.approx(truth.proportions, abs=0.03)
    assert np.abs(naive.estimates.growth_means - truth.estimates.growth_means).max() > 0.3
