"""From a design's effect sizes to a population's parameters."""

from dataclasses import replace
from typing import Any

import numpy as np

from gmmenum.errors import InputError
from gmmenum.model.blocks import Variables
from gmmenum.model.cohort import Cohort, TimeVarying
from gmmenum.model.parameters import Floats, Parameters, softmax
from gmmenum.model.population import Population
from gmmenum.model.spec import Spec
from gmmenum.model.suit import suit
from gmmenum.montecarlo.design import PopulationDesign
from gmmenum.montecarlo.options import faults_in, growth_only
from gmmenum.montecarlo.sampling import StaggeredCohort, SurveyedPopulation
from gmmenum.montecarlo.stated import stated_blocks

MANY = 20_000  # people, who stand for the population


def build_population(design: PopulationDesign, separation: float | None, pseudo_r2: float) -> Population:
    """Without a separation, the class offsets are in the growth factors' own units."""
    n_classes, n_factors, times = len(design.shares), len(design.growth_means), np.array(design.times)
    cohort, covariates = _cohort(design), design.covariates
    with faults_in("population"):
        spec = _suited(design, cohort)
    with faults_in("population.parameters"):
        waves = tuple(map(str, design.times[: 1 if design.personal_times else None]))
        blocks = stated_blocks(spec, Variables(waves, tuple(design.times)), design.parameters, n_classes)
    spread = np.array([each.sd for each in covariates])

    def columns(rows: list[list[float]], size: int) -> Floats:
        return np.array([row + [0] * (size - len(row)) for row in rows]).reshape(-1, size).T

    def per_class(values: Floats) -> Floats:
        return np.stack([values] * n_classes)

    deviations = np.sqrt(columns([design.growth_variances], n_factors)[:, 0])
    explained = columns([each.explains for each in covariates], n_factors)
    effects = np.sign(explained) * np.sqrt(np.abs(explained)) * deviations[:, None]
    effects += columns([each.growth_effects for each in covariates], n_factors)
    unexplained = deviations * np.sqrt(1 - np.abs(explained).sum(axis=1))
    correlation = np.eye(n_factors)
    correlation[0, 1] = correlation[1, 0] = design.growth_correlation
    covariance = correlation * np.outer(unexplained, unexplained)

    if "residual_variances" not in blocks:
        loadings = spec.basis.loadings(times, spec.time_origin)
        if "time_scores" in blocks:
            loadings[:, 1] = blocks["time_scores"][0]
        variances = np.diag(loadings @ (covariance + effects @ effects.T) @ loadings.T)
        variances = variances if spec.residuals == "wave" else np.full(len(waves), variances.mean())
        blocks["residual_variances"] = per_class(variances * (1 / (design.reliability or 1) - 1))
    if design.time_varying:
        by_wave = [np.broadcast_to(each.effects, len(waves)) / each.sd for each in design.time_varying]
        blocks["time_varying_effects"] = per_class(np.array(by_wave))

    # McKelvey and Zavoina's R² holds between each class and the next.
    weights = np.array([each.class_weight * (each.predicts != "growth") for each in covariates])
    step = np.sqrt(np.pi**2 / 3 * pseudo_r2 / (1 - pseudo_r2)) * weights / (np.linalg.norm(weights) or 1)
    class_effects = np.outer(np.arange(float(n_classes)), step / spread)
    blocks |= {
        "growth_means": design.growth_means + _offsets(design, separation, deviations, covariance),
        "growth_covariance": per_class(covariance),
        "class_logits": _logits(np.divide(design.shares, sum(design.shares)), class_effects, cohort),
        "class_effects": class_effects,
        "growth_effects": per_class(effects / spread),
        "wave_effects": per_class(columns([each.direct_effects for each in covariates], len(waves)) / spread),
    }
    population = _with_own_transform(Population(Parameters.from_blocks(blocks), cohort, spec, spec.time_origin))
    survey = design.survey
    return SurveyedPopulation(
        **vars(population),
        oversampling=tuple(survey.oversampling),
        weight_spread=survey.weight_spread,
        cluster_correlation=survey.cluster_correlation,
    )


def _suited(design: PopulationDesign, cohort: Cohort) -> Spec:
    """The model with the knots, origin and lag that a large sample would give it."""
    spec = design.spec
    visits = cohort.draw(MANY, np.random.default_rng(0))
    growth = suit(growth_only(spec), visits)
    constants = replace(growth.constants, grades=tuple(design.grades))
    return replace(spec, knots=growth.knots, origin=growth.origin, residuals=growth.residuals, constants=constants)


def _offsets(design: PopulationDesign, separation: float | None, deviations: Floats, covariance: Floats) -> Floats:
    if len(design.shares) == 1:
        return np.zeros((1, len(deviations)))
    offsets, n_random = np.array(design.class_offsets), len(design.growth_variances)
    if separation is None:
        return offsets
    if offsets[:, n_random:].any():
        raise InputError(
            "A separation is measured in SDs of the growth factors, and these classes differ in a factor that is not "
            "random. Leave separation out, and give class_offsets in the factors' own units."
        )
    offsets = offsets * deviations
    gaps = (offsets[:, None] - offsets)[np.triu_indices(len(offsets), 1)][:, :n_random]
    precision = np.linalg.inv(covariance[:n_random, :n_random])
    return offsets * (separation / np.sqrt((gaps @ precision * gaps).sum(axis=1).min()))


def _cohort(design: PopulationDesign) -> Cohort:
    staying = (1 - design.dropout) ** np.arange(len(design.times))
    parts: dict[str, Any] = {
        "last_wave": (staying - np.r_[staying[1:], 0]).tolist(),
        "attendance": [1 - design.missing] * len(design.times),
        "times": design.times,
        "covariates": [each.marginal for each in design.covariates],
        "correlation": np.eye(len(design.covariates)).tolist(),
        "centre": [each.mean for each in design.covariates],
        "roles": [each.predicts for each in design.covariates],
        "time_varying": [TimeVarying([each.marginal], [], each.correlation) for each in design.time_varying],
        "time_varying_centre": [each.mean for each in design.time_varying],
        "cluster_size": design.survey.cluster_size,
        "n_strata": design.survey.strata,
    }
    if design.personal_times:
        return StaggeredCohort(**parts, entry_spread=design.entry_spread, time_jitter=design.time_jitter)
    return Cohort(**parts)


def _logits(shares: Floats, class_effects: Floats, cohort: Cohort) -> Floats:
    """The logits that give these shares over the whole population."""
    scores = np.random.default_rng(0).standard_normal((MANY, len(cohort.covariates)))
    tilts = class_effects @ (cohort.draw_covariates(np.vstack([scores, -scores])) - cohort.centre).T
    logits = np.log(shares)
    for _ in range(500):
        error = np.log(shares / softmax(logits[:, None] + tilts, axis=0).mean(axis=1))
        if np.abs(error).max() < 1e-9:
            break
        logits = logits + error
    return logits - logits[0]


def _with_own_transform(population: Population) -> Population:
    """An estimated transform bends at the outcome's mean and over its SD, which in turn depend on the transform."""
    if population.spec.transform != "estimated":
        return population
    for _ in range(60):
        values, before = population.draw(MANY, np.random.default_rng(0))[0].values, population.spec.constants
        after = replace(before, outcome_mean=float(values.mean()), outcome_sd=float(values.std()))
        population = replace(population, spec=replace(population.spec, constants=after))
        if abs(after.outcome_mean - before.outcome_mean) + abs(after.outcome_sd - before.outcome_sd) <= (
            1e-3 * after.outcome_sd
        ):
            return population
    raise InputError("No outcome has so strong a bend about its own mean. Give the design a bend nearer 0.")
