"""What must not change a result, and which results must be ordered."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import WAVES, example_frame, named, quick, study

COMMON = {"covariates": "x,c", "models": "gp", "draws": 3}
MODELS = {
    "plain": {"models": "u,gp,de", "draws": 9},
    "free, autocorrelated": {"growth": "free", "autocorrelated": True, "random": "intercept"},
    "piecewise, time-varying": {"growth": "piecewise", "knots": 2, "time_varying": "z1..z5", "random": "intercept"},
    "spline, survey": {"growth": "spline", "random": "slope", "weight": "w", "cluster": "school"},
    "skew-t, estimated": {"distribution": "skew-t", "transform": "estimated", "random": "intercept"},
    "floor": {"floor": 3.0, "random": "intercept"},
    "ordinal": {"distribution": "ordinal", "random": "none"},
    "counts": {"distribution": "negative-binomial", "zero_inflated": True, "random": "none"},
}


def rescaled(factor):
    def change(frame, options):
        if "floor" in options:
            options["floor" if factor > 0 else "ceiling"] = 7 + factor * options.pop("floor")
        return frame.assign(**{wave: 7 + factor * frame[wave] for wave in WAVES})

    return change


def retimed(frame, options):
    options |= {"times": [2008, 2010, 2012, 2014, 2016]} | ({"knots": 2012} if "knots" in options else {})
    return frame


def with_option(**more):
    return lambda frame, options: options.update(more) or frame


def lengthened(frame, options):
    options |= {"waves": None, "outcome": "y", "time": "wave", "id": "id"}
    options |= {"time_varying": "z"} if "time_varying" in options else {}
    long = pd.wide_to_long(frame, ["y", "z", "t"], "id", "wave").reset_index()
    return long.assign(wave=long["wave"] - 1)


def recoded(frame, options):
    varying = {f"z{j}": 3 - 10 * frame[f"z{j}"] for j in range(1, 6)}
    return frame.assign(x=50 - 12 * frame["x"], c=frame["c"].map({0: "yes", 1: "no"}), w=100 * frame["w"], **varying)


CHANGES = {
    "units": rescaled(1e4),
    "reversed units": rescaled(-1e4),
    "time's origin and unit": retimed,
    "--origin": with_option(origin=3),
    "row order": lambda frame, options: frame.sample(frac=1, random_state=0),
    "coding": recoded,
    "long format": lengthened,
    "jobs": with_option(jobs=3),
}


@cache
def baseline(model):
    frame = study(MODELS[model], 120)
    return frame, quick(frame, **COMMON | MODELS[model]).analysis


@pytest.mark.parametrize(
    ("model", "change"),
    [(m, c) for m in MODELS for c in CHANGES if not (m in ("ordinal", "counts") and c.endswith("units"))],
)
def test_results_do_not_depend_on(model, change):
    (frame, analysis), options = baseline(model), COMMON | MODELS[model]
    changed = CHANGES[change](frame, options)
    other = quick(changed, **options).analysis
    weights = frame["w"] / frame["w"].mean() if "weight" in options else np.ones(len(frame))
    n_exact = weights @ (frame[WAVES] > MODELS[model].get("floor", -np.inf)).sum(axis=1)
    for ours, theirs in zip(analysis.fits, other.fits, strict=True):
        assert theirs.loglik + n_exact * np.log(1e4) * change.endswith("units") == pytest.approx(ours.loglik, abs=1e-4)
        assert theirs.proportions == pytest.approx(ours.proportions, abs=1e-4)
        assert (theirs.flags, theirs.blrt) == (ours.flags, ours.blrt)
        assert theirs.lmr is None or theirs.lmr.p == pytest.approx(ours.lmr.p, abs=1e-3)
    assert other.recommendation.classes == analysis.recommendation.classes


@pytest.mark.parametrize("change", CHANGES)
def test_a_spurious_class_and_its_bootstrap_do_not_depend_on(change):
    frame, options = study({}, 120, gap=0), {"covariates": "x,c", "models": "gp", "draws": 19, "classes": 2}
    (ours,) = quick(frame, **options).analysis.fits
    changed = CHANGES[change](frame, options)
    (theirs,) = quick(changed, **options).analysis.fits
    assert ours.blrt.p > 0.05
    assert (theirs.flags, theirs.blrt) == (ours.flags, ours.blrt)
    assert theirs.lmr.lr == pytest.approx(ours.lmr.lr, abs=1e-3)


def test_jobs_change_nothing_when_searches_are_shared_between_threads():
    frame, options = example_frame(4000), {"covariates": "x", "classes": 3, "models": "gp", "starts": 100, "draws": 2}
    assert quick(frame, jobs=1, **options).render("json") == quick(frame, jobs=3, **options).render("json")


@pytest.mark.parametrize("model", MODELS)
def test_whole_number_weights_give_the_estimates_of_repeated_rows(model):
    options = {key: value for key, value in (COMMON | MODELS[model]).items() if key not in ("weight", "cluster")}
    options |= {"draws": 0, "classes": 2}
    frame = study(options, 120).assign(w=np.arange(120) % 3 + 1).drop(columns="id")
    weighted, repeated = (
        quick(frame, weight="w", **options),
        quick(frame.loc[frame.index.repeat(frame["w"])], **options),
    )
    for ours, theirs in zip(weighted.analysis.fits, repeated.analysis.fits, strict=True):
        assert 2 * ours.loglik == pytest.approx(theirs.loglik, abs=1e-2)
        assert ours.entropy == pytest.approx(theirs.entropy, abs=1e-3)
        for name, values in ours.estimates.items():
            assert values == pytest.approx(theirs.estimates[name], abs=2e-3, rel=2e-3), name


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("vary", ["intercept", "means,covariance,residuals,effects"])
def test_loglik_never_falls_with_a_class_or_from_gp_to_de(seed, vary):
    fits = quick(example_frame(120, seed, gap=0), covariates="x", classes="1..4", vary=vary, starts=2).analysis.fits
    logliks = np.array([fit.loglik for fit in fits]).reshape(3, 4)
    assert (np.diff(logliks) > -1e-6).all()
    assert (logliks[2] > logliks[1] - 1e-6).all()


@pytest.mark.parametrize(
    "freer",
    [
        {"growth": "free"},
        {"growth": "spline", "random": "slope"},
        {"distribution": "t"},
        {"distribution": "skew-normal"},
        {"transform": "estimated"},
        {"autocorrelated": True},
    ],
    ids=named,
)
@pytest.mark.parametrize("seed", range(2))
def test_a_freer_model_never_fits_worse(freer, seed):
    frame = example_frame(150, seed)
    for plain, free in zip(*(quick(frame, **each).analysis.fits for each in ({}, freer)), strict=True):
        assert free.loglik > plain.loglik - 5e-3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("options", [{"vary": "covariance,residuals"}, {"covariates": "x", "models": "gp"}], ids=named)
def test_more_starts_never_give_a_lower_maximum(seed, options):
    frame = example_frame(100, seed, gap=0)
    logliks = [
        [fit.loglik for fit in quick(frame, classes="2..4", starts=starts, **options).analysis.fits]
        for starts in (16, 64, 144)
    ]
    assert np.diff(logliks, axis=0).min() > -1e-3
