"""One model's cases, with its maps and their scores kept on disk as they are computed."""

import hashlib
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from aebano_widgets.files import atomic

from ..peers import PEERS
from . import cases
from .maps import makers
from .measures import score


class Study:
    """The peers' maps are computed once. Ours are computed anew, unless `resume` is set."""

    def __init__(self, classifier, data, folds, windows, mixtures, cache, resume=False):
        self.classifier, self.makers, self._resume = classifier, makers(classifier), resume
        self._clips = cases.read(data, folds, classifier)
        self.windows = cases.recognised(self._clips, classifier, windows)
        self.mixtures = cases.mixtures(self._clips, classifier, mixtures)
        weights = b"".join(array.tobytes() for array in classifier.model.get_weights())
        self._folder = Path(cache) / hashlib.sha256(weights).hexdigest()[:12]
        self._fresh = set()

    def result(self, name, case, seed=0):
        """The `map` and, for seed 0, its scores."""
        path = self._folder / name / f"{case.name}.{seed}.npz"
        if not (path.exists() and (self._resume or name in PEERS or path in self._fresh)):
            found = {"map": self.makers[name](case, seed)}
            if not seed:
                other = cases.cells(self.classifier, cases.stranger(self._clips, case))
                found |= score(self.classifier, case, found["map"], other)
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic(path) as file:
                np.savez(file, **found)
            self._fresh.add(path)
        with np.load(path) as saved:
            return dict(saved)

    def scores(self, name, measure):
        """One value for each case."""
        group = self.mixtures if measure == "source" else self.windows
        return np.array([self.result(name, case)[measure] for case in group])

    def agreement(self, name, count):
        """The correlation of the maps for seeds 0 and 1, in each of the first windows."""
        pairs = (
            [self.result(name, case, seed)["map"].ravel() for seed in (0, 1)]
            for case in self.windows[:count]
        )
        return np.array([np.corrcoef(pair)[0, 1] for pair in pairs])

    def steadiness(self, name, count):
        """The same, between a window's map and that of the window made 1% louder."""
        windows = self.windows[:count]
        louder = (self.makers[name](replace(c, samples=1.01 * c.samples)) for c in windows)
        pairs = zip((self.result(name, case)["map"] for case in windows), louder, strict=True)
        return np.array([np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in pairs])

    def cost(self, name, count):
        """A window's forward passes, gradient passes and median seconds, once warm."""
        make, seconds, inside = self.makers[name], [], self.classifier.inside
        make(self.windows[0])
        with (
            patch.object(self.classifier, "run", wraps=self.classifier.run) as forward,
            patch.object(inside, "gradient", wraps=inside.gradient) as backward,
            patch.object(inside, "class_map", wraps=inside.class_map) as mapped,
        ):
            for case in self.windows[:count]:
                start = time.perf_counter()
                make(case)
                seconds.append(time.perf_counter() - start)
        calls = forward.call_args_list, [*backward.call_args_list, *mapped.call_args_list]
        rows = (sum(len(call.args[0]) for call in own) / len(seconds) for own in calls)
        return *rows, float(np.median(seconds))
