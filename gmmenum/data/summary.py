"""What a result says about its data. It holds no person's values."""

from dataclasses import dataclass

from gmmenum.data.waves import Wave


@dataclass(frozen=True)
class Covariate:
    name: str
    levels: list[str] | None = None  # the first is the reference

    @property
    def columns(self) -> list[str]:
        return [self.name] if self.levels is None else [f"{self.name}[{level}]" for level in self.levels[1:]]


@dataclass(frozen=True)
class Summary:
    rows: int
    rows_left_out: dict[str, int]  # by reason
    people: int
    people_left_out: dict[str, int]
    waves: list[Wave]
    time_range: tuple[float, float]
    covariates: list[Covariate]
    covariate_means: list[float]  # of each column
    notes: list[str]

    @property
    def times(self) -> list[float]:
        """Empty with personal times."""
        return [wave.time for wave in self.waves if wave.time is not None]

    @property
    def covariate_columns(self) -> list[str]:
        return [name for covariate in self.covariates for name in covariate.columns]

    @property
    def lost_to_covariates(self) -> float:
        """The share of people with an outcome who lack a covariate."""
        return self.people_left_out.get("a missing covariate", 0) / (
            self.people - self.people_left_out.get("no outcome", 0)
        )
