"""Standard errors and the parameters' covariance, against a sandwich made by differences."""

import numpy as np
import pandas as pd
import pytest
from support import WAVES, described, free_values, named, quick, scores_and_information, study

LEAN = {"residuals": "equal", "random": "intercept"}
MODELS = [
    {"covariates": "x", "models": "gp", "center": False},
    {"covariates": "x", "models": "de", "weight": "w", **LEAN},
    {"class_covariates": "c", "growth_covariates": "g", "models": "gp", "time_varying": "z1..z5", **LEAN},
    {"vary": "covariance,residuals", **LEAN},
    {"autocorrelated": True, **LEAN},
    {"autocorrelated": True, "times": "t1..t5", **LEAN},
    {"growth": "free", "origin": 1, "residuals": "equal"},
    {"growth": "piecewise", "knots": 2, "origin": 3, **LEAN},
    {"growth": "spline", "times": [2001, 2002, 2003, 2004, 2005], **LEAN},
    {"distribution": "t", **LEAN},
    {"distribution": "skew-t", **LEAN},
    {"transform": "estimated", **LEAN},
    {"floor": 3.0, "residuals": "equal", "random": "none"},
    {"distribution": "ordinal", "random": "none"},
    {"distribution": "ordinal", "random": "intercept", "classes": 1},
    {"distribution": "negative-binomial", "zero_inflated": True, "random": "none"},
    {"cluster": "school", **LEAN},
    {"strata": "region", **LEAN},
    {"cluster": "school", "strata": "region", "weight": "w", **LEAN},
]


def filling(scores, frame, options):
    if not options.keys() & {"cluster", "strata"}:
        return scores.T @ scores
    strata = frame["region"] * ("strata" in options)
    units = pd.DataFrame(scores).groupby([strata, frame[options.get("cluster", "id")]]).sum()
    return sum(len(stratum) * stratum.cov().to_numpy() for _, stratum in units.groupby(level=0))


@pytest.mark.parametrize("options", MODELS, ids=named)
def test_errors_match_a_numerical_sandwich(options):
    frame = study(options, 160, seed=3, gap=6)
    (fit,) = quick(frame, **{"classes": 2} | options).analysis.fits
    free, errors = free_values(fit), fit.solution().standard_errors
    assert len(free) == fit.n_parameters, fit.notes
    scores, information = scores_and_information(fit, described(frame, options))
    bread = np.linalg.inv(information)
    gain = scores.sum(axis=0) @ bread @ scores.sum(axis=0) / 2
    # Quadrature is only as fine as a log-likelihood within 0.02 needs.
    most_gain, tolerance = (0.02, 1e-2) if fit.spec.family.is_integrated and fit.spec.n_random else (1e-4, 2e-3)
    assert gain < most_gain
    truth = bread @ filling(scores, frame, options) @ bread
    sds = np.sqrt(np.diag(truth))
    assert [errors[name][mask][0] for name, mask in free] == pytest.approx(sds, rel=tolerance)
    # Standard errors tell which parameter is which.
    stored = np.array(fit.covariance.matrix)
    ours, theirs = np.argsort([errors[name][mask][0] for name, mask in free]), np.argsort(np.diag(stored))
    assert stored[np.ix_(theirs, theirs)] / np.outer(sds[ours], sds[ours]) == pytest.approx(
        (truth / np.outer(sds, sds))[np.ix_(ours, ours)], abs=2 * tolerance
    )


def test_the_covariance_is_labelled_and_gives_the_curves_errors():
    (fit,) = quick(study({}), classes=2).analysis.fits
    covariance = pd.DataFrame(fit.covariance.matrix, fit.covariance.parameters, fit.covariance.parameters)
    for k in range(2):
        names = [f"{factor} mean in class {k + 1}" for factor in ("intercept", "slope")]
        block, loadings = covariance.loc[names, names].to_numpy(), np.vander(range(5), 2, increasing=True)
        assert np.sqrt(np.diag(block)) == pytest.approx(fit.standard_errors.growth_means[k])
        assert np.sqrt(np.diag(loadings @ block @ loadings.T)) == pytest.approx(fit.curves.standard_errors[k])


def test_a_variance_on_the_boundary_is_named_and_has_no_standard_error():
    rng = np.random.default_rng(0)
    factors, noise = rng.normal(size=(400, 2)), rng.normal(size=(400, 5))
    noise[:, 0] = 0.3 * noise[:, 1]
    outcomes = factors[:, :1] + factors[:, 1:] * np.arange(5) + noise
    (fit,) = quick(pd.DataFrame(outcomes, columns=WAVES), classes=1).analysis.fits
    assert fit.notes == ["the residual variance of y1 is 0 (--residuals equal avoids that)"]
    assert np.isnan(fit.standard_errors.residual_variances[0]).tolist() == [True, False, False, False, False]


def test_a_factor_that_is_all_skew_is_not_said_to_have_no_variance():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.exponential(3, (300, 1)) + rng.normal(size=(300, 5)), columns=WAVES)
    (fit,) = quick(frame, classes=1, distribution="skew-normal", random="intercept").analysis.fits
    assert fit.notes == ["the intercept variance is 0 apart from the skewed part"]


@pytest.mark.parametrize(
    ("options", "block", "note"),
    [
        ({"distribution": "t"}, "degrees_of_freedom", "no heavier than normal"),
        ({"distribution": "negative-binomial"}, "dispersion", "no more dispersed"),
        ({"distribution": "poisson", "zero_inflated": True}, "zero_inflation", "no structural zeros"),
    ],
    ids=["tails", "dispersion", "zeros"],
)
def test_a_familys_boundary_is_named_and_spares_the_other_errors(options, block, note):
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (200, 5)), columns=WAVES)
    (fit,) = quick(frame, classes=1, random="none", **options).analysis.fits
    assert note in " ".join(fit.notes)
    assert np.isnan(fit.standard_errors[block]).all()
    assert (fit.standard_errors.growth_means > 0).all()
