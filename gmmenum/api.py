"""`gmmenum.fit`, which the command calls too."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from threadpoolctl import threadpool_limits

from gmmenum.analyse import Call, analyse
from gmmenum.data.files import Source, read_table, source_name
from gmmenum.data.panel import build_panel
from gmmenum.data.request import Request, split_list
from gmmenum.enumeration.settings import Settings
from gmmenum.errors import InputError
from gmmenum.estimation.workers import Workers, job_count
from gmmenum.model.spec import Spec
from gmmenum.options import class_range, given_model, least_class, number, suited_settings, switch, whole_number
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
    classes: int | str | Iterable[int] | None = None,
    growth: str | None = None,
    knots: Numbers | float = None,
    origin: float | None = None,
    random: str | None = None,
    vary: Names = None,
    residuals: str | None = None,
    autocorrelated: bool | None = None,
    time_varying_effects: str | None = None,
    distribution: str | None = None,
    floor: float | None = None,
    ceiling: float | None = None,
    zero_inflated: bool = False,
    transform: str | None = None,
    check: bool = True,
    min_class: int | str = 5,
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
    shares of the work that add up to 1. A model option left at None takes its default, and the check may vary it.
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
    given = given_model(
        center=center,
        growth=growth,
        knots=knots,
        origin=origin,
        random=random,
        vary=vary,
        residuals=residuals,
        autocorrelated=autocorrelated,
        time_varying_effects=time_varying_effects,
        distribution=distribution,
        floor=floor,
        ceiling=ceiling,
        zero_inflated=zero_inflated,
        transform=transform,
    )
    settings = Settings(
        Spec(**given),
        ("u",),
        *class_range("1..4" if classes is None else classes),
        starts=whole_number("starts", starts),
        draws=whole_number("draws", draws),
        alpha=number("alpha", alpha),
        seed=whole_number("seed", seed),
        min_class=least_class(min_class),
        check=switch("check", check),
    )
    if not callable(progress):
        raise InputError("progress must be a function that takes a number.")
    workers = Workers(job_count(None if jobs is None else whole_number("jobs", jobs)))

    table = read_table(data, request)
    panel, sha256 = build_panel(table, request, continuous=settings.spec.family.has_residuals), table.sha256
    del table
    settings = suited_settings(settings, panel.data, split_list(models), given)
    given |= {"model": settings.models} if models else {}
    given |= {} if classes is None else {"classes": f"{settings.least_classes}..{settings.most_classes}"}
    call = Call(source_name(data), sha256, request, settings, given)
    with threadpool_limits(1):
        (analysis,) = workers.in_threads(lambda _: analyse(panel, call, workers, progress), [None])
    return Result(analysis, panel)


def load(path: str | Path) -> Result:
    """Open a saved `result.json`. It holds no person's data, but can show any solution and classify new people."""
    from gmmenum.enumeration.stored import read_analysis

    if not isinstance(path, str | Path):
        raise InputError("load takes the path of a result.json, or of its folder.")
    return Result(read_analysis(Path(path)))
