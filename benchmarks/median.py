"""Time the median input against SciPy on a batch of the poster's segments."""

import timeit

import numpy as np
from scipy.ndimage import median_filter

import aebano_widgets as aw

batch = np.random.default_rng(0).normal(-40, 10, (32, 128, 100)).astype(np.float32)
ways = {
    "aw.edges.median": lambda: aw.edges.median(batch),
    "scipy.ndimage.median_filter": lambda: batch - median_filter(batch, size=(1, 7, 51)),
}
np.testing.assert_array_equal(*(way() for way in ways.values()))
for name, way in ways.items():
    print(f"{name}: {min(timeit.repeat(way, number=1, repeat=3)) * 1000:.0f} ms")
