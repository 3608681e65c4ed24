"""Explaining one clip, once or again and again."""

import threading
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Mask
from ..audio import demo
from ..audio.clip import Clip
from ..audio.frontend import Frontend
from ..audio.recording import Audio
from ..errors import ModelChangedError, ModelError, SettingError, whole
from ..models.classifier import Classifier
from ..models.outputs import Scores
from .cache import Cache
from .explanation import Explanation
from .features import Selection
from .job import Job, resolve
from .methods import METHODS
from .methods.bands import TimeBands
from .methods.own_map import OwnMap
from .options import OPTIONS, READING, SETTINGS, Reading, split, takes
from .perturbations import find_perturbation
from .prober import CACHE_MB, Checkpoint, Prober
from .questions import Flip, effect, flip
from .results import Effect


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
        from ..models.zoo.classifiers import esc10

        return esc10()
    if not isinstance(classifier, Classifier):
        raise ModelError(
            f"Expected an aw.Classifier, not {type(classifier).__name__}. Wrap the model: "
            "aw.Classifier(model, frontend=...) or aw.Classifier.from_waveform(...)."
        )
    return classifier


def open_clip(audio: Audio | Clip | None, frontend: Frontend, reading: Reading) -> Clip:
    """The audio, or the demo scene for None, as that front end's clip. No model is needed."""
    if isinstance(audio, Clip):
        return audio
    if audio is not None:
        clip = Clip.open(audio, frontend, sr=reading.sr, channel=reading.channel, tail=reading.tail)
    else:
        clip = Clip.open(demo.scene(), frontend, sr=demo.SR, tail=reading.tail)
        clip.name = "Demo scene"
    return clip.cut(reading.start, reading.end)


class Engine:
    """One clip under one classifier. It remembers the model's answers, so that another class,
    fewer features or an earlier method need few passes or none. If the model is changed, as by
    more training, it notices and forgets them.

    The arguments are those of `explain`; `cache_mb` bounds the memory for those answers.
    """

    @takes(*READING)
    def __init__(
        self,
        audio: Audio | Clip | None = None,
        classifier: Classifier | None = None,
        *,
        cache_mb: float = CACHE_MB,
        **options: Any,
    ) -> None:
        reading = Reading(**split(options, READING)[0])
        self.classifier = or_bundled(classifier)
        self.clip = self.classifier.meet(open_clip(audio, self.classifier.frontend, reading))
        self.span = self.clip.span(reading.start, reading.end)
        """The patches that are explained unless a request names others."""
        self._own_map = None
        if reading.relevance is not None:
            self._own_map = OwnMap.fitted(reading.relevance, self.clip, self.span)
        self._cache_mb, self._lock = cache_mb, threading.Lock()
        self._caches: dict[Hashable, Cache] = {}
        self._version = 0
        self._witness: Floats | None = None
        self._state: Any = None

    @takes(*SETTINGS)
    def explain(
        self,
        *,
        start: float | None = None,
        end: float | None = None,
        progress: bool = True,
        **options: Any,
    ) -> Explanation:
        """An explanation, as `aw.explain` gives it."""
        return self.start(start=start, end=end, **options).finish(progress=progress)

    def start(
        self,
        *,
        start: float | None = None,
        end: float | None = None,
        patches: range | None = None,
        checkpoint: Checkpoint = None,
        **options: Any,
    ) -> Job:
        """An explanation to compute step by step.

        `patches` names the range by number, in place of `start` and `end`. `checkpoint` is called
        before each model batch, and may raise to abandon the job.
        """
        if isinstance(pins := options.get("k"), Mapping):
            for patch in pins:
                whole("A patch in k", patch, 0, self.clip.n_patches - 1)
        if self._own_map and options.get("method") is None:
            options["method"] = OwnMap.name
        clip, span = self.clip, self.span
        if start is not None or end is not None:
            clip = clip.cut(start, end)
            span = clip.span(start, end)
        clip.check_size()
        version = self.version(clip, span)

        def verify() -> None:
            if self.version() != version:
                raise ModelChangedError(
                    "The model changed while it was explained. Ask again. If it always does, it "
                    "scores by chance: put it in inference mode, so that dropout is off."
                )

        return Job(self._prober(clip, patches or span, checkpoint), options, self._own_map, verify)

    def version(self, clip: Clip | None = None, span: range | None = None) -> int:
        """A number that rises when the model has changed. A function takes two passes to tell,
        on a sound from the first range that was asked about."""
        with self._lock:
            state: Any = self.classifier.stamp()
            if state is None:
                witnesses = self._witnesses(clip or self.clip, span or self.span)
                state = self.classifier.scores(self.classifier.run(witnesses)).log_odds
                same = self._state is None or np.allclose(state, self._state, rtol=1e-4, atol=1e-4)
            else:
                same = self._state in (None, state)
            if not same:
                self._caches, self._version = {}, self._version + 1
            if not same or self._state is None:
                self._state = state
            return self._version

    @property
    def prober(self) -> Prober:
        return self._prober(self.clip, self.span)

    def predict(self, patches: range | None = None) -> Scores:
        """(patches, classes) scores of the unperturbed patches."""
        self.version()
        return self.prober.predict(self.clip.tiles(self.span if patches is None else patches))

    def inputs(self) -> Floats:
        """What the model is given for each patch, before `prepare`: (patches, frames, bands), or
        (patches, samples). A map of that shape can be passed as `relevance`."""
        return self.clip.inputs(self.clip.tiles(self.span))

    def probe(
        self,
        patch: int,
        masks: Mask | Sequence[Mask],
        perturbation: str | None = None,
        **draws: int,
    ) -> Floats:
        """(n, classes) probabilities with the cells of each (bands, frames) mask perturbed.

        A mask covers the patch's own columns of `Explanation.spectrogram`. The perturbation is by
        default that of the thesis's methods, and takes `repeats` and `seed`.
        """
        self.version()
        index = whole("patch", patch, 0, self.clip.n_patches - 1)
        prober = self._prober(
            self.clip, self.span if index in self.span else range(index, index + 1)
        )
        cut, given = prober.patch(index), np.asarray(masks, bool)
        if given.ndim != 3 or given.shape[1:] != cut.shape[::-1] or not len(given):
            raise SettingError(
                f"masks must be (n, bands, frames) with {cut.shape[::-1]} each, not {given.shape}."
            )
        s = resolve(prober, {"method": TimeBands.name, "perturbation": perturbation, **draws})
        how = find_perturbation(s.perturbation), s.repeats, s.seed
        return prober.probe(cut, given.swapaxes(1, 2), *how).probabilities

    def effect(self, explanation: Explanation, selection: Selection) -> Effect:
        """What perturbing several features, or any mask, does at once: asked of the model."""
        return effect(self._prober_of(explanation), explanation, selection)

    def flip(
        self,
        explanation: Explanation,
        to: str | int | None = None,
        *,
        checkpoint: Checkpoint = None,
    ) -> Flip | None:
        """The least sound to remove so that another class wins, or the class `to`; for a
        detector, so that it crosses 0.5. None if no set of sounds was found that does.

        The model confirms it on the samples of `explanation.audio(flip.selection, "perturbed")`.
        """
        return flip(self._prober_of(explanation, checkpoint), explanation, to)

    def methods(self) -> list[MethodChoice]:
        """Every method, with the reason if this classifier cannot use it."""
        return [
            MethodChoice(m.name, m.title, m.summary, m.depends_on_coi, m.unavailable(self.prober))
            for m in (*METHODS.values(), *([self._own_map] if self._own_map else []))
        ]

    def _prober(self, clip: Clip, span: range, checkpoint: Checkpoint = None) -> Prober:
        # To a model of whole clips each range is another clip. Only the last is remembered.
        caches, key = self._caches, (clip.origin, clip.sound.n_samples)
        if key not in caches:
            for other in caches.keys() - {(self.clip.origin, self.clip.sound.n_samples)}:
                del caches[other]
        cache = caches.setdefault(key, Cache(self._cache_mb))
        return Prober(clip, self.classifier, span, cache=cache, checkpoint=checkpoint)

    def _prober_of(self, e: Explanation, checkpoint: Checkpoint = None) -> Prober:
        """For questions about an explanation, which must be of this sound and this very model."""
        clip, excerpt = self.clip, e.excerpt
        if e.frontend == clip.frontend and not e.frontend.frames:
            clip = clip.cut(e.first_sample / e.sr, excerpt.n_samples / e.sr)
        ours = clip.sound.read(excerpt.first, excerpt.first + len(excerpt.samples))
        if e.frontend == clip.frontend and not np.allclose(ours, excerpt.samples, atol=1e-5):
            raise SettingError(
                f"The explanation is of other sound ({e.name!r}) than this Engine's "
                f"({clip.name!r}). Ask an Engine of its own clip."
            )
        span = e.span if e.separation is None else clip.patches_of(e.separation.frames)
        self.version(clip, span)
        prober = self._prober(clip, span, checkpoint)
        check_classifier(prober, e)
        return prober

    def _witnesses(self, clip: Clip, span: range) -> Floats:
        """Two inputs whose scores show whether a function is still the same."""
        if self._witness is None:
            windows = clip.tiles(span)
            some = clip.inputs(windows[:: -(-len(windows) // 6)])
            liveliest = some[some.reshape(len(some), -1).std(axis=1).argmax()]
            self._witness = np.stack([liveliest, np.flip(liveliest)])
        return self._witness.copy()


def check_classifier(prober: Prober, e: Explanation) -> None:
    """Refuse a classifier that does not reproduce the explanation's scores."""
    classifier = prober.classifier
    if classifier.frontend_for(e.excerpt.n_samples) != e.frontend:
        difference = "another front end"
    elif tuple(classifier.labels) != e.labels:
        difference = "other labels"
    else:
        now = prober.predict([patch.window for patch in e.patches]).probabilities
        # Wide enough for another machine's rounding; relative, as saturated models differ there.
        if np.allclose(now, e.probabilities, rtol=0.02, atol=1e-6):
            return
        difference = "other probabilities for this sound"
    raise ModelChangedError(
        f"The explanation was made with another classifier: {classifier.name!r} has "
        f"{difference}. Use the one that it explains ({e.classifier_name!r}, as it was then), or "
        "explain the clip again."
    )


@takes(*OPTIONS)
def explain(
    audio: Audio | None = None,
    classifier: Classifier | None = None,
    *,
    progress: bool = True,
    **options: Any,
) -> Explanation:
    """Explain what a classifier heard in a clip.

    Args:
        audio: A path, a binary file, or an array with `sr`. None is the demo scene.
        classifier: None is the bundled one, which knows ten sounds.
        progress: Show a progress bar if the work takes more than three seconds.

    Raises:
        AebanoError: For audio, a model or an option that cannot be used.
    """
    reading, settings = split(options, READING, SETTINGS)
    return Engine(audio, classifier, **reading).explain(progress=progress, **settings)
