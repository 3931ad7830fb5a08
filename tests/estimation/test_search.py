"""The search finds the solution that a researcher would accept, and says what is odd about it."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from cases import problem_of
from support import WAVES, example_frame, named, quick, study

from gmmenum.enumeration.describe import describe
from gmmenum.enumeration.sequence import ModelSequence
from gmmenum.estimation.inference import sandwich
from gmmenum.model.blocks import Variables


def assert_finite(fit, largest=1e3):
    for name, values in fit.estimates.items():
        assert np.abs(values).max() < largest, name
    assert np.isfinite([fit.loglik, fit.entropy, *np.ravel(fit.curves.means)]).all()
    assert not fit.degenerate, fit.notes


@pytest.mark.parametrize("outliers", [[7], [7, 30, 111]])
def test_outliers_are_named_and_get_no_class(outliers):
    frame = example_frame(300, gap=5)
    frame.loc[outliers, WAVES] += 18
    fit = quick(frame, id="id", classes=3, starts=64).analysis.fits[0]
    assert fit.set_apart == [str(row + 1) for row in outliers]
    assert all(label in " ".join(fit.notes) for label in fit.set_apart)
    assert min(fit.proportions) * 300 > 4.5


def test_nobody_is_set_apart_in_clean_data(result):
    assert [fit.set_apart for fit in result.analysis.fits] == [[]] * 9


@pytest.mark.parametrize(
    ("least", "stands"), [(5, True), (0, True), (12, True), ("4%", True), (13, False), ("5%", False)]
)
def test_a_small_class_stands_if_it_reaches_the_least_size(least, stands):
    frame = example_frame(300, gap=0)
    frame.loc[:11, WAVES] += 12
    one, two = quick(frame, min_class=least, id="id").analysis.fits
    if stands:
        assert (two.assigned, two.flags, two.degenerate) == ([288, 12], ["tiny_class"], False)
        assert two.bic < one.bic - 100
    else:
        assert min(two.proportions) * 300 > 12.4
        assert two.set_apart == [str(each) for each in range(1, 13)]


@pytest.mark.parametrize("option", ["covariates", "class_covariates"])
def test_a_rare_level_gives_one_finite_solution_for_any_seed_and_is_named(option):
    frame = example_frame(300, gap=6).assign(gender=["f", "m"] * 150)
    frame.loc[frame["y1"].nsmallest(90).index[::30], "gender"] = "other"
    options = {option: "x,gender", "models": "gp", "starts": 400}
    fits = [quick(frame, seed=seed, **options).analysis.fits[1] for seed in range(1, 9)]
    for fit in fits:
        assert_finite(fit, 50)
        assert fit.loglik == pytest.approx(fits[0].loglik, abs=1e-3)
        assert fit.estimates.class_effects == pytest.approx(fits[0].estimates.class_effects, abs=0.05)
        assert "nobody with gender = other is in class 2" in " ".join(fit.notes)
        assert np.isnan(fit.standard_errors.class_effects[0]).tolist() == [False, False, True]


@pytest.mark.parametrize("covariate", ["x", "high"])
def test_a_covariate_that_truly_decides_a_class_stands(covariate):
    frame = example_frame(200, gap=0).assign(high=lambda frame: 1 * (frame["x"] > 0.5))
    frame.loc[frame["high"] == 1, WAVES] += 8
    fit = quick(frame, class_covariates=covariate, models="gp").analysis.fits[1]
    assert_finite(fit)
    assert "separated_class" in fit.flags
    assert covariate in " ".join(fit.notes).split()
    assert fit.assigned[1] == frame["high"].sum()
    assert (fit.standard_errors.growth_means > 0).all()


@pytest.mark.parametrize("seed", range(8))
def test_a_chance_threshold_does_not_win(seed):
    frame = example_frame(200, seed, gap=0)
    fit = quick(frame, covariates="x", models="gp", starts=144).analysis.fits[1]
    assert "separated_class" not in fit.flags
    assert np.abs(fit.estimates.class_effects).max() * frame["x"].std() < 8


@pytest.mark.parametrize("gap", [30, 1000])
def test_classes_far_apart(gap):
    frame = example_frame(150, gap=0)
    frame[WAVES] += gap * np.repeat([0, 1, 2], [70, 50, 30])[:, None]
    fit = quick(frame, classes=3).analysis.fits[0]
    assert (fit.assigned, fit.flags) == ([70, 50, 30], [])
    assert fit.entropy == pytest.approx(1)
    assert fit.standard_errors.growth_means[:, 0] == pytest.approx([0.15, 0.18, 0.23], rel=0.3)


@pytest.mark.parametrize("distribution", ["normal", "ordinal"])
def test_binary_data_as_a_latent_class_growth_analysis(distribution):
    rng, chances = np.random.default_rng(0), np.repeat([0.12, 0.85], [180, 120])[:, None]
    frame = pd.DataFrame(1 * (rng.random((300, 5)) < chances), columns=WAVES)
    one, two = quick(frame, random="none", distribution=distribution).analysis.fits
    assert two.loglik > one.loglik + 100
    assert two.proportions == pytest.approx([0.6, 0.4], abs=0.04)
    assert np.mean(two.curves.means, axis=1) == pytest.approx([0.12, 0.85], abs=0.04)
    assert not two.degenerate


def test_twins_are_no_hits():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.binomial(6, 0.5, (200, 5)), columns=WAVES)
    one, two = quick(frame, random="none", distribution="poisson").analysis.fits
    assert two.notes == ["no solution with 2 distinct classes was found"]
    assert (two.best_replicated, two.degenerate, two.lmr.p) == (0, True, 1)
    assert two.loglik == pytest.approx(one.loglik)


def test_a_saddle_point_is_flagged():
    data, problem = problem_of(study({}, gap=8), {})
    one = ModelSequence(problem, 1).maxima[1]
    # A variance whose root is 0 has no gradient, though more would fit better.
    point = one.point.copy()
    point[problem.layout(1).segment["cholesky"]] = 0
    saddle = replace(one, point=point)
    flags = [
        describe(problem, each, one, Variables.numbered(data), sandwich(problem, each), brief=True)[0].flags
        for each in (one, saddle)
    ]
    assert flags == [[], ["saddle"]]


def test_a_floor_never_wins_with_class_residuals():
    frame = example_frame(300, gap=0)
    frame[WAVES] = frame[WAVES].clip(lower=10.3)
    frame.loc[:30, WAVES] = 10.3
    for fit in quick(frame, vary="means,residuals,covariance", classes="1..3", starts=60).analysis.fits:
        e = fit.estimates
        assert (e.residual_variances[:, 0] + e.growth_covariance[:, 0, 0]).min() > 1e-4 * frame["y1"].var()


@pytest.mark.parametrize("random", ["none", "intercept"])
@pytest.mark.parametrize(
    "options",
    [
        {"floor": 0.0},
        {"distribution": "ordinal"},
        {"distribution": "poisson"},
        {"distribution": "negative-binomial", "zero_inflated": True},
    ],
    ids=named,
)
def test_a_class_that_never_leaves_the_floor_has_finite_figures(options, random):
    frame = study(options, 150, gap=0)
    frame[WAVES] += 2
    frame.loc[:49, WAVES] = 0
    result = quick(frame, random=random, draws=2, **options)
    fit = result.analysis.fits[1]
    assert_finite(fit)
    assert fit.assigned == [100, 50]
    assert np.max(fit.curves.means[1]) < 0.01
    assert "class 2 stays at an end of the scale, so its growth means say only that" in fit.notes
    assert (fit.standard_errors.growth_means[0] > 0).all()
    assert fit.blrt.failed == 0
    assert result.membership(classes=2)["class"].tolist() == [2] * 50 + [1] * 100


def test_a_class_that_starts_at_the_floor_and_leaves_it_is_not_said_to_stay():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.poisson(6, (150, 5)), columns=WAVES)
    frame.loc[:49, "y1":"y4"] = 0
    fit = quick(frame, distribution="poisson", random="none").analysis.fits[1]
    assert fit.curves.means[1] == pytest.approx([0, 0, 0, 0, frame.loc[:49, "y5"].mean()], abs=0.01)
    assert fit.notes == ["class 2 reaches an end of the scale, so its growth means are not determined"]


def test_one_censored_class_is_reached_from_several_starts():
    (fit,) = quick(study({"floor": 6.0}, 300, seed=3, gap=4), floor=6, classes=1).analysis.fits
    assert (fit.notes, fit.starts > 1) == ([], True)


def test_a_fit_with_too_many_parameters_leaves_the_others():
    fits = quick(example_frame(15, missing=0), classes="1..3").analysis.fits
    assert [fit.loglik is None for fit in fits] == [False, False, True]
    assert fits[2].flags == ["failed"]


@pytest.mark.parametrize("seed", range(3))
def test_a_small_class_with_its_own_residuals_gets_its_best_members(shared, seed):
    """A rival maximum, at -2437.64, draws most starts. 6,000 of them found none above this one."""
    frame = pd.read_csv(shared / "reference" / "curran_anti.csv")
    options = {"waves": "anti1..anti4", "vary": "means,residuals", "classes": 5, "starts": 400, "seed": seed}
    assert quick(frame, **options).analysis.fits[0].loglik == pytest.approx(-2437.28, abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_a_longer_search_begins_as_every_shorter_one(seed, monkeypatch):
    options = {"vary": ("means", "covariance", "residuals")}
    explore, orders = ModelSequence.explore, []
    monkeypatch.setattr(ModelSequence, "explore", lambda self, count: (orders[-1].append(count), explore(self, count)))
    for starts in 16, 64, 400, 700:
        orders.append([])
        problem = problem_of(example_frame(60, seed, gap=0), options)[1]
        ModelSequence(problem, seed).search(4, starts, lambda count, share: None)
    for shorter, longer in pairwise(orders):
        assert longer[: len(shorter)] == shorter
