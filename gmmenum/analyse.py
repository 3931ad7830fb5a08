"""From a checked panel to a whole analysis."""

import platform
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gmmenum import __version__
from gmmenum.checking.candidate import Changes
from gmmenum.checking.conclude import conclude
from gmmenum.checking.recommend import Context, describe_check, recommend
from gmmenum.data.cohort import summarise_cohort
from gmmenum.data.panel import Panel
from gmmenum.data.request import Request
from gmmenum.enumeration.analysis import FORMAT_VERSION, Analysis, Provenance
from gmmenum.enumeration.criteria import MAIN, OTHERS, choice
from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Indices
from gmmenum.options import fit_command
from gmmenum.wording import listed

CHECK_SHARE = 0.5  # of the work, for the progress bar
MOST_NAMED = 12


@dataclass(frozen=True)
class Call:
    source: str
    sha256: str
    request: Request
    settings: Settings
    given: dict[str, Any]  # the model options that the user set


def analyse(panel: Panel, call: Call, workers: Workers, progress: Callable[[float], None]) -> Analysis:
    settings, left = call.settings, 1.0

    def advance(share: float) -> None:
        nonlocal left
        left -= share
        progress(share)

    share = 1 - CHECK_SHARE * settings.check
    enumeration = Enumeration(
        panel.data, settings, workers, panel.summary.variables, progress=lambda part: advance(share * part)
    )
    fits = enumeration.run()
    for fit in fits:
        if apart := enumeration.set_apart.get((fit.model, fit.classes)):
            fit.set_apart = _labels(panel, apart.people)
            fit.add_note(
                "set_apart", f"a higher likelihood comes only from setting apart {_named(panel, fit.set_apart)}"
            )
    # How many rivals there will be is not known beforehand.
    conclusion = conclude(enumeration, fits, call.given, lambda: advance(left / 15))
    left_out = _labels(panel, conclusion.left_out) if conclusion else []
    adopted = replace(conclusion.fit, left_out=left_out) if conclusion and conclusion.is_adopted else None

    def command(changes: Changes, model: str, most_classes: int) -> str:
        given = call.given | dict(changes) | {"classes": f"{settings.least_classes}..{most_classes}"}
        request = replace(call.request, exclude=(*call.request.exclude, *left_out))
        return fit_command(
            call.source, request, settings, given | ({"model": model} if panel.data.n_covariates else {}), False
        )

    context = Context(call.given, _named(panel, left_out), command, panel.summary.lost_to_covariates)
    progress(max(left, 0))
    versions = {
        "gmmenum": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "pandas": pd.__version__,
    }
    return Analysis(
        format_version=FORMAT_VERSION,
        n=len(panel.data),
        fits=fits,
        choices={
            model: {name: choice([fit for fit in fits if fit.model == model], name, settings) for name in MAIN + OTHERS}
            for model in settings.models
        },
        recommendation=recommend(conclusion, settings, context),
        data=panel.summary,
        cohort=summarise_cohort(panel, settings.spec.center),
        request=call.request,
        settings=settings,
        provenance=Provenance(fit_command(call.source, call.request, settings, call.given), call.sha256, versions),
        check=describe_check(conclusion, left_out),
        adopted=adopted,
    )


def _labels(panel: Panel, people: Indices) -> list[str]:
    return [str(label) for label in panel.ids()[np.flatnonzero(panel.used)[people]]]


def _named(panel: Panel, labels: list[str]) -> str:
    others = [f"{len(labels) - MOST_NAMED:,} more"] * (len(labels) > MOST_NAMED)
    return f"{panel.id_name} {listed([*labels[:MOST_NAMED], *others])}"
