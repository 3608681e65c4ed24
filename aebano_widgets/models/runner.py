"""Taking a batch through the steps, the model and the readout, and gradients back again."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import AebanoError, ModelError
from . import layout, steps
from .backends.protocol import Backend, Layer
from .layout import Layout
from .readout import Readout


class Runner:
    """Every batch is (n, frames, bands) cells, or (n, samples)."""

    def __init__(self, backend: Backend, prepare: Sequence[steps.Step], readout: Readout) -> None:
        self.backend, self.readout, self._prepare = backend, readout, prepare
        self.thread_safe = backend.thread_safe and steps.are_named(prepare) and not readout.function
        self._lock = nullcontext() if self.thread_safe else threading.RLock()
        self.layouts: list[Layout] = []
        """Those that suited the first batch. The first of them is used."""
        self.most = backend.batch
        """The most rows in one call: 1 for a model whose rows depend on each other."""
        self.least = backend.batch or 1
        """The fewest: 2 for a model that squeezes a batch of one."""
        self._shapes: dict[int, tuple[int, ...]] = {}

    @property
    def has_run(self) -> bool:
        return bool(self._shapes)

    def __call__(self, batch: Floats) -> Floats:
        """Raw outputs, (n, outputs)."""
        with self._guard(batch):
            return self.readout(self.native(batch))

    def native(self, batch: Floats) -> Floats:
        """The backend's own output."""
        native = self._in_parts(lambda rows: [self._run(self._input(rows))], [batch])[0]
        self._shapes[batch.shape[1]] = native.shape[1:]
        return native

    def learn(self, batch: Floats) -> None:
        """Have the readout take note of the model's outputs."""
        native = self.native(batch)
        with self._guard(batch):
            self.readout.learn(self.backend.ending(self._example(batch)), native)

    def layers(self, batch: Floats) -> Sequence[Layer]:
        with self._guard(batch):
            return self.backend.layers(self._example(batch))

    def activations(self, batch: Floats, layers: Sequence[Layer]) -> list[Floats]:
        def read(rows: Floats) -> list[Floats]:
            return self.backend.activations(self._input(rows), layers)

        return self._in_parts(read, [batch])

    def gradient(self, batch: Floats, weights: Floats, layer: Layer | None) -> list[Floats]:
        """d(raw . weights) at a layer or else at the batch, the values there, and the raw outputs.

        At a layer it serves a class map: see `Readout.back`.
        """
        with self._guard(batch):
            if self.readout.is_plain:
                native = np.zeros(self._native_shape(batch), np.float32)
            else:
                native = self.native(batch)
            weights = np.broadcast_to(weights, (len(batch), weights.shape[-1]))
            weights = self.readout.back(native, weights, layer is not None)
            gradient, values, native = self._differentiate(batch, weights, layer)
            return [gradient, values, self.readout(native)]

    def trial_gradient(self, batch: Floats, layer: Layer | None) -> Floats:
        """The gradient of one fixed mix of all the model's outputs, to see what gradients reach."""
        shape = self._native_shape(batch)
        if self.readout.function:
            self.readout.back(self.native(batch[:1]), self(batch[:1]), False)
        mix = np.random.RandomState(0).uniform(-1, 1, shape[1:]).astype(np.float32)
        return self._differentiate(batch, np.broadcast_to(mix, shape), layer)[0]

    def _differentiate(self, batch: Floats, weights: Floats, layer: Layer | None) -> list[Floats]:
        def differentiate(rows: Floats, weights: Floats) -> Sequence[Floats]:
            weights = np.array(weights, np.float32)
            if layer:
                return self.backend.gradient(self._input(rows), weights, layer)
            prepared, back = steps.with_gradient(self._prepare, rows)
            fitted = self._layout(prepared)
            gradient, _, native = self.backend.gradient(fitted.apply(prepared), weights, None)
            return back(fitted.undo(gradient)), rows, native

        return self._in_parts(differentiate, [batch, weights], 1)

    def _native_shape(self, batch: Floats) -> tuple[int, ...]:
        if batch.shape[1] not in self._shapes:
            self.native(batch[:1])
        return len(batch), *self._shapes[batch.shape[1]]

    def _in_parts(
        self, call: Callable[..., Sequence[Floats]], arrays: Sequence[Floats], least: int = 2
    ) -> list[Floats]:
        """`call` on as many rows of the arrays as the model may have, the last one repeated."""
        # TensorFlow rounds a batch of one differently, and a score must not depend on its company.
        n, results, least = len(arrays[0]), [], max(self.least, min(self.most or least, least))
        for start in range(0, n, self.most or n):
            count = min(self.most or n, n - start)
            rows = [array[start : start + count] for array in arrays]
            if count < least:
                rows = [each[np.minimum(np.arange(least), count - 1)] for each in rows]
            with self._guard(rows[0]):
                results.append([result[:count] for result in call(*rows)])
        if len(results) == 1:
            return results[0]
        return [np.concatenate(parts) for parts in zip(*results, strict=True)]

    def _run(self, x: Any) -> Floats:
        return self.readout.native(self.backend.run(x), len(x))

    def _example(self, batch: Floats) -> Any:
        return self._input(np.repeat(batch[:1], self.backend.batch or 2, axis=0))

    def _input(self, batch: Floats) -> Any:
        # A copy, as a user's step may work in place.
        own = batch if steps.are_named(self._prepare) else batch.copy()
        prepared = steps.apply(self._prepare, own)
        if not self.backend.fits_layout:
            return prepared
        prepared = np.asarray(prepared, np.float32)
        return self._layout(prepared, waveform=batch.ndim == 2).apply(prepared)

    def _layout(self, prepared: Floats, waveform: bool = False) -> Layout:
        backend = self.backend
        if backend.shape is not None:
            fits = layout.fit(prepared.shape[1:], backend.shape, backend.shape_binds, waveform)
        else:
            fits = self.layouts or layout.by_trial(prepared, self._run)
        self.layouts = self.layouts or fits
        # A whole clip that happens to be square keeps the order of all others.
        return self.layouts[0] if self.layouts[0] in fits else fits[0]

    @contextmanager
    def _guard(self, batch: Floats) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except AebanoError:
                raise
            except Exception as error:
                if isinstance(error, NotImplementedError) and self.has_run:
                    raise
                parts = "sr, window_s" if batch.ndim == 2 else "the front end, `prepare`"
                advice = f"Check {parts} and `activation`. {self.backend.advice}".strip()
                raise ModelError(
                    f"The model failed on a float32 NumPy batch of shape {batch.shape}. {advice} "
                    f"{type(error).__name__}: {error}"
                ) from error

    def stereo_axis(self, batch: Floats) -> int | None:
        """For a model that failed on waveforms, the axis on which two channels satisfy it."""
        for axis in (1, 2) if batch.ndim == 2 else ():
            with suppress(Exception):
                if self._run(np.stack([batch, batch], axis)).size < batch.size:
                    return axis
        return None
