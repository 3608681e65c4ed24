import numpy as np

from aebano_widgets.view.moments import overview


def test_a_single_patch_in_an_hour_shows_and_neighbours_are_one_moment():
    p = np.full(3750, 0.1)
    p[[1000, 1001, 3000]] = 0.9, 0.8, 0.6
    found = overview("dog", p, np.arange(3750.0), apart_s=10)
    assert found["moments"] == [{"time_s": 1000, "p": 0.9}, {"time_s": 3000, "p": 0.6}]
    peaks = np.frombuffer(found["peaks"]["data"], np.uint8) * found["peaks"]["scale"]
    assert abs(peaks[len(peaks) * 3000 // 3750] - 0.6) < 0.01


def test_an_unfinished_scan():
    times = np.arange(100.0)
    assert overview("dog", np.zeros(0), times, 10)["moments"] == []
    assert overview("dog", np.ones(25), times, 10)["progress"] == 0.25
