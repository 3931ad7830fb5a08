"""The grid of models that `compare` ranks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod

from gmmenum.checking.candidate import Changes
from gmmenum.checking.rivals import measurement
from gmmenum.errors import InputError
from gmmenum.model.observations import Observations
from gmmenum.model.spec import CHOICES, Spec, check_choice
from gmmenum.model.suit import suit

MOST_MODELS = 2000
DEFAULTS: dict[str, Sequence[object]] = {
    "growth": ("linear", "quadratic"),
    "random": ("none", "intercept", "slope"),
    "vary": (("means",), ("means", "covariance"), ("means", "residuals")),
    "residuals": ("wave", "equal"),
    "distribution": ("normal", "t"),
}


def grid(data: Observations, stated: Spec, lists: Mapping[str, Sequence[object]]) -> dict[Changes, Spec]:
    """Every combination that has a meaning, once. `lists` holds the values that the user gave, by option."""
    options = DEFAULTS | dict(lists)
    if "knots" in lists and "growth" not in lists:
        options["growth"] = ("piecewise", "spline")
    if lists.keys().isdisjoint(("distribution", "floor", "ceiling", "autocorrelated")) and (
        measured := measurement(data, Spec(transform="estimated" if "transform" in lists else "none"), lists)
    ):
        options |= {name: [value] for name, value in measured.changes}
    for name, values in lists.items():
        for value in values if name in CHOICES else ():
            check_choice(name, str(value), CHOICES[name])
    if prod(map(len, options.values())) > MOST_MODELS:
        raise InputError(f"These lists make more than {MOST_MODELS:,} models, which is the limit. Shorten them.")
    found, faults, used = dict[Spec, Changes](), dict[tuple[str, object], InputError](), set[tuple[str, object]]()
    for values in product(*options.values()):
        changes = dict(zip(options, values, strict=True))
        if changes["growth"] not in ("piecewise", "spline"):
            changes.pop("knots", None)
        try:
            spec = suit(replace(stated, **changes), data)  # type: ignore[arg-type]
        except InputError as error:
            faults = dict.fromkeys(changes.items(), error) | faults
        else:
            found.setdefault(canonical(spec), tuple(changes.items()))
            used.update(changes.items())
    # Left out in silence, a value that the user asked for would seem to have lost.
    for (name, value), fault in faults.items():
        if not found or (name in lists and (name, value) not in used):
            raise fault
    return {changes: spec for spec, changes in found.items()}


def canonical(spec: Spec) -> Spec:
    """Equal for options that give the same model."""
    random = "all" if spec.n_random == spec.n_factors else spec.random
    return replace(spec, random=random, residuals=spec.residuals if spec.family.has_residuals else "wave")
