"""Any function as a model. It is given the batch just as `prepare` leaves it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...arrays import Floats
from ...errors import StorageError
from .protocol import Backend, Output, pick


class Function(Backend):
    fits_layout = False

    def __init__(self, model: Any, output: Output = None, *, batched: bool = True) -> None:
        super().__init__(model, output)
        self._batched = batched

    def run(self, x: Floats) -> Any:
        # A copy, as the function may work in place.
        x = x.copy() if isinstance(x, np.ndarray) else x
        if self._batched:
            return self._pick(self.model(x), listed=len(x))
        rows = [self._pick(self.model(row), listed=None) for row in x]
        # A wrapped model often leaves its batch of one around the row.
        return [
            row[0] if len(getattr(row, "shape", ())) > 1 and len(row) == 1 else row for row in rows
        ]

    def _pick(self, result: Any, listed: int | None) -> Any:
        """Lists and dicts may be several outputs, but also rows, or scores by label."""
        if self.output is None and isinstance(result, list | tuple | Mapping):
            parts = list(result.values() if isinstance(result, Mapping) else result)
            rows = not isinstance(result, Mapping) and len(parts) == listed != 1
            if not any(np.size(getattr(part, "shape", ())) for part in parts) or rows:
                return result
        return pick(result, self.output)

    def save(self, folder: Any) -> Any:
        raise StorageError(
            "This classifier cannot be saved: a function is code. Keep the lines that build it."
        )
