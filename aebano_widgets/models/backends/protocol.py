"""What a backend is: it runs a model, and may also list layers, read them and give gradients.

A backend deals only in the model's own input `x`, a float32 array, and knows nothing of sound.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...arrays import Floats
from ...errors import ModelError, StorageError
from ..geometry import Move

Output = str | int | Callable[[Any], Any] | None


@dataclass(frozen=True, eq=False)
class Layer:
    """A tensor inside the model that has channels and a grid. Tokens are folded into theirs."""

    name: str
    shape: tuple[int | None, ...]
    """Without the batch's axis."""
    channels_first: bool
    kind: Literal["convolution", "attention", "other"] = "other"
    """Chosen by default are a "convolution" that mixes channels, read after its normalisation
    and non-linearity, and the output of an "attention" block. Others have to be named."""
    handle: Any = None
    """Whatever the backend needs to find the tensor again."""

    @property
    def grid(self) -> tuple[int | None, ...]:
        return self.shape[1:] if self.channels_first else self.shape[:-1]


class Backend(ABC):
    """Only `run` is required. The model is never altered."""

    thread_safe = False
    fits_layout = True
    """Whether a batch may be transposed, or given a channel axis, to suit the model."""
    shape: tuple[int | None, ...] | None = None
    """One row of the input, as the model declares it. Without it, layouts are tried in turn."""
    shape_binds = True
    """False if that is only the shape that the model was built with."""
    batch: int | None = None
    """The number of rows that it must be given, if that is fixed."""
    pads = False
    """Whether it fills up a short clip in its own way, and so is given it bare."""
    settings: Mapping[str, Any] = {}
    """Plain data that `load` needs besides the file."""
    advice = ""
    """A sentence for the error when the model fails."""

    def __init__(self, model: Any, output: Output = None) -> None:
        self.model, self.output = model, output

    @abstractmethod
    def run(self, x: Floats) -> Any:
        """The output that `pick` chooses, before the softmax or sigmoid that `ending` names."""

    def ending(self, x: Floats) -> Literal["softmax", "sigmoid", "linear"] | None:
        """The model's last operation, if it is known to be one of these."""
        return None

    def layers(self, x: Floats) -> Sequence[Layer]:
        """The layers for inputs of that shape, in the order in which they run."""
        return ()

    def path(self, layer: Layer) -> tuple[Layer, Sequence[Move]]:
        """The layer's anchor, and the convolutions, pools and paddings from there to the layer.

        The anchor is best the input of the first convolution with such a grid, as the same
        object for every layer, with a name of its own. Where it lies in time and frequency is
        found by experiment.
        """
        return layer, ()

    def activations(self, x: Floats, layers: Sequence[Layer]) -> list[Floats]:
        """The values (n, *shape) of each layer or anchor."""
        raise NotImplementedError

    def gradient(
        self, x: Floats, weights: Floats, layer: Layer | None
    ) -> tuple[Floats, Floats, Floats]:
        """The gradient of sum(run(x) * weights) at a layer, that layer's values, and run(x).

        With no layer it is taken at `x`. It is zero where nothing connects the two, and
        NotImplementedError says that there is none.
        """
        raise NotImplementedError

    def stamp(self) -> Hashable | None:
        """A cheap value that changes with the weights, or None if there is no telling."""
        return None

    def weights(self) -> Iterable[bytes]:
        """All that the model has learnt, for a digest."""
        return ()

    def save(self, folder: Path) -> Path:
        """Write one file into an empty folder, which `open_model` reads without running code."""
        raise StorageError(
            "This model cannot be saved, as it is code. Keep the lines that build it instead."
        )


@lru_cache(maxsize=256)
def uneven(count: int) -> Floats:
    """Factors for a `stamp`. Sums of weights times these move with any weight, and their order."""
    return np.random.RandomState(0).uniform(1, 2, count).astype(np.float32)


def pick(result: Any, output: Output) -> Any:
    """The class scores among all that a model returned, in the framework's own type."""
    if callable(output):
        return output(result)
    if hasattr(result, "_asdict"):
        result = result._asdict()
    if isinstance(result, Mapping):
        parts = dict(result)
    elif isinstance(result, tuple | list):
        parts = dict(enumerate(result))
    else:
        parts = {0: result}
    if output is None and (len(parts) == 1 or "logits" in parts):
        return parts.get("logits", next(iter(parts.values())))
    if output in parts:
        return parts[output]
    if isinstance(output, int) and -len(parts) <= output < len(parts):
        return list(parts.values())[output]
    shapes = (f"{key!r} {tuple(getattr(part, 'shape', ()))}" for key, part in parts.items())
    raise ModelError(
        f"The model has {len(parts)} outputs: {', '.join(shapes)}. Name the one with the class "
        "scores as output=, or pass there a function that makes them from what it returns."
    )
