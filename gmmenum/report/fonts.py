"""Fonts for the letters that matplotlib's own lacks, such as those of Chinese."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from matplotlib import font_manager


@cache
def fonts_for(letters: frozenset[str]) -> tuple[list[str], list[str]]:
    """The families to fall back on, and the letters that no font has."""
    lacking, families = set(letters), []
    if lacking:
        lacking -= _drawn_by(font_manager.findfont("DejaVu Sans"), lacking)
    # Not matplotlib's own list, which it saved once and which lacks any font installed since.
    for path in sorted(font_manager.findSystemFonts() if lacking else [], key=_preference):
        # FreeType refuses some files, such as fonts of coloured pictures.
        with suppress(OSError, RuntimeError):
            if found := _drawn_by(path, lacking):
                font_manager.fontManager.addfont(path)
                families.append(font_manager.get_font(path).family_name)
                lacking -= found
        if not lacking:
            break
    return families, sorted(lacking)


def _drawn_by(path: str, letters: set[str]) -> set[str]:
    font = font_manager.get_font(path)
    # The Last Resort font has a box for everything.
    if "lastresort" in font.family_name.replace(" ", "").lower():
        return set()
    return {letter for letter in letters if font.get_char_index(ord(letter))}


def _preference(path: str) -> tuple[bool, bool, str]:
    name = Path(path).name.lower()
    return "sans" not in name, "bold" in name, name
