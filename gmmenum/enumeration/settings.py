"""What an enumeration is asked to do."""

from dataclasses import dataclass, field

from gmmenum.errors import InputError
from gmmenum.estimation.search import DEFAULT_STARTS
from gmmenum.model.spec import Spec

MOST_CLASSES = 20
MOST_STARTS = 100_000
MOST_DRAWS = 100_000
MOST_PARAMETERS = 1000


@dataclass(frozen=True)
class Settings:
    spec: Spec = field(default_factory=Spec)  # its `model` gives way to each of `models`
    models: tuple[str, ...] = ("u",)
    least_classes: int = 1
    most_classes: int = 4
    starts: int = DEFAULT_STARTS
    draws: int = 99
    alpha: float = 0.05
    seed: int = 1
    min_class: float = 5  # in people; or, below 1, as a share
    check: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.least_classes <= self.most_classes <= MOST_CLASSES:
            raise InputError(f"--classes must be a count or a rising range between 1 and {MOST_CLASSES}, such as 1..4.")
        if not 1 <= self.starts <= MOST_STARTS:
            raise InputError(f"--starts must be between 1 and {MOST_STARTS:,}.")
        if not 0 < self.alpha < 1:
            raise InputError("--alpha must be between 0 and 1, such as 0.05.")
        if not 0 <= self.draws <= MOST_DRAWS:
            raise InputError(f"--draws must be between 0 and {MOST_DRAWS:,}.")
        if not 0 <= self.min_class < 1e9:
            raise InputError("--min-class must be a number of people or a percentage, such as 5 or 5%.")
        if self.seed < 0:
            raise InputError("--seed must be 0 or more.")

    def least_class_size(self, n: int) -> float:
        return self.min_class * n if self.min_class < 1 else self.min_class

    @property
    def counts(self) -> range:
        return range(self.least_classes, self.most_classes + 1)

    @property
    def blrt_can_reject(self) -> bool:
        return self.alpha * (self.draws + 1) >= 1 - 1e-9
