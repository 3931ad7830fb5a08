"""Which variables to relate to the classes, and how."""

from dataclasses import dataclass

from gmmenum.data.table import fold, shown
from gmmenum.errors import InputError

METHODS = ("bch", "ml", "lanza", "pseudo-class", "modal")


@dataclass(frozen=True)
class Question:
    predictors: tuple[str, ...] = ()
    distals: tuple[str, ...] = ()
    controls: tuple[str, ...] = ()
    described: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    continuous: tuple[str, ...] = ()
    method: str | None = None
    reference: int | None = None
    seed: int = 1

    def __post_init__(self) -> None:
        if not (self.predictors or self.distals or self.described):
            raise InputError("Name the variables to relate to the classes, with --predictor, --distal or --describe.")
        if self.method not in (None, *METHODS):
            raise InputError(f"--method cannot be {shown(self.method)}. Choose from {', '.join(METHODS)}.")
        if self.controls and not self.distals:
            raise InputError(
                "--control adjusts later outcomes, and there is no --distal. Predictors are adjusted for each other, "
                "so name a control for them in --predictor."
            )
        if self.method == "lanza" and (self.controls or not self.distals):
            raise InputError("Lanza's method is for a --distal outcome without --control. Use --method bch or ml.")
        if both := [name for name in self.distals if fold(name) in map(fold, self.controls)]:
            raise InputError(f"{shown(both[0])} is in both --distal and --control. Use it for only one.")
        if not isinstance(self.seed, int) or self.seed < 0:
            raise InputError(f"--seed cannot be {shown(self.seed)}. Give a whole number, 0 or more.")

    @property
    def by_option(self) -> dict[str, tuple[str, ...]]:
        return {
            "--predictor": self.predictors,
            "--control": self.controls,
            "--distal": self.distals,
            "--describe": self.described,
        }

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for names in self.by_option.values() for name in names)

    @property
    def predictor_method(self) -> str:
        return "ml" if self.method in (None, "lanza") else str(self.method)

    @property
    def distal_method(self) -> str:
        return self.method or "bch"

    def reference_among(self, n_classes: int) -> int:
        if self.reference is not None and self.reference not in range(1, n_classes + 1):
            raise InputError(f"--reference cannot be {shown(self.reference)}. Choose a class from 1 to {n_classes}.")
        return int(self.reference or n_classes)
