"""Fonts for names that a figure's own font cannot draw, such as Chinese or Japanese ones."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from functools import cache

from matplotlib import font_manager, rc_context
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_log = logging.getLogger("matechoice")
_reported: set[str] = set()


def add_fonts(figure: Figure) -> frozenset[str]:
    """Let installed fonts draw the characters that the usual one lacks, and return those."""
    for axis in figure.findobj(Axis):
        axis.get_ticklabels()  # gives the ticks their text
    texts = figure.findobj(Text)
    unusual = {c for text in texts for c in text.get_text() if c.isprintable() and not c.isascii()}
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    lacking = frozenset(c for c in unusual if not usual.get_char_index(ord(c)))
    for text in texts if lacking else ():
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *_fonts_for(lacking)[0]])))
    return lacking


@contextlib.contextmanager
def legible(figure: Figure) -> Iterator[None]:
    """While a figure is drawn: further fonts, and one line for characters that none has."""
    lacking = add_fonts(figure)
    if not lacking:
        yield
        return
    left = _fonts_for(lacking)[1]
    if left and left.isdisjoint(_reported):
        _log.warning(
            "note: no installed font has the characters %s, so the figures show boxes for them; "
            "install one that does, such as Noto Sans for that script, and run this again",
            " ".join(sorted(left)[:8]),
        )
    _reported.update(left)
    # Embedded in a PDF as TrueType, an OpenType font such as Noto Sans CJK comes out blank.
    with warnings.catch_warnings(), rc_context({"pdf.fonttype": 3}):
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


@cache
def _fonts_for(characters: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    """Few families that between them draw the characters, and those that none draws.

    The system is searched afresh, since matplotlib's own list misses fonts installed after it.
    """
    has: dict[str, set[str]] = {}
    for path in sorted(font_manager.findSystemFonts()):
        with contextlib.suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps
            font = FT2Font(path)
            entry = font_manager.ttfFontProperty(font)
            upright = entry.style == "normal" and entry.weight in (400, "normal", "regular")
            if upright and "lastresort" not in entry.name.lower().replace(" ", ""):
                has[path] = {c for c in characters if font.get_char_index(ord(c))}
    families = []
    while has and characters & has[best := max(has, key=lambda path: len(characters & has[path]))]:
        font_manager.fontManager.addfont(best)
        families.append(FT2Font(best).family_name)
        characters -= has[best]
    return families, characters
