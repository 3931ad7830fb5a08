"""Reading a saved analysis."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from gmmenum.data.request import split_list
from gmmenum.enumeration.analysis import FORMAT_VERSION, Analysis
from gmmenum.enumeration.criteria import MAIN, OTHERS
from gmmenum.enumeration.fits import Fit
from gmmenum.errors import InputError, first_fault
from gmmenum.model.blocks import count_parameters, parameter_blocks
from gmmenum.model.parameters import Parameters
from gmmenum.model.spec import Spec

REMEDY = "Restore it from a copy, or fit the data again."
DEGENERATE_IN_FORMAT_1 = {"failed", "not_converged", "empty_class", "tiny_class", "duplicate_class", "separated_class"}


def read_analysis(path: Path) -> Analysis:
    """`path` is a result.json, or the folder that holds one."""
    path = path / "result.json" if path.is_dir() else path
    try:
        stored = json.loads(path.read_bytes(), parse_constant=lambda name: None)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        stored = None
    if not isinstance(stored, dict) or "fits" not in stored:
        raise InputError(f"{path} is not a result of gmmenum fit. Save one with --out DIR or --format json.")
    if not isinstance(version := stored.get("format_version"), int) or version < 1:
        raise InputError(f"{path} is damaged: it has no format version. {REMEDY}")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, which needs a newer gmmenum.")
    try:
        analysis = TypeAdapter(Analysis).validate_python(_from_format_1(stored) if version == 1 else stored)
        fault = next(_faults(analysis), None)
    except ValidationError as error:
        fault = first_fault(error)
    except (TypeError, AttributeError, LookupError, ValueError, OverflowError) as error:
        fault = f"an entry is missing or of the wrong kind ({error})"
    if fault:
        raise InputError(f"{path} is damaged: {fault}. {REMEDY}")
    return analysis


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    for fit in stored["fits"]:
        fit["spec"], fit["n"] = stored["settings"]["spec"] | {"model": fit["model"]}, stored["n"]
        fit["degenerate"] = not DEGENERATE_IN_FORMAT_1.isdisjoint(fit["flags"])
    advice = stored["recommendation"]
    advice |= {"rule_model": advice["model"], "rule_classes": advice["classes"]}
    stored["settings"] |= {"min_class": 0}
    return stored | {"format_version": FORMAT_VERSION}


def _faults(analysis: Analysis) -> Iterator[str]:
    settings, data, cohort, advice = analysis.settings, analysis.data, analysis.cohort, analysis.recommendation
    keys = [(fit.model, fit.classes) for fit in analysis.fits]
    if not keys or keys != [(model, count) for model in settings.models for count in settings.counts]:
        yield "its fits do not match its settings"
    if any(not {*MAIN, *OTHERS} <= analysis.choices.get(model, {}).keys() for model in settings.models) or any(
        count not in (None, *range(1, settings.most_classes + 1))
        for each in analysis.choices.values()
        for count in each.values()
    ):
        yield "its choices do not match its fits"
    if advice.rule_classes and (advice.rule_model, advice.rule_classes) not in keys:
        yield "it recommends a solution that it lacks"
    if advice.classes and (analysis.select().estimates is None or analysis.select().best_replicated == 0):
        yield "it recommends a solution that it lacks"
    if advice.classes and (analysis.select().model, analysis.select().classes) != (advice.model, advice.classes):
        yield "it recommends a solution that it lacks"
    n_columns = len(data.covariate_columns)
    if (
        not data.waves
        or (len(data.waves) > 1 and len(data.times) != len(data.waves))
        or (cohort.times or []) != data.times
        or not len(cohort.centre) == len(data.covariate_means) == n_columns
        or len(cohort.time_varying) != len(data.time_varying)
        or not 0 < analysis.n == data.people - sum(data.people_left_out.values())
        or any(len(each.levels or "ab") < 2 for each in data.covariates)
        or not _sources_match(analysis)
    ):
        yield "its data and cohort do not match"
    every = list(filter(None, [*analysis.fits, analysis.adopted]))
    if not all(_has_constants(spec) for spec in (settings.spec, *(fit.spec for fit in every))):
        yield "a model's constants are impossible"
    for fit in every:
        if not _is_whole(analysis, fit):
            yield f"the figures of {fit.model} with {fit.classes} classes are incomplete"


def _sources_match(analysis: Analysis) -> bool:
    data, request, sources = analysis.data, analysis.request, analysis.data.sources
    if sources is None:
        return not (request.time_varying or data.time_varying)
    if len(sources.time_varying) != len(sources.time_varying_levels):
        return False
    if request.is_long:
        return sum(len(split_list(use)) for use in request.time_varying) == len(sources.time_varying)
    return not data.times or len(sources.outcomes) == len(data.waves)


def _has_constants(spec: Spec) -> bool:
    constants = spec.constants
    knots = [*constants.time_limits[:1], *spec.knots, *constants.time_limits[1:]]
    return (
        min(constants.lag, constants.outcome_sd) > 0
        and len(constants.time_limits) == 2 * bool(spec.knots)
        and all((np.diff(each) > 0).all() for each in (knots, constants.grades))
    )


def _is_whole(analysis: Analysis, fit: Fit) -> bool:
    k, blocks = fit.classes, parameter_blocks(fit.spec, analysis.data.variables)
    if fit.spec.model != fit.model or fit.n_parameters != count_parameters(blocks, k):
        return False
    if not 0 < fit.n <= analysis.n or (fit.n < analysis.n and fit is not analysis.adopted):
        return False
    if fit.estimates is None:
        return fit.loglik is None and fit.curves is None and fit.degenerate

    def fits_blocks(values: Parameters | None) -> bool:
        return values is not None and {name: each.shape for name, each in values.items()} == {
            block.name: (k, *block.shape) for block in blocks
        }

    if fit.curves is None or fit.proportions is None or None in (fit.loglik, fit.bic, fit.starts, fit.best_replicated):
        return False
    if not (fit.curves.times and (np.diff(fit.curves.times) > 0).all() and _is_plausible(fit)):
        return False
    solution, size = fit.solution(), len(fit.curves.times)
    tables: list[tuple[Any, tuple[int, ...]]] = [
        (fit.proportions, (k,)),
        (fit.assigned, (k,)),
        (fit.average_posteriors, (k, k)),
    ]
    tables += [(fit.curves.means, (k, size)), (fit.curves.standard_errors, (k, size))]
    tables += [(fit.moves, (k, k))] if fit.moves is not None else []
    tables += [(fit.covariance.matrix, (fit.n_parameters,) * 2)] if fit.covariance else []
    return (
        all(map(fits_blocks, (fit.estimates, fit.standard_errors, solution.estimates, solution.standard_errors)))
        and all(np.array(table, float).shape == shape for table, shape in tables)
        and all(
            (np.abs(values) < 1e150).all()
            and all(_within(block.bounds_of(index), np.moveaxis(values, 0, -1)[index]) for index in block.free)
            for block in blocks
            for values in [solution.estimates[block.name]]
        )
    )


def _is_plausible(fit: Fit) -> bool:
    """Figures that cannot be negative, or must add up."""
    variances = [row[at] or 0 for at, row in enumerate(fit.covariance.matrix)] if fit.covariance else []
    shares, counts = fit.proportions or [], fit.assigned or []
    return abs(sum(shares) - 1) < 1e-6 and sum(counts) == fit.n and min([*shares, *counts, *variances]) >= 0


def _within(bounds: tuple[float, float], values: Any) -> bool:
    return bool(((bounds[0] <= values) & (values <= bounds[1])).all())
