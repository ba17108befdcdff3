import warnings

import matplotlib as mpl
import pytest
from matplotlib import font_manager

from analysis import style
from experiments import fonts
from experiments.output import image


@pytest.fixture(autouse=True)
def _only_matplotlibs_own_fonts(monkeypatch):
    own = font_manager.findSystemFonts([mpl.get_data_path()])
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: own)
    monkeypatch.setattr(fonts, "_reported", set())
    yield
    fonts._fonts_for.cache_clear()


def drawn(name):
    figure, (ax,) = style.panels(figsize=(1.5, 1.5))
    ax.barh([name], [1])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return image(figure)


def test_a_character_that_another_installed_font_has_is_drawn_with_it(caplog):
    assert drawn("Ⓐ") != drawn("Ⓑ")  # DejaVu Sans lacks these, and STIX has them
    assert not caplog.messages


def test_characters_that_no_font_has_get_one_line_and_no_warnings(caplog):
    drawn("赤 白")
    drawn("白")
    (line,) = caplog.messages
    assert "no installed font has the characters 白 赤" in line
