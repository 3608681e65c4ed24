"""Wu and Lee's edge-enhanced inputs, which keep a spectrogram's texture and drop its level.

Each function takes images `(..., bands, frames)` in a log unit, treats every image on its own,
reflects it at the borders and returns the same shape: float32 for float32, otherwise float64.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..errors import SettingError

_BANDS, _FRAMES = 7, 51


def dog(x: ArrayLike, *, narrow: float = 1.0, wide: float = math.sqrt(2)) -> Floats:
    """Difference of Gaussians: the `narrow` blur minus the `wide` one (sigmas, in cells)."""
    from scipy.ndimage import gaussian_filter

    if not 0 <= narrow < wide < math.inf:
        raise SettingError(f"The sigmas must have 0 <= narrow < wide, not {narrow} and {wide}.")
    images = _images(x)
    sharp, blurred = (gaussian_filter(images, sigma, axes=(-2, -1)) for sigma in (narrow, wide))
    return np.asarray(sharp - blurred)


def sobel(x: ArrayLike) -> Floats:
    """The magnitude of the Sobel gradient, not normalised: a ramp of 1 per cell gives 8."""
    from scipy.ndimage import correlate1d

    images = _images(x)
    # scipy.ndimage.sobel would also smooth across the images of a batch.
    gradients = (
        correlate1d(correlate1d(images, [-1, 0, 1], along), [1, 2, 1], across)
        for along, across in ((-1, -2), (-2, -1))
    )
    return np.asarray(np.hypot(*gradients))


def median(x: ArrayLike, *, bands: int = _BANDS, frames: int = _FRAMES) -> Floats:
    """The image minus its median over `bands` by `frames` cells, which removes a steady backdrop.

    The median is exactly `scipy.ndimage.median_filter`'s. The first call compiles it (about 1 s).
    """
    from .running_median import median_cells

    if not all(isinstance(side, int | np.integer) and side > 0 for side in (bands, frames)):
        raise SettingError(
            f"The median's bands and frames must be positive integers, not {bands} and {frames}."
        )
    images = _images(x)
    enhanced = np.empty_like(images)
    for index in np.ndindex(images.shape[:-2]):
        image = images[index]
        enhanced[index] = image - image.ravel()[median_cells(image, bands, frames)]
    return enhanced


FILTERS: dict[str, Callable[[ArrayLike], Floats]] = {"dog": dog, "sobel": sobel, "median": median}


def gradient(kind: str, x: Floats, later: Floats) -> Floats:
    """From the gradient at `FILTERS[kind](x)` to that at `x`, both (n, bands, frames)."""
    from scipy.ndimage import correlate1d

    if kind == "dog":
        return dog(later)  # A symmetric blur is its own transpose.
    if kind == "median":
        from .running_median import median_cells

        cells = np.stack([median_cells(image, _BANDS, _FRAMES) for image in x])
        cells += x[0].size * np.arange(len(x))[:, None, None]
        return later - np.bincount(cells.ravel(), later.ravel(), x.size).reshape(x.shape)
    total, scaled = np.zeros_like(later), later / np.maximum(sobel(x), 1e-12)
    for along, across in ((-1, -2), (-2, -1)):
        slope = correlate1d(correlate1d(x, [-1, 0, 1], along), [1, 2, 1], across)
        pull = np.moveaxis(correlate1d(scaled * slope, [1, 2, 1], across), along, 0)
        # The transpose of a difference with repeated ends is one with negated ends.
        padded = np.concatenate([-pull[:1], pull, -pull[-1:]])
        total += np.moveaxis(padded[:-2] - padded[2:], 0, along)
    return total


def _images(x: ArrayLike) -> Floats:
    images = np.asarray(x)
    if images.ndim < 2 or 0 in images.shape[-2:] or images.dtype.kind not in "biuf":
        raise SettingError(
            "An edge filter takes real numbers shaped (..., bands, frames), "
            f"not {images.dtype} shaped {images.shape}."
        )
    if not np.isfinite(images).all():
        raise SettingError(
            "The spectrogram holds NaN or infinity. Add a small offset before taking its log."
        )
    return images if images.dtype == np.float32 else images.astype(np.float64, copy=False)
