"""What a survey's rows say together, and the features behind each figure.

Silent patches are left out, and every share weights a patch by its new frames.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.spatial.distance import cdist

from ...arrays import Floats, Ints, Mask
from ...engine.methods import find_method
from ...engine.results import KINDS

STRONG = 0.5
"""The nPIR from which the thesis counts a feature as influential."""
BINS = np.linspace(-1, 1, 21)
_GRID = 48, 32
_MAX_CASES = 50


@dataclass(frozen=True)
class Case:
    """One feature of one clip's explanation. Under `sounds` it stands for the whole sound."""

    clip: str
    method: str
    coi: str
    patch: int
    feature: int
    npir: float
    start_s: float
    label: str | None
    predicted: str

    @property
    def selection(self) -> list[Any]:
        whole = find_method(self.method).whole_range
        return [self.feature if whole else (self.patch, self.feature)]


class Findings:
    """`table` holds the rows without an error. Everywhere, `coi` None stands for every class."""

    def __init__(self, table: Any, bands: int) -> None:
        nested = ("profile", "band_feature", "features")
        self.rows = table.drop_columns([*nested, "sounds", "error"]).to_pandas()
        """One for each clip and method."""
        self._profiles, self._band_feature = (
            pc.list_flatten(table[name]).to_numpy().reshape(-1, bands) for name in nested[:2]
        )
        flat = pc.list_flatten(table["features"])
        self.features: dict[str, Any] = {
            field.name: column.to_numpy()
            for field, column in zip(flat.type, flat.flatten(), strict=True)
        }
        """Columns over the features of all rows, in order."""
        counts = pc.list_value_length(table["features"]).to_numpy()
        self.row = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        """Each feature's row."""
        self._first = np.concatenate([[0], np.cumsum(counts)])
        lists = table["sounds"].combine_chunks()
        sounds = pa.Table.from_struct_array(lists.flatten()).to_pandas()
        self.sounds: pd.DataFrame = sounds.set_axis(lists.value_parent_indices().to_numpy())
        """A row for each sound, indexed by its row."""
        self._heard = ~self.features["silent"].astype(bool)

    def classes(self) -> list[str]:
        """Those that were explained, the most frequent first."""
        counts = self.rows["class"].value_counts().sort_index()
        return list(counts.sort_values(ascending=False, kind="stable").index)

    def scores(self, method: str, coi: str | None = None) -> dict[str, Ints]:
        """The features with each patch's lowest nPIR, those with its highest, and all."""
        every = self._features(method, coi)
        npir = self.features["npir"][every]
        keys = self.row[every], self.features["patch"][every]
        opens = np.diff(keys, prepend=-1).any(0)
        starts, patch = np.flatnonzero(opens), np.cumsum(opens) - 1

        def extreme(pick: np.ufunc) -> Ints:
            ties = np.flatnonzero(npir == pick.reduceat(npir, starts)[patch])
            firsts: Ints = every[ties[np.diff(patch[ties], prepend=-1) > 0]]
            return firsts

        return {"minimum": extreme(np.minimum), "maximum": extreme(np.maximum), "all": every}

    def histograms(self, method: str, coi: str | None = None) -> dict[str, Floats]:
        """The share of each of `scores` that falls in each of `BINS`."""
        shares = {}
        for name, chosen in self.scores(method, coi).items():
            sums = np.bincount(self._bins(chosen), self._weights(chosen), len(BINS) - 1)
            shares[name] = sums / (sums.sum() or 1)
        return shares

    def strong_share(self, method: str, coi: str | None = None) -> float:
        chosen = self._features(method, coi)
        return self._mean(self.features["npir"][chosen] >= STRONG, chosen)

    def summary(self, method: str) -> dict[str, float]:
        scores = self.scores(method)
        means = {name: self._mean(self.features["npir"][at], at) for name, at in scores.items()}
        return {
            "clips": int(self._rows(method, None).sum()),
            "features": len(scores["all"]),
            "strong_share": self.strong_share(method),
            "mean_min_npir": means["minimum"],
            "mean_max_npir": means["maximum"],
            "mean_npir": means["all"],
            "mean_npirp": self._mean(self.features["npirp"][scores["all"]], scores["all"]),
        }

    def points(self, method: str, coi: str | None = None) -> pd.DataFrame:
        """nPIR and nPIRP, thinned to one feature for each cell of a grid, by feature number.

        Unlike a sample, that keeps every outlier. `count` is how many a point stands for.
        """
        chosen = self._features(method, coi)
        x, y = self.features["npir"][chosen], self.features["npirp"][chosen]
        across, up = (((v + 1) / 2 * (n - 1)).round().astype(int) for v, n in zip((x, y), _GRID))  # noqa: B905
        cell = across * _GRID[1] + up
        counts, kept = np.bincount(cell), np.zeros(_GRID[0] * _GRID[1], int)
        np.maximum.at(kept, cell, np.arange(len(cell)))
        kept = kept[np.flatnonzero(counts)]
        columns = {"npir": x[kept], "npirp": y[kept], "count": counts[counts > 0]}
        return pd.DataFrame(columns, index=chosen[kept])

    def bands(self, method: str) -> pd.DataFrame:
        """(classes, bands): the map, averaged over time and then over clips."""
        chosen = self._rows(method, None)
        profiles = pd.DataFrame(self._profiles[chosen], dtype=float)
        return profiles.groupby(self.rows["class"][chosen].array).mean().rename_axis("class")

    def silence(self, method: str) -> pd.DataFrame:
        groups = self.rows[self._rows(method, None)].groupby("class")
        means = groups[["support", "silent_support", "silent_area"]].mean()
        share = (means.silent_support / means.support).fillna(0)
        return pd.DataFrame({"share": share, "area": means.silent_area, "clips": groups.size()})

    def evidence(self) -> pd.DataFrame:
        """By class, the mean share of a clip's support that each kind of sound has."""
        shares = self._kinds
        groups = shares.groupby(self.rows["class"][shares.index])
        return groups.mean().assign(clips=groups.size())

    def gallery(self, coi: str, n: int) -> pd.DataFrame:
        """The strongest sounds of a class's clips: those most like the rest, and the least."""
        first = self.sounds[(self.sounds["feature"] == 1) & (self.sounds["share"] > 0)]
        first = first[
            first.index.isin(self._kinds.index) & (self.rows["class"][first.index] == coi)
        ]
        # An octave, or twice the duration, is one step apart, and another kind is four.
        sizes = np.log2([first["end_s"] - first["start_s"], first["low_hz"] + 20, first["high_hz"]])
        points = np.vstack([sizes, *(2 * (first["kind"] == kind) for kind in KINDS)]).T
        apart = cdist(points, points[:: 1 + len(points) // 200], "cityblock")
        ranked = first.assign(oddness=np.median(apart, 1) if len(first) else 0.0)
        ranked = ranked.sort_values(["oddness", "share"], ascending=[True, False])
        typical = ranked[: min(n, -(-len(ranked) // 2))]
        odd = ranked[len(typical) :].query("oddness >= 1")[::-1][:n]
        return pd.concat([typical.assign(role="typical"), odd.assign(role="odd")])

    def confusions(self, classes: Collection[str]) -> pd.DataFrame:
        """Clips by label and prediction. Labels among the model's `classes` come first on both
        axes, so that the right answers are on the diagonal."""
        clips = self.rows.drop_duplicates("clip").dropna(subset="label")
        counts = clips.groupby(["label", "predicted"]).size().unstack(fill_value=0)
        known = sorted({*counts.index} & {*classes})
        index, columns = (known + sorted({*axis} - {*known}) for axis in counts.axes)
        return counts.reindex(index=index, columns=columns, fill_value=0)

    def in_bin(self, method: str, coi: str | None, score: str, bin_: int) -> list[Case]:
        chosen = self.scores(method, coi)[score]
        chosen = chosen[self._bins(chosen) == bin_]
        return self.cases(_best(chosen, self.features["p_original"][chosen]))

    def in_band(self, method: str, coi: str, band: int) -> list[Case]:
        """The clips that pull the class's profile furthest in that band, each with the feature
        that does most of it."""
        rows: Ints = np.flatnonzero(self._rows(method, coi))
        values = self._profiles[rows, band]
        rows = _best(rows, values if values.sum() >= 0 else -values)
        return self.cases(self._first[rows] + self._band_feature[rows, band])

    def in_silence(self, method: str, coi: str) -> list[Case]:
        """The clips with the most support from near-silent cells."""
        rows: Ints = np.flatnonzero(self._rows(method, coi))
        rows = _best(rows, self.rows["silent_support"].to_numpy()[rows])
        spans = [slice(self._first[row], self._first[row + 1]) for row in rows]
        factors = "influence", "near_silent", "area", "weight"
        products = (np.prod([self.features[name][at] for name in factors], 0) for at in spans)
        return self.cases([at.start + p.argmax() for at, p in zip(spans, products, strict=True)])

    def in_confusion(self, method: str, label: str, predicted: str) -> list[Case]:
        """The surest first, each with its most supportive feature."""
        pair = (self.rows["label"] == label) & (self.rows["predicted"] == predicted)
        rows = np.flatnonzero(self._rows(method, None) & pair.to_numpy(bool, na_value=False))
        return self._of_kind(_best(rows, self.rows["p_predicted"].to_numpy()[rows]), None)

    def in_kind(self, coi: str, kind: str) -> list[Case]:
        """The clips in which that kind of sound has the most of the class's support."""
        shares = self._kinds[kind]
        shares = shares[(shares > 0) & (self.rows["class"][shares.index] == coi)]
        return self._of_kind(_best(shares.index.to_numpy(), shares.to_numpy()), kind)

    def in_clips(self, method: str, clips: Sequence[str], kind: str | None = None) -> list[Case]:
        """Those clips, at their strongest sound of that kind or else their strongest feature."""
        rows = self.rows["clip"][self._rows(method, None)]
        by_name = pd.Series(rows.index, rows.array)
        return self._of_kind(by_name[[c for c in clips if c in by_name]].to_numpy(), kind)

    def _of_kind(self, rows: Ints, kind: str | None) -> list[Case]:
        """For each row, its strongest sound of that kind, or else whatever is its strongest."""
        chosen = []
        for row in rows:
            at = np.arange(self._first[row], self._first[row + 1])
            own = self.sounds.loc[row:row]
            if len(own):
                best = own["feature"].iloc[(own["kind"] == kind).argmax()]
                at = at[self.features["feature"][at] == best]
            chosen.append(at[self.features["influence"][at].argmax()])
        return self.cases(chosen)

    @cached_property
    def _kinds(self) -> pd.DataFrame:
        """(rows, kinds) shares of the support, where some sound carries the class."""
        sounds = self.sounds[self.sounds["supporting"].groupby(level=0).transform("any")]
        support = pd.DataFrame({kind: sounds["kind"] == kind for kind in KINDS})
        sums = support.mul(sounds["share"].clip(lower=0), axis=0).groupby(level=0).sum()
        return sums.div(sums.sum(axis=1), axis=0).dropna()

    def cases(self, features: Sequence[int] | Ints) -> list[Case]:
        rows = self.rows.iloc[self.row[features]].to_dict("records")
        own = ("patch", "feature", "npir", "start_s")
        return [
            Case(
                clip=row["clip"],
                method=row["method"],
                coi=row["class"],
                label=None if pd.isna(row["label"]) else row["label"],
                predicted=row["predicted"],
                **{name: self.features[name][at].item() for name in own},
            )
            for at, row in zip(features, rows, strict=True)
        ]

    def _rows(self, method: str, coi: str | None) -> Mask:
        chosen = self.rows["method"] == method
        return np.asarray(chosen if coi is None else chosen & (self.rows["class"] == coi), bool)

    def _features(self, method: str, coi: str | None) -> Ints:
        return np.flatnonzero(self._rows(method, coi).repeat(np.diff(self._first)) & self._heard)

    def _weights(self, features: Ints) -> Floats:
        return np.asarray(self.features["weight"][features], np.float64)

    def _mean(self, values: Any, features: Ints) -> float:
        return float(np.average(values, weights=self._weights(features))) if len(values) else np.nan

    def _bins(self, features: Ints) -> Ints:
        last = len(BINS) - 2
        npir = self.features["npir"][features]
        bins: Ints = np.minimum(((npir + 1) * ((last + 1) / 2)).astype(int), last)
        return bins


def _best(things: Ints, merit: Floats) -> Ints:
    return things[np.argsort(-merit, kind="stable")[:_MAX_CASES]]
