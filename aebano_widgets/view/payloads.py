"""An explanation as the plain data that the browser draws and plays."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Mask
from ..audio.clip import Patch
from ..audio.resynthesis import Resynthesis
from ..engine.engine import Engine
from ..engine.explanation import Explanation
from ..engine.methods import METHODS
from ..engine.options import MAX_FEATURES
from ..engine.perturbations import PERTURBATIONS, Mute
from ..engine.results import Effect, PatchResult
from ..engine.scores import squash
from . import protocol
from .headline import headline
from .protocol import Chosen, pack
from .time_axis import TimeAxis

# Stems of a window of minutes would be hundreds of megabytes in one message.
_MOST_STEM_SAMPLES = 8_000_000


def catalog(e: Explanation, *, has_kernel: bool) -> protocol.Catalog:
    """What there is to choose from without the model: only what was explained."""
    return protocol.Catalog(
        classifier=e.classifier_name,
        description="",
        labels=list(e.labels),
        methods=[_choice(METHODS[e.method])],
        perturbations=[_choice(PERTURBATIONS[e.perturbation])],
        most_features=MAX_FEATURES,
        clips=[e.name],
        has_model=False,
        has_kernel=has_kernel,
    )


def live_catalog(engine: Engine, clips: list[str]) -> protocol.Catalog:
    """What there is to choose from with the model."""
    return protocol.Catalog(
        classifier=engine.classifier.name,
        description=engine.classifier.description,
        labels=engine.classifier.labels,
        methods=[_choice(method, method.unavailable) for method in engine.methods()],
        perturbations=[*map(_choice, PERTURBATIONS.values())],
        most_features=MAX_FEATURES,
        clips=clips,
        has_model=True,
        has_kernel=True,
    )


def controls(e: Explanation) -> dict[str, Any]:
    """The values of the controls that gave the explanation."""
    names = "method", "max_features", "perturbation", "k"
    return {"coi": e.label} | {name: getattr(e.settings, name) for name in names}


def time_axis(e: Explanation) -> TimeAxis:
    return TimeAxis(e.frontend, e.span, len(e.patches[0].level), e.patches[-1].frames.stop)


def sheet(
    e: Explanation, key: str, time: TimeAxis, enhance: Callable[[Floats], Floats] | None = None
) -> protocol.Sheet:
    """The explanation's spectrogram, on the axis of the recording that it is part of."""
    enhanced = None
    if enhance:
        cells = e.joined(enhance(np.stack([patch.cells for patch in e.patches])))
        enhanced = pack(grey_levels(cells, cells))
    return protocol.Sheet(
        id=key,
        name=e.name,
        duration_s=e.excerpt.n_samples / e.sr,
        **time.axis,
        start_s=float(e.frame_edges_s[0]),
        step_s=e.frontend.frame_s,
        edges_hz=e.frontend.edges_hz.tolist(),
        levels=pack(grey_levels(e.spectrogram, e.spectrogram)),
        enhanced=enhanced,
        patches=[_span(e, patch) for patch in e.patches],
    )


def snapshot(e: Explanation, sheet_key: str, request: int) -> protocol.Snapshot:
    """The maps and scores of the patches that are done."""
    patches = [_scores(e, result, sheet_key) for result in e.results]
    return protocol.Snapshot(
        request=request,
        sheet=sheet_key,
        label=e.label,
        method=e.method,
        perturbation=e.perturbation,
        probabilities=e.clip_probabilities.tolist(),
        feature_map=pack(e.feature_map.astype(np.uint8)),
        patches=patches,
        finished=e.finished,
        sentence=headline(e, patches) if e.finished else "",
        mean_npirp=e.mean_npirp,
        notes=e.notes,
    )


def sound(e: Explanation, sheet_key: str, *, compact: bool = False) -> protocol.Sound:
    samples = protocol.pack_samples(e.sound, compact=compact)
    return protocol.Sound(sheet=sheet_key, sr=e.sr, first=e.first_sample, samples=samples)


def no_effect(request: int, chosen: Chosen, message: str = "") -> protocol.Effect:
    """An answer about a selection that holds nothing but `message`."""
    return protocol.Effect(
        request=request,
        selected=list(chosen.selected),
        box=chosen.box,
        top=chosen.top,
        patches=[],
        mean=None,
        cells=None,
        p_kept=None,
        column=0,
        levels=None,
        part=None,
        message=message,
    )


def effect(
    e: Explanation,
    request: int,
    chosen: Chosen,
    cells: Mask,
    ask: Callable[[Explanation, Mask], Effect] | None,
) -> protocol.Effect:
    """The spectrogram with `cells` perturbed and, if there is a model to `ask`, their scores."""
    touched = e.masks(cells)
    if not touched:
        return no_effect(request, chosen, "It holds no cell of what is explained.")
    answer = no_effect(request, chosen)
    columns = slice(e.columns(touched[0].patch).start, e.columns(touched[-1].patch).stop)
    answer["column"] = columns.start
    answer["levels"] = pack(grey_levels(e.perturbed_spectrogram(cells)[:, columns], e.spectrogram))
    if not chosen.selected or any(_too_large(e, one.result) for one in touched):
        first = _span(e, touched[0].patch)["samples"][0]
        stop = _span(e, touched[-1].patch)["samples"][1]
        only, change = e.audio(cells), e.audio(cells, "perturbed") - e.sound
        region = slice(first - e.first_sample, stop - e.first_sample)
        answer["part"] = protocol.pack_part(first, only[None, region], change[None, region])
    if ask:
        joint = ask(e, cells)
        answer["mean"], answer["patches"] = _joint(joint), [*map(_joint, joint.parts)]
    if chosen.top:
        answer["cells"] = pack(cells.view(np.uint8))
        answer["p_kept"] = ask(e, ~cells).p_perturbed if ask and not cells.all() else None
    return answer


def grey_levels(cells: Floats, reference: Floats) -> NDArray[np.uint8]:
    """Cells from 0 to 255, on a scale that a few extremes of `reference` do not stretch."""
    low, high = np.percentile(reference, [1, 99.95])
    if high <= low:
        low, high = reference.min(), max(reference.max(), reference.min() + 1)
    scaled: NDArray[np.uint8] = np.clip(255 * (cells - low) / (high - low), 0, 255).astype(np.uint8)
    return scaled


def _choice(offered: Any, unavailable: str | None = None) -> protocol.Choice:
    return protocol.Choice(
        name=offered.name, title=offered.title, summary=offered.summary, unavailable=unavailable
    )


def _span(e: Explanation, patch: Patch) -> protocol.PatchSpan:
    own, columns = Resynthesis.in_file(e.excerpt, patch), e.columns(patch)
    first = max(own.first_sample, e.first_sample)
    stop = min(own.first_sample + own.n_samples, e.first_sample + len(e.sound))
    return protocol.PatchSpan(
        index=patch.index, columns=(columns.start, columns.stop), samples=(first, stop)
    )


def _joint(joint: Effect) -> protocol.JointChange:
    return protocol.JointChange(
        index=joint.patch or 0,
        p_original=joint.p_original,
        p_perturbed=joint.p_perturbed,
        npir=joint.npir,
        npirp=joint.npirp,
        log_odds_drop=joint.log_odds_drop,
    )


def stem_samples(e: Explanation, result: PatchResult) -> int:
    """How many samples a patch's stems hold together."""
    return len(result.npir) * len(result.feature_map) * e.frontend.hop


def _too_large(e: Explanation, result: PatchResult) -> bool:
    return stem_samples(e, result) > _MOST_STEM_SAMPLES


def _scores(e: Explanation, result: PatchResult, sheet_key: str) -> protocol.PatchScores:
    flags = ["saturated", "improbable", "padded", *(["quiet"] * (e.perturbation == Mute.name))]
    # All that the patch's stems depend on, so the browser keeps them across other changes.
    source = f"{sheet_key} {result.index} {e.perturbation} {e.settings.seed}".encode()
    part = hashlib.blake2b(source + result.feature_map.tobytes(), digest_size=8).hexdigest()
    columns = result.p_perturbed, result.npir, result.npirp, result.log_odds_drop
    rows = np.column_stack([*columns, result.influence, squash(result.log_odds_drop)]).tolist()
    return protocol.PatchScores(
        index=result.index,
        k=result.k,
        p_original=result.p_original,
        flags=["silent"] if result.silent else [f for f in flags if getattr(result, f)],
        spreads=list(result.spreads.items()),
        features=[
            protocol.Feature(
                p_perturbed=p,
                npir=npir,
                npirp=npirp,
                log_odds_drop=drop,
                tint={"auto": influence, "npir": npir, "log_odds": squashed},
            )
            for p, npir, npirp, drop, influence, squashed in rows
        ],
        part="" if _too_large(e, result) else part,
    )
