"""From the options that users give to a model and settings, and back to a command."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from gmmenum.data.request import Request, split_list
from gmmenum.data.table import shown
from gmmenum.enumeration.settings import Settings
from gmmenum.errors import InputError
from gmmenum.model.observations import Observations
from gmmenum.model.spec import MODELS, VARY, check_choice
from gmmenum.model.suit import suit
from gmmenum.model.words import flag, model_words


def number(name: str, value: object) -> float:
    try:
        return float(value if isinstance(value, Real | str) and not isinstance(value, bool) else "")
    except ValueError:
        raise InputError(f"{flag(name)} must be a number, not {shown(value)}.") from None


def whole_number(name: str, value: object) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise InputError(f"{flag(name)} must be a whole number, not {shown(value)}.")
    return int(value)


def switch(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {shown(value)}.")
    return bool(value)


def _vary(name: str, value: object) -> tuple[str, ...]:
    parts = [part.lower() for part in split_list(value)]
    for part in parts:
        check_choice(name, part, VARY)
    return tuple(part for part in VARY if part in parts or (part == "means" and "intercept" not in parts))


_READERS: dict[str, Callable[[str, object], object]] = {
    "vary": _vary,
    "knots": lambda name, value: tuple(number(name, each) for each in split_list(value)),
}
_READERS |= dict.fromkeys(("origin", "floor", "ceiling"), number)
_READERS |= dict.fromkeys(("center", "autocorrelated", "zero_inflated"), switch)


def given_model(**options: object) -> dict[str, Any]:
    """The model options that were set, as values of `Spec`."""
    return {
        name: _READERS[name](name, value) if name in _READERS else str(value).strip().lower()
        for name, value in options.items()
        if value is not None and not (isinstance(value, str) and not value)
    }


def class_range(classes: int | str | Iterable[int]) -> tuple[int, int]:
    if isinstance(classes, str) and (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:\.\.|-|:)\s*(\d{1,9})\s*", classes)):
        return int(match[1]), int(match[2])
    if isinstance(classes, range) and classes.step == 1:
        return classes.start, classes.stop - 1
    counts = [int(item) if re.fullmatch(r"\d{1,9}", item) else 0 for item in split_list(classes)]
    if not counts or 0 in counts or counts != list(range(counts[0], counts[0] + len(counts))):
        raise InputError(f"--classes cannot be '{classes}'. Give a range such as 1..4, or one count.")
    return counts[0], counts[-1]


def least_class(value: object) -> float:
    """As `Settings.min_class`."""
    match = re.fullmatch(r"(\d{1,8})(?:\.0*)?|(\d{0,2}\.?\d*\d)\s*%", str(value).strip())
    if not match or (match[2] and float(match[2]) > 50):
        raise InputError(
            f"--min-class cannot be {shown(value)}. Give a number of people, such as 5, or a share up to 50%."
        )
    return float(match[1]) if match[1] else float(match[2]) / 100


def suited_settings(settings: Settings, data: Observations, asked: Iterable[str], given: Mapping[str, Any]) -> Settings:
    """Choose the models that apply to these data, and refuse any asked for that do not."""
    asked = [model.lower() for model in asked]
    for model in asked:
        check_choice("model", model, MODELS)
    on_growth = any(role != "class" for role in data.roles)
    if "effects" in settings.spec.vary and not on_growth:
        raise InputError("--vary effects needs a covariate that predicts growth. Name one with --covariate.")
    if not data.n_covariates and set(asked) - {"u"}:
        raise InputError("--model gp or de needs a covariate. Name one with --covariate.")
    if "de" in asked and not on_growth:
        raise InputError("--model de needs a covariate that predicts growth. With only --class-covariate it is gp.")
    if data.personal_times and ("de" in asked or given.get("residuals") == "wave"):
        option = "--model de" if "de" in asked else "--residuals wave"
        raise InputError(f"{option} needs waves that people share, and here each has their own times. Leave it out.")
    possible = MODELS[: 1 + bool(data.n_covariates) + (on_growth and not data.personal_times)]
    return replace(
        settings,
        spec=suit(settings.spec, data),
        models=tuple(model for model in possible if model in (asked or possible)),
        draws=0 if data.is_survey else settings.draws,
    )


def fit_command(
    source: str, request: Request, settings: Settings, given: Mapping[str, Any], spelt_out: bool = True
) -> str:
    """Model options that were not given stay out, since the check leaves alone those that are."""
    search = {name: getattr(settings, name) for name in ("starts", "draws", "alpha", "seed")}
    search["min_class"] = settings.min_class if not 0 < settings.min_class < 1 else f"{100 * settings.min_class:g}%"
    default = Settings()
    search = {
        name: value for name, value in search.items() if spelt_out or getattr(settings, name) != getattr(default, name)
    }
    words = ["gmmenum", "fit", source, *request.command_words, *model_words({**given, **search})]
    return shlex.join(words + ["--no-check"] * (not settings.check))
