"""What `gmmenum relate` finds: its JSON, as typed objects. Classes count from 1, and NaN is no estimate."""

from dataclasses import dataclass

from gmmenum.model.parameters import Floats

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Caution:
    code: str
    text: str
    variable: str | None = None  # where it is about one


@dataclass(frozen=True)
class Contrast:
    """The change in the log odds of the first class against the second, for one unit of a term."""

    term: str
    classes: tuple[int, int]
    coefficient: float
    standard_error: float
    odds_ratio: float
    lower: float  # of the odds ratio
    upper: float
    p: float
    p_holm: float  # among the term's pairs


@dataclass(frozen=True)
class PredictorTest:
    name: str
    chi2: float
    df: int
    p: float
    kind: str  # wald, or score where an odds ratio is 0, infinite or very imprecise
    terms: list[str]
    levels: list[str] | None  # the first is the reference
    is_binary: bool  # a number that is 0 or 1


@dataclass(frozen=True)
class Predictors:
    method: str
    n: int
    missing: dict[str, int]
    terms: list[str]
    reference: int
    coefficients: Floats  # (K, P)
    standard_errors: Floats
    tests: list[PredictorTest]
    odds_ratios: list[Contrast]  # against the reference
    contrasts: list[Contrast]  # every pair


@dataclass(frozen=True)
class Pair:
    """The first class less the second. With three or more levels, there is a difference for each."""

    classes: tuple[int, int]
    difference: Floats
    standard_error: Floats
    lower: Floats
    upper: Floats
    chi2: float
    df: int
    p: float
    p_holm: float


@dataclass(frozen=True)
class Distal:
    name: str
    method: str
    n: int
    missing: dict[str, int]
    kind: str  # continuous, binary or categorical
    levels: list[str] | None
    controls: list[str]
    means: Floats  # (K,): for a binary outcome, the second level's shares; (K, levels) for a categorical one
    standard_errors: Floats
    lower: Floats
    upper: Floats
    chi2: float
    df: int
    p: float
    pairs: list[Pair]


@dataclass(frozen=True)
class Characteristic:
    """By most likely class, and last for everyone. Counts are of people; means, shares and SDs are weighted."""

    name: str
    level: str | None
    missing: int
    counts: list[int]  # who have the variable, or this level of it
    means: list[float]  # or the level's shares
    sds: list[float] | None


@dataclass(frozen=True)
class Classes:
    source: str  # the fitted solution, or the columns of posteriors
    is_fitted: bool
    count: int
    shares: Floats
    assigned: list[int]
    entropy: float
    classification: Floats  # P(assigned to the column's class | in the row's class)
    first_step_uncertainty: bool  # whether ML's and BCH's errors allow for the growth model's


@dataclass(frozen=True)
class Design:
    weight: str | None
    cluster: str | None
    strata: str | None


@dataclass(frozen=True)
class Findings:
    format_version: int
    n: int
    left_out: dict[str, int]
    classes: Classes
    design: Design
    predictors: Predictors | None
    distals: list[Distal]
    characteristics: list[Characteristic]
    warnings: list[Caution]
    seed: int
    version: str
