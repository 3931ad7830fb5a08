"""From a checked panel to a whole analysis."""

import platform
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gmmenum import __version__
from gmmenum.data.cohort import summarise_cohort
from gmmenum.data.panel import Panel
from gmmenum.data.request import Request
from gmmenum.enumeration.analysis import FORMAT_VERSION, Analysis, Provenance
from gmmenum.enumeration.criteria import MAIN, OTHERS, choice
from gmmenum.enumeration.enumerate import Enumeration
from gmmenum.enumeration.recommend import recommend
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Indices
from gmmenum.options import fit_command
from gmmenum.wording import listed


@dataclass(frozen=True)
class Call:
    source: str
    sha256: str
    request: Request
    settings: Settings
    given: dict[str, Any]  # the model options that the user set


def analyse(panel: Panel, call: Call, workers: Workers, progress: Callable[[float], None]) -> Analysis:
    settings = call.settings
    enumeration = Enumeration(panel.data, settings, workers, panel.summary.variables, progress=progress)
    fits = enumeration.run()
    for fit in fits:
        if apart := enumeration.set_apart.get((fit.model, fit.classes)):
            fit.set_apart = _labels(panel, apart.people)
            fit.add_note(
                "set_apart",
                f"a higher likelihood comes only from setting apart {panel.id_name} {listed(fit.set_apart)}",
            )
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
        recommendation=recommend(fits, settings),
        data=panel.summary,
        cohort=summarise_cohort(panel, settings.spec.center),
        request=call.request,
        settings=settings,
        provenance=Provenance(fit_command(call.source, call.request, settings, call.given), call.sha256, versions),
    )


def _labels(panel: Panel, people: Indices) -> list[str]:
    return [str(label) for label in panel.ids()[np.flatnonzero(panel.used)[people]]]
