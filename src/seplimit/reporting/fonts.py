"""Fallback fonts for the characters that Matplotlib's default font lacks, such as Chinese."""

import logging
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.figure import FigureBase
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

logger = logging.getLogger(__name__)

# Matplotlib's placeholder glyphs. It warns for each one that it uses, unless the font is named.
PLACEHOLDER_FAMILY = "Last Resort High-Efficiency"


def add_fallback_fonts(figure: FigureBase) -> set[str]:
    """Extend the font families of each text whose font lacks one of its characters.

    Parameters
    ----------
    figure
        A finished figure.

    Returns
    -------
    set of str
        The added families. They include `PLACEHOLDER_FAMILY` if no font has some character.
    """
    for axis in figure.findobj(Axis):
        axis.get_majorticklabels()  # sets their text, which otherwise waits for the drawing
    added_families = set()
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            font = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
            codes = sorted({ord(character) for character in text.get_text()} - {ord("\n")})
            families = [_find_family(code) for code in codes if not font.get_char_index(code)]
            text.set_fontfamily([*dict.fromkeys([*text.get_fontfamily(), *families])])
            added_families.update(families)
    if PLACEHOLDER_FAMILY in added_families:
        _log_missing_font()
    return added_families


@cache  # so that a process logs it once
def _log_missing_font() -> None:
    logger.warning(
        "No installed font has all the characters of a figure, which shows boxes for them in PNG "
        "and PDF. Install one that does, such as Noto Sans CJK."
    )


@cache
def _find_family(code_point: int) -> str:
    """Return the first installed family that has a character."""
    for entry in _list_fonts():
        with suppress(OSError, RuntimeError):  # a font was removed or is damaged
            if FT2Font(entry.fname, face_index=entry.index).get_char_index(code_point):
                return entry.name
    return PLACEHOLDER_FAMILY


@cache
def _list_fonts() -> list[font_manager.FontEntry]:
    """Return the regular fonts, with sans-serif and then Simplified Chinese ones first."""
    manager = font_manager.fontManager
    # Matplotlib's cached list lacks the fonts that were installed after its first import.
    for path in {*font_manager.findSystemFonts()} - {entry.fname for entry in manager.ttflist}:
        with suppress(OSError, RuntimeError):  # not a scalable font
            manager.addfont(path)
    entries = [
        entry
        for entry in manager.ttflist
        if (entry.style, entry.weight) == ("normal", 400) and "Last Resort" not in entry.name
    ]
    return sorted(
        entries, key=lambda entry: ("Sans" not in entry.name, " SC" not in entry.name, entry.name)
    )
