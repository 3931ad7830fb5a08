"""Figures and tables under a user's matplotlibrc, and with letters that are wide or rare."""

import warnings

import matplotlib as mpl
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from gmmenum.report.document import Grid, Heading, Paragraph
from gmmenum.report.drawing import exported, font_notes, panels
from gmmenum.report.fonts import fonts_for
from gmmenum.report.formats import render


def drawn(title):
    with panels(1, 1, 1) as (figure, ((axes,),)):
        axes.plot([0, 1], [0, 1e7])
        axes.set_title(title)
    return figure


def test_a_matplotlibrc_changes_nothing():
    expected = exported(drawn("y"), ("png",), 50)
    with mpl.rc_context({"axes.formatter.use_mathtext": True, "axes.facecolor": "k", "savefig.bbox": "tight"}):
        assert exported(drawn("y"), ("png",), 50) == expected
        assert mpl.rcParams["axes.facecolor"] == "k"


def test_a_font_is_found_for_rare_letters_or_a_note_given(tmp_path, monkeypatch):
    font, names = FontBuilder(1000), [".notdef", "one"]
    font.setupGlyphOrder(names)
    font.setupCharacterMap({ord("得"): "one"})
    font.setupGlyf({name: TTGlyphPen(None).glyph() for name in names})
    font.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "One Letter", "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(tmp_path / "one.ttf")
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", lambda: [str(tmp_path / "one.ttf")])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph|No font")
        drawn("得 é").canvas.draw()
    with pytest.warns(UserWarning, match="No font on this computer has 点,"):
        assert len(font_notes(drawn("得点"))) == 1
    fonts_for.cache_clear()


def test_wide_letters_take_two_columns():
    document = [Heading("得点"), Grid(["Wave", "n"], [["得点1", "7"], ["y", "10"]]), Paragraph("得点 " * 40)]
    lines = render("table", lambda: document, None, None).splitlines()
    assert lines[1] == "===="
    assert lines[5:7] == ["得点1   7", "y      10"]
    assert lines[8:] == [" ".join(["得点"] * 20)] * 2
