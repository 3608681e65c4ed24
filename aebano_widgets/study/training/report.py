"""How a trained classifier did on the clips that were held out."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...errors import StorageError, check_format
from ...files import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1
PREDICTIONS = ["fit", "clip", "label", "predicted", "probability", "patches", "right_patches"]
_TABLES = ("predictions", "curves", "splits")


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Figures over the test clips, pooled over the folds of a cross-validation.

    A *fit* is one trained network: "fold 1" and so on, or "final", which is the classifier.
    Shares run from 0 to 1, and are NaN where nothing was tested.
    """

    settings: dict[str, Any]
    labels: list[str]
    predictions: pd.DataFrame
    """A row for each test clip."""
    curves: pd.DataFrame
    """Loss and patch accuracy by fit and epoch. Held out are the validation clips, if there are
    any, and otherwise the test clips, which are only watched."""
    splits: pd.DataFrame
    """Each clip's role in each fit: train, validation, test, or withheld from training because
    another part of its recording is held out."""
    unreadable: dict[str, str]
    """Why clips were left out, by name."""

    @property
    def clip_accuracy(self) -> float:
        """The share of clips whose mean score is highest for their own label."""
        return _accuracies(self.predictions)["clip_accuracy"]

    @property
    def patch_accuracy(self) -> float:
        """The same for single patches, silent ones included."""
        return _accuracies(self.predictions)["patch_accuracy"]

    @property
    def folds(self) -> pd.DataFrame:
        """Both accuracies for each fit that was tested."""
        fits = self.predictions.groupby("fit", sort=False)
        return pd.DataFrame.from_dict({fit: _accuracies(rows) for fit, rows in fits}, "index")

    @property
    def confusion(self) -> pd.DataFrame:
        """Counts of clips, with true labels down and predicted ones across."""
        counts = pd.crosstab(self.predictions["label"], self.predictions["predicted"])
        return counts.reindex(index=self.labels, columns=self.labels, fill_value=0)

    @property
    def per_class(self) -> pd.DataFrame:
        """Precision, recall and F1 over clips, and how many each class has."""
        counts = self.confusion
        right = pd.Series(np.diag(counts), counts.index)
        said, clips = counts.sum(axis=0).to_numpy(), counts.sum(axis=1)
        shares = {"precision": right / said, "recall": right / clips}
        return pd.DataFrame(shares | {"f1": 2 * right / (said + clips), "clips": clips})

    def plot(self) -> Figure:
        """The learning curves and the confusion matrix."""
        from ...view.training_plot import plot

        return plot(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as JSON."""
        tables = {
            name: json.loads(getattr(self, name).to_json(orient="split", double_precision=15))
            for name in _TABLES
        }
        with atomic(path) as scratch:
            scratch.write_text(json.dumps({"format": FORMAT, **vars(self), **tables}), "utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Report:
        """Read what `save` wrote."""
        try:
            saved = json.loads(Path(path).expanduser().read_text("utf-8"))
            check_format(path, saved.pop("format"), FORMAT)
            return cls(**saved | {name: pd.DataFrame(**saved[name]) for name in _TABLES})
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise StorageError(
                f"Cannot read {str(path)!r} as a training report: {error}"
            ) from error

    def __repr__(self) -> str:
        tables = [table.to_string(float_format="{:.3f}".format) for table in self._tables()]
        return "\n\n".join([self.headline, *tables, *self._notes()])

    def _repr_html_(self) -> str:
        text = [f"<p>{escape(line)}</p>" for line in (self.headline, *self._notes())]
        tables = [table.to_html(float_format="{:.3f}".format) for table in self._tables()]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(text + tables)}</div>'

    @property
    def headline(self) -> str:
        """The accuracies in a line."""
        name = self.settings["architecture"]
        if self.predictions.empty:
            return f"{name}: not tested, as no clip was held out"
        return (
            f"{name}: clip accuracy {self.clip_accuracy:.3f}, patch accuracy "
            f"{self.patch_accuracy:.3f}, on {len(self.predictions)} held-out clips"
        )

    def _tables(self) -> list[pd.DataFrame]:
        if self.predictions.empty:
            return []
        return [self.folds, self.per_class] if len(self.folds) > 1 else [self.per_class]

    def _notes(self) -> list[str]:
        withheld = self.splits.loc[self.splits["role"] == "withheld", "clip"].nunique()
        notes = {
            "Clips that could not be read (see `unreadable`)": len(self.unreadable),
            "Clips withheld as part of a held-out recording (see `splits`)": withheld,
        }
        return [f"{note}: {count}" for note, count in notes.items() if count]


def _accuracies(rows: pd.DataFrame) -> dict[str, float]:
    patches = rows["patches"].sum()
    return {
        "clip_accuracy": float((rows["label"] == rows["predicted"]).mean()),
        "patch_accuracy": float(rows["right_patches"].sum() / patches) if patches else np.nan,
        "clips": len(rows),
    }
