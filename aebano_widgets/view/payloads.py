"""An explanation as the plain data that the browser draws and plays."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..arrays import Floats
from ..audio.clip import Clip, Patch, joined
from ..audio.resynthesis import Resynthesis
from ..engine.explanation import Explanation
from ..engine.features import Selection
from ..engine.methods import find_method
from ..engine.options import MAX_FEATURES, SETTINGS
from ..engine.perturbations import PERTURBATIONS, Mute
from ..engine.results import Effect, PatchResult
from ..engine.target import moved, squash
from . import protocol
from .protocol import SHARED, Chosen, Range, pack
from .time_axis import TimeAxis

# Stems of a window of minutes would be hundreds of megabytes in one message.
_MOST_STEM_SAMPLES = 8_000_000
_CHANGE = tuple(protocol.Change.__annotations__)


def choice(offered: Any, unavailable: str | None = None) -> protocol.Choice:
    """A method or a perturbation as a menu lists it."""
    return protocol.Choice(
        name=offered.name, title=offered.title, summary=offered.summary, unavailable=unavailable
    )


def catalog(e: Explanation, *, has_kernel: bool) -> protocol.Catalog:
    """What there is to choose from without the model: only what was explained."""
    return protocol.Catalog(
        classifier=e.classifier_name,
        description="",
        labels=list(e.labels),
        methods=[choice(find_method(e.method))],
        perturbations=[choice(PERTURBATIONS[e.perturbation])],
        most_features=MAX_FEATURES,
        clips=[e.name],
        has_model=False,
        has_kernel=has_kernel,
    )


def controls(e: Explanation) -> dict[str, Any]:
    """The values of the controls that gave the explanation."""
    settings = {name: getattr(e.settings, name) for name in SETTINGS}
    return settings | {"coi": e.label, "rather_than": e.rival}


def spectrogram(
    clip: Clip,
    patches: Sequence[Patch],
    key: str,
    time: TimeAxis,
    enhance: Callable[[Floats], Floats] | None = None,
) -> protocol.Spectrogram:
    """Successive patches, on the axis of the recording that they are part of."""

    def levels(windows: Sequence[Floats] | Floats) -> protocol.Packed:
        cells = joined(patches, windows).T
        return pack(grey_levels(cells, cells))

    windows, start = [patch.cells for patch in patches], patches[0].frames.start
    return protocol.Spectrogram(
        id=key,
        name=clip.name,
        duration_s=clip.duration,
        whole=time.whole,
        **time.axis,
        start_s=float(clip.frontend.seconds(start)),
        step_s=clip.frontend.frame_s,
        edges_hz=clip.frontend.edges_hz.tolist(),
        levels=levels(windows),
        enhanced=levels(enhance(np.stack(windows))) if enhance else None,
        patches=[
            protocol.PatchSpan(
                index=patch.index,
                columns=(patch.frames.start - start, patch.frames.stop - start),
                samples=_samples(clip, patches, patch),
            )
            for patch in patches
        ],
    )


def audio(
    clip: Clip, patches: Sequence[Patch], key: str, *, compact: bool = False
) -> protocol.Audio:
    """The sound of those patches, which is that of their explanation."""
    first, stop = _heard(clip, patches)
    samples = protocol.pack_samples(clip.sound.read(first, stop), compact=compact)
    return protocol.Audio(spectrogram=key, sr=clip.sr, first=first, samples=samples)


def snapshot(
    e: Explanation, key: str, asked: Mapping[str, Any], request: int = 0, number: int = 0
) -> protocol.Snapshot:
    """The maps and scores so far, over the spectrogram with that key."""
    return protocol.Snapshot(
        id=number,
        request=request,
        spectrogram=key,
        asked=dict(asked),
        label=e.label,
        rather_than=e.rival,
        method=e.method,
        perturbation=e.perturbation,
        probabilities=e.clip_probabilities.tolist(),
        by_sounds=find_method(e.method).whole_range,
        by_levels=not e.findings and any(result.relevance is not None for result in e.results),
        feature_map=pack(e.feature_map.astype(np.uint8)),
        influence=pack(np.round(127 * e.influence).astype(np.int8), 1 / 127),
        patches=[_scores(e, result, key) for result in e.results],
        features=_features(e, key),
        supporting=e.supporting,
        opposing=e.opposing,
        curve=_points(*e.curve),
        finished=e.finished,
        sentence=e.headline if e.finished else "",
        mean_npirp=e.mean_npirp,
        notes=e.notes,
    )


def no_effect(number: int, chosen: Chosen, message: str = "") -> protocol.Effect:
    """An answer about a selection in that snapshot which holds nothing but `message`."""
    return protocol.Effect(
        snapshot=number,
        selected=list(chosen.selected),
        box=chosen.box,
        top=chosen.top,
        joint=None,
        patches=[],
        probabilities=[],
        curve=[],
        cells=None,
        p_kept=None,
        column=0,
        levels=None,
        part=None,
        message=message,
    )


def effect(
    e: Explanation,
    number: int,
    chosen: Chosen,
    selection: Selection,
    ask: Callable[[Explanation, Selection], Effect] | None,
) -> protocol.Effect:
    """The spectrogram with a selection perturbed and, if there is a model to `ask`, its scores."""
    touched = e.masks(selection)
    if not touched:
        return no_effect(number, chosen, "It holds no cell of what is explained.")
    answer = no_effect(number, chosen)
    ends = touched[0].patch, touched[-1].patch
    columns = slice(e.columns(ends[0]).start, e.columns(ends[1]).stop)
    answer["column"] = columns.start
    perturbed = e.perturbed_spectrogram(selection)[:, columns]
    answer["levels"] = pack(grey_levels(perturbed, e.spectrogram))
    by_sound = _sent_by_sound(e) and all(isinstance(one, int) for one in chosen.selected)
    if not chosen.selected or (
        not by_sound and any(_kernel_mixes(e, one.result) for one in touched)
    ):
        answer["part"] = mixed(e, selection)
    if ask:
        joint = ask(e, selection)
        answer["joint"] = _change(joint)
        for part in () if e.findings else joint.parts:
            answer["patches"].append({**_change(part), "index": part.patch or 0})
        if joint.probabilities is not None and joint.curve is not None:
            answer["probabilities"] = joint.probabilities.tolist()
            answer["curve"] = _points(e.curve[0], joint.curve)
    if chosen.top:
        cells = np.asarray(selection)
        answer["cells"] = pack(cells.view(np.uint8))
        answer["p_kept"] = ask(e, ~cells).p_perturbed if ask and not cells.all() else None
    return answer


def mixed(e: Explanation, selection: Selection) -> protocol.Part:
    """A selection's sound as one stem, without the silence at its ends."""
    rows = e.listening.mix(selection, True, False)
    heard = np.asarray(rows.any(axis=0))
    first, stop = int(heard.argmax()), len(heard) - int(heard[::-1].argmax())
    return protocol.pack_part(e.first_sample + first, *rows[:, None, first:stop])


def grey_levels(cells: Floats, reference: Floats) -> NDArray[np.uint8]:
    """Cells from 0 to 255, on a scale that a few extremes of `reference` do not stretch."""
    low, high = np.percentile(reference, [1, 99.95])
    if high <= low:
        low, high = reference.min(), max(reference.max(), reference.min() + 1)
    scaled: NDArray[np.uint8] = np.clip(255 * (cells - low) / (high - low), 0, 255).astype(np.uint8)
    return scaled


def stem_samples(e: Explanation, result: PatchResult) -> int:
    """How many samples a patch's stems hold together."""
    return len(result.npir) * len(result.feature_map) * e.frontend.hop


def _heard(clip: Clip, patches: Sequence[Patch]) -> tuple[int, int]:
    return clip.heard(range(patches[0].frames.start, patches[-1].frames.stop))


def _samples(clip: Clip, patches: Sequence[Patch], patch: Patch) -> tuple[int, int]:
    """Where the stems of one of the patches can be heard."""
    own, (first, stop) = Resynthesis.in_file(clip.sound, patch), _heard(clip, patches)
    return max(own.first_sample, first), min(own.first_sample + own.n_samples, stop)


def _points(times: Floats, p: Floats) -> list[Range]:
    return list(zip(times.tolist(), p.tolist(), strict=True))


def _change(effect: Effect) -> protocol.Change:
    return cast(protocol.Change, {name: getattr(effect, name) for name in _CHANGE})


def _kernel_mixes(e: Explanation, result: PatchResult) -> bool:
    """Whether the stems are too much to send. A sound needs those of every patch."""
    many = bool(e.findings) and len(e.patches) > SHARED["patches_sent_ahead"]
    return many or stem_samples(e, result) > _MOST_STEM_SAMPLES


def _sent_by_sound(e: Explanation) -> bool:
    """Whether each whole sound has a part of its own, as the patches have none."""
    return (
        bool(e.findings)
        and _kernel_mixes(e, e.results[0])
        and 2 * len(e.sound) <= _MOST_STEM_SAMPLES
    )


def _digest(e: Explanation, key: str, results: Sequence[PatchResult]) -> str:
    """Of all that those patches' stems depend on, so that they outlast other changes."""
    source = key, results[0].index, len(results[0].npir), e.perturbation, e.settings.seed
    maps = [ids.tobytes() for r in results for ids in (r.feature_map, r.beneath) if ids is not None]
    return hashlib.sha256(b"".join([repr(source).encode(), *maps])).hexdigest()[:16]


def _scores(e: Explanation, result: PatchResult, key: str) -> protocol.PatchScores:
    flags = ["saturated", "improbable", "padded", *(["quiet"] * (e.perturbation == Mute.name))]
    return protocol.PatchScores(
        index=result.index,
        k=result.k,
        p_original=result.p_original,
        flags=["silent"] if result.silent else [f for f in flags if getattr(result, f)],
        spreads=[] if e.findings else list(result.spreads.items()),
        part="" if _kernel_mixes(e, result) else _digest(e, key, [result]),
    )


def _features(e: Explanation, key: str) -> list[protocol.Feature]:
    features: list[protocol.Feature] = []

    def add(
        name: protocol.FeatureId,
        scores: Sequence[float],
        box: protocol.Box,
        influence: float | Floats,
        sound: protocol.Sound | None = None,
    ) -> None:
        change = cast(protocol.Change, dict(zip(_CHANGE, map(float, scores), strict=True)))
        squashed = float(squash(np.asarray(change["log_odds_drop"])))
        tint = {"auto": float(influence), "npir": change["npir"], "log_odds": squashed}
        features.append({**change, "id": name, "box": box, "tint": tint, "sound": sound})

    if e.findings:
        whole = _digest(e, key, e.results) if _sent_by_sound(e) else ""
        for number, s in enumerate(e.findings.sounds, 1):
            scores = e.findings.p_original, s.p_without, s.npir, s.npirp, s.log_odds_drop
            sound = protocol.Sound(
                kind=s.kind, share=s.share, p_alone=s.p_alone, part=whole and f"{whole} {number}"
            )
            box = s.start_s, s.end_s, s.low_hz, s.high_hz
            add(number, scores, box, moved(np.asarray(s.share)), sound)
        return features
    hz = e.frontend.edges_hz.tolist()
    for patch, r in e.done:
        times, influence = e.frame_edges_s[e.columns(patch).start :], r.influence
        for i, (frames, bands) in enumerate(ndimage.find_objects(r.feature_map)):
            scores = r.p_original, r.p_perturbed[i], r.npir[i], r.npirp[i], r.log_odds_drop[i]
            start, end = times[[frames.start, frames.stop]].tolist()
            add(
                (r.index, i + 1),
                scores,
                (start, end, hz[bands.start], hz[bands.stop]),
                influence[i],
            )
    return features
