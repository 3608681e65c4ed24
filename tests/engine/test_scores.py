import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aebano_widgets.engine.target import npir, npirp


@pytest.mark.parametrize(
    ("original", "perturbed", "influence", "precision"),
    [
        ([0.7, 0.2, 0.1], [0.4, 0.1, 0.5], 0.410526, 0.644328),
        ([0.6, 0.3, 0.1], [0.5, 0.1, 0.4], 0.168975, -0.036386),
        ([0.7, 0.2, 0.1], [0.8, 0.15, 0.05], -0.167905, 0.267716),
        ([0.7, 0.2, 0.1], [0.4, 0.5, 0.1], 0.410526, 1),
        ([0.7, 0.2, 0.1], [0.7, 0.1, 0.2], 0, -1),
    ],
)
def test_reference_values(original, perturbed, influence, precision):
    assert npir(original[0], perturbed[0]) == pytest.approx(influence, abs=1e-6)
    assert npirp(original, perturbed, 0) == pytest.approx(precision, abs=1e-6)


def test_no_epsilon_hides_small_probabilities():
    assert npir(1e-4, 1e-9) == pytest.approx(0.909, abs=1e-3)
    assert list(npir([0, 0, 0.3, 5e-324], [0, 0.3, 0, 0])) == [0, -1, 1, 1]


rows = st.lists(st.just(0.0) | st.floats(1e-30, 1), min_size=4, max_size=4)


@given(rows, rows)
def test_scores_equal_the_definition_and_stay_in_range(a, b):
    np.testing.assert_allclose(npir(a, b), list(map(plain.normalised_pir, a, b)), atol=1e-12)
    np.testing.assert_array_equal(npir(a, b), -npir(b, a))
    assert npirp(a, b, 2) == pytest.approx(plain.npirp(a, b, 2), abs=1e-9)
    assert abs(npirp(a, b, 2)) <= 1
