import warnings

import pytest

from aebano_widgets.view import fonts
from aebano_widgets.view.figure import Plot


@pytest.fixture(params=["Mésange à tête noire", "Dzięcioł", "ウグイス 鶯 개"])
def label(request):
    if "鶯" in request.param and not fonts.families("鶯"):
        pytest.skip("No CJK font is installed.")
    return request.param


def test_a_figure_has_a_glyph_for_every_character(label):
    figure = Plot(3, 2)
    axes = figure.add_subplot(title=label)
    axes.barh([label, "$a$"], [1, 2], label=label)
    axes.legend()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert figure.png().startswith(b"\x89PNG")


def test_pillow_draws_no_box(label):
    font = fonts.pillow_font(label, 12)
    box = bytes(font.getmask("\U0010fffd"))
    assert all(bytes(font.getmask(character)) != box for character in label.replace(" ", ""))
