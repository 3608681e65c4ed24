"""Explaining one clip, once or again and again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats, Mask
from ..audio.recording import Audio
from ..errors import ModelError, SettingError, whole
from ..models.classifier import Classifier
from ..models.outputs import Scores
from .default_perturbation import default_perturbation
from .explanation import Explanation
from .features import Selection
from .job import Job
from .methods import DEFAULT_METHOD, METHODS
from .options import Settings
from .prober import CACHE_MB, Prober
from .progress import slow_bar
from .results import Effect
from .scores import npir, npirp


@dataclass(frozen=True)
class MethodChoice:
    """A method as a menu offers it."""

    name: str
    title: str
    summary: str
    depends_on_coi: bool
    unavailable: str | None
    """Why this classifier cannot use it, if it cannot."""


def or_bundled(classifier: Classifier | None) -> Classifier:
    """The classifier, or the bundled one for None."""
    if classifier is None:
        from ..models.zoo.compact import esc10

        return esc10()
    if not isinstance(classifier, Classifier):
        raise ModelError(
            f"Expected an aw.Classifier, not {type(classifier).__name__}. Wrap the model: "
            "aw.Classifier(model, frontend=...) or aw.Classifier.from_waveform(...)."
        )
    return classifier


class Engine:
    """One clip under one classifier. It remembers the model's answers, so that another class,
    fewer features or an earlier method cost no model call.

    The arguments are those of `explain`; `cache_mb` bounds the memory for those answers.
    """

    def __init__(
        self,
        audio: Audio | None = None,
        classifier: Classifier | None = None,
        *,
        sr: int | None = None,
        channel: int | None = None,
        start: float | None = None,
        end: float | None = None,
        tail: str = "cover",
        cache_mb: float = CACHE_MB,
    ) -> None:
        self.classifier = or_bundled(classifier)
        if audio is None:
            from ..audio import demo

            self.clip = self.classifier.open(demo.scene(), sr=demo.SR, tail=tail)
            self.clip.name = "Demo scene"
        else:
            self.clip = self.classifier.open(audio, sr=sr, channel=channel, end=end, tail=tail)
        self.span = self.clip.span(start, end)
        """The patches that are explained unless a request names others."""
        self.prober = Prober(self.clip, self.classifier, cache_mb)

    def explain(
        self,
        *,
        start: float | None = None,
        end: float | None = None,
        progress: bool = True,
        **request: Any,
    ) -> Explanation:
        """An explanation, with the options of `aw.explain`."""
        job = self.start(start=start, end=end, **request)
        for _ in slow_bar(job, len(job), "Explaining", progress):
            pass
        return job.explanation()

    def start(
        self,
        *,
        start: float | None = None,
        end: float | None = None,
        patches: range | None = None,
        checkpoint: Callable[[], object] | None = None,
        **request: Any,
    ) -> Job:
        """An explanation to compute patch by patch.

        `patches` names the range by number, in place of `start` and `end`. `checkpoint` is called
        before each model batch, and may raise to abandon the job.
        """
        span = self.span if start is None and end is None else self.clip.span(start, end)
        if isinstance(pins := request.get("k"), Mapping):
            for patch in pins:
                whole("A patch in k", patch, 0, self.clip.n_patches - 1)
        return Job(self.prober.with_checkpoint(checkpoint), patches or span, request)

    def predict(self, patches: range | None = None) -> Scores:
        """(patches, classes) scores of the unperturbed patches."""
        return self.prober.predict(self.span if patches is None else patches)

    def probe(
        self,
        patch: int,
        masks: Mask | Sequence[Mask],
        perturbation: str | None = None,
        *,
        repeats: int = 1,
        seed: int = 0,
    ) -> Floats:
        """(n, classes) probabilities with the cells of each (bands, frames) mask perturbed.

        A mask covers the patch's own columns of `Explanation.spectrogram`.
        """
        cut = self.prober.patch(whole("patch", patch, 0, self.clip.n_patches - 1))
        given = np.asarray(masks, bool)
        if given.ndim != 3 or given.shape[1:] != cut.shape[::-1] or not len(given):
            raise SettingError(
                f"masks must be (n, bands, frames) with {cut.shape[::-1]} each, not {given.shape}."
            )
        name = perturbation or default_perturbation(self.classifier, self.clip.window)
        settings = Settings(coi=0, perturbation=name, repeats=repeats, seed=seed)
        return self.prober.probe_as(cut, given.swapaxes(1, 2), settings).probabilities

    def effect(self, explanation: Explanation, selection: Selection) -> Effect:
        """What perturbing several features, or any mask, does at once: asked of the model."""
        coi, touched = explanation.coi, explanation.masks(selection)
        if not touched:
            raise SettingError("The selection holds no cell of the explanation.")

        def effect(patch: int | None, before: Floats, after: Floats, drop: Floats) -> Effect:
            p = float(before[coi]), float(after[coi])
            return Effect(
                patch, *p, float(npir(*p)), float(npirp(before, after, coi)), float(drop[coi])
            )

        rows = []
        for patch, _, mask in touched:
            a = self.prober.predict([patch])[0]
            b = self.prober.probe_as(patch, mask[None], explanation.settings)[0]
            rows.append((a.probabilities, b.probabilities, a.log_odds - b.log_odds))
        parts = tuple(effect(p.index, *row) for (p, _, _), row in zip(touched, rows, strict=True))
        mean = np.average(rows, axis=0, weights=[patch.weight for patch, _, _ in touched])
        return replace(effect(None, *mean), parts=parts)

    def methods(self) -> list[MethodChoice]:
        """Every method, with the reason if this classifier cannot use it."""
        return [
            MethodChoice(m.name, m.title, m.summary, m.depends_on_coi, m.unavailable(self.prober))
            for m in METHODS.values()
        ]


def explain(
    audio: Audio | None = None,
    classifier: Classifier | None = None,
    *,
    sr: int | None = None,
    channel: int | None = None,
    start: float | None = None,
    end: float | None = None,
    tail: str = "cover",
    method: str | int = DEFAULT_METHOD,
    coi: str | int | None = None,
    max_features: int = 10,
    k: int | Mapping[int, int] | None = None,
    perturbation: str | None = None,
    repeats: int = 1,
    seed: int = 0,
    layer: str | None = None,
    progress: bool = True,
) -> Explanation:
    """Explain what a classifier heard in a clip.

    Args:
        audio: A path, a binary file, or an array with `sr`. None is the demo scene.
        classifier: None is the bundled one, which knows ten sounds.
        sr: An array's sample rate in Hz.
        channel: The channel to use, from 0, in place of their average.
        start: Seconds from the file's start; the patch that holds this time comes first.
        end: Seconds from the file's start; the patch that holds this time comes last.
        tail: "cover" scores what follows the last whole patch, "drop" leaves it out.
        method: "spectrogram", "single_patch", "frequency_bands", "time_bands", "consensus",
            "cam" or "grad_cam"; or the thesis's id, 0 to 3.
        coi: The class of interest, as a label or an index. By default the top class that is
            not background.
        max_features: Each k from 2 to this (at most 32) is tried, and each patch keeps the one
            whose scores spread most.
        k: One k for every patch, or `{patch: k}` for some.
        perturbation: "mute", "flatten" or "noise". By default "mute", or "flatten" for a model
            that would not notice muting.
        repeats: Draws of `noise` to average.
        seed: For the clusters and for `noise`.
        layer: The layer for "cam" and "grad_cam", in place of the last convolution.
        progress: Show a progress bar if the work takes more than three seconds.

    Raises:
        AebanoError: For audio, a model or an option that cannot be used.
    """
    engine = Engine(audio, classifier, sr=sr, channel=channel, start=start, end=end, tail=tail)
    return engine.explain(
        method=method,
        coi=coi,
        max_features=max_features,
        k=k,
        perturbation=perturbation,
        repeats=repeats,
        seed=seed,
        layer=layer,
        progress=progress,
    )
