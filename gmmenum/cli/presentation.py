"""The options that say how a solution is presented, which `fit` and `show` share."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from gmmenum.cli.shared import note, option
from gmmenum.errors import InputError

if TYPE_CHECKING:
    from gmmenum.report.presentation import Options
    from gmmenum.result import Result

output_option = partial(option, group="Output")

Reference = Annotated[int | None, output_option("The class that odds are against. Default: the last.", "INT")]
ClassNames = Annotated[str | None, output_option("A name for each class, the largest first.", "LIST")]
TimeLabel = Annotated[str | None, output_option("The figures' label for time.", "TEXT")]
OutcomeLabel = Annotated[str | None, output_option("The figures' label for the outcome.", "TEXT")]


def presentation(
    reference: int | None, class_names: str | None, time_label: str | None, outcome_label: str | None
) -> "Options":
    return {
        "reference": reference,
        "class_names": class_names,
        "time_label": time_label,
        "outcome_label": outcome_label,
    }


def suited(result: "Result", options: "Options") -> "Options":
    """Without those that the recommended count rules out, since a wrong guess at it must not cost the whole fit."""
    from gmmenum.report.presentation import Presentation

    kept = options.copy()
    for name in ("reference", "class_names"):
        try:
            Presentation.of(result.analysis.shown_fit(), {name: options.get(name)})  # type: ignore[misc]
        except InputError as error:
            note(f"{error} It was left out; gmmenum show can apply it to a saved result.")
            kept[name] = None
    return kept
