"""For a recipe: the network that is trained, what it is fed, and the model that it becomes."""

import hashlib
import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...models.backends.keras.fitting import forward
from ...models.zoo import compact_network, head, scene
from ...models.zoo.blocks import with_scores
from .checkpoints import Checkpoints
from .corpus import in_batches
from .recipes import Recipe


class Networks:
    """Makes a fresh network for each fit of a run."""

    def __init__(self, recipe: Recipe, weights: str | os.PathLike[str] | None) -> None:
        self._recipe = recipe
        self._base = head.backbone(recipe.backbone, weights) if recipe.backbone else None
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
            top = head.network(self._base.output_shape[-1], *size)
            if recipe.frozen:
                return top
            # An earlier fit has tuned the backbone on clips that this one may be tested on.
            self._base.set_weights(self._pretrained)
            return head.joined(self._base, top)
        if recipe.architecture == "compact":
            return compact_network.trainable(*size)
        shape = (recipe.frontend.frames or 0, recipe.frontend.bands)
        return scene.network(shape, *size, gap=recipe.architecture == "cnn_gap")

    def finished(self, trained: Any) -> Any:
        """The Keras model from patches to probabilities."""
        if self._recipe.architecture == "compact":
            return compact_network.folded(trained)
        whole = head.joined(self._base, trained) if self._recipe.frozen else trained
        return with_scores(whole, self._recipe.link)
