import io
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import WAVES, example_frame

import gmmenum
from gmmenum import InputError
from gmmenum.report.document import figure, p_value
from gmmenum.report.folder import FIT_FILES, LEDGER, Folder

AWKWARD = ["<b>", "a_b%", "=1+1", r"$\oops{#&~^$", "[x]|*y*"]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    frame = example_frame(200).rename(
        columns=dict(zip(WAVES, [f"$\\x{name}$" for name in AWKWARD], strict=True)) | {"x": "=1+1"}
    )
    frame = frame.assign(
        group=frame["group"].map({"a": "<b>", "b": "a_b%", "c": "@sum"}), id=[*AWKWARD, "007", *range(194)]
    )
    frame.iloc[7, 1:6] = None
    result = gmmenum.fit(frame, frame.columns[1:6], covariates=["=1+1", "group"], classes="1..2", starts=30, draws=19)
    folder = tmp_path_factory.mktemp("awkward")
    result.save(folder)
    return result, folder


def test_the_folder_holds_what_is_promised(awkward):
    result, folder = awkward
    assert {path.name for path in folder.iterdir()} == {*FIT_FILES, LEDGER} - {"mplus.dat"}
    assert (folder / "result.json").read_text() == result.render("json")
    people = pd.read_csv(folder / "classes.csv", dtype={"id": str})
    assert people["id"].tolist()[:6] == ["<b>", "a_b%", "'=1+1", AWKWARD[3], AWKWARD[4], "007"]
    assert people.index[people["class"].isna()].tolist() == [7]
    assert people["class"].value_counts().tolist() == result.analysis.select().assigned
    assert people[["p1", "p2"]].mean().tolist() == pytest.approx(result.analysis.select().proportions)


def test_a_report_on_the_unconditional_model_still_has_odds_ratios(tmp_path):
    frame = example_frame(1100)
    result = gmmenum.fit(frame, WAVES, covariates="x", models="u,gp", classes="1..2", starts=30, draws=0)
    result.save(tmp_path)
    assert result.analysis.recommendation.model == "u"
    ratio = np.exp(result.analysis.select("gp").estimates.class_effects[0, 0])
    added = (tmp_path / "report.html").read_text("utf-8").split("Adding the covariates: GP-GMM with 2 classes")[1]
    assert f">{figure(ratio)}<" in added.split("Odds ratios against class 2")[1].split("</table>")[0]


def test_users_text_stays_text(awkward):
    result, folder = awkward
    page = (folder / "report.html").read_text("utf-8")
    assert "<b>" not in page + result._repr_html_()
    assert "&lt;b&gt;" in page
    assert not re.search(r"(src|href)=\"(?!data:)", page)
    assert not re.search(r"(?<!\\)<b>", result.render("markdown"))
    cells = pd.read_csv(io.StringIO(result.render_solution("gp", 2, "csv")), dtype=str).stack()
    assert not cells.str.match("[=@]").any()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_compiles(awkward, tmp_path):
    result, folder = awkward
    (tmp_path / "bare.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{result.render('latex', True)}\end{{document}}"
    )
    for source in folder / "tables.tex", tmp_path / "bare.tex":
        done = subprocess.run(
            ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", source], cwd=tmp_path, capture_output=True
        )
        assert done.returncode == 0, done.stdout[-1000:]


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_report_in_a_browser(awkward, tmp_path):
    probe = """<script>onload = () => { document.title = JSON.stringify({
        images: [...document.images].map(image => image.naturalWidth > 1000),
        first: document.querySelector("h2").textContent, bold: document.querySelectorAll("b").length,
        overflows: document.documentElement.scrollWidth > innerWidth }) }</script>"""
    (tmp_path / "page.html").write_text((awkward[1] / "report.html").read_text("utf-8") + probe, "utf-8")
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-sync"]
    flags += ["disable-component-update", f"user-data-dir={tmp_path / 'profile'}", "window-size=900,1200", "dump-dom"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    words = ["chromium", *(f"--{flag}" for flag in flags), (tmp_path / "page.html").as_uri()]
    page = subprocess.run(words, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(re.search("<title>(.*)</title>", page)[1])
    assert seen.pop("first").startswith("Recommendation: 2 classes")
    assert seen == {"images": [True] * 4, "bold": 0, "overflows": False}


def test_only_our_own_files_are_replaced(tmp_path):
    folder = Folder(tmp_path, ["a.csv"])
    folder.write_all({"a.csv": "ours"})
    folder.write_all({"a.csv": "ours again"})
    (tmp_path / "a.csv").write_text("edited")
    for attempt in lambda: Folder(tmp_path, ["a.csv"]), lambda: folder.write_all({"a.csv": "new"}):
        with pytest.raises(InputError, match="not as gmmenum wrote it"):
            attempt()
    assert (tmp_path / "a.csv").read_text() == "edited"


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    folder = Folder(tmp_path, ["a.csv"])
    folder.write_all({"a.csv": "old"})

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        folder.write_all({"a.csv": "new"})
    assert {path.name for path in tmp_path.iterdir()} == {LEDGER, "a.csv"}
    assert (tmp_path / "a.csv").read_text() == "old"


def test_a_saved_result_shows_and_classifies_as_the_fresh_one(result, frame, tmp_path):
    (tmp_path / "result.json").write_text(result.render("json"))
    saved = gmmenum.load(tmp_path)
    for format in "table", "json", "csv", "markdown", "latex":
        assert saved.render(format, True, True) == result.render(format, True, True)
    for fit in result.analysis.fits:
        assert len(saved.estimates(fit.model, fit.classes)) == fit.n_parameters
        # One level only: the coding must come from the analysis and not from the new people.
        some = frame["group"] == "c"
        expected = result.membership(fit.model, fit.classes)
        assert expected.filter(regex=r"p\d").mean().tolist() == pytest.approx(fit.proportions, abs=1e-6)
        pd.testing.assert_frame_equal(saved.classify(frame[some], fit.model, fit.classes), expected[some])
    with pytest.raises(InputError, match="'d' is not among the fitted levels"):
        saved.classify(frame.assign(group="d"), "gp", 2)
    assert len(saved.plot_solution("de", 3).axes) == 3


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:500], "not a result"),
        (lambda text: text.replace('"format_version": 2', '"format_version": 3'), "newer gmmenum"),
        (lambda text: text.replace('"growth_means"', '"means"'), "damaged"),
        (lambda text: text.replace('"cohort"', '"other"'), "damaged"),
    ],
)
def test_a_damaged_result(result, damage, message, tmp_path):
    (tmp_path / "result.json").write_text(damage(result.render("json")))
    with pytest.raises(InputError, match=message):
        gmmenum.load(tmp_path / "result.json")


def shaped_like(old, new):
    """`new` without the keys that `old` lacks."""
    if isinstance(old, dict):
        return {key: shaped_like(old[key], new[key]) for key in old}
    return [shaped_like(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def test_files_of_format_version_1_open_whole(run):
    stored = Path(__file__).parent / "format_1"
    then, now = json.loads((stored / "result.json").read_text()), json.loads(gmmenum.load(stored).render("json"))
    assert (then.pop("format_version"), now["format_version"]) == (1, 2)
    assert shaped_like(then, now) == then
    assert (
        run("show", stored / "simulation", "--format", "csv").stdout == (stored / "simulation/summary.csv").read_text()
    )


def test_tables_fit_100_columns(result):
    large = gmmenum.load(Path(__file__).parent / "format_1")
    for fit in large.analysis.fits:
        fit.loglik, fit.aic, fit.bic, fit.abic = -98765432.1, 198765432.1, 198765432.1, 198765432.1
    for each in result, large:
        assert max(map(len, each.render(all_criteria=True, estimates=True).splitlines())) <= 100


def test_a_rounded_p_stays_on_its_side_of_alpha():
    assert [p_value(p) for p in (0.05, 0.0503, 0.04996, 5 / 99, 0.0004, 1.0)] == [
        ".050",
        ".0503",
        ".050",
        ".051",
        "<.001",
        "1.000",
    ]
