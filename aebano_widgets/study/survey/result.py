"""A survey's results: tables, plots and the way back to each clip."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...audio.recording import Audio
from ...engine.engine import explain, or_bundled
from ...engine.explanation import Explanation
from ...engine.methods import find_method
from ...engine.methods.sounds import Sounds
from ...engine.perturbations import Flatten, Remove
from ...engine.table import COLUMNS
from ...errors import DataError, ModelError, SettingError, one_of, unknown, whole
from ...models.classifier import Classifier
from ..datasets.dataset import Item, listed
from . import shortcuts
from .findings import Findings
from .records import Row, item_of
from .store import Store
from .workers import Workers, serially

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Survey:
    """What a folder of `aw.survey` held when it was read. Clips are in the order of their names.

    Where a `method` can be given, the default is the survey's first.
    """

    def __init__(self, store: Store, classifier: Classifier | None = None) -> None:
        self._store, self._classifier = store, classifier
        self._stamp: object = None
        self._shortcuts: list[Row] | None = None
        self.manifest = store.manifest()
        table = store.read()
        order = pc.index_in(table["method"], pa.array(self.methods))
        keys = pa.table({"clip": table["clip"], "method": order})
        table = table.take(pc.sort_indices(keys, [(key, "ascending") for key in keys.column_names]))
        failed = table["error"].is_valid()
        self.errors: pd.DataFrame = (
            table.select(["clip", "path", "error"]).filter(failed).to_pandas()
        )
        """A row for each clip that could not be explained: clip, path and error."""
        self.findings = Findings(table.filter(pc.invert(failed)), len(self.manifest.edges_hz) - 1)

    @classmethod
    def load(cls, out: str | os.PathLike[str], classifier: Classifier | None = None) -> Survey:
        """Read a survey, finished or not. The model is loaded only when a clip is opened.

        Pass `classifier` to open clips of a survey whose classifier could not be saved.
        """
        survey = cls(Store(out), classifier)
        identity = survey.manifest.identity
        if classifier is not None and (difference := identity.difference(or_bundled(classifier))):
            raise ModelError(
                f"That is not the classifier that was surveyed: it has other {difference}."
            )
        return survey

    @property
    def out(self) -> Path:
        return self._store.folder

    @property
    def methods(self) -> list[str]:
        return list(self.manifest.plan.methods)

    @property
    def classifier(self) -> Classifier:
        """The model as it was surveyed. If it has changed since, this is the folder's copy."""
        given, problem = self._classifier, "could not be saved with it"
        if given is not None:
            stamp = given.stamp()
            unchanged = stamp is not None and stamp == self._stamp
            if unchanged or not (difference := self.manifest.identity.difference(given)):
                self._stamp = stamp
                return given
            problem = f"has changed since: it has other {difference}"
        if not self._store.has_classifier:
            raise ModelError(
                f"This survey's classifier {problem}. To open clips, pass it again as it was "
                "surveyed: aw.Survey.load(out, classifier)."
            )
        self._classifier, self._stamp = self._store.saved_classifier(), None
        return self._classifier

    @property
    def clips(self) -> pd.DataFrame:
        """A row for each clip and method: its label, prediction, class and mean nPIRP."""
        names = ["clip", "method", "class", "p_class", "mean_npirp", "label", "predicted"]
        return self.findings.rows[[*names, "p_predicted", "path", "start", "end"]].copy()

    def to_frame(self) -> pd.DataFrame:
        """A row for each feature: clip, method, class and the columns of `Explanation.to_frame`."""
        findings = self.findings
        keys = findings.rows[["clip", "method", "class"]].take(findings.row).reset_index(drop=True)
        return keys.assign(**{name: findings.features[name].copy() for name in COLUMNS})

    @property
    def sounds(self) -> pd.DataFrame:
        """A row for each sound: clip, class, its id as `feature`, whether it is `supporting`,
        and the columns of `Explanation.sounds`."""
        return self._named(self._of_sounds().sounds)

    def evidence(self) -> pd.DataFrame:
        """By class, the share of the evidence that lies in events, tones, background and silence.

        It is the mean over the `clips` in which some sound carries the class.
        """
        return self._of_sounds().evidence()

    def gallery(self, label: str, n: int = 3) -> pd.DataFrame:
        """Up to `n` typical and `n` odd sounds, of those that are the strongest in a class's clips.

        The columns are those of `sounds`, with `role`, "typical" or "odd", and `oddness`: the
        median distance to the rest, in octaves and doublings of duration, plus 4 for another kind.
        An odd one has at least 1.
        """
        findings = self._of_sounds()
        return self._named(
            findings.gallery(one_of("class", label, findings.classes()), whole("n", n, 1))
        )

    def shortcuts(self) -> pd.DataFrame:
        """What the model leans on that looks wrong, strongest first.

        Each finding is a cue that sets a class's clips apart: it was taken out of them and put into
        other classes' clips, and answers changed. The columns are `label`; `kind` ("tone",
        "silence", "background" or "bandwidth"); `strength`, from 0.25 to 1, the mean of the two
        shares of answers that changed; `sentence`; and `clips`, the class's clips that have it.
        """
        return shortcuts.table(self.confirm())

    @property
    def confirmed(self) -> list[Row] | None:
        """The shortcuts, if they have been looked for in these clips already."""
        if self._shortcuts is None:
            self._shortcuts = self._store.shortcuts(shortcuts.key(self.findings.rows))
        return self._shortcuts

    def confirm(self, workers: Workers | None = None, progress: bool = False) -> list[Row]:
        """The shortcuts, which are looked for and kept in the folder if need be."""
        if (found := self.confirmed) is None:
            run = workers.map if workers else partial(serially, self.classifier)
            found = shortcuts.find(self.findings, self.manifest.plan, run, progress)
            self._store.keep_shortcuts(shortcuts.key(self.findings.rows), found)
            self._shortcuts = found
        return found

    def report(self) -> str:
        """The main findings as plain text: failures, the evidence by class, and the shortcuts."""
        parts = [repr(self) + listed(dict(self.errors[["clip", "error"]].to_numpy()))]
        if Sounds.name in self.methods and len(shares := self.evidence()):
            parts.append(shares.to_string(float_format="{:.0%}".format))
        found = [f"{row['strength']:.2f}  {row['sentence']}" for row in self.confirm()]
        return "\n\n".join([*parts, "\n".join(found) or shortcuts.NONE_FOUND])

    def summary(self) -> pd.DataFrame:
        """By method: the share of features with nPIR >= 0.5 (`strong_share`), and mean scores."""
        rows = [self.findings.summary(method) for method in self.methods]
        return pd.DataFrame(rows, pd.Index(self.methods, name="method"))

    def bands(self, method: str | int | None = None) -> pd.DataFrame:
        """Influence by class and frequency band. Columns are the middles of the bands, in Hz.

        It is the mean over time and clips of the method's own map, under `sounds` and map methods
        such as Grad-CAM; otherwise of the drop in log-odds of each cell's feature, over every k.
        """
        edges = np.array(self.manifest.edges_hz)
        middles = pd.Index((edges[1:] + edges[:-1]) / 2, name="hz")
        return self.findings.bands(self._method(method)).set_axis(middles, axis=1)

    def silence(self, method: str | int | None = None) -> pd.DataFrame:
        """By class: the `share` of supporting influence that falls on near-silent cells, and the
        share of all cells that are near-silent (`area`), which is what chance would give."""
        name = self._method(method)
        perturbation = self.manifest.plan.methods[name]["perturbation"]
        if perturbation not in (Flatten.name, Remove.name):
            raise SettingError(
                f"{perturbation.capitalize()} leaves silence as it is, so this survey cannot show "
                'a reliance on it. Run one with the default options, or perturbation="flatten".'
            )
        return self.findings.silence(name)

    def confusions(self) -> pd.DataFrame:
        """How many clips of each label (rows) were given each class (columns)."""
        if self.findings.rows["label"].isna().all():
            raise DataError(
                "The clips have no labels, so there are no confusions. Put them in a folder for "
                "each class, or survey a table of path and label."
            )
        return self.findings.confusions(self.manifest.labels)

    def explain(self, clip: str, method: str | int | None = None) -> Explanation:
        """The whole explanation behind a clip's rows, computed again."""
        path, options = self.recipe(clip, method)
        return explain(path, self.classifier, **options)

    def recipe(self, clip: str, method: str | int | None = None) -> tuple[Audio, dict[str, Any]]:
        """The audio and the options with which `aw.explain` or `aw.Explorer` gives those rows."""
        plan, coi = self.manifest.plan, self._row(clip)["class"]
        return self.item(clip).audio, plan.request(self._method(method), coi) | plan.reading

    def item(self, clip: str) -> Item:
        """The clip's file and times, if the file is still as it was surveyed."""
        return item_of(self._row(clip))

    def plot(
        self,
        kind: str = "distributions",
        *,
        method: str | int | None = None,
        classes: str | Iterable[str] | None = None,
    ) -> Figure:
        """A Matplotlib figure.

        Args:
            kind: "distributions" of nPIR by method; "evidence", "scatter" of nPIR against nPIRP,
                "bands" or "silence", by class; or "confusions".
            method: For "distributions" the default is all of them.
            classes: By default all, or the 50 with the most clips.
        """
        from ...view.survey_plots import plot

        return plot(self, kind, self.methods if method is None else [self._method(method)], classes)

    def view(self) -> Any:
        """The plots as a widget, in which a click opens the clip and feature in an Explorer."""
        from ...widgets.survey import SurveyView

        return SurveyView(self)

    def require_clips(self) -> None:
        if not len(self):
            raise DataError("The survey has no explained clip to show. See its `errors`.")

    @property
    def perturbations(self) -> list[str]:
        return [*dict.fromkeys(own["perturbation"] for own in self.manifest.plan.methods.values())]

    def __len__(self) -> int:
        """The number of clips that were explained."""
        return int(self.findings.rows["clip"].nunique())

    def __repr__(self) -> str:
        failed = f", {len(self.errors)} failed" if len(self.errors) else ""
        return (
            f"<Survey of {self.manifest.classifier!r} on {self.manifest.data!r}: {len(self)} clips"
            f"{failed}; {', '.join(self.methods)}; {', '.join(self.perturbations)}>"
        )

    def _row(self, clip: str) -> Any:
        rows = self.findings.rows
        if (found := rows[rows["clip"] == clip]).empty:
            raise unknown("clip", clip, rows["clip"].unique())
        return found.iloc[0]

    def _of_sounds(self) -> Findings:
        if Sounds.name not in self.methods:
            raise SettingError(
                'Only the method "sounds" tells kinds of sound apart. Survey with it, which is the '
                "default, into another `out`."
            )
        return self.findings

    def _named(self, sounds: pd.DataFrame) -> pd.DataFrame:
        keys = self.findings.rows[["clip", "class"]].take(sounds.index).reset_index(drop=True)
        columns = ["feature", *sounds.columns.drop(["feature", "log_odds_drop"])]
        return keys.join(sounds[columns].reset_index(drop=True))

    def _method(self, method: str | int | None) -> str:
        name = self.methods[0] if method is None else find_method(method).name
        return one_of("surveyed method", name, self.methods)
