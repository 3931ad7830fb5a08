"""What a result says about its data. It holds no person's values."""

from dataclasses import dataclass, field
from itertools import accumulate

from gmmenum.data.codes import Limits
from gmmenum.data.waves import Wave
from gmmenum.model.blocks import Variables
from gmmenum.model.observations import Role

NO_OUTCOME, NO_COVARIATE = "no outcome", "a missing covariate"
NO_TIME, NO_TIME_VARYING = "no time", "a missing time-varying covariate"
EXCLUDED = "a label in --exclude"


@dataclass(frozen=True)
class Covariate:
    name: str
    levels: list[str] | None = None  # the first is the reference
    role: Role = "both"
    unused_levels: list[str] = field(default_factory=list)  # which only people outside the sample had

    @property
    def columns(self) -> list[str]:
        return [self.name] if self.levels is None else [f"{self.name}[{level}]" for level in self.levels[1:]]


@dataclass(frozen=True)
class Sources:
    """The columns that the visits came from, so that new people are read from the same ones."""

    outcomes: list[str]
    times: list[str]  # empty where --times gave numbers
    time_varying: list[list[str]]
    time_varying_levels: list[list[str] | None]


@dataclass(frozen=True)
class Summary:
    rows: int
    rows_left_out: dict[str, int]  # by reason
    people: int
    people_left_out: dict[str, int]
    waves: list[Wave]
    time_range: tuple[float, float]
    covariates: list[Covariate]
    covariate_means: list[float]  # of each column, weighted
    notes: list[str]
    time_varying: list[str] = field(default_factory=list)
    time_varying_means: list[float] = field(default_factory=list)  # over the visits used, weighted
    visits_left_out: dict[str, int] = field(default_factory=dict)  # with an outcome, of the people analysed
    n_clusters: int | None = None
    n_strata: int | None = None
    sources: Sources | None = None
    code_limits: dict[str, Limits] = field(default_factory=dict)  # by column, for judging new people's values

    @property
    def times(self) -> list[float]:
        """Empty with personal times."""
        return [wave.time for wave in self.waves if wave.time is not None]

    @property
    def covariate_columns(self) -> list[str]:
        return [name for covariate in self.covariates for name in covariate.columns]

    @property
    def variables(self) -> Variables:
        firsts = accumulate((len(each.columns) for each in self.covariates), initial=0)
        return Variables(
            waves=tuple(wave.name for wave in self.waves),
            times=tuple(self.times),
            covariates=tuple(self.covariate_columns),
            roles=tuple(each.role for each in self.covariates for _ in each.columns),
            time_varying=tuple(self.time_varying),
            levels=tuple(
                (each.name, at, tuple(each.levels))
                for each, at in zip(self.covariates, firsts, strict=False)
                if each.levels
            ),
        )

    @property
    def lost_to_covariates(self) -> float:
        """The share of otherwise usable people who lack a covariate."""
        lost = self.people_left_out.get(NO_COVARIATE, 0)
        return lost / (lost + self.people - sum(self.people_left_out.values()))
