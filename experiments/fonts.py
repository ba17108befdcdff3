"""Fonts for names that a figure's own font cannot draw, such as Chinese or Japanese ones."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from functools import cache

from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_log = logging.getLogger("matechoice")
_reported: set[str] = set()


def add_fonts(figure: Figure) -> set[str]:
    """Let installed fonts draw what the figure's own cannot. Returns the characters still left."""
    for axis in figure.findobj(Axis):
        axis.get_ticklabels()  # gives the ticks their text
    texts = figure.findobj(Text)
    unusual = {c for text in texts for c in text.get_text() if c.isprintable() and not c.isascii()}
    own = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    lacking = frozenset(c for c in unusual if not own.get_char_index(ord(c)))
    if not lacking:
        return set()
    families, left = _fonts_for(lacking)
    for text in texts:
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
    return set(left)


@contextlib.contextmanager
def legible(figure: Figure) -> Iterator[None]:
    """While the figure is drawn: one line for characters that no font has, not a warning each."""
    left = add_fonts(figure)
    if not left:
        yield
        return
    if left.isdisjoint(_reported):
        _log.warning(
            "note: no installed font has the characters %s, so the figures show boxes for them; "
            "install one that does, such as Noto Sans for that script, and run this again",
            " ".join(sorted(left)[:8]),
        )
    _reported.update(left)
    with warnings.catch_warnings():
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
