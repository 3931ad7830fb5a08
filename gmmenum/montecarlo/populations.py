"""From a design's effect sizes to a population's parameters."""

import numpy as np

from gmmenum.model.cohort import Cohort, Marginal
from gmmenum.model.growth import POLYNOMIALS
from gmmenum.model.parameters import Floats, Parameters, softmax
from gmmenum.model.population import Population
from gmmenum.model.spec import Spec
from gmmenum.montecarlo.design import PopulationDesign


def build_population(design: PopulationDesign, separation: float, pseudo_r2: float) -> Population:
    n_classes, n_factors, times = len(design.shares), len(design.growth_means), np.array(design.times)
    spec = Spec(growth=next(name for name, size in POLYNOMIALS.items() if size == n_factors))
    loadings, covariates = spec.basis.loadings(times, 0), design.covariates
    cohort = _cohort(design)
    spread = np.sqrt([each.prevalence * (1 - each.prevalence) if each.kind == "binary" else 1 for each in covariates])

    deviations = np.sqrt(design.growth_variances)
    explained = np.array([each.explains or [0] * n_factors for each in covariates]).reshape(-1, n_factors).T
    effects = np.sign(explained) * np.sqrt(np.abs(explained)) * deviations[:, None]
    unexplained = deviations * np.sqrt(1 - np.abs(explained).sum(axis=1))
    correlation = np.eye(n_factors)
    correlation[0, 1] = correlation[1, 0] = design.growth_correlation
    covariance = correlation * np.outer(unexplained, unexplained)
    growth_variance = np.diag(loadings @ (covariance + effects @ effects.T) @ loadings.T)

    offsets = np.zeros((1, n_factors))
    if n_classes > 1:
        offsets = np.array(design.class_offsets) * deviations
        gaps = (offsets[:, None] - offsets)[np.triu_indices(n_classes, 1)]
        offsets *= separation / np.sqrt((gaps @ np.linalg.inv(covariance) * gaps).sum(axis=1).min())

    # McKelvey and Zavoina's R² holds between each class and the next.
    weights = np.array([each.class_weight for each in covariates])
    step = np.sqrt(np.pi**2 / 3 * pseudo_r2 / (1 - pseudo_r2)) * weights / (np.linalg.norm(weights) or 1)
    class_effects = np.outer(np.arange(float(n_classes)), step / spread)
    direct = np.array([each.direct_effects or [0] * len(times) for each in covariates]).reshape(-1, len(times)).T

    def per_class(values: Floats) -> Floats:
        return np.stack([values] * n_classes)

    parameters = Parameters(
        growth_means=design.growth_means + offsets,
        growth_covariance=per_class(covariance),
        residual_variances=per_class(growth_variance * (1 / design.reliability - 1)),
        class_logits=_logits(np.divide(design.shares, sum(design.shares)), class_effects, cohort),
        class_effects=class_effects,
        growth_effects=per_class(effects / spread),
        wave_effects=per_class(direct / spread),
    )
    return Population(parameters, cohort, spec)


def _cohort(design: PopulationDesign) -> Cohort:
    staying = (1 - design.dropout) ** np.arange(len(design.times))
    binary = [each.kind == "binary" for each in design.covariates]
    return Cohort(
        last_wave=(staying - np.r_[staying[1:], 0]).tolist(),
        attendance=[1 - design.missing] * len(design.times),
        times=design.times,
        covariates=[
            Marginal("discrete", [0, 1], [1 - each.prevalence, each.prevalence]) if two else Marginal("normal")
            for each, two in zip(design.covariates, binary, strict=True)
        ],
        correlation=np.eye(len(binary)).tolist(),
        centre=[each.prevalence * two for each, two in zip(design.covariates, binary, strict=True)],
    )


def _logits(shares: Floats, class_effects: Floats, cohort: Cohort) -> Floats:
    """The logits that give these shares over the whole population."""
    scores = np.random.default_rng(0).standard_normal((20_000, len(cohort.covariates)))
    tilts = class_effects @ (cohort.draw_covariates(np.vstack([scores, -scores])) - cohort.centre).T
    logits = np.log(shares)
    for _ in range(500):
        error = np.log(shares / softmax(logits[:, None] + tilts, axis=0).mean(axis=1))
        if np.abs(error).max() < 1e-9:
            break
        logits = logits + error
    return logits - logits[0]
