"""A model and its times, in words."""

from gmmenum.enumeration.analysis import Analysis
from gmmenum.model.spec import Spec
from gmmenum.wording import listed

MOST_TIMES = 8  # that are worth spelling out
VARYING = {"covariance": "growth covariance", "residuals": "residual variances", "effects": "covariate effects"}


def describe_outcome(spec: Spec) -> str:
    limits = listed([f"{limit:g}" for limit in (spec.floor, spec.ceiling) if limit is not None])
    transform = spec.outcome_transform.describe()
    return spec.family.describe() + f" ({limits})" * bool(limits) + f" {transform}" * bool(transform)


def describe_model(spec: Spec, subject: str = "The model", past: bool = False, with_effects: bool = True) -> str:
    """`with_effects` is false where there are no covariates whose effects could differ."""
    has, is_, differ = ("had", "was", "differed") if past else ("has", "is", "differ")
    random = spec.basis.factors[: spec.n_random]
    variation = "no variation in growth within class (LCGA)"
    if random:
        variation = f"random {listed(random)} factors" if len(random) > 1 else "a random intercept"
    sentences = [f"{subject} {has} {spec.basis.describe()}, with {variation}."]
    if spec.family.has_residuals:
        variances = "a variance for each wave" if spec.residuals == "wave" else "one variance for all times"
        correlated = " and first-order autocorrelation" * spec.autocorrelated
        sentences.append(f"Residuals {'had' if past else 'have'} {variances}{correlated}.")
    differing = ["mean intercept" if spec.n_class_means == 1 else "growth means"]
    differing += [VARYING[part] for part in spec.vary if part in VARYING and (with_effects or part != "effects")]
    own_blocks = [block for block in spec.family.blocks(spec.basis.factors, spec.n_random) if block.n_own]
    differing += [label for block in own_blocks for label in block.free.values()]
    sentences.append(f"Within class, the outcome {is_} {describe_outcome(spec)}.")
    return " ".join([*sentences, f"Classes {differ} in their {listed(differing)}."])


def describe_times(analysis: Analysis) -> str:
    """Completes "measured at ..."."""
    request, times, sources = analysis.request, analysis.data.times, analysis.data.sources
    unit = f", in {request.time_unit}" if request.time_unit else ""
    if not times:
        columns = [request.time] if request.time else sources.times if sources else []
        named = " to ".join(dict.fromkeys([*columns[:1], *columns[-1:]]))
        return f"each person's own times ({named}{unit})"
    if len(times) > MOST_TIMES:
        return f"{len(times)} waves (times {times[0]:.10g} to {times[-1]:.10g}{unit})"
    return f"{len(times)} waves (times {listed([f'{time:.10g}' for time in times])}{unit})"
