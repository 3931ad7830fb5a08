"""Independent truth: data and a likelihood written the obvious way.

`Observations`, `Spec` and `Parameters` serve here only as containers of numbers and options.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import special, stats
from scipy.interpolate import CubicSpline

import gmmenum
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Parameters
from gmmenum.model.spec import Spec

WAVES = ["y1", "y2", "y3", "y4", "y5"]
COUNTS = ("poisson", "negative-binomial")
DISCRETE = ("ordinal", *COUNTS)
GRID_POINTS = {0: 1, 1: 401, 2: 81, 3: 41}  # for each random factor


def example_frame(n=300, seed=0, gap=4.0, missing=0.1):
    rng = np.random.default_rng(seed)
    x, group = rng.normal(size=n), rng.choice(["a", "b", "c"], n)
    upper = rng.random(n) < 1 / (1 + np.exp(0.6 - 0.8 * x))
    intercept = 10 + gap * upper + 0.4 * x + 0.3 * (group == "b") + rng.normal(size=n)
    slope = 0.5 + 0.1 * gap * upper + 0.1 * x + 0.3 * rng.normal(size=n)
    outcomes = intercept[:, None] + slope[:, None] * np.arange(5) + 0.8 * rng.normal(size=(n, 5))
    outcomes[:, 1:][rng.random((n, 4)) < missing] = np.nan
    frame = pd.DataFrame(outcomes.round(4), columns=WAVES)
    return frame.assign(x=x.round(4), group=group, id=np.arange(1, n + 1))[["id", *WAVES, "x", "group"]]


def observations(frame, covariates=("x",), personal=False):
    outcomes, times = frame[WAVES].to_numpy(), np.arange(5.0)
    if personal:
        times = times + np.random.default_rng(1).uniform(0, 0.9, outcomes.shape)
    return Observations.from_wide(outcomes, times, frame[list(covariates)].to_numpy(float))


def to_long(frame):
    long = frame.melt(["id", "x", "group"], WAVES, "wave", "y")
    return long.assign(t=long["wave"].str[1].astype(float) - 1)


def quick(frame, **options):
    """A small, cheap analysis."""
    defaults = {"waves": "y1..y5", "classes": "1..2", "starts": 16, "draws": 0, "check": False, "jobs": 1}
    return gmmenum.fit(frame, **(defaults | options))


def study(options, n=150, seed=0, gap=5.0, n_waves=5, missing=0.08):
    """Two classes whose outcome suits these options of `fit`, with a column for every design.

    `x`, `c` and `g` are covariates, `z1..` is time-varying, `t1..` are personal times and `w` is a weight.
    """
    rng, shape, kind = np.random.default_rng(seed), (n, n_waves), options.get("distribution", "normal")
    x, c, g, z = rng.normal(1, 1, n), 1.0 * (np.arange(n) % 2), rng.normal(size=n), rng.normal(0.5, 1, shape)
    upper, times = rng.random(n) < special.expit(-1.3 + 0.6 * x + 0.4 * c), np.linspace(0, 4, n_waves)
    noise = rng.normal(size=shape)
    for wave in range(1, n_waves * bool(options.get("autocorrelated"))):
        noise[:, wave] = 0.5 * noise[:, wave - 1] + 0.87 * noise[:, wave]
    own = rng.normal(size=(n, 1)) + 0.3 * rng.normal(size=(n, 1)) * times
    own += 2 * (np.abs(rng.normal(size=(n, 1))) - 0.8) * kind.startswith("skew")
    own += 0.8 * noise * (kind not in DISCRETE)
    own *= np.sqrt(5 / rng.chisquare(5, (n, 1))) if kind in ("t", "skew-t") else 1
    y = (gap * upper + 0.3 * x + 0.2 * g)[:, None] + (0.5 + 0.1 * gap * upper[:, None]) * times + 0.2 * z + own
    if kind == "ordinal":
        y = np.searchsorted([1.5, 4, 7], y + rng.logistic(size=shape)) + 1.0
    elif kind in COUNTS:
        y = rng.poisson(np.exp(0.3 * y) * (rng.gamma(4, 1 / 4, shape) if kind != "poisson" else 1)).astype(float)
        y *= rng.random(shape) > 0.2 * options.get("zero_inflated", False)
    else:
        y = np.exp(1 + y / 8) if options.get("transform", "none") != "none" else y + 2
        y = np.clip(y, options.get("floor", -np.inf), options.get("ceiling", np.inf))
    y[:, 1:][rng.random((n, n_waves - 1)) < missing] = np.nan
    by_wave = {"y": y, "z": z, "t": times + rng.uniform(0, 0.4, shape)}
    columns = {f"{name}{j + 1}": values[:, j] for name, values in by_wave.items() for j in range(n_waves)}
    design = {"w": rng.uniform(0.4, 2.5, n), "school": np.arange(n) // 4, "region": np.arange(n) // 4 % 5}
    return pd.DataFrame({"id": np.arange(1, n + 1), **columns, "x": x, "c": c, "g": g, **design})


def described(frame, options):
    """The numbers that these options of `fit` pick from a `study`."""

    def by_wave(stem):
        return frame.filter(regex=rf"^{stem}\d").to_numpy(float)

    outcomes, times = by_wave("y"), options.get("times")
    times = by_wave("t") if isinstance(times, str) else np.array(times or range(outcomes.shape[1]), float)
    named = {"both": "covariates", "class": "class_covariates", "growth": "growth_covariates"}
    roles = {options[option]: role for role, option in named.items() if option in options}
    varying = by_wave("z")[:, :, None] if "time_varying" in options else None
    weights = frame[options["weight"]].to_numpy(float) if "weight" in options else None
    covariates = frame[list(roles)].to_numpy(float)
    return Observations.from_wide(outcomes, times, covariates, tuple(roles.values()), varying, weights=weights)


def named(options):
    """A test's id."""
    return "-".join(key if value is True else f"{key}={value}" for key, value in options.items()) or "plain"


def _padded(data, values):
    """Visits' values with a row for each person, filled up with the person's last."""
    ranks = np.minimum(np.arange(data.n_visits.max()), data.n_visits[:, None] - 1)
    return values[(np.cumsum(data.n_visits) - data.n_visits)[:, None] + ranks]


def person_weights(data):
    return np.ones(len(data)) if data.weights is None else data.weights / data.weights.mean()


def growth_loadings(spec, times, origin):
    """Along a new last axis."""
    if spec.growth == "piecewise":
        ends = pairwise([-np.inf, *spec.knots, np.inf])
        columns = [np.clip(times, *piece) - np.clip(origin, *piece) for piece in ends]
    elif spec.growth == "spline":
        first, last = spec.constants.time_limits
        knots, columns = np.array([first, *spec.knots, last]), [times - origin]
        cubes = [np.maximum(knots - knot, 0) ** 3 / (last - knot) for knot in knots[:-1]]
        for cube in cubes[:-1]:
            # Only the heights at the knots are taken from the basis. Between them scipy draws the natural spline.
            spline = CubicSpline(knots, (cube - cubes[-1]) / (last - first), bc_type="natural")
            inside = np.clip(origin, first, last)
            columns.append(spline(times) - spline(inside) - spline(inside, 1) * (origin - inside))
    else:
        columns = [(times - origin) ** power for power in range(1, {"quadratic": 3, "cubic": 4}.get(spec.growth, 2))]
    return np.stack([np.ones_like(times), *columns], axis=-1)


def transformed(spec, estimates, y):
    """g(y) and its slope."""
    if spec.transform == "log":
        return np.log(y), 1 / y
    if spec.transform == "sqrt":
        return np.sqrt(y), 0.5 / np.sqrt(np.maximum(y, 1e-300))
    if spec.transform == "none":
        return y, np.ones_like(y)
    mean, sd, skew = spec.constants.outcome_mean, spec.constants.outcome_sd, np.arctanh(estimates["bend"][0])
    angle = np.arcsinh((y - mean) / sd)
    curve = (np.sinh(angle - skew) + np.sinh(skew)) / np.cosh(skew)
    return mean + sd * curve, np.cosh(angle - skew) / np.cosh(angle) / np.cosh(skew)


def skew_t_logpdf(errors, scale, lean, df, size):
    """Azzalini and Capitanio's density for each row of `errors`, with `size` dimensions that count."""
    scale = scale + lean[:, :, None] * lean[:, None, :]
    inverse, half_log_det = np.linalg.inv(scale), np.linalg.slogdet(scale)[1] / 2
    distance, cross, spread = (
        np.einsum("ij,ijk,ik->i", a, inverse, b) for a, b in ((errors, errors), (lean, errors), (lean, lean))
    )
    slant = cross / np.sqrt(1 - spread)
    if np.isinf(df):
        return -size / 2 * np.log(2 * np.pi) - half_log_det - distance / 2 + np.log(2) + special.log_ndtr(slant)
    constant = special.gammaln((df + size) / 2) - special.gammaln(df / 2) - size / 2 * np.log(df * np.pi)
    tail = special.stdtr(df + size, slant * np.sqrt((df + size) / (df + distance)))
    return constant - half_log_det - (df + size) / 2 * np.log1p(distance / df) + np.log(2 * tail)


def visit_logpdf(spec, estimates, k, y, eta, sds):
    """Of outcomes as given, without any Jacobian, when the linear predictor is known."""
    if spec.distribution == "ordinal":
        cuts, grade = np.r_[-np.inf, estimates["thresholds"][k], np.inf], np.searchsorted(spec.constants.grades, y)
        return np.log(np.maximum(special.expit(cuts[grade + 1] - eta) - special.expit(cuts[grade] - eta), 1e-300))
    if spec.distribution in COUNTS:
        if spec.distribution == "poisson":
            logs = y * eta - np.exp(eta) - special.gammaln(y + 1)
        else:
            size = 1 / estimates["dispersion"][k]
            ways = special.gammaln(y + size) - special.gammaln(size) - special.gammaln(y + 1)
            logs = ways + y * (eta - np.log(size)) - (y + size) * np.log1p(np.exp(eta) / size)
        if spec.zero_inflated:
            zeros = estimates["zero_inflation"][k]
            logs = np.where(y == 0, np.log(zeros + (1 - zeros) * np.exp(logs) + 1e-300), logs + np.log1p(-zeros))
        return logs
    z = (transformed(spec, estimates, y)[0] - eta) / sds
    logs = -(z**2) / 2 - np.log(sds * np.sqrt(2 * np.pi))
    for limit, side in (spec.floor, 1), (spec.ceiling, -1):
        censored = y[..., 0] == limit
        logs[censored] = special.log_ndtr(side * z[censored])
    return logs


def _factor_grid(covariance):
    """Evenly spaced values of the random factors, and the logs of their probabilities."""
    values, vectors = np.linalg.eigh(covariance)
    root = (vectors * np.sqrt(np.abs(values)))[:, values > 1e-13]
    line = np.linspace(-8, 8, GRID_POINTS[root.shape[1]])
    normals = line[np.array(list(np.ndindex(*[len(line)] * root.shape[1])), int)]
    return normals @ root.T, special.log_softmax(-(normals**2).sum(axis=1) / 2)


def class_terms(estimates, data, spec=Spec(), origin=0.0):  # noqa: B008
    """log(prior * density) for each person and class."""
    e, weights, seen = estimates, person_weights(data), np.arange(data.n_visits.max()) < data.n_visits[:, None]
    y, times, waves = (_padded(data, each) for each in (data.values, data.visit_times, data.waves))
    by_visit = weights.repeat(data.n_visits)
    x = data.covariates - spec.center * (weights @ data.covariates) / weights.sum()
    z = _padded(data, data.time_varying - spec.center * (by_visit @ data.time_varying) / by_visit.sum())
    loadings = growth_loadings(spec, times, origin)
    if spec.growth == "free":
        loadings[:, :, 1] = e["time_scores"][0][waves]
    outcomes, slopes = transformed(spec, e, y)
    logits = e.class_logits + (np.zeros((len(x), 1)) if e.class_effects is None else x @ e.class_effects.T)
    exact = seen & (y != spec.floor) & (y != spec.ceiling)
    terms = special.log_softmax(logits, axis=1) + (np.log(slopes) * exact).sum(axis=1, keepdims=True)
    for k in range(len(e.growth_means)):
        mean, sds = loadings @ e.growth_means[k], np.sqrt(e.residual_variances[k])[waves]
        if e.growth_effects is not None:
            mean += np.einsum("ijq,qp,ip->ij", loadings, e.growth_effects[k], x)
        if e.wave_effects is not None:
            mean += np.einsum("ijp,ip->ij", e.wave_effects[k][waves], x)
        if z.size:
            mean += (e["time_varying_effects"][k].T[waves] * z).sum(axis=2)
        if spec.distribution in DISCRETE or (spec.floor, spec.ceiling) != (None, None):
            factors, log_chances = _factor_grid(e.growth_covariance[k])
            logs = visit_logpdf(spec, e, k, y[..., None], mean[..., None] + loadings @ factors.T, sds[..., None])
            terms[:, k] += special.logsumexp((logs * seen[..., None]).sum(axis=1) + log_chances, axis=1)
            continue
        identity = correlations = np.eye(y.shape[1])
        if spec.autocorrelated:
            lags = np.abs(times[:, :, None] - times[:, None, :]) / spec.constants.lag
            correlations = e["autocorrelation"][k] ** lags.round(9)
        scale = loadings @ e.growth_covariance[k] @ loadings.mT + correlations * sds[:, :, None] * sds[:, None, :]
        scale = np.where(seen[:, :, None] & seen[:, None, :], scale, identity)
        df = e["degrees_of_freedom"][k] if spec.distribution in ("t", "skew-t") else np.inf
        lean = np.zeros_like(mean)
        if spec.distribution.startswith("skew"):
            lean = loadings @ e["skewness"][k]
            mean -= lean * (np.sqrt(2 / np.pi) if np.isinf(df) else 2 * df / (df - 1) * stats.t.pdf(0, df))
        terms[:, k] += skew_t_logpdf((outcomes - mean) * seen, scale, lean * seen, df, data.n_visits)
    return terms


def person_logliks(estimates, data, spec=Spec(), origin=0.0):  # noqa: B008
    """Weighted."""
    return person_weights(data) * special.logsumexp(class_terms(estimates, data, spec, origin), axis=1)


def loglik(estimates, data, spec=Spec(), origin=0.0):  # noqa: B008
    return person_logliks(estimates, data, spec, origin).sum()


def free_values(fit):
    """A fit's free parameters, each as a block's name and a mask of the entries that hold it.

    They are read from the figures: those with a standard error, once for each distinct value.
    """
    solution, found = fit.solution(), []
    for name, values in solution.estimates.items():
        left = solution.standard_errors[name] > 1e-9
        while left.any():
            same = left & np.isclose(values, values[left][0], rtol=1e-10, atol=0)
            found.append((name, same))
            left &= ~same
    return found


def scores_and_information(fit, data):
    """By differences of the obvious likelihood, in the order of `free_values`."""
    solution, free = fit.solution(), free_values(fit)
    sizes = np.array([2e-3 * solution.standard_errors[name][mask][0] for name, mask in free])

    def moved(steps):
        blocks = {name: values.copy() for name, values in solution.estimates.items()}
        for (name, mask), step in zip(free, steps, strict=True):
            blocks[name][mask] += step
        return person_logliks(Parameters.from_blocks(blocks), data, fit.spec, solution.origin)

    steps = np.diag(sizes)
    up, down = (np.array([moved(sign * step) for step in steps]) for sign in (1, -1))
    centre, information = moved(0 * sizes).sum(), np.zeros_like(steps)
    for i, j in zip(*np.tril_indices(len(free)), strict=True):
        both = moved(steps[i] + steps[j]).sum() + moved(-steps[i] - steps[j]).sum()
        information[i, j] = information[j, i] = ((up + down)[[i, j]].sum() - both - 2 * centre) / 2
    return (up - down).T / (2 * sizes), information / np.outer(sizes, sizes)
