"""Which model to fit: everything about it except its class count."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from math import isfinite

import numpy as np

from gmmenum.errors import InputError
from gmmenum.model.families.base import Family
from gmmenum.model.families.censored import Censored
from gmmenum.model.families.counts import Counts
from gmmenum.model.families.ordinal import Ordinal
from gmmenum.model.families.skew_t import SkewT
from gmmenum.model.growth import MOST_FACTORS, SHAPES, Growth
from gmmenum.model.transform import TRANSFORMS, Transform

MODELS = ("u", "gp", "de")
VARY = ("intercept", "means", "covariance", "residuals", "effects")
CONTINUOUS = ("normal", "t", "skew-normal", "skew-t")
COUNTS = ("poisson", "negative-binomial")
CHOICES = {
    "model": MODELS,
    "growth": SHAPES,
    "random": ("none", "intercept", "slope", "all"),
    "residuals": ("wave", "equal"),
    "time_varying_effects": ("equal", "wave"),
    "distribution": (*CONTINUOUS, "ordinal", *COUNTS),
    "transform": TRANSFORMS,
}
MOST_INTEGRATED = 3  # random factors


def model_name(model: str) -> str:
    return f"{model.upper()}-GMM"


def check_choice(option: str, value: str, allowed: tuple[str, ...]) -> None:
    if value not in allowed:
        raise InputError(f"--{option.replace('_', '-')} cannot be '{value}'. Choose from {', '.join(allowed)}.")


@dataclass(frozen=True)
class Constants:
    """What a model takes from its data, other than by estimation. `suit.py` sets them."""

    time_limits: tuple[float, ...] = ()  # a spline's outer knots
    lag: float = 1.0  # the distance in time at which the autocorrelation is given
    whole_lags: bool = False  # all times lie whole lags apart, so the autocorrelation may be negative
    grades: tuple[float, ...] = ()  # of an ordinal outcome
    outcome_mean: float = 0.0  # the estimated transform bends here
    outcome_sd: float = 1.0


@dataclass(frozen=True)
class Spec:
    model: str = "u"
    growth: str = "linear"
    random: str = "all"
    vary: tuple[str, ...] = ("means",)
    residuals: str = "wave"
    center: bool = True
    knots: tuple[float, ...] = ()
    origin: float | None = None
    autocorrelated: bool = False
    time_varying_effects: str = "equal"
    distribution: str = "normal"
    floor: float | None = None
    ceiling: float | None = None
    zero_inflated: bool = False
    transform: str = "none"
    constants: Constants = field(default_factory=Constants)

    def __post_init__(self) -> None:
        for option, allowed in CHOICES.items():
            check_choice(option, getattr(self, option), allowed)
        for part in self.vary:
            check_choice("vary", part, VARY)
        for option in ("origin", "floor", "ceiling"):
            if not isfinite(getattr(self, option) or 0):
                raise InputError(f"--{option} must be a finite number.")
        for message, found in (self._growth_faults() | self._outcome_faults()).items():
            if found:
                raise InputError(message)

    def _growth_faults(self) -> dict[str, bool]:
        return {
            "--vary takes intercept or means, not both: means includes the intercept.": {"intercept", "means"}
            <= set(self.vary),
            "--vary covariance needs random growth factors, and --random none has none.": "covariance" in self.vary
            and self.random == "none",
            "--knots goes with --growth piecewise or spline.": bool(self.knots)
            and self.growth not in ("piecewise", "spline"),
            "--growth piecewise needs --knots: the times at which the slope changes.": self.growth == "piecewise"
            and not self.knots,
            "--knots must be rising numbers.": not all(map(isfinite, self.knots))
            or any(late <= early for early, late in pairwise(self.knots)),
            f"--knots takes at most {MOST_FACTORS - 2} knots.": len(self.knots) > MOST_FACTORS - 2,
        }

    def _outcome_faults(self) -> dict[str, bool]:
        kind, censored = f"--distribution {self.distribution}", self.floor is not None or self.ceiling is not None
        discrete = self.distribution not in CONTINUOUS
        lowest = min((each for each in (self.floor, self.ceiling) if each is not None), default=1)
        faults = {
            f"--floor and --ceiling censor a normal outcome, so they cannot go with {kind}.": censored
            and self.distribution != "normal",
            "--floor must lie below --ceiling.": self.floor is not None
            and self.ceiling is not None
            and self.floor >= self.ceiling,
            f"--transform {self.transform} is not defined at a limit of {lowest:g}.": (self.transform, lowest <= 0)
            == ("log", True)
            or (self.transform, lowest < 0) == ("sqrt", True),
            f"--transform is for continuous outcomes, and {kind} has its own link.": discrete
            and self.transform != "none",
            "--zero-inflated is for counts. Add --distribution poisson or negative-binomial.": self.zero_inflated
            and self.distribution not in COUNTS,
            f"--vary residuals needs residual variances, and {kind} has none.": discrete and "residuals" in self.vary,
            "--autocorrelated needs a continuous outcome without --floor or --ceiling: the other families take the "
            "waves as independent, given the growth factors.": self.autocorrelated and (discrete or censored),
            f"{kind} skews the random growth factors, and --random none has none.": self.random == "none"
            and self.distribution.startswith("skew"),
        }
        return faults | {
            f"Censored, ordinal and count outcomes take at most {MOST_INTEGRATED} random growth factors, and this "
            f"model has {self.n_random}. Use --random intercept, or slope with a polynomial or spline.": (
                discrete or censored
            )
            and self.n_random > MOST_INTEGRATED
        }

    @cached_property
    def basis(self) -> Growth:
        return Growth(self.growth, self.knots, self.constants.time_limits)

    @cached_property
    def outcome_transform(self) -> Transform:
        return Transform(self.transform, self.constants.outcome_mean, self.constants.outcome_sd)

    @cached_property
    def family(self) -> Family:
        if self.distribution == "ordinal":
            return Ordinal(self.constants.grades)
        if self.distribution in COUNTS:
            return Counts(self.distribution == "negative-binomial", self.zero_inflated)
        if self.floor is None and self.ceiling is None:
            return SkewT(self.distribution in ("t", "skew-t"), self.distribution.startswith("skew"))
        floor, ceiling = (
            far if limit is None else float(self.outcome_transform.fixed(np.array(limit)))
            for limit, far in ((self.floor, -np.inf), (self.ceiling, np.inf))
        )
        return Censored(floor, ceiling, self.outcome_transform)

    @property
    def core_features(self) -> frozenset[str]:
        extras = {"scores": self.growth == "free", "transform": self.transform == "estimated"}
        extras["signed" if self.constants.whole_lags else "positive"] = self.autocorrelated
        return self.family.features | {name for name, present in extras.items() if present}

    @property
    def measure(self) -> tuple[object, ...]:
        """Likelihoods compare only where this is equal: a density is no probability."""
        return (self.floor, self.ceiling) if self.distribution in CONTINUOUS else ("probability",)

    @property
    def time_origin(self) -> float:
        return self.origin or 0.0

    @property
    def n_factors(self) -> int:
        return len(self.basis.factors)

    @property
    def n_random(self) -> int:
        """The random factors are the first ones. In piecewise growth, `slope` means every piece's."""
        counts = {"none": 0, "intercept": 1, "slope": self.n_factors if self.growth == "piecewise" else 2}
        return counts.get(self.random, self.n_factors)

    @property
    def n_class_means(self) -> int:
        """How many growth factors, counted from the intercept, have a mean of their own in each class."""
        return 1 if "intercept" in self.vary else self.n_factors
