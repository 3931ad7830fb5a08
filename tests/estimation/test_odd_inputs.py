"""Odd but legitimate data give the right likelihood, with no traceback and no warning."""

import numpy as np
import pytest
from support import WAVES, described, loglik, quick, study

INTERCEPT, LCGA = {"random": "intercept"}, {"random": "none"}
POISSON, NEGATIVE_BINOMIAL, ORDINAL = ({"distribution": each} for each in ("poisson", "negative-binomial", "ordinal"))


def seen_once(frame):
    frame.loc[: len(frame) // 2, "y2":"y5"] = np.nan


def constant_wave(value):
    def change(frame):
        frame["y1"] = value

    return change


def multiplied(factor):
    def change(frame):
        frame[WAVES] = frame[WAVES] * factor + np.random.default_rng(0).integers(factor, size=(len(frame), 5))

    return change


def rare_grades(frame):
    frame.loc[0, "y1"], frame.loc[1, "y1"] = 5, 1.5


def one_large_count(frame):
    frame.loc[0, "y1"] = 400


CASES = {
    "seen once, autocorrelated": (seen_once, {"autocorrelated": True} | INTERCEPT),
    "seen once, personal times": (seen_once, {"autocorrelated": True, "times": "t1..t5"} | INTERCEPT),
    "seen once, skew-t": (seen_once, {"distribution": "skew-t"}),
    "seen once, ordinal": (seen_once, ORDINAL | INTERCEPT),
    "no offence at first": (constant_wave(0), POISSON | INTERCEPT),
    "no offence at first, free": (constant_wave(0), POISSON | LCGA | {"growth": "free"}),
    "one offence at first": (constant_wave(1), NEGATIVE_BINOMIAL | LCGA),
    "one grade at first": (constant_wave(1), ORDINAL | LCGA),
    "huge counts": (multiplied(10_000), POISSON | LCGA),
    "huge dispersed counts": (multiplied(10_000), NEGATIVE_BINOMIAL | INTERCEPT),
    "one large count": (one_large_count, POISSON | LCGA),
    "rare grades": (rare_grades, ORDINAL | INTERCEPT),
    "a floor that nobody is at": (None, {"floor": -50.0} | INTERCEPT),
    "three waves": (None, {"n_waves": 3}),
    "three waves, free": (None, {"n_waves": 3, "growth": "free"}),
    "three waves, skew-t": (None, {"n_waves": 3, "distribution": "skew-t"}),
    "three waves, floor": (None, {"n_waves": 3, "floor": 3.0} | INTERCEPT),
    "30 people, skew-t": (None, {"n": 30, "distribution": "skew-t", "transform": "estimated"}),
    "30 people, counts": (None, {"n": 30, "zero_inflated": True} | NEGATIVE_BINOMIAL),
    "30 people, ordinal": (None, {"n": 30} | ORDINAL),
    "30 people, floor": (None, {"n": 30, "floor": 3.0, "residuals": "equal"}),
}


@pytest.mark.parametrize("case", CASES)
def test_odd_data_are_fitted_and_tested(case):
    change, options = CASES[case][0], dict(CASES[case][1])
    frame = study(options, options.pop("n", 80), n_waves=(n_waves := options.pop("n_waves", 5)))
    if change:
        change(frame)
    result = quick(frame, waves=f"y1..y{n_waves}", draws=3, **options)
    one, two = result.analysis.fits
    for fit in one, two:
        assert not {"failed", "failed_draws", "not_converged"} & set(fit.flags), fit.notes
        assert fit.loglik == pytest.approx(loglik(fit.estimates, described(frame, options), fit.spec), abs=0.02)
    assert two.loglik > one.loglik - 1e-6
    assert 0 <= two.lmr.p <= 1
    assert two.blrt.p >= 0.25
    assert result.membership(classes=2)["class"].value_counts().sum() == len(frame)


def test_a_floor_that_nobody_is_at_changes_nothing():
    plain, floored = (quick(study({}, 80), classes=2, **each).analysis.fits[0] for each in ({}, {"floor": -50}))
    assert floored.loglik == pytest.approx(plain.loglik, abs=2e-3)
    assert floored.standard_errors.growth_means == pytest.approx(plain.standard_errors.growth_means, rel=5e-3)


def test_bootstrap_draws_that_lack_a_grade_are_fitted():
    frame = study(ORDINAL, 60, gap=0)
    rare_grades(frame)
    fit = quick(frame, draws=19, **ORDINAL | LCGA).analysis.fits[1]
    assert fit.blrt.failed == 0
    assert "failed_draws" not in fit.flags
