"""`gmmenum.compare`, which the command calls too, and what it returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from threadpoolctl import threadpool_limits

from gmmenum.api import Names, Numbers
from gmmenum.checking.compare import Ranking, rank_models
from gmmenum.data.files import Source, read_table, source_name
from gmmenum.data.panel import build_panel
from gmmenum.data.request import Request, split_list
from gmmenum.enumeration.settings import Settings
from gmmenum.errors import InputError
from gmmenum.estimation.workers import Workers, job_count
from gmmenum.model.spec import CONTINUOUS, Spec
from gmmenum.options import class_range, fit_command, given_model, least_class, suited_settings, whole_number
from gmmenum.plain import plain
from gmmenum.report.comparison import COMPARE_FILES, comparison_document, models_frame
from gmmenum.report.folder import Folder
from gmmenum.report.formats import latex_file, render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False)
class Comparison:
    """Models within classes, ranked by BIC. There is one ranking for each kind of likelihood."""

    n: int
    rankings: list[Ranking]

    @property
    def classes(self) -> int:
        """The count that the first ranking supports."""
        return self.rankings[0].classes

    @property
    def table(self) -> pd.DataFrame:
        """One row for each model, with its BIC at every count."""
        return models_frame(self.rankings)

    def plot(self) -> "Figure":
        """BIC against the class count, for the best models."""
        from gmmenum.report.comparison_figure import comparison_figure

        return comparison_figure(self.rankings)

    def render(self, format: str = "table") -> str:
        """The command's output: table, json, csv, markdown or latex."""
        return render(
            format,
            lambda: comparison_document(self.n, self.rankings),
            lambda: self.table,
            lambda: {"format_version": FORMAT_VERSION, "classes": self.classes, **plain(self)},
        )

    def save(self, folder: str | Path) -> None:
        """Write what `--out` writes. The names differ from those of `fit`, so the two can share a folder."""
        from gmmenum.report.document import Picture
        from gmmenum.report.drawing import exported
        from gmmenum.report.html import page

        place, figures = Folder(Path(folder), COMPARE_FILES), exported(self.plot())
        document = comparison_document(self.n, self.rankings, most_rows=None)
        picture = Picture(
            figures["png"], "BIC of the best models, above the lowest. A ring marks each model's minimum."
        )
        texts = {
            "comparison.json": self.render("json"),
            "comparison.csv": self.render("csv"),
            "comparison.tex": latex_file(document),
            "comparison.html": page("Growth mixture models compared", [picture, *document]),
        }
        place.write_all(texts | {f"comparison.{kind}": data for kind, data in figures.items()})

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from gmmenum.report.html import fragment

        return fragment(comparison_document(self.n, self.rankings))


def compare(
    data: Source,
    waves: Names = None,
    *,
    models: Names = None,
    growth: Names = None,
    knots: Numbers | float = None,
    random: Names = None,
    vary: Names = None,
    residuals: Names = None,
    autocorrelated: bool | None = None,
    time_varying_effects: str | None = None,
    distribution: Names = None,
    floor: float | None = None,
    ceiling: float | None = None,
    zero_inflated: bool = False,
    transform: Names = None,
    center: bool = True,
    classes: int | str | Iterable[int] = "1..6",
    min_class: int | str = 5,
    seed: int = 1,
    jobs: int | None = None,
    progress: Callable[[float], None] = lambda share: None,
    **data_options: Any,
) -> Comparison:
    """Rank models within classes by BIC, and say which class count holds across the good ones.

    `data_options` are those of `gmmenum.fit`. A list of values for a model option replaces the default's; an item of
    `vary` joins its parts with +. Raises `InputError` for a fault in the call or the data.
    """
    if unknown := data_options.keys() - {each.name for each in fields(Request)}:
        raise InputError(f"compare has no argument {min(unknown)}.")
    request = Request.from_arguments(waves=waves, **data_options)
    many = {"model": models, "growth": growth, "random": random, "vary": vary, "residuals": residuals}
    many |= {"distribution": distribution, "transform": transform}
    lists = {
        name: [given_model(**{name: item.replace("+", ",")})[name] for item in split_list(value)]
        for name, value in many.items()
        if split_list(value)
    }
    single = given_model(
        knots=knots, autocorrelated=autocorrelated, floor=floor, ceiling=ceiling, zero_inflated=zero_inflated or None
    )
    lists |= {name: [value] for name, value in single.items()}
    shared = given_model(center=center, time_varying_effects=time_varying_effects)
    least, most = class_range(classes)
    # A single count is the most to try: one class is always the yardstick.
    settings = Settings(
        Spec(**shared),
        ("u",),
        1 if least == most else least,
        most,
        seed=whole_number("seed", seed),
        min_class=least_class(min_class),
    )
    workers = Workers(job_count(None if jobs is None else whole_number("jobs", jobs)))

    continuous = set(lists.get("distribution", ["normal"])) <= set(CONTINUOUS) and "distribution" in lists
    panel = build_panel(read_table(data, request), request, continuous=continuous)
    settings = replace(
        settings, spec=suited_settings(settings, panel.data, lists.get("model", []), {}).spec, check=True
    )
    left = 1.0

    def advance() -> None:
        nonlocal left
        progress(left / 60)
        left -= left / 60

    def command(spec: Spec, count: int) -> str:
        names = ["growth", "random", "vary", "distribution", "transform", *["residuals"] * spec.family.has_residuals]
        names += [
            name
            for name in ("knots", "floor", "ceiling", "zero_inflated")
            if getattr(spec, name) not in (None, ()) and getattr(spec, name) is not False
        ]
        given = shared | {name: getattr(spec, name) for name in [*names, "autocorrelated"]}
        given |= {"model": spec.model} if panel.data.n_covariates else {}
        return fit_command(source_name(data), request, settings, given | {"classes": f"1..{count}"}, False)

    with threadpool_limits(1):
        (rankings,) = workers.in_threads(
            lambda _: rank_models(panel.data, settings, lists, command, workers, advance), [None]
        )
    progress(left)
    return Comparison(len(panel.data), rankings)
