"""The Lo-Mendell-Rubin test and its distribution."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import described, named, quick, scores_and_information, study

from gmmenum.enumeration.chisquare import weighted_chisquare_tail


@pytest.mark.parametrize("df", [1, 2, 3, 10, 50, 300, 900])
def test_equal_weights_give_the_chi_square(df):
    for value in 0, 1e-6, 0.5, 3, 20, 100, 300, 1000:
        assert weighted_chisquare_tail(np.ones(df), value) == pytest.approx(stats.chi2.sf(value, df), rel=1e-6, abs=0)


@given(st.sampled_from([1, 3, 40, 500]), st.sampled_from([1, 2, 30, 500]), st.floats(-3, 3), st.floats(-4, 4))
def test_weights_of_both_signs_match_a_convolution(df_up, df_down, log_weight, z):
    weight = 10**log_weight
    value = df_up - weight * df_down + z * np.sqrt(2 * df_up + 2 * df_down * weight**2)
    levels = (np.arange(2000) + 0.5) / 2000
    truth = stats.chi2.sf(value + weight * stats.chi2.ppf(levels, df_down), df_up).mean()
    weights = np.r_[np.ones(df_up), np.full(df_down, -weight)]
    assert weighted_chisquare_tail(weights, value) == pytest.approx(truth, abs=3e-4)


@pytest.mark.parametrize(
    "options",
    [{}, {"covariates": "x", "models": "gp"}, {"weight": "w"}, {"cluster": "school"}, {"distribution": "poisson"}],
    ids=named,
)
def test_three_classes_against_two_by_independent_arithmetic(options):
    options = options | {"residuals": "equal", "random": "none"}
    frame = study(options, 120, seed=1, gap=3)
    smaller, larger = quick(frame, classes="2..3", **options).analysis.fits
    (g1, h1), (g0, h0) = (scores_and_information(fit, described(frame, options)) for fit in (larger, smaller))
    assert (len(h1), len(h0)) == (larger.n_parameters, smaller.n_parameters)
    if "cluster" in options:
        g1, g0 = (pd.DataFrame(g).groupby(frame["school"]).sum().to_numpy() * np.sqrt(30 / 29) for g in (g1, g0))
    v1, v0 = (np.linalg.inv(h) @ g.T @ g @ np.linalg.inv(h) for g, h in ((g1, h1), (g0, h0)))
    matrix = np.block([[g1.T @ g1 @ v1, g1.T @ g0 @ v0], [-g0.T @ g1 @ v1, -g0.T @ g0 @ v0]])
    weights, lr = np.linalg.eigvals(matrix).real, 2 * (larger.loglik - smaller.loglik)
    draws = np.random.default_rng(0).normal(size=(100_000, len(weights))) ** 2 @ weights
    adjusted = lr / (1 + 1 / ((len(h1) - len(h0)) * np.log(len(frame))))
    test = larger.lmr
    assert (test.lr, test.mean, test.sd) == pytest.approx((lr, weights.sum(), np.sqrt(2 * weights @ weights)), rel=5e-3)
    assert (test.p, test.adjusted_p) == pytest.approx((np.mean(draws > lr), np.mean(draws > adjusted)), abs=5e-3)
