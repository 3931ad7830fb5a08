import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import example_frame, observations

from gmmenum.enumeration.blrt import Blrt, bootstrap_test
from gmmenum.enumeration.chisquare import weighted_chisquare_tail
from gmmenum.enumeration.criteria import choice
from gmmenum.enumeration.draws import FULL
from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.fits import Fit
from gmmenum.enumeration.searches import Searches
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.workers import Workers
from gmmenum.model.spec import Spec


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


def test_criteria_follow_their_formulas(result):
    fit, n = result.analysis.select("gp", 2), result.analysis.n
    deviance, p = -2 * fit.loglik, fit.n_parameters
    posteriors = result.membership("gp", 2)[["p1", "p2"]].to_numpy()
    fuzziness = stats.entropy(posteriors, axis=1).sum()
    assert p == 2 * 2 + 3 + 5 + 2 * 3 + 4
    assert (fit.aic, fit.bic, fit.abic) == pytest.approx(
        [deviance + p * each for each in (2, np.log(n), np.log((n + 2) / 24))]
    )
    assert fit.entropy == pytest.approx(1 - fuzziness / (n * np.log(2)))
    assert fit.icl == pytest.approx(fit.bic + 2 * fuzziness)
    mediation = result.analysis.select("de", 2).mediation
    assert (mediation.df, mediation.p) == (9, pytest.approx(stats.chi2.sf(mediation.lr, 9)))
    assert np.sum(fit.moves, axis=0).tolist() == fit.assigned


def test_a_test_picks_the_first_count_that_is_not_improved():
    fits = [Fit("u", k, 0, blrt=p and Blrt(p, 99)) for k, p in enumerate([None, 0.05, 0.06, 0.01], 1)]
    assert choice(fits, "blrt", Settings()) == 2
    assert choice(fits, "blrt", Settings(alpha=0.1)) == 4
    assert choice(fits, "blrt", Settings(draws=10)) is None


def scripted(ratios, observed, failed=()):
    """A bootstrap whose draws have these ratios."""

    def glance(index):
        return SimpleNamespace(
            lr=np.inf if index in failed else ratios[index - 1], stage=FULL, null=[] if index in failed else [0]
        )

    problem = SimpleNamespace(workers=Workers(), is_small=True, spec=Spec())
    return SimpleNamespace(problem=problem, lr=observed, glance=glance, null_layout=SimpleNamespace(n_covariates=0))


@pytest.mark.parametrize("verdict_only", [False, True])
def test_the_sequential_p_is_valid_and_keeps_the_fixed_verdict(verdict_only):
    rng, found = np.random.default_rng(0), []
    for _ in range(1500):
        observed, *ratios = rng.chisquare(4, 100)
        test = bootstrap_test(scripted(ratios, observed), 99, 0.05, verdict_only)
        assert (test.p <= 0.05) == ((1 + sum(ratio >= observed for ratio in ratios)) / 100 <= 0.05)
        found.append(test.p)
    assert min(found) == 0.01
    assert [np.mean(np.array(found) <= level) for level in (0.05, 0.25, 0.5)] == pytest.approx(
        [0.05, 0.25, 0.5], abs=0.03
    )


def test_failed_draws_count_against_rejecting():
    assert bootstrap_test(scripted([1.0] * 99, 50, failed={3, 7}), 99, 0.05, False) == Blrt(0.03, 99, 2)


@pytest.mark.parametrize("personal", [False, True])
@pytest.mark.parametrize("model", ["u", "gp", "de"])
def test_draws_come_from_the_fitted_null(model, personal):
    if personal and model == "de":
        pytest.skip("DE needs shared times")
    data = observations(example_frame(600).assign(x=lambda frame: frame["x"] + 3), personal=personal)
    spec = Spec(residuals="equal", center=False, vary=("means", "covariance"))
    searches = Searches(data, Settings(spec, (model,), 3, 3, starts=40), Workers())
    searches.run()
    bootstrap, null = searches.bootstrap(model, 3), searches.chains[model].maxima[2]
    scores = np.array(
        [bootstrap.problem_of(index).likelihood(2).evaluate(null.point[None])[1][0] for index in range(200)]
    )
    # Scores have mean zero only under the distribution that they belong to.
    assert np.abs(scores.mean(axis=0) / scores.std(axis=0) * np.sqrt(200)).max() < 4


def test_the_blrt_rarely_rejects_one_true_class_and_finds_two():
    def p(seed, gap):
        settings = replace(Settings(most_classes=2, starts=60), seed=seed)
        return Enumeration(observations(example_frame(150, seed, gap), ()), settings, Workers()).run()[1].blrt.p

    null = np.array([p(seed, 0) for seed in range(60)])
    assert (null <= 0.05).sum() <= 8
    assert 0.35 < null.mean() < 0.7
    assert p(0, 5) == 0.01


def test_other_programs_figures(shared):
    done = subprocess.run(
        [sys.executable, shared / "check_reference.py", "--command", f"'{sys.executable}' -m gmmenum"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
