"""What an analysis concludes."""

from dataclasses import dataclass, field
from typing import Literal

Confidence = Literal["low", "moderate", "high"]


@dataclass(frozen=True)
class Rival:
    """One model within classes, fitted without covariates."""

    name: str
    options: str  # those that turn the stated model into this one
    classes: int  # the count with the lowest BIC
    bic: float
    bics: list[float | None]  # from one class up
    n_freed: int  # the aspects in which it is freer than the plainest rival


@dataclass(frozen=True)
class Check:
    rivals: list[Rival]  # the lowest BIC first
    comparable: bool  # whether these BICs compare with those of the stated model
    groups: list[list[int]]  # the first rival's classes, joined where they are not distinct
    shares: list[float]  # of those classes
    verdict: str
    left_out: list[str] = field(default_factory=list)  # people who stand apart, and whom the check does not count


@dataclass(frozen=True)
class Recommendation:
    model: str
    classes: int | None  # None when every solution is degenerate
    confidence: Confidence
    reasons: list[str]
    rule_model: str  # these two are what the paper's rule gives for the stated model
    rule_classes: int | None
    command: str | None = None  # makes the check's best model the stated one
