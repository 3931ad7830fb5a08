"""`gmmenum.fit`, which the command calls too."""

import platform
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gmmenum import __version__
from gmmenum.data.cohort import summarise_cohort
from gmmenum.data.files import Source, read_table, source_name
from gmmenum.data.panel import Panel, build_panel
from gmmenum.data.request import Request, split_list
from gmmenum.enumeration.analysis import FORMAT_VERSION, Analysis, Provenance
from gmmenum.enumeration.criteria import MAIN, OTHERS, choice
from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.recommend import recommend
from gmmenum.enumeration.settings import Settings
from gmmenum.errors import InputError
from gmmenum.estimation.workers import Workers, job_count
from gmmenum.model.spec import MODELS, VARY, Spec
from gmmenum.result import Result

Names = str | Iterable[str] | None
Numbers = str | Iterable[float | str] | None


def fit(
    data: Source,
    waves: Names = None,
    *,
    times: Numbers = None,
    outcome: str | None = None,
    time: str | None = None,
    id: str | None = None,
    time_unit: str | None = None,
    covariates: Names = None,
    class_covariates: Names = None,
    growth_covariates: Names = None,
    time_varying: str | Iterable[Names] | None = None,
    categorical: Names = None,
    continuous: Names = None,
    center: bool = True,
    weight: str | None = None,
    cluster: str | None = None,
    strata: str | None = None,
    exclude: Numbers | float = None,
    missing: Numbers | float | Mapping[str, Numbers | float] = None,
    names: Names = None,
    sheet: str | None = None,
    encoding: str | None = None,
    models: Names = None,
    classes: int | str | Iterable[int] = "1..4",
    growth: str = "linear",
    random: str = "all",
    vary: Names = "means",
    residuals: str | None = None,
    starts: int = 400,
    draws: int = 99,
    alpha: float = 0.05,
    seed: int = 1,
    jobs: int | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Result:
    """Fit growth mixture models across class counts, and recommend a count.

    `data` is a data frame, a path or an open file. The other arguments are options of `gmmenum fit`; a list may
    be a sequence or comma-separated text. `time_varying` has one such list for each variable. `progress` receives
    shares of the work that add up to 1.
    Raises `InputError` for a fault in the call or the data.
    """
    request = Request.from_arguments(
        waves=waves,
        times=times,
        outcome=outcome,
        time=time,
        id=id,
        time_unit=time_unit,
        covariates=covariates,
        class_covariates=class_covariates,
        growth_covariates=growth_covariates,
        time_varying=time_varying,
        categorical=categorical,
        continuous=continuous,
        weight=weight,
        cluster=cluster,
        strata=strata,
        exclude=exclude,
        missing=missing,
        names=names,
        sheet=sheet,
        encoding=encoding,
    )
    asked = [Spec(model=model.lower()).model for model in split_list(models)]
    parts = Spec(vary=tuple(part.lower() for part in split_list(vary))).vary
    parts = tuple(part for part in VARY if part in parts or (part == "means" and "intercept" not in parts))
    spec = Spec("u", growth.lower(), random.lower(), parts, (residuals or "wave").lower(), center)
    settings = Settings(spec, ("u",), *_class_range(classes), starts, draws, alpha, seed)
    workers = Workers(job_count(jobs))

    table = read_table(data, request)
    panel, sha256 = build_panel(table, request), table.sha256
    del table
    settings = _suited_to(panel, settings, asked, residuals_given=residuals is not None)
    wave_names = [wave.name for wave in panel.summary.waves]
    with threadpool_limits(1):
        (fits,) = workers.in_threads(
            Enumeration.run, [Enumeration(panel.data, settings, workers, wave_names, progress=progress)]
        )
    by_model = {model: [each for each in fits if each.model == model] for model in settings.models}
    versions = {
        "gmmenum": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "pandas": pd.__version__,
    }
    analysis = Analysis(
        format_version=FORMAT_VERSION,
        n=len(panel.data),
        fits=fits,
        choices={
            model: {name: choice(each, name, settings) for name in MAIN + OTHERS} for model, each in by_model.items()
        },
        recommendation=recommend(
            fits, settings, len(panel.data), panel.summary.waves, panel.summary.lost_to_covariates
        ),
        data=panel.summary,
        cohort=summarise_cohort(panel, center),
        request=request,
        settings=settings,
        provenance=Provenance(_command(source_name(data), request, settings), sha256, versions),
    )
    return Result(analysis, panel)


def load(path: str | Path) -> Result:
    """Open a saved `result.json`. It holds no person's data, but can show any solution and classify new people."""
    from gmmenum.enumeration.stored import read_analysis

    return Result(read_analysis(Path(path)))


def _class_range(classes: int | str | Iterable[int]) -> tuple[int, int]:
    if isinstance(classes, str) and (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:\.\.|-|:)\s*(\d{1,9})\s*", classes)):
        return int(match[1]), int(match[2])
    if isinstance(classes, range) and classes.step == 1:
        return classes.start, classes.stop - 1
    counts = [int(item) if re.fullmatch(r"\d{1,9}", item) else 0 for item in split_list(classes)]
    if not counts or 0 in counts or counts != list(range(counts[0], counts[0] + len(counts))):
        raise InputError(f"--classes cannot be '{classes}'. Give a range such as 1..4, or one count.")
    return counts[0], counts[-1]


def _suited_to(panel: Panel, settings: Settings, asked: list[str], residuals_given: bool) -> Settings:
    """Choose the models and residuals that apply to these data, and refuse any asked for that do not."""
    spec, possible = settings.spec, list(MODELS if panel.data.n_covariates else MODELS[:1])
    if not panel.data.n_covariates and (set(asked) - {"u"} or "effects" in spec.vary):
        option = "--vary effects" if "effects" in spec.vary else "--model gp or de"
        raise InputError(f"{option} needs a covariate. Name one with --covariate.")
    if panel.data.personal_times:
        if "de" in asked or (residuals_given and spec.residuals == "wave"):
            option = "--model de" if "de" in asked else "--residuals wave"
            raise InputError(
                f"{option} needs waves that people share, and here each has their own times. Leave it out."
            )
        spec, possible = replace(spec, residuals="equal"), possible[:2]
    return replace(settings, spec=spec, models=tuple(model for model in possible if model in (asked or possible)))


def _command(source: str, request: Request, settings: Settings) -> str:
    """The command that repeats an analysis, with the defaults spelt out."""
    spec = settings.spec
    options = {"model": settings.models, "classes": f"{settings.least_classes}..{settings.most_classes}"}
    options |= {name: getattr(spec, name) for name in ("growth", "random", "vary", "residuals")}
    options |= {name: getattr(settings, name) for name in ("starts", "draws", "alpha", "seed")}
    words = ["gmmenum", "fit", source, *(["--no-center"] * (not spec.center)), *request.command_words]
    for name, value in options.items():
        words += [f"--{name}", ",".join(value) if isinstance(value, tuple) else str(value)]
    return shlex.join(words)
