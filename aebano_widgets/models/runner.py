"""Calling a user's model, and making sure that what it returns can be explained."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats
from ..errors import AebanoError, ModelError
from . import outputs, steps
from .labels import fit_labels
from .layout import at_least_two
from .outputs import Scores

if TYPE_CHECKING:
    from .backends.keras.network import Network

Activation = str | Callable[[Floats], Any] | None

_BATCH_TOLERANCE = 0.02


class Runner:
    """From a listener's batch to raw outputs. `try_out` comes first."""

    def __init__(
        self,
        model: Any,
        network: Network | None,
        prepare: Sequence[steps.Step],
        activation: Activation,
        labels: tuple[str, ...] | None,
    ) -> None:
        self._model, self._network, self._prepare = model, network, prepare
        self._activation = activation
        self.labels = labels
        self.link = activation if isinstance(activation, str) else None
        self.outputs = 0
        self.ready = self.detector = False
        ours = all(type(step).__module__ == steps.__name__ for step in prepare)
        self.thread_safe = bool(network) and ours and not callable(activation)
        self._lock = nullcontext() if self.thread_safe else threading.RLock()

    def __call__(self, batch: Floats) -> Floats:
        raw = self._call(batch)
        outputs.check_values(raw, self.link)
        if raw.shape[1] != self.outputs:
            raise ModelError(f"The model gave {self.outputs} outputs, and now {raw.shape[1]}.")
        return raw

    def scores(self, raw: Floats) -> Scores:
        return Scores.of(raw, self.link)

    def try_out(self, sound: Callable[[int], Floats], batch_size: int) -> None:
        """Learn the classes from test sounds, by number, and refuse outputs that would mislead."""

        def heard(numbers: range) -> Floats:
            batches = (numbers[i : i + batch_size] for i in range(0, len(numbers), batch_size))
            return np.concatenate([self._call(np.stack([*map(sound, b)])) for b in batches])

        raw = heard(range(6))
        self.outputs = raw.shape[1]
        if self._network:
            self._read_link(self._network, len(sound(0)))
        outputs.check_values(raw, self.link)
        if self.link == self._activation:
            outputs.check_link(raw, self.link)
        again = self.scores(heard(range(4, 6))).probabilities
        if np.abs(again - self.scores(raw[4:]).probabilities).max() > _BATCH_TOLERANCE:
            raise ModelError(
                "The model scored the same sound differently in two batches. Put it in inference "
                "mode (model.eval()), and normalise each row by itself, not the whole batch."
            )
        suspect = not (self._network or callable(self._activation)) and outputs.looks_ranked(raw)
        if suspect and outputs.looks_ranked(np.concatenate([raw, heard(range(6, 48))])):
            raise ModelError(
                "The model's scores always come sorted by rank, so a column is not a class. "
                "Return them in label order, or as {'label': ..., 'score': ...} dicts. If they "
                "are in label order, say so with a function as activation, such as lambda p: p."
            )
        self.detector = len(self.labels or ()) == 1
        self.labels, self.ready = fit_labels(self.labels, self.outputs), True

    def _read_link(self, network: Network, frames: int) -> None:
        graph = network.graph(frames)
        if graph.link and self.link and graph.link != self.link:
            raise ModelError(f"The model already ends in {graph.link}. Leave out activation=.")
        if graph.ends_linear and self._activation is None:
            raise outputs.unbounded_error()
        if graph.link and not callable(self._activation):
            self.link, self._activation = graph.link, None

    def _call(self, batch: Floats) -> Floats:
        given = at_least_two(batch)
        try:
            with self._lock:
                return self._outputs(given)[: len(batch)]
        except AebanoError:
            raise
        except Exception as error:
            traced = ", or if it runs only eagerly pass lambda x: model(x)" if self._network else ""
            raise ModelError(
                f"The model failed on a float32 NumPy batch of shape {given.shape}. Check the "
                f"front end, `prepare` and `activation`{traced}. {type(error).__name__}: {error}"
            ) from error

    def _outputs(self, batch: Floats) -> Floats:
        if self._network:
            result = self._network(batch)
        else:
            prepared = steps.apply(self._prepare, batch)
            is_array = isinstance(prepared, np.ndarray)
            result = self._model(np.ascontiguousarray(prepared) if is_array else prepared)
        if named := outputs.named_rows(result):
            self.labels = self.labels or tuple(sorted(named[0]))
            result = outputs.in_label_order(named, self.labels)
        raw = outputs.as_matrix(result, len(batch))
        if not callable(self._activation):
            return raw
        # The function is owed the model's own output, and a network gives what came before it.
        if own := self._network and self._network.graph(batch.shape[1]).link:
            raw = outputs.to_scores(raw[None], own).probabilities[:, -raw.shape[1] :]
        return outputs.as_matrix(self._activation(raw), len(batch))
