from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aebano_widgets as aw
from aebano_widgets.audio.clip import Clip
from aebano_widgets.audio.recording import Excerpt
from aebano_widgets.view.time_axis import TimeAxis


def seconds(count, first=0):
    """That many patches of one second."""
    frontend = replace(aw.frontends.VGGISH, frames=100)
    sound = Excerpt(np.zeros(0, np.float32), 0, frontend.n_samples(100 * (first + count)))
    return TimeAxis(Clip(sound, frontend), range(first, first + count))


def test_a_single_patch_in_an_hour_shows_and_neighbours_are_one_moment():
    p = np.full(3600, 0.1)
    p[[1000, 1001, 3000]] = 0.9, 0.8, 0.6
    found = seconds(3600).overview("dog", p)
    assert found["moments"] == [{"time_s": 1000.5, "p": 0.9}, {"time_s": 3000.5, "p": 0.6}]
    peaks = np.frombuffer(found["peaks"]["data"], np.uint8) * found["peaks"]["scale"]
    assert peaks[len(peaks) * 3000 // 3600] == pytest.approx(0.6, abs=0.01)


def test_an_unfinished_scan():
    assert seconds(100).overview("dog", np.zeros(0))["moments"] == []
    assert seconds(100).overview("dog", np.ones(25))["progress"] == 0.25


@given(st.integers(200, 1000), st.integers(4, 200))
def test_a_view_needs_just_the_patches_that_it_touches(start, length):
    start, end = start / 4, (start + length) / 4
    assert seconds(300, 50).patches((start, end)) == range(int(start), int(np.ceil(end)))


def test_a_view_is_held_to_the_recording():
    assert seconds(64, 5).patches((7, 8)) == range(5, 69)
    long = seconds(300, 50)
    views = None, (0, 3), (1e6, 1e6 + 3), (60, 1e6)
    expected = range(50, 60), range(50, 53), range(347, 350), range(60, 124)
    assert tuple(map(long.patches, views)) == expected
