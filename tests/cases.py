"""Models and data for the tests of the likelihood, the draws and the fits."""

from dataclasses import fields, replace

import numpy as np
from support import DISCRETE, described

from gmmenum.estimation.one_class import prepare
from gmmenum.estimation.problem import Problem
from gmmenum.estimation.units import user_parameters
from gmmenum.estimation.workers import Workers
from gmmenum.model.spec import Spec
from gmmenum.model.suit import suit

FAMILIES = [
    {},
    {"distribution": "t"},
    {"distribution": "skew-normal"},
    {"distribution": "skew-t"},
    {"transform": "log"},
    {"transform": "sqrt"},
    {"transform": "estimated"},
    {"transform": "estimated", "distribution": "skew-t"},
    {"floor": 3.0},
    {"ceiling": 8.0},
    {"floor": 3.0, "ceiling": 9.0, "transform": "log"},
    {"floor": 3.0, "transform": "sqrt"},
    {"floor": 3.0, "ceiling": 9.0, "transform": "estimated"},
    {"distribution": "ordinal"},
    {"distribution": "poisson"},
    {"distribution": "poisson", "zero_inflated": True},
    {"distribution": "negative-binomial"},
    {"distribution": "negative-binomial", "zero_inflated": True},
]


def is_integrated(options):
    return options.get("distribution") in DISCRETE or "floor" in options or "ceiling" in options


def combination(seed):
    """Options of `fit` that go together. Every other seed has a normal outcome, which has the most fast paths."""
    rng = np.random.default_rng(seed)

    def pick(*items):
        return items[rng.integers(len(items))]

    options = dict(FAMILIES[seed // 2 % len(FAMILIES) * (seed % 2)])
    integrated, kind = is_integrated(options), options.get("distribution", "normal")
    times = pick([0, 1, 2, 3, 4], [1, 1.5, 2.5, 3, 4.5], [0, 0.7, 2.1, 3.15, 4], "t1..t5")
    shared = not isinstance(times, str)
    growth = pick("linear", "quadratic", "cubic", "piecewise", "spline", *["free"] * 2 * shared)
    knots = {"piecewise": (2.2,), "spline": (1.6, 2.8)}.get(growth, ())
    randoms = ["intercept"] + ["none"] * (not kind.startswith("skew"))
    randoms += ["slope"] * (not integrated or growth != "piecewise") + ["all"] * (not integrated)
    model, random = pick("u", "gp", *["de"] * shared), pick(*randoms)
    extras = ["covariance"] * (random != "none") + ["residuals"] * (kind not in DISCRETE) + ["effects"]
    options |= {
        "model": model,
        "times": times,
        "growth": growth,
        "knots": knots,
        "origin": pick(None, times[2] if shared else 2.5),
        "random": random,
        "vary": (pick("means", "intercept"), *(each for each in extras if rng.random() < 0.35)),
        "residuals": pick("equal", *["wave"] * shared),
        "center": pick(True, False),
        "autocorrelated": pick(False, False, not integrated),
        **pick({"covariates": "x"}, {"covariates": "c"}, {"class_covariates": "c", "growth_covariates": "g"},
               {"covariates": "x", "class_covariates": "c", "growth_covariates": "g"}, {"growth_covariates": "g"}),
        **pick({}, {}, {"weight": "w"}),
    }  # fmt: skip
    if rng.random() < 0.35:
        options |= {"time_varying": "z1..z5", "time_varying_effects": pick("equal", *["wave"] * shared)}
    return options


def problem_of(frame, options):
    """The data and their problem."""
    data = described(frame, options)
    spec = suit(Spec(**{each.name: options[each.name] for each in fields(Spec) if each.name in options}), data)
    problem = Problem(spec, prepare(data, spec, Workers()), Workers())
    problem.n_nodes = 30
    return data, problem


def random_point(problem, n_classes, seed):
    layout, rng = problem.layout(n_classes), np.random.default_rng(seed)
    rows = rng.normal(0, 0.25 if problem.spec.family.is_integrated else 0.5, (n_classes, len(layout.own)))
    rows[:, layout.segment["residual_sds"]] = 0.5 + np.abs(rows[:, layout.segment["residual_sds"]])
    for name in ("family", "autocorrelation"):
        rows[:, layout.segment[name]] += np.copysign(0.2, rows[:, layout.segment[name]])
    rows[:, layout.segment["scores"]] /= 3
    return layout.points(rows)


def in_user_units(problem, n_classes, point):
    layout = problem.layout(n_classes)
    return user_parameters(layout, layout.rows(point), problem.spec.time_origin)


def counted_from_zero(data, spec):
    """The data as `classify` and `Sampler` take them."""
    weights = np.ones(len(data)) if data.weights is None else data.weights
    by_visit = weights[data.person]
    covariates = data.covariates - spec.center * (weights @ data.covariates) / weights.sum()
    varying = data.time_varying - spec.center * (by_visit @ data.time_varying) / by_visit.sum()
    kept = 0 if spec.model == "u" else data.n_covariates
    return replace(data, covariates=covariates[:, :kept], roles=data.roles[:kept], time_varying=varying)
