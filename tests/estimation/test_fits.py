import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import logsumexp
from support import WAVES, class_terms, example_frame, loglik, observations, to_long

import gmmenum
from gmmenum.model.parameters import Parameters


def quick(frame, **options):
    defaults = {"waves": "y1..y5", "classes": "1..2", "starts": 60, "draws": 0}
    return gmmenum.fit(frame, **(defaults | options)).analysis


def test_one_class_matches_a_mixed_model(frame):
    long = (
        to_long(frame).dropna().assign(t=lambda rows: rows["t"] + np.random.default_rng(0).uniform(0, 0.9, len(rows)))
    )
    mixed = smf.mixedlm("y ~ t * x", long, groups="id", re_formula="~t").fit(reml=False)
    fit = quick(long, waves=None, outcome="y", time="t", id="id", covariates="x", center=False).select("gp", 1)
    assert fit.loglik == pytest.approx(mixed.llf, abs=1e-3)
    assert fit.estimates.growth_means[0] == pytest.approx(mixed.fe_params[["Intercept", "t"]].to_numpy(), abs=1e-3)
    assert fit.estimates.growth_covariance[0] == pytest.approx(mixed.cov_re.to_numpy(), abs=5e-3)


def test_reported_estimates_give_the_reported_loglik(frame, result):
    data = observations(frame.assign(b=frame["group"] == "b", c=frame["group"] == "c"), ("x", "b", "c"))
    for fit in result.analysis.fits:
        assert loglik(fit.estimates, data, data.covariates.mean(axis=0)) == pytest.approx(fit.loglik, abs=1e-5)
        assert fit.proportions == sorted(fit.proportions, reverse=True)


def test_standard_errors_match_a_numerical_sandwich():
    frame = example_frame(60, seed=3, gap=6, missing=0)
    fit, data = quick(frame, covariates="x", residuals="equal", center=False).select("gp", 2), observations(frame)

    def flat(e):
        psi = e.growth_covariance[0]
        return np.r_[
            e.growth_means.ravel(),
            psi[0],
            psi[1, 1],
            e.residual_variances[0, 0],
            e.growth_effects[0].ravel(),
            e.class_logits[0],
            e.class_effects[0],
        ]

    def by_person(v):
        shared = [[v[4:6], v[5:7]]] * 2, [[v[7]]] * 2, [v[10], 0], [[v[11]], [0]], [v[8:10, None]] * 2
        return logsumexp(class_terms(Parameters(v[:4].reshape(2, 2), *map(np.array, shared)), data), axis=1)

    point, steps = flat(fit.estimates), 1e-4 * np.eye(12)
    up, down = (np.array([by_person(point + sign * step) for step in steps]) for sign in (1, -1))
    scores, centre = (up - down) / 2e-4, by_person(point).sum()
    hessian = np.zeros((12, 12))
    for i, j in zip(*np.tril_indices(12), strict=True):
        both = by_person(point + steps[i] + steps[j]).sum() + by_person(point - steps[i] - steps[j]).sum()
        hessian[i, j] = hessian[j, i] = (both - (up + down)[[i, j]].sum() + 2 * centre) / 2e-8
    bread = np.linalg.inv(hessian)
    assert flat(fit.standard_errors) == pytest.approx(np.sqrt(np.diag(bread @ scores @ scores.T @ bread)), rel=2e-3)
    assert fit.curves.standard_errors[0][0] == pytest.approx(fit.standard_errors.growth_means[0, 0], rel=0.2)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("vary", ["intercept", "means,covariance,residuals,effects"])
def test_loglik_never_falls_with_a_class_or_from_gp_to_de(seed, vary):
    fits = quick(example_frame(120, seed, gap=0), covariates="x", classes="1..4", vary=vary, starts=2).fits
    logliks = np.array([fit.loglik for fit in fits]).reshape(3, 4)
    assert (np.diff(logliks) > -1e-6).all()
    assert (logliks[2] > logliks[1] - 1e-6).all()


CHANGES = {
    "units": lambda frame: (frame.assign(**{wave: 7 - 1e4 * frame[wave] for wave in WAVES}), {}),
    "time origin": lambda frame: (frame, {"times": "2008,2010,2012,2014,2016"}),
    "row order": lambda frame: (frame.sample(frac=1, random_state=0), {}),
    "coding": lambda frame: (frame.assign(x=50 - 12 * frame["x"], group=frame["group"].replace("a", "z")), {}),
    "one job": lambda frame: (frame, {"jobs": 1}),
    "five jobs": lambda frame: (frame, {"jobs": 5}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_results_do_not_depend_on(change, frame, result):
    changed, options = CHANGES[change](frame)
    other = quick(changed, covariates="x,group", classes="1..3", draws=19, **options)
    shift = frame[WAVES].count().sum() * np.log(1e4) * (change == "units")
    for ours, theirs in zip(result.analysis.fits, other.fits, strict=True):
        assert theirs.loglik + shift == pytest.approx(ours.loglik, abs=1e-4)
        assert theirs.proportions == pytest.approx(ours.proportions, abs=1e-4)
        assert (theirs.flags, theirs.blrt) == (ours.flags, ours.blrt)
        assert theirs.lmr is None or theirs.lmr.p == pytest.approx(ours.lmr.p, abs=1e-3)
    assert other.recommendation == result.recommendation


def test_jobs_change_nothing_when_searches_are_shared_between_threads():
    frame = example_frame(4000)
    one, three = (
        gmmenum.fit(frame, "y1..y5", covariates="x", classes="2..3", models="gp", draws=5, jobs=jobs) for jobs in (1, 3)
    )
    assert one.render("json") == three.render("json")


def test_a_far_time_origin_keeps_cubic_growth_exact(frame):
    near, far = (
        gmmenum.fit(frame, "y1..y5", times=times, growth="cubic", random="slope", classes=2, draws=0)
        for times in ("0..4", "2008..2012")
    )
    assert far.analysis.fits[0].solution().estimates.growth_means == pytest.approx(
        near.analysis.fits[0].estimates.growth_means, abs=1e-5
    )
    pd.testing.assert_frame_equal(far.membership(classes=2), near.membership(classes=2), atol=1e-5)


def test_a_floor_never_wins_with_class_residuals():
    frame = example_frame(300, gap=0)
    frame[WAVES] = frame[WAVES].clip(lower=10.3)
    frame.loc[:30, WAVES] = 10.3
    for fit in quick(frame, vary="means,residuals,covariance", classes="1..3").fits:
        e = fit.estimates
        variances = e.residual_variances[:, 0] + e.growth_covariance[:, 0, 0]
        assert variances.min() > 1e-4 * frame["y1"].var()


def test_a_variance_on_the_boundary_is_named_and_has_no_standard_error():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(400, 2))
    noise = rng.normal(size=(400, 5))
    noise[:, 0] = -0.3 * noise[:, 1]
    outcomes = factors[:, :1] + factors[:, 1:] * np.arange(5) + noise * [-1, 1, 1, 1, 1]
    (fit,) = quick(pd.DataFrame(outcomes, columns=WAVES), classes=1).fits
    assert fit.notes == ["the residual variance of y1 is 0"]
    assert np.isnan(fit.standard_errors.residual_variances[0]).tolist() == [True, False, False, False, False]


def test_an_outlier_class_is_flagged_and_not_recommended():
    frame = example_frame(300, gap=0)
    frame.loc[:1, WAVES] += 15
    analysis = quick(frame)
    assert analysis.choices["u"]["bic"] == 2
    assert "tiny_class" in analysis.fits[1].flags
    assert analysis.recommendation.classes == 1


def test_a_covariate_that_separates_a_class_is_flagged():
    frame = example_frame(200, gap=0)
    frame.loc[frame["x"] > 0.5, WAVES] += 8
    fit = quick(frame, covariates="x").select("gp", 2)
    assert "separated_class" in fit.flags
    assert fit.assigned[1] == (frame["x"] > 0.5).sum()
    assert np.isnan(fit.standard_errors.class_effects[0, 0])


def test_a_fit_with_too_many_parameters_leaves_the_others():
    fits = quick(example_frame(15, missing=0), classes="1..3").fits
    assert [fit.loglik is None for fit in fits] == [False, False, True]
    assert fits[2].flags == ["failed"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"waves": "y1..y3", "growth": "quadratic"}, "cannot identify 3 random"),
        ({"waves": "y1..y3", "growth": "cubic", "random": "none"}, "needs 4 distinct times"),
        ({"waves": "y1..y4", "growth": "cubic", "residuals": "equal"}, "cannot identify 4 random"),
        ({"models": "gp"}, "needs a covariate"),
        ({"random": "none", "vary": "covariance"}, "needs random growth factors"),
    ],
)
def test_an_unidentified_model_is_refused(frame, options, reason):
    with pytest.raises(gmmenum.InputError, match=reason):
        quick(frame, **options)
