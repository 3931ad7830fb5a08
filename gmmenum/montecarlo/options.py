"""The model options of a design file. They are `fit`'s, so they follow from `Spec`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from gmmenum.errors import InputError
from gmmenum.model.spec import Spec
from gmmenum.options import given_model

DEFAULTS = {each.name: each.default for each in fields(Spec) if each.name not in ("model", "vary", "constants")}
OF_GROWTH = ("growth", "random", "vary", "residuals", "knots", "origin", "autocorrelated", "time_varying_effects")


def gather_options(entries: Mapping[str, Any]) -> dict[str, Any]:
    """A section's entries with its model options under one key. TOML has no null, so "none" stands for it."""
    given = {name: value for name, value in entries.items() if name in DEFAULTS}
    unset = {name: DEFAULTS[name] for name, value in given.items() if value == "none" and DEFAULTS[name] in (None, ())}
    options = given_model(**{name: value for name, value in given.items() if name not in unset}) | unset
    return {name: value for name, value in entries.items() if name not in given} | {"options": options}


def growth_only(spec: Spec) -> Spec:
    """With a plain outcome, so that it can be suited to visits whose outcomes are yet to be drawn."""
    return Spec(**{name: getattr(spec, name) for name in OF_GROWTH})


def as_keys(message: str) -> str:
    """A message about `fit`'s options, in the words of a design file."""
    return re.sub(r"--([a-z-]+)", lambda match: match[1].replace("-", "_"), message)


@contextmanager
def faults_in(section: str, remedy: str = "") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the design's [{section}], {as_keys(str(error))} {remedy}".strip()) from None
