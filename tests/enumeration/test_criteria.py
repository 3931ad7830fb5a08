"""The criteria and the mediation test against independent arithmetic, and the counts that they pick."""

import numpy as np
import pytest
from scipy import special, stats
from support import class_terms, described, free_values, person_weights, quick, scores_and_information, study

from gmmenum.enumeration.criteria import choice
from gmmenum.enumeration.fits import Blrt, Fit
from gmmenum.enumeration.mediation import mediation_test
from gmmenum.enumeration.settings import Settings
from gmmenum.model.spec import Spec


@pytest.mark.parametrize("design", [{}, {"weight": "w"}], ids=["plain", "weighted"])
def test_criteria_follow_their_formulas(design):
    options, n = {"covariates": "x", "models": "gp"} | design, 150
    frame = study(options, n, gap=3)
    data, fits = described(frame, options), quick(frame, classes="1..3", **options).analysis.fits
    weights = person_weights(data)
    one_class = weights @ class_terms(fits[0].estimates, data)[:, 0]
    for k, fit in enumerate(fits, 1):
        terms, p = class_terms(fit.estimates, data), 2 * k + 3 + 5 + 2 + 2 * (k - 1)
        loglik, posteriors = weights @ special.logsumexp(terms, axis=1), special.softmax(terms, axis=1)
        entropy = weights @ stats.entropy(posteriors, axis=1)
        penalties = {
            "aic": 2 * p,
            "bic": p * np.log(n),
            "abic": p * np.log((n + 2) / 24),
            "caic": p * (np.log(n) + 1),
            "hq": 2 * p * np.log(np.log(n)),
            "ht_aic": 2 * p + 2 * (p + 1) * (p + 2) / (n - p - 2),
            "clc": 2 * entropy,
            "icl": p * np.log(n) + 2 * entropy,
        }
        assert fit.n_parameters == p
        assert {name: getattr(fit, name) + 2 * loglik for name in penalties} == pytest.approx(penalties, abs=1e-5)
        assert fit.entropy == (pytest.approx(1 - entropy / (n * np.log(k))) if k > 1 else None)
        assert fit.nec == pytest.approx(entropy / (loglik - one_class) if k > 1 else 1)
        assert fit.assigned == np.bincount(posteriors.argmax(axis=1), minlength=k).tolist()
        assert fit.average_posteriors[0] == pytest.approx(posteriors[posteriors.argmax(axis=1) == 0].mean(axis=0))


def test_mediation_is_a_likelihood_ratio_test(result):
    gp, de = (result.analysis.select(model, 2) for model in ("gp", "de"))
    lr = 2 * (de.loglik - gp.loglik)
    assert (de.mediation.lr, de.mediation.df, de.mediation.p) == pytest.approx((lr, 9, stats.chi2.sf(lr, 9)))
    assert np.sum(gp.moves, axis=0).tolist() == gp.assigned


def test_mediation_in_a_survey_is_walds_test_that_the_effects_lie_on_a_line():
    options = {"covariates": "x", "weight": "w", "residuals": "equal"}
    frame = study(options)
    fit = quick(frame, classes=1, **options).analysis.select("de", 1)
    scores, information = scores_and_information(fit, described(frame, options))
    influence = np.linalg.solve(information, scores.T)[[name == "wave_effects" for name, _ in free_values(fit)]]
    bends, influence = np.diff(fit.estimates.wave_effects[0, :, 0], 2), np.diff(influence, 2, axis=0)
    wald = bends @ np.linalg.solve(influence @ influence.T, bends)
    assert (fit.mediation.wald, fit.mediation.df) == (True, 3)
    assert (fit.mediation.lr, fit.mediation.p) == pytest.approx((wald, stats.chi2.sf(wald, 3)), rel=2e-3)


def test_there_is_no_mediation_test_where_de_fits_worse_than_gp():
    gp = Fit("gp", 2, 16, Spec(), 100, -500.0)
    assert mediation_test(Fit("de", 2, 19, Spec(), 100, -504.0), gp, None, None) is None
    assert mediation_test(Fit("de", 2, 19, Spec(), 100, -500.001), gp, None, None).p == 1


def with_ps(*ps, first=1):
    return [Fit("u", k, 0, Spec(), 100, -1.0, blrt=p and Blrt(p, 99)) for k, p in enumerate(ps, first)]


def test_a_test_picks_the_first_count_that_is_not_improved():
    fits = with_ps(None, 0.05, 0.06, 0.01)
    assert choice(fits, "blrt", Settings()) == 2
    assert choice(fits, "blrt", Settings(alpha=0.1)) == 4
    assert choice(with_ps(0.5, 0.01, first=2), "blrt", Settings()) == 1


def test_a_test_that_did_not_run_picks_nothing():
    assert choice(with_ps(None, 0.01, 0.5), "blrt", Settings(draws=10)) is None
    assert choice(with_ps(None, None, None), "blrt", Settings()) is None
    assert choice(with_ps(None, None, 0.5), "blrt", Settings()) is None
    assert choice(with_ps(None, 0.01, None), "blrt", Settings()) is None
    assert choice(with_ps(None, 0.5, None), "blrt", Settings()) == 1
    assert choice(with_ps(None, 0.01, 0.5), "lmr", Settings()) is None


def test_a_survey_design_has_no_blrt():
    analysis = quick(study({}), weight="w", draws=19).analysis
    assert (analysis.fits[1].blrt, analysis.choices["u"]["blrt"], analysis.choices["u"]["bic"]) == (None, None, 2)
