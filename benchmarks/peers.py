"""LIME, SHAP and Xplique on one log-mel patch, each through its own public interface.

Every function takes `predict`, from float32 (n, frames, bands) to probabilities (n, classes), one
(frames, bands) patch and a class index, and returns a (frames, bands) map. `silence` is the front
end's level for digital silence. They need the environment of `peers-requirements.txt`.
"""

import os

import numpy as np

# LIME has no switch for its progress bar, and tqdm reads this when it is imported.
os.environ["TQDM_DISABLE"] = "1"

BATCH = 64
"""The engine's own batch, so that a model pass costs every tool the same."""


def lime(predict, patch, coi, *, silence, seed=0):
    """1000 samples over about 40 SLIC segments, hidden by the patch's mean."""
    from lime.lime_image import LimeImageExplainer
    from skimage.segmentation import slic

    # SLIC scales the image to 0-1, where its default compactness of 10 gives plain squares.
    segments = slic(patch, 40, 0.1, sigma=1, channel_axis=None, start_label=0)
    explanation = LimeImageExplainer(random_state=seed).explain_instance(
        patch,
        lambda images: predict(images[..., 0]),
        labels=(coi,),
        top_labels=None,
        hide_color=float(patch.mean()),
        num_samples=1000,
        batch_size=BATCH,
        segmentation_fn=lambda _: segments,
    )
    weights = np.zeros(segments.max() + 1)
    for segment, weight in explanation.local_exp[coi]:
        weights[segment] = weight
    return weights[segments]


def shap_partition(predict, patch, coi, *, silence, seed=0):
    """500 evaluations of the Partition explainer, masking with silence."""
    import shap

    image = patch[..., None]
    explainer = shap.PartitionExplainer(
        lambda images: predict(images[..., 0].astype(np.float32))[:, [coi]],
        shap.maskers.Image(np.full_like(image, silence)),
        seed=seed,
    )
    return explainer(image[None], max_evals=500, batch_size=BATCH, silent=True).values[0, ..., 0, 0]


def xplique_occlusion(predict, patch, coi, *, silence, seed=0):
    """Squares of 16 by 16 cells of silence, every 4 cells. Nothing in it is random."""
    from xplique.attributions import Occlusion

    explainer = Occlusion(
        lambda images: predict(np.asarray(images)[..., 0])[:, [coi]].astype(np.float32),
        batch_size=BATCH,
        patch_size=16,
        patch_stride=4,
        occlusion_value=silence,
    )
    maps = explainer(patch[None, ..., None], np.ones((1, 1), np.float32))
    return np.asarray(maps).reshape(patch.shape)


PEERS = {"LIME": lime, "SHAP Partition": shap_partition, "Xplique Occlusion": xplique_occlusion}
