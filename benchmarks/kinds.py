"""A two-class population of each kind of model, in the keys of a design file."""

from functools import cache

from gmmenum.montecarlo.design import PopulationDesign
from gmmenum.montecarlo.populations import build_population

PLAIN = {
    "times": range(5),
    "shares": [0.65, 0.35],
    "class_offsets": [[0, 0], [3.5, 0.6]],
    "growth_means": [0, 0.5],
    "growth_variances": [1, 0.1],
    "growth_correlation": 0.3,
    "reliability": 0.7,
}
X = {"name": "x", "explains": [0.15, 0.05]}
THREE_FACTORS = {"knots": [2], "growth_means": [0, 0.8, -0.2], "class_offsets": [[0, 0, 0], [3.5, 0.6, -0.3]]}
COUNTS = {"reliability": None, "growth_variances": [0.15, 0.015], "growth_means": [0.3, 0.1]}
COUNTS |= {"class_offsets": [[0, 0], [1.8, 0.1]], "distribution": "poisson"}
NEGATIVE_BINOMIAL = COUNTS | {"distribution": "negative-binomial", "parameters": {"dispersion": 0.2}}
ORDINAL = {"reliability": None, "distribution": "ordinal", "growth_means": [0, 0.3]}

DESIGNS = {
    "plain GP-GMM": {"covariates": [X]},
    "GP-GMM with gaps": {"covariates": [X], "dropout": 0.1, "missing": 0.1},
    "piecewise": THREE_FACTORS | {"growth": "piecewise", "growth_variances": [1, 0.2, 0.2]},
    "spline": THREE_FACTORS | {"growth": "spline", "random": "slope"},
    "free time scores": {"growth": "free", "parameters": {"time_scores": [0, 1.8, 3, 3.7, 4]}},
    "origin": {"origin": 2},
    "personal times": {"entry_spread": 1, "time_jitter": 0.3},
    "autocorrelated": {"autocorrelated": True, "residuals": "equal", "parameters": {"autocorrelation": 0.3}},
    "class and growth covariates": {"covariates": [X | {"predicts": "growth"}, {"name": "c", "predicts": "class"}]},
    "time-varying covariate": {"time_varying": [{"name": "z", "effects": [0.4], "correlation": 0.3}]},
    "informative weights": {"survey": {"oversampling": [1, 3], "weight_spread": 0.3}},
    "clusters and strata": {"survey": {"cluster_size": 10, "cluster_correlation": 0.2, "strata": 5}},
}
FAMILIES = {
    "t": {"distribution": "t", "parameters": {"degrees_of_freedom": 6}},
    "skew-normal": {"distribution": "skew-normal", "parameters": {"skewness": [2, 0.3]}},
    "skew-t": {"distribution": "skew-t", "parameters": {"skewness": [2, 0.3], "degrees_of_freedom": 6}},
    "log": {"transform": "log"},
    "square root": {"transform": "sqrt", "growth_means": [8, 0.5]},
    "estimated transform": {"transform": "estimated", "parameters": {"bend": 0.3}},
    "floor": {"floor": 0},
    "floor and ceiling": {"floor": 0, "ceiling": 7},
    "binary": ORDINAL
    | {"grades": [0, 1], "times": range(10), "growth_means": [-1, -0.15], "class_offsets": [[0, 0], [1, 0.6]]},
    "ordinal": ORDINAL | {"grades": range(5), "parameters": {"thresholds": [0, 2, 4, 6]}},
    "Poisson": COUNTS,
    "negative binomial": NEGATIVE_BINOMIAL,
    "zero-inflated Poisson": COUNTS | {"zero_inflated": True, "parameters": {"zero_inflation": [0.25, 0.15]}},
    "zero-inflated negative binomial": NEGATIVE_BINOMIAL
    | {"zero_inflated": True, "parameters": {"dispersion": 0.2, "zero_inflation": [0.25, 0.15]}},
}
KINDS = {name: PLAIN | changes for name, changes in (DESIGNS | FAMILIES).items()}


def design_of(kind, random=None, one_class=False):
    """`random` may be none or intercept, for fewer random factors than the kind has."""
    keys = dict(KINDS[kind])
    parameters = dict(keys.get("parameters", {}))
    if random:
        keys |= {"random": random, "growth_variances": keys["growth_variances"][: random == "intercept"]}
    if random == "none" and keys["reliability"]:
        keys["reliability"], parameters["residual_variances"] = None, 1
    if one_class:
        keys["shares"] = [1]
        parameters |= {"zero_inflation": 0.25} if "zero_inflation" in parameters else {}
    return PopulationDesign(**keys | {"parameters": parameters})


@cache
def population_of(kind, random=None, one_class=False):
    return build_population(design_of(kind, random, one_class), None, 0.3)


def is_integrated(kind):
    return design_of(kind).spec.family.is_integrated


def can_be_lcga(kind):
    return "skewness" not in KINDS[kind].get("parameters", {})
