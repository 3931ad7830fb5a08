"""A study design, as read from its TOML file."""

import tomllib
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from gmmenum.data.limits import MOST_COVARIATE_COLUMNS, MOST_PEOPLE, MOST_WAVES
from gmmenum.data.request import split_list
from gmmenum.errors import InputError, first_fault
from gmmenum.model.growth import MOST_FACTORS, POLYNOMIALS
from gmmenum.model.marginal import Marginal
from gmmenum.model.observations import Role
from gmmenum.model.spec import Spec
from gmmenum.montecarlo.options import as_keys, gather_options

DESIGNS = Path(__file__).parent / "designs"
STATUSES = ("stated", "derived", "assumed", "free")

Positive = Annotated[float, Field(gt=0, le=1e6)]
Share = Annotated[float, Field(ge=0, lt=1)]
Number = Annotated[float, Field(ge=-1e6, le=1e6)]


def unmarked(entries: dict[str, Any]) -> dict[str, Any]:
    """Any entry may be written { value = ..., status = "assumed", note = "..." }."""
    marked = {key: entry for key, entry in entries.items() if isinstance(entry, dict) and "value" in entry}
    for key, entry in marked.items():
        if entry.get("status") not in STATUSES:
            raise ValueError(f"the status of {key} must be one of {', '.join(STATUSES)}")
    return entries | {key: entry["value"] for key, entry in marked.items()}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, entries: Any) -> Any:
        if not isinstance(entries, dict):
            return entries
        entries = unmarked(entries)
        if isinstance(entries.get("parameters"), dict):
            entries["parameters"] = unmarked(entries["parameters"])
        return gather_options(entries) if "options" in cls.model_fields else entries


class Conditions(Section):
    separation: list[Annotated[float, Field(ge=0, le=100)]] = Field(default=[], max_length=100)
    n: list[Annotated[int, Field(ge=20, le=MOST_PEOPLE)]] = Field(min_length=1, max_length=100)
    pseudo_r2: list[Share] = Field(default=[0.0], min_length=1, max_length=20)


class Variable(Section):
    name: str = Field(pattern=r"^[A-Za-z]\w*$")
    kind: Literal["normal", "binary"] = "normal"
    prevalence: float = Field(default=0.5, gt=0, lt=1)

    @property
    def marginal(self) -> Marginal:
        binary = Marginal("discrete", [0, 1], [1 - self.prevalence, self.prevalence])
        return binary if self.kind == "binary" else Marginal("normal")

    @property
    def mean(self) -> float:
        return self.prevalence if self.kind == "binary" else 0

    @property
    def sd(self) -> float:
        return (self.prevalence * (1 - self.prevalence)) ** 0.5 if self.kind == "binary" else 1


class CovariateDesign(Variable):
    predicts: Role = "both"
    explains: list[Annotated[float, Field(gt=-1, lt=1)]] = []
    growth_effects: list[Number] = []
    class_weight: Number = 1
    direct_effects: list[Number] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.predicts == "class" and (self.explains or self.growth_effects or self.direct_effects):
            raise ValueError("one that predicts only class cannot have explains, growth_effects or direct_effects")
        if self.predicts == "growth" and "class_weight" in self.model_fields_set and self.class_weight:
            raise ValueError("one that predicts only growth cannot have a class_weight")
        if self.explains and self.growth_effects:
            raise ValueError("give explains or growth_effects, not both")
        return self


class TimeVaryingDesign(Variable):
    effects: list[Number] = Field(min_length=1)
    correlation: Share = 0


class SurveyDesign(Section):
    oversampling: list[Annotated[float, Field(ge=1e-3, le=1e3)]] = []
    weight_spread: float = Field(default=0, ge=0, le=3)
    cluster_size: int | None = Field(default=None, ge=1)
    cluster_correlation: float = Field(default=0, ge=0, le=0.8)
    strata: int | None = Field(default=None, ge=1)


class PopulationDesign(Section):
    options: dict[str, Any]
    times: list[Number] = Field(min_length=3, max_length=MOST_WAVES)
    entry_spread: float = Field(default=0, ge=0, le=1e6)
    time_jitter: float = Field(default=0, ge=0, le=1e6)
    shares: list[Positive] = Field(min_length=1, max_length=19)
    class_offsets: list[list[Number]] = []
    growth_means: list[Number] = Field(min_length=2, max_length=MOST_FACTORS)
    growth_variances: list[Positive] = []
    growth_correlation: float = Field(default=0, gt=-1, lt=1)
    reliability: float | None = Field(default=None, gt=0, lt=1)
    grades: list[Number] = []
    parameters: dict[str, Number | list[Number] | list[list[Number]]] = {}
    dropout: Share = 0
    missing: Share = 0
    covariates: list[CovariateDesign] = Field(default=[], max_length=MOST_COVARIATE_COLUMNS)
    time_varying: list[TimeVaryingDesign] = Field(default=[], max_length=MOST_COVARIATE_COLUMNS)
    survey: SurveyDesign = SurveyDesign()

    @property
    def personal_times(self) -> bool:
        return bool(self.entry_spread or self.time_jitter)

    @property
    def spec(self) -> Spec:
        implied: dict[str, Any] = {
            "growth": {size: name for name, size in POLYNOMIALS.items()}.get(len(self.growth_means), "linear"),
            "time_varying_effects": "wave" if any(len(each.effects) > 1 for each in self.time_varying) else "equal",
        }
        return Spec(**implied | self.options)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for message, found in (self._growth_faults() | self._outcome_faults() | self._study_faults()).items():
            if found:
                raise ValueError(message)
        return self

    def _growth_faults(self) -> dict[str, bool]:
        spec, offsets = self.spec, self.class_offsets
        if spec.growth == "spline" and not spec.knots:
            return {"a spline needs its knots": True}
        explained = [each.explains for each in self.covariates if each.explains]
        effects = [each.growth_effects for each in self.covariates if each.growth_effects]
        return {
            "shares must add up to 1": abs(sum(self.shares) - 1) > 0.011,
            "class_offsets needs a different row for each share": len(self.shares) > 1
            and not len({tuple(row) for row in offsets}) == len(offsets) == len(self.shares),
            "growth_means, class_offsets and growth_effects need one value for each growth factor: "
            + ", ".join(spec.basis.factors): any(
                len(row) != spec.n_factors for row in (self.growth_means, *offsets, *effects)
            ),
            f"growth_variances and explains need one value for each random growth factor, and there are "
            f"{spec.n_random}. Set that with random": any(
                len(row) != spec.n_random for row in (self.growth_variances, *explained)
            ),
            "the covariates explain all of a growth factor's variance": any(
                sum(map(abs, column)) >= 1 for column in zip(*explained, strict=False)
            ),
        }

    def _outcome_faults(self) -> dict[str, bool]:
        spec, by_reliability = self.spec, self.reliability is not None
        return {
            "give either reliability, or residual_variances among the parameters": spec.family.has_residuals
            and by_reliability == ("residual_variances" in self.parameters),
            f"a {spec.distribution} outcome has no residuals, so leave reliability out": by_reliability
            and not spec.family.has_residuals,
            "reliability needs random growth factors; give residual_variances among the parameters": by_reliability
            and not spec.n_random,
            "an ordinal outcome needs grades, two or more and rising, and no other has them": (
                len(self.grades) > 1 and sorted(set(self.grades)) == self.grades
            )
            != (spec.distribution == "ordinal"),
        }

    def _study_faults(self) -> dict[str, bool]:
        n_waves, survey = len(self.times), self.survey
        stems = ["y", *(each.name for each in self.time_varying)]
        taken = ["id", "true_class", *["time", "y"] * self.personal_times]
        taken += ["weight", "cluster", "stratum"] * bool(survey.model_fields_set)
        names = [*taken, *stems[1:], *(each.name for each in self.covariates)]
        names += [f"{stem}{j + 1}" for stem in stems for j in range(n_waves)]
        gaps = [late - early for early, late in pairwise(self.times)]
        by_wave = any(len(each.effects) > 1 for each in self.time_varying)
        return {
            "times must rise": min(gaps) <= 0,
            "time_jitter must be less than half of the shortest gap between times": 2 * self.time_jitter >= min(gaps),
            "direct_effects needs one value for each of times": any(
                len(each.direct_effects) not in (0, n_waves) for each in self.covariates
            ),
            "a time-varying covariate's effects are one value, or one for each of times": any(
                len(each.effects) not in (1, n_waves) for each in self.time_varying
            ),
            "effects on single waves need shared times, so leave out entry_spread and time_jitter": self.personal_times
            and (by_wave or any(each.direct_effects for each in self.covariates)),
            f"each covariate needs a name of its own, and none of {', '.join(taken)}": len(set(names)) < len(names),
            "oversampling needs one value for each share": len(survey.oversampling) not in (0, len(self.shares)),
            "cluster_correlation needs a cluster_size": bool(survey.cluster_correlation) and not survey.cluster_size,
        }


class Analysis(Section):
    options: dict[str, Any] = {}
    models: list[Literal["u", "gp", "de"]] = []
    classes: int | None = None
    vary: list[str] = []
    covariates: list[str] | None = None
    class_covariates: list[str] | None = None
    growth_covariates: list[str] | None = None
    time_varying: list[str] | None = None
    weight: bool = True
    cluster: bool = True
    strata: bool = True
    min_class: int | str = 5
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
        raise InputError(f"In the design {path}, {as_keys(first_fault(error)).rstrip('.')}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if slices.get("separation") and not design.conditions.separation:
        raise InputError(f"{path} has no separation, so its class_offsets fix the classes. Leave --separation out.")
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
