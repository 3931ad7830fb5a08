"""One model at one class count, as users see it."""

from dataclasses import dataclass, field

from gmmenum.enumeration.lmr import Lmr
from gmmenum.errors import InputError
from gmmenum.model.parameters import Parameters
from gmmenum.model.separation import Separation
from gmmenum.model.spec import Spec, model_name

DEGENERATE = frozenset({"failed", "not_converged", "duplicate_class", "collapsed"})


@dataclass(frozen=True)
class Blrt:
    p: float
    draws: int
    failed: int = 0


@dataclass(frozen=True)
class Covariance:
    """The sandwich covariance of the free parameters of `Fit.solution`; None where one has no standard error."""

    parameters: list[str]
    matrix: list[list[float | None]]


@dataclass(frozen=True)
class Mediation:
    """The test of GP-GMM against DE-GMM."""

    lr: float
    df: int
    p: float
    wald: bool = False  # then `lr` is Wald's statistic


@dataclass(frozen=True)
class Curves:
    """Each class's mean outcome over time, at the sample's average covariates."""

    times: list[float]
    means: list[list[float]]
    standard_errors: list[list[float | None]]


@dataclass(frozen=True)
class Anchored:
    """The estimates with time counted from `origin`. Where time 0 is far off, only these keep their digits."""

    origin: float
    estimates: Parameters
    standard_errors: Parameters


@dataclass
class Fit:
    """A failed fit has the flag `failed`, its reason in `notes`, and None for every figure."""

    model: str
    classes: int
    n_parameters: int
    spec: Spec
    n: int
    loglik: float | None = None
    aic: float | None = None
    bic: float | None = None
    abic: float | None = None
    caic: float | None = None
    hq: float | None = None
    ht_aic: float | None = None
    nec: float | None = None
    clc: float | None = None
    icl: float | None = None
    entropy: float | None = None
    proportions: list[float] | None = None
    starts: int | None = None
    best_replicated: int | None = None
    flags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    degenerate: bool = False  # never recommended
    set_apart: list[str] = field(default_factory=list)  # the few people of a decisively better solution's small class
    left_out: list[str] = field(default_factory=list)  # outliers to whom an adopted solution was not fitted
    lmr: Lmr | None = None
    blrt: Blrt | None = None
    mediation: Mediation | None = None
    separation: Separation | None = None
    estimates: Parameters | None = None
    standard_errors: Parameters | None = None
    anchored: Anchored | None = None
    covariance: Covariance | None = None
    curves: Curves | None = None
    assigned: list[int] | None = None  # people by most likely class
    average_posteriors: list[list[float | None]] | None = None  # rows: most likely class
    moves: list[list[int]] | None = None  # people by most likely class under U-GMM (rows) and here (columns)

    def solution(self) -> Anchored:
        """The estimates in the form that is safe to compute with."""
        if self.estimates is None or self.standard_errors is None:
            raise InputError(
                f"{model_name(self.model)} with {self.classes} classes has no solution. {' '.join(self.notes)}"
            )
        return self.anchored or Anchored(self.spec.time_origin, self.estimates, self.standard_errors)

    def add_note(self, flag: str, note: str) -> None:
        self.flags += [flag] * (flag not in self.flags)
        self.notes.append(note)
        self.degenerate |= flag in DEGENERATE
