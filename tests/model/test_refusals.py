"""What has no meaning, is not identified or does not suit the data is refused with the reason."""

import numpy as np
import pytest
from support import WAVES, named, quick, study

from gmmenum import InputError

FRAME = study({}, 80)
COUNTED = study({"distribution": "poisson"}, 80)
PERSONAL = {"times": "t1..t5"}


def refusals(*pairs):
    return pytest.mark.parametrize(("options", "reason"), pairs, ids=[named(options) for options, _ in pairs])


@refusals(
    ({"models": "gp"}, "needs a covariate"),
    ({"models": "de", "class_covariates": "x"}, "predicts growth"),
    ({"vary": "effects", "class_covariates": "x"}, "predicts growth"),
    ({"vary": "intercept,means"}, "not both"),
    ({"random": "none", "vary": "covariance"}, "needs random growth factors"),
    ({"random": "none", "distribution": "skew-t"}, "skews the random"),
    ({"knots": 2}, "goes with --growth"),
    ({"growth": "piecewise"}, "needs --knots"),
    ({"growth": "piecewise", "knots": "3,1"}, "rising"),
    ({"growth": "piecewise", "knots": "2,2"}, "rising"),
    ({"growth": "piecewise", "knots": "nan"}, "rising"),
    ({"growth": "piecewise", "knots": 4}, "not inside"),
    ({"growth": "spline", "knots": -1}, "not inside"),
    ({"growth": "spline", "knots": np.arange(1, 8) / 2}, "at most 6"),
    ({"growth": "free", "origin": 1.5}, "a wave's time"),
    ({"origin": np.inf}, "finite"),
    ({"floor": np.nan}, "finite"),
    ({"floor": 5, "ceiling": 5}, "below --ceiling"),
    ({"floor": -9, "distribution": "t"}, "censor a normal"),
    ({"floor": 0, "transform": "log"}, "not defined"),
    ({"floor": -1, "transform": "sqrt"}, "not defined"),
    ({"floor": -9, "autocorrelated": True}, "--autocorrelated needs"),
    ({"floor": -9, "growth": "cubic"}, "at most 3 random"),
    ({"zero_inflated": True}, "for counts"),
    ({"distribution": "poisson", "transform": "log"}, "its own link"),
    ({"distribution": "poisson", "vary": "residuals"}, "has none"),
    ({"distribution": "ordinal", "autocorrelated": True}, "--autocorrelated needs"),
    ({"distribution": "gamma"}, "Choose from"),
    ({"time_varying_effects": "wave"}, "needs a time-varying"),
    (PERSONAL | {"growth": "free"}, "people share"),
    (PERSONAL | {"residuals": "wave"}, "people share"),
    (PERSONAL | {"models": "de", "covariates": "x"}, "people share"),
    (PERSONAL | {"time_varying": "z1..z5", "time_varying_effects": "wave"}, "people share"),
    ({"min_class": "60%"}, "--min-class"),
    ({"min_class": -1}, "--min-class"),
    ({"min_class": 0.05}, "--min-class"),
)
def test_a_meaningless_model(options, reason):
    with pytest.raises(InputError, match=reason):
        quick(FRAME, **options)


@refusals(
    ({"waves": "y1..y3", "growth": "quadratic"}, "cannot identify 3 random"),
    ({"waves": "y1..y3", "growth": "cubic", "random": "none"}, "needs 4 distinct times"),
    ({"waves": "y1..y4", "growth": "cubic", "residuals": "equal"}, "cannot identify 4 random"),
    ({"waves": "y1..y3", "autocorrelated": True}, "autocorrelation"),
    ({"waves": "y1..y3", "growth": "piecewise", "knots": 1}, "cannot identify 3 random"),
    ({"growth": "piecewise", "knots": 1}, "cannot identify 3 random"),
    ({"growth": "piecewise", "knots": "1.2,1.5,1.8", "random": "intercept"}, "between the knots"),
    ({"growth": "spline", "knots": "0.5,1.5,2.5,3.5", "random": "intercept"}, "needs 6 distinct times"),
)
def test_an_unidentified_model(options, reason):
    with pytest.raises(InputError, match=reason):
        quick(FRAME, **options)


@pytest.mark.parametrize(
    ("values", "options", "reason"),
    [
        (lambda frame, j: j, {}, "function of time"),
        (lambda frame, j: j**2, {"growth": "free"}, "function of time"),
        (lambda frame, j: frame["x"], {"covariates": "x", "models": "gp"}, "collinear"),
        (lambda frame, j: frame["x"] * j, {"covariates": "x", "models": "gp"}, "collinear"),
        (lambda frame, j: frame["x"] * (j == 2), {"covariates": "x", "models": "de"}, "follows from"),
        (lambda frame, j: frame[f"z{j + 1}"] * (j > 0), {"time_varying_effects": "wave"}, "constant"),
    ],
    ids=["time", "time scores", "a covariate", "its slope", "its direct effect", "constant at one wave"],
)
def test_a_time_varying_covariate_that_repeats_other_terms(values, options, reason):
    frame = FRAME.assign(**{f"z{j + 1}": values(FRAME, j) for j in range(5)})
    with pytest.raises(InputError, match=reason):
        quick(frame, time_varying="z1..z5", **options)


def test_three_binary_waves_cannot_identify_three_random_factors():
    frame = study({"distribution": "ordinal"}, 200, missing=0)
    frame[WAVES] = 1.0 * (frame[WAVES] > 2)
    with pytest.raises(InputError, match=r"9 parameters.*identify only 7"):
        quick(frame, waves="y1..y3", distribution="ordinal", growth="quadratic")


@pytest.mark.parametrize("random", ["none", "intercept"])
@pytest.mark.parametrize("times", [None, "t1..t5"])
def test_autocorrelation_needs_someone_seen_twice(random, times):
    frame = FRAME.copy()
    frame[WAVES] = frame[WAVES].where(np.arange(len(frame))[:, None] % 5 == np.arange(5))
    with pytest.raises(InputError, match="more than"):
        quick(frame, autocorrelated=True, random=random, times=times)


def test_more_parameters_than_a_binary_outcome_has_patterns():
    frame = study({"distribution": "ordinal"}, 300, missing=0)
    frame[WAVES] = 1.0 * (frame[WAVES] > 2)
    fits = quick(frame, waves="y1..y3", distribution="ordinal", random="none", classes="1..3").analysis.fits
    assert [fit.loglik is None for fit in fits] == [False, False, True]
    assert "patterns" in fits[2].notes[0]


@pytest.mark.parametrize(
    ("value", "options", "reason"),
    [
        (-1, {"distribution": "poisson"}, "whole number"),
        (2.5, {"distribution": "negative-binomial"}, "whole number"),
        (-1, {"floor": 0}, "below --floor"),
        (3, {"ceiling": 2}, "above --ceiling"),
        (0, {"transform": "log"}, "above 0"),
        (0, {"transform": "sqrt"}, "--floor 0"),
    ],
)
def test_an_outcome_that_the_family_cannot_have(value, options, reason):
    frame = COUNTED.copy()
    frame.loc[0, "y1"] = value
    with pytest.raises(InputError, match=reason):
        quick(frame, **options)


def test_too_many_grades():
    with pytest.raises(InputError, match="at most 20 grades"):
        quick(FRAME, distribution="ordinal")


@pytest.mark.parametrize("options", [{"distribution": "poisson"}, {"distribution": "ordinal"}, {"floor": 0}, {}])
def test_a_constant_outcome(options):
    with pytest.raises(InputError, match=r"nothing to model|same|constant"):
        quick(FRAME.assign(**dict.fromkeys(WAVES, 0.0)), **options)


def test_an_outcome_that_is_always_at_one_limit_or_the_other():
    frame = FRAME.copy()
    frame[WAVES] = 1.0 * (frame[WAVES] > 5)
    with pytest.raises(InputError, match="ordinal"):
        quick(frame, floor=0, ceiling=1, random="intercept")


def test_new_people_with_a_grade_that_was_not_fitted():
    frame = study({"distribution": "ordinal"}, 80)
    result = quick(frame, distribution="ordinal", random="none")
    with pytest.raises(InputError, match="not among the fitted grades"):
        result.classify(frame.assign(y1=2.5), classes=2)


@pytest.mark.parametrize(
    ("column", "values", "option"),
    [("w", -FRAME["w"], "weight"), ("w", 0, "weight"), ("school", 1, "cluster")],
    ids=["negative weights", "no weight", "one cluster"],
)
def test_an_impossible_survey_design(column, values, option):
    with pytest.raises(InputError, match=option):
        quick(FRAME.assign(**{column: values}), **{option: column})


@pytest.mark.parametrize(
    "name",
    "growth knots origin random vary residuals autocorrelated time_varying_effects distribution floor ceiling "  # noqa: SIM905
    "zero_inflated transform check min_class starts draws alpha seed jobs progress center classes models".split(),
)
@pytest.mark.parametrize("value", [object(), [[1, 2]], "maybe", 1j, np.ones((2, 2))], ids=lambda v: type(v).__name__)
def test_an_argument_of_the_wrong_type(name, value):
    with pytest.raises(InputError, match=name.replace("_", ".").removesuffix("s")):
        quick(FRAME, **{name: value})
