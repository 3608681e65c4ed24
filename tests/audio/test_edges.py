import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import aebano_widgets as aw
from aebano_widgets.audio import edges

SCIPY = {
    "dog": lambda x: ndimage.gaussian_filter(x, 1) - ndimage.gaussian_filter(x, np.sqrt(2)),
    "sobel": lambda x: np.sqrt(ndimage.sobel(x, 0) ** 2 + ndimage.sobel(x, 1) ** 2),
    "median": lambda x: x - ndimage.median_filter(x, size=(7, 51)),
}


@pytest.mark.parametrize("name", SCIPY)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_image_of_a_batch_is_filtered_as_by_scipy(name, dtype):
    batch = np.random.default_rng(0).normal(-40, 10, (2, 2, 32, 100)).astype(dtype)
    enhanced = getattr(aw.edges, name)(batch)
    assert enhanced.dtype == dtype
    for index in np.ndindex(2, 2):
        np.testing.assert_allclose(enhanced[index], SCIPY[name](batch[index]), atol=1e-4)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    shape=st.tuples(st.integers(4, 12), st.integers(26, 600)),
    window=st.tuples(st.integers(1, 8), st.integers(1, 52)),
    levels=st.sampled_from([1, 2, 10, 10**6]),
)
def test_the_median_is_exact_with_ties_even_windows_and_long_images(shape, window, levels):
    image = np.random.default_rng(levels).integers(levels, size=shape) / 7
    np.testing.assert_array_equal(
        edges.median(image, bands=window[0], frames=window[1]),
        image - ndimage.median_filter(image, size=window),
    )


def test_a_ramp_has_sobel_magnitude_eight():
    ramp = np.tile(np.arange(10, dtype=np.uint8)[::-1], (5, 1))
    np.testing.assert_array_equal(edges.sobel(ramp)[:, 1:-1], 8)


@pytest.mark.parametrize("name", SCIPY)
@pytest.mark.parametrize("bad", [np.zeros(5), np.zeros((3, 0)), [[0, -np.inf]], [[1j]]])
def test_what_is_not_a_spectrogram_is_refused(name, bad):
    with pytest.raises(aw.AebanoError):
        edges.FILTERS[name](bad)


def test_impossible_sizes_are_refused():
    with pytest.raises(aw.AebanoError, match="positive integers"):
        edges.median(np.zeros((4, 4)), frames=0)
    with pytest.raises(aw.AebanoError, match="narrow < wide"):
        edges.dog(np.zeros((4, 4)), narrow=2, wide=1)
