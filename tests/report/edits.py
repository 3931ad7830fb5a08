"""Single edits to a saved result, and everything that users do with one. Run it to try every kind of edit."""

import json
import sys
import tempfile
import traceback
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import gmmenum
from gmmenum.enumeration.verdicts import Check, Rival
from gmmenum.montecarlo.power import plan_power

FORMAT_1 = Path(__file__).parent / "format_1/result.json"
SAMPLE = Path(__file__).parents[2] / "sample_data/two_classes.csv"
DELETED = object()
QUICK = {"starts": 16, "draws": 0, "jobs": 1, "check": False}


def with_adopted(result, fit, verdict="A freer model fits better."):
    """As the check leaves an analysis."""
    analysis = result.analysis
    check = Check([Rival("freer", "--distribution t", fit.classes, fit.bic, [fit.bic], 1)], True, [[1]], [1.0], verdict)
    advice = replace(analysis.recommendation, model="u", classes=fit.classes, command="gmmenum fit data.csv")
    return gmmenum.Result(replace(analysis, check=check, adopted=fit, recommendation=advice), result._panel)


def format_2():
    frame = pd.read_csv(SAMPLE).head(120).assign(g=["a", "b"] * 60, w=[1, 2, 3] * 40)
    frame.loc[::4, "y5"] = np.nan
    options = QUICK | {"weight": "w", "classes": "1..2"}
    stated = gmmenum.fit(frame, "y1..y5", covariates="x,g", models="u,gp", **options)
    freer = gmmenum.fit(frame, "y1..y5", transform="estimated", **options)
    return json.loads(with_adopted(stated, freer.analysis.select("u", 2)).render("json")), frame


def own_times():
    visits = pd.read_csv(SAMPLE).head(80).melt(["id", "x"], [f"y{j}" for j in range(1, 6)], value_name="y")
    rng = np.random.default_rng(0)
    visits = visits.assign(y=pd.qcut(visits["y"], 3, labels=False), z=rng.normal(size=400), v=rng.normal(size=400))
    visits["t"] = visits.index // 80 + rng.random(400)
    model = {"distribution": "ordinal", "growth": "spline", "random": "none", "classes": 2, "time_varying": "z,v"}
    return json.loads(gmmenum.fit(visits, outcome="y", time="t", id="id", **model, **QUICK).render("json")), visits


def places(value, path=()):
    """Of a list, only the last entry: the others are of its kind."""
    children = value.items() if isinstance(value, dict) else list(enumerate(value))[-1:] if type(value) is list else []
    for key, child in children:
        yield (*path, key), child
        yield from places(child, (*path, key))


def edits(stored):
    for path, value in places(stored):
        changes = [DELETED, None, 7 if isinstance(value, str) else "text"]
        changes += [not value] if isinstance(value, bool) else [-value] if isinstance(value, int | float) else []
        changes += [] if value is None else [type(value)()]
        yield from ((path, change) for at, change in enumerate(changes) if change not in [value, *changes[:at]])


def edited(stored, path, change):
    holder = copy = deepcopy(stored)
    for key in path[:-1]:
        holder = holder[key]
    if change is DELETED:
        del holder[path[-1]]
    else:
        holder[path[-1]] = change
    return json.dumps(copy)


def use(text, frame, folder, solutions):
    """Only InputError may come of it. The figures are built, but not rendered."""
    (folder / "result.json").write_text(text)
    try:
        saved = gmmenum.load(folder)
    except gmmenum.InputError:
        return "refused"
    uses = [lambda form=form: saved.render(form, True, True) for form in ("table", "json", "csv", "markdown", "latex")]
    for chosen in solutions:
        uses += [
            lambda chosen=chosen: [saved.render_solution(*chosen, form) for form in ("table", "json", "csv")],
            lambda chosen=chosen: saved.estimates(*chosen, reference=1),
            lambda chosen=chosen: saved.classify(frame, *chosen),
            lambda chosen=chosen: plan_power(folder, *chosen, "100", 1, 1, None, None),
            lambda chosen=chosen: saved.relate(frame, model=chosen[0], classes=chosen[1], predictors="x").render(),
            lambda chosen=chosen: saved.paragraphs(*chosen),
            lambda chosen=chosen: saved.with_data(frame).save(folder / "out", *chosen),
        ]
    with patch("gmmenum.report.bundle.exported", lambda figure: {"png": b""}):
        for each in uses:
            with suppress(gmmenum.InputError):
                each()
    return "opened"


def solutions_touched(stored, path):
    last = stored["fits"][-1]
    return [(last["model"], last["classes"]) if path[0] in ("fits", "data", "cohort") else (None, None)]


if __name__ == "__main__":
    outcomes = []
    for stored, frame in own_times(), format_2(), (json.loads(FORMAT_1.read_text()), pd.read_csv(SAMPLE)):
        for path, change in edits(stored):
            with tempfile.TemporaryDirectory() as folder:
                try:
                    outcomes.append(
                        use(edited(stored, path, change), frame, Path(folder), solutions_touched(stored, path))
                    )
                except Exception:
                    outcomes.append("failed")
                    print(stored["format_version"], path, change, traceback.format_exc(-2), flush=True)
    print(pd.Series(outcomes).value_counts().to_dict())
    sys.exit("failed" in outcomes)
