"""Reading a saved analysis."""

import json
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from gmmenum.enumeration.analysis import FORMAT_VERSION, Analysis
from gmmenum.errors import InputError, first_fault
from gmmenum.model.parameters import Parameters


def read_analysis(path: Path) -> Analysis:
    """`path` is a result.json, or the folder that holds one."""
    path = path / "result.json" if path.is_dir() else path
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        stored = None
    if not isinstance(stored, dict) or "fits" not in stored:
        raise InputError(f"{path} is not a result of gmmenum fit. Save one with --out DIR or --format json.")
    if stored.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path} has format version {stored.get('format_version')}, which needs a newer gmmenum.")
    try:
        analysis = TypeAdapter(Analysis).validate_python(stored)
    except ValidationError as error:
        raise InputError(f"{path} is damaged: {first_fault(error)}.") from None
    except TypeError as error:
        raise InputError(f"{path} is damaged: {error}.") from None
    settings = analysis.settings
    if [(fit.model, fit.classes) for fit in analysis.fits] != [
        (m, k) for m in settings.models for k in settings.counts
    ]:
        raise InputError(f"{path} is damaged: its fits do not match its settings.")
    for fit in analysis.fits:
        if fit.estimates is not None and not _well_shaped(analysis, fit.classes, fit.solution().estimates):
            raise InputError(
                f"{path} is damaged: the estimates of {fit.model} with {fit.classes} classes are incomplete."
            )
    return analysis


def _well_shaped(analysis: Analysis, k: int, estimates: Parameters) -> bool:
    q, t, p = analysis.settings.spec.n_factors, len(analysis.data.waves), len(analysis.data.covariate_columns)
    shapes = {
        "growth_means": (k, q),
        "growth_covariance": (k, q, q),
        "residual_variances": (k, t),
        "class_logits": (k,),
    }
    shapes |= {"class_effects": (k, p), "growth_effects": (k, q, p), "wave_effects": (k, t, p)}
    return all(values.shape == shapes[name] and np.isfinite(values).all() for name, values in estimates.items())
