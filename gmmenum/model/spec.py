"""Which parameters a growth mixture model has."""

from dataclasses import dataclass

from gmmenum.errors import InputError

MODELS = ("u", "gp", "de")
GROWTH = {"linear": 2, "quadratic": 3, "cubic": 4}
RANDOM = {"none": 0, "intercept": 1, "slope": 2, "all": 4}
VARY = ("intercept", "means", "covariance", "residuals", "effects")
RESIDUALS = ("wave", "equal")
FACTORS = ("intercept", "slope", "quadratic", "cubic")


def model_name(model: str) -> str:
    return f"{model.upper()}-GMM"


@dataclass(frozen=True)
class Spec:
    """Everything about a model except its class count."""

    model: str = "u"
    growth: str = "linear"
    random: str = "all"
    vary: tuple[str, ...] = ("means",)
    residuals: str = "wave"
    center: bool = True

    def __post_init__(self) -> None:
        choices = [("model", self.model, MODELS), ("growth", self.growth, tuple(GROWTH))]
        choices += [("random", self.random, tuple(RANDOM)), ("residuals", self.residuals, RESIDUALS)]
        for option, value, allowed in [*choices, *(("vary", part, VARY) for part in self.vary)]:
            if value not in allowed:
                raise InputError(f"--{option} cannot be '{value}'. Choose from {', '.join(allowed)}.")
        if "intercept" in self.vary and "means" in self.vary:
            raise InputError("--vary takes intercept or means, not both: means includes the intercept.")
        if "covariance" in self.vary and self.random == "none":
            raise InputError("--vary covariance needs random growth factors, and --random none has none.")

    @property
    def n_factors(self) -> int:
        return GROWTH[self.growth]

    @property
    def n_random(self) -> int:
        return min(RANDOM[self.random], self.n_factors)

    @property
    def n_class_means(self) -> int:
        """How many growth factors, counted from the intercept, have a mean of their own in each class."""
        return 1 if "intercept" in self.vary else self.n_factors

    @property
    def vary_besides_means(self) -> frozenset[str]:
        return frozenset(self.vary) - {"intercept", "means", *(["effects"] if self.model == "u" else [])}

    def blocks(self, n_waves: int, n_covariates: int) -> dict[str, tuple[int, int]]:
        """Each block of one class's parameters: its size, and how many of these are the class's own.

        DE is GP plus `direct` effects, which move the waves in ways that the growth factors cannot.
        """
        n_covariates = 0 if self.model == "u" else n_covariates
        sizes = {
            "effects": (self.n_factors * n_covariates, "effects"),
            "direct": ((n_waves - self.n_factors) * n_covariates if self.model == "de" else 0, "effects"),
            "root": (self.n_random * (self.n_random + 1) // 2, "covariance"),
            "deviations": (n_waves if self.residuals == "wave" else 1, "residuals"),
        }
        return {
            "means": (self.n_factors, self.n_class_means),
            **{name: (size, size if part in self.vary else 0) for name, (size, part) in sizes.items()},
            "logits": (n_covariates + 1, n_covariates + 1),
        }

    def n_parameters(self, n_classes: int, n_waves: int, n_covariates: int) -> int:
        blocks = self.blocks(n_waves, n_covariates)
        return sum(size + (n_classes - 1) * own for size, own in blocks.values()) - blocks["logits"][0]
