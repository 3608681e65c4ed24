import io

import numpy as np
import planted
import pytest
from PIL import Image

import aebano_widgets as aw


@pytest.fixture(scope="module")
def e():
    classifier = planted.listener(labels=[r"$\nonsense{$", "other"])
    return aw.explain(planted.burst(), classifier, sr=planted.SR, coi=0, method="spectrogram")


def test_the_three_figures_are_titled_with_the_label_as_text(e):
    figure = e.plot()
    titles = [axes.get_title("left") for axes in figure.axes]
    assert titles == ["Features map", "Visual explanation", "Numerical explanation", "Top classes"]
    assert figure.get_suptitle().startswith(f"“{e.label}”")
    assert f"mean nPIRP {e.mean_npirp:.2f}" in figure.get_suptitle()
    assert figure._repr_png_().startswith(b"\x89PNG")
    figure.savefig(io.BytesIO(), format="svg")


@pytest.mark.parametrize(("colours", "channel"), [("default", 1), ("poster", 0)])
def test_support_is_drawn_at_its_time_and_frequency(e, colours, channel):
    figure = e.plot("visual", colours=colours)
    pixels = np.asarray(Image.open(io.BytesIO(figure.png(figure.dpi))), int)[::-1]

    def colour(seconds, band):
        x, y = figure.axes[0].transData.transform((seconds, band)).astype(int)
        return pixels[y, x, :3]

    assert colour(0.22, 47).argmax() == channel
    assert np.ptp(colour(0.22, 47)) > 60
    assert np.ptp(colour(0.74, 17)) < 25


def test_an_unknown_kind_is_named(e):
    with pytest.raises(aw.AebanoError, match="Did you mean 'visual'"):
        e.plot("visaul")
