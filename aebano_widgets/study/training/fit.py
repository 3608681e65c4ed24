"""A recipe's networks, and one of them trained on one split, an epoch at a time."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...errors import ModelError
from ...models import steps
from ...models.backends.keras.fitting import Fitter, forward
from ...models.outputs import Scores
from ...models.zoo import networks, vggish, yamnet
from ...models.zoo.compact import BACKGROUND
from .augment import Augmenter
from .checkpoints import Checkpoints
from .corpus import Example, in_batches, rows_of, standardiser
from .recipes import Recipe
from .splits import Split

CURVES = ("loss", "accuracy", "held_out_loss", "held_out_accuracy")
_BACKBONES = {"vggish": vggish.network, "yamnet": yamnet.backbone}

# Batch normalisation's running statistics take about this many batches to forget their start.
_SETTLING = 60


class Networks:
    """Makes a fresh network for each fit of a run."""

    def __init__(self, recipe: Recipe, weights: str | os.PathLike[str] | None) -> None:
        self._recipe = recipe
        self._base = _BACKBONES[recipe.backbone](weights) if recipe.backbone else None
        pretrained = self._base.get_weights() if self._base else []
        digest = hashlib.sha256()
        for array in pretrained:
            digest.update(array.tobytes())
        self.digest = digest.hexdigest()
        """Identifies the pretrained weights."""
        self._pretrained = pretrained if recipe.fine_tune else None

    def inputs(
        self,
        patches: Floats,
        checkpoints: Checkpoints,
        watch: Callable[[list[Ints]], Iterable[Ints]],
    ) -> Floats:
        """A row for each patch: itself or, under a frozen backbone, its embedding."""
        if not self._recipe.frozen:
            return patches
        if saved := checkpoints.read("embeddings"):
            return saved["rows"][0]
        embed, batches = forward(self._base), list(in_batches(np.arange(len(patches)), 64))
        rows = np.concatenate([embed(patches[batch]) for batch in watch(batches)])
        checkpoints.write("embeddings", {"rows": [rows]})
        return rows

    def fresh(self, classes: int) -> Any:
        """An untrained network from `inputs` to logits."""
        recipe = self._recipe
        size = (classes, recipe.width, recipe.seed)
        if self._base:
            top = networks.head(self._base.output_shape[-1], *size)
            if recipe.frozen:
                return top
            # An earlier fit has tuned the backbone on clips that this one may be tested on.
            self._base.set_weights(self._pretrained)
            return networks.joined(self._base, top)
        if recipe.architecture == "compact":
            return networks.trainable_compact(*size)
        shape = (recipe.frontend.frames or 0, recipe.frontend.bands)
        return networks.scene(shape, *size, gap=recipe.architecture == "cnn_gap")

    def finished(self, trained: Any) -> Any:
        """The Keras model from patches to probabilities."""
        if self._recipe.architecture == "compact":
            return networks.folded(trained)
        whole = networks.joined(self._base, trained) if self._recipe.frozen else trained
        return networks.with_scores(whole, self._recipe.link)


class Fit:
    """Trains `model`, which maps `inputs` (a row for each patch) to a logit for each label."""

    def __init__(
        self, recipe: Recipe, split: Split, model: Any, inputs: Floats, labels: Sequence[str]
    ) -> None:
        self._recipe, self._split, self._inputs = recipe, split, inputs
        self._rows = rows_of(split.train)
        self._batches = -(-len(self._rows) // recipe.batch_size)
        self.prepare = [standardiser(inputs, self._rows)] if recipe.standardise else []
        self.curves = np.zeros((0, len(CURVES)))
        """(epochs so far, 4), as named by `CURVES`."""
        self._targets = np.eye(len(labels), dtype=np.float32)
        self._classes = np.zeros(len(inputs), np.intp)
        for example in (*split.train, *split.validation, *split.test):
            self._classes[example.rows] = labels.index(example.label)
        self._augmenter = None
        if recipe.augment:
            self._augmenter = Augmenter(
                split.train, inputs, recipe.frontend, self._classes, labels.index(BACKGROUND)
            )
        self._fitter = Fitter(
            model,
            recipe.link,
            learning_rate=recipe.learning_rate,
            weight_decay=recipe.weight_decay,
            anneal_steps=self._batches * recipe.epochs if recipe.anneal else None,
        )

    def run(self, checkpoints: Checkpoints, name: str, known: int, bar: Callable[..., Any]) -> None:
        """Go on from the checkpoint `name` to the last epoch, under a tqdm made by `bar`.

        The model is left as it ended or, given validation clips, as it was at their least loss.
        Held-out accuracy is among the first `known` labels.
        """
        fitter, epochs = self._fitter, self._recipe.epochs
        best: Sequence[Floats] = []
        if saved := checkpoints.read(name):
            fitter.restore(saved["state"])
            self.curves, best = np.asarray(saved["curves"][0], float), saved.get("best", [])
        done = len(self.curves)
        with bar(total=epochs * self._batches, initial=done * self._batches, unit="batch") as shown:
            for epoch in range(done, epochs):
                point = (*self._learn(epoch, shown.update), *self._held_out(known))
                self.curves = np.vstack([self.curves, point])
                if self._split.validation and self.curves[:, 2].argmin() == epoch:
                    best = fitter.model.get_weights()
                state = fitter.state()
                checkpoints.write(name, {"state": state, "curves": [self.curves], "best": best})
                shown.set_postfix(epoch=epoch + 1, loss=point[0], refresh=False)
        if best:
            fitter.model.set_weights(best)

    def scores(self, example: Example) -> Scores:
        """(patches, labels) for one clip."""
        return Scores.of(self._logits(rows_of([example])), self._recipe.link)

    def _learn(self, epoch: int, tick: Callable[[], Any]) -> tuple[float, float]:
        # Seeding each epoch by itself makes a resumed run draw what an unbroken one would.
        random = np.random.default_rng([self._recipe.seed, epoch])
        logits, targets = [], []
        for batch, wanted in self._draw(random):
            logits.append(self._fitter.step(batch, wanted))
            targets.append(wanted)
            tick()
        loss, accuracy = self._measure(np.concatenate(logits), np.concatenate(targets), None)
        if not np.isfinite(loss):
            raise ModelError(f"Training diverged in epoch {epoch + 1}. Lower learning_rate.")
        if epoch + 1 == self._recipe.epochs and not self._recipe.backbone:
            for _ in range(self._recipe.epochs * self._batches, _SETTLING, self._batches):
                for batch, _wanted in self._draw(random):
                    self._fitter.observe(batch)
        return loss, accuracy

    def _held_out(self, known: int) -> tuple[float, float]:
        rows = rows_of(self._split.validation or self._split.test)
        if not len(rows):
            return np.nan, np.nan
        return self._measure(self._logits(rows), self._targets[self._classes[rows]], known)

    def _draw(self, random: np.random.Generator) -> Iterator[tuple[Floats, Floats]]:
        # Even batches: a last one of a patch or two would be all noise to normalise by.
        for rows in np.array_split(random.permutation(self._rows), self._batches):
            if self._augmenter:
                yield self._augmenter.draw(rows, random, len(self._targets))
            else:
                yield self._batch(rows), self._targets[self._classes[rows]]

    def _batch(self, rows: Ints) -> Floats:
        return np.asarray(steps.apply(self.prepare, self._inputs[rows]))

    def _logits(self, rows: Ints) -> Floats:
        return np.concatenate([self._fitter.logits(self._batch(b)) for b in in_batches(rows, 32)])

    def _measure(self, logits: Floats, targets: Floats, known: int | None) -> tuple[float, float]:
        hits = logits[:, :known].argmax(1) == targets.argmax(1)
        return self._fitter.loss(logits, targets), float(hits.mean())
