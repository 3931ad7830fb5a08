"""A study design, as read from its TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from gmmenum.data.limits import MOST_COVARIATE_COLUMNS, MOST_PEOPLE, MOST_WAVES
from gmmenum.data.request import split_list
from gmmenum.errors import InputError, first_fault

DESIGNS = Path(__file__).parent / "designs"
STATUSES = ("stated", "derived", "assumed", "free")

Positive = Annotated[float, Field(gt=0, le=1e6)]
Share = Annotated[float, Field(ge=0, lt=1)]
Number = Annotated[float, Field(ge=-1e6, le=1e6)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _unmark(cls, entries: Any) -> Any:
        """Any entry may be written { value = ..., status = "assumed", note = "..." }."""
        if not isinstance(entries, dict):
            return entries
        marked = {key: entry for key, entry in entries.items() if isinstance(entry, dict) and "value" in entry}
        for key, entry in marked.items():
            if entry.get("status") not in STATUSES:
                raise ValueError(f"the status of {key} must be one of {', '.join(STATUSES)}")
        return entries | {key: entry["value"] for key, entry in marked.items()}


class Conditions(Section):
    separation: list[Annotated[float, Field(ge=0, le=100)]] = Field(min_length=1, max_length=100)
    n: list[Annotated[int, Field(ge=20, le=MOST_PEOPLE)]] = Field(min_length=1, max_length=100)
    pseudo_r2: list[Share] = Field(default=[0.0], min_length=1, max_length=20)


class CovariateDesign(Section):
    name: str = Field(pattern=r"^[A-Za-z]\w*$")
    kind: Literal["normal", "binary"] = "normal"
    prevalence: float = Field(0.5, gt=0, lt=1)
    explains: list[Annotated[float, Field(gt=-1, lt=1)]] = []
    class_weight: Number = 1
    direct_effects: list[Number] = []


class PopulationDesign(Section):
    times: list[Number] = Field(min_length=3, max_length=MOST_WAVES)
    shares: list[Positive] = Field(min_length=1, max_length=19)
    class_offsets: list[list[Number]] = []
    growth_means: list[Number] = Field(min_length=2, max_length=4)
    growth_variances: list[Positive]
    growth_correlation: float = Field(0, gt=-1, lt=1)
    reliability: float = Field(gt=0, lt=1)
    dropout: Share = 0
    missing: Share = 0
    covariates: list[CovariateDesign] = Field([], max_length=MOST_COVARIATE_COLUMNS)

    @model_validator(mode="after")
    def _check(self) -> Self:
        n_factors, offsets = len(self.growth_means), self.class_offsets
        explained = [each.explains for each in self.covariates if each.explains]
        names = [each.name for each in self.covariates]
        faults = {
            "times must rise": sorted(set(self.times)) != self.times,
            "shares must add up to 1": abs(sum(self.shares) - 1) > 0.011,
            "class_offsets needs a different row for each share": len(self.shares) > 1
            and not len({tuple(row) for row in offsets}) == len(offsets) == len(self.shares),
            "growth_variances, class_offsets and explains need one value for each of growth_means": any(
                len(row) != n_factors for row in (self.growth_variances, *offsets, *explained)
            ),
            "the covariates explain all of a growth factor's variance": any(
                sum(map(abs, column)) >= 1 for column in zip(*explained, strict=False)
            ),
            "direct_effects needs one value for each of times": any(
                len(each.direct_effects) not in (0, len(self.times)) for each in self.covariates
            ),
            "each covariate needs a name of its own": len(set(names)) < len(names)
            or not {"id", "true_class", *(f"y{j + 1}" for j in range(len(self.times)))}.isdisjoint(names),
        }
        for message, found in faults.items():
            if found:
                raise ValueError(message)
        return self


class Analysis(Section):
    models: list[Literal["u", "gp", "de"]] = []
    classes: int | None = None
    growth: str | None = None
    random: str = "all"
    residuals: str = "wave"
    vary: list[str] = Field(default=["means"], min_length=1)
    starts: int = 400
    draws: int = 99
    alpha: float = 0.05


class Design(Section):
    name: str
    title: str = ""
    replications: int = 200
    conditions: Conditions
    population: PopulationDesign
    analysis: Analysis = Analysis()


def read_design(path: Path, slices: Mapping[str, str]) -> Design:
    """`slices` holds comma lists that replace the design's conditions."""
    try:
        design = Design.model_validate({"name": path.stem} | tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        raise InputError(f"In the design {path}, {first_fault(error)}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return design.model_copy(update={"conditions": sliced(design.conditions, slices)})


def sliced(conditions: Conditions, slices: Mapping[str, str]) -> Conditions:
    try:
        return Conditions.model_validate(
            conditions.model_dump() | {name: split_list(text) for name, text in slices.items() if text}
        )
    except ValidationError as error:
        fault = error.errors()[0]
        option = str(fault["loc"][0]).replace("_", "-")
        raise InputError(f"--{option} cannot be '{fault['input']}': {fault['msg'].lower()}.") from None
