"""An explanation as the plain data that the browser draws and plays."""

import hashlib
import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..arrays import Floats, Mask
from ..audio.clip import Patch
from ..audio.resynthesis import Resynthesis
from ..files import atomic
from ..view import protocol, wording
from ..view.page import page
from ..view.protocol import Chosen, pack
from .explanation import Explanation
from .methods import METHODS
from .notes import rests_on_silence
from .perturbations import PERTURBATIONS, Mute
from .results import Effect, PatchResult
from .scores import squash

# Stems of a window of minutes would be hundreds of megabytes in one message.
_MOST_STEM_SAMPLES = 8_000_000


def choices(offered: Iterable[Any]) -> list[protocol.Choice]:
    """Methods or perturbations as the entries of a menu."""
    reasons = [(one, getattr(one, "unavailable", None)) for one in offered]
    return [
        protocol.Choice(
            name=one.name,
            title=one.title,
            summary=one.summary,
            unavailable=reason if isinstance(reason, str) else None,
        )
        for one, reason in reasons
    ]


def catalog(e: Explanation, *, has_kernel: bool) -> protocol.Catalog:
    """What there is to choose from without the model: only what was explained."""
    return protocol.Catalog(
        classifier=e.classifier_name,
        description="",
        labels=list(e.labels),
        methods=choices([METHODS[e.method]]),
        perturbations=choices([PERTURBATIONS[e.perturbation]]),
        clips=[e.name],
        has_model=False,
        has_kernel=has_kernel,
    )


def controls(e: Explanation) -> dict[str, Any]:
    """The values of the controls that gave the explanation."""
    names = "method", "max_features", "perturbation", "k"
    return {"coi": e.label} | {name: getattr(e.settings, name) for name in names}


def sheet(
    e: Explanation, key: str, enhance: Callable[[Floats], Floats] | None = None
) -> protocol.Sheet:
    """The spectrogram and its axes, for a view that is limited to the explanation's range."""
    edges = e.frame_edges_s
    whole = float(edges[0]), float(edges[-1])
    enhanced = None
    if enhance:
        seen = enhance(np.stack([patch.cells for patch in e.patches]))
        cells = np.concatenate([x[p.skip :] for x, p in zip(seen, e.patches, strict=True)]).T
        enhanced = pack(_levels(cells, cells))
    return protocol.Sheet(
        id=key,
        name=e.name,
        duration_s=e.excerpt.n_samples / e.sr,
        limits=whole,
        home=whole,
        max_span=whole[1] - whole[0],
        start_s=whole[0],
        step_s=e.frontend.hop / e.sr,
        edges_hz=e.frontend.edges_hz.tolist(),
        levels=pack(_levels(e.spectrogram, e.spectrogram)),
        enhanced=enhanced,
        patches=[_span(e, patch) for patch in e.patches],
    )


def snapshot(e: Explanation, sheet_key: str, request: int) -> protocol.Snapshot:
    """The maps and scores of the patches that are done."""
    patches = [_scores(e, result, sheet_key) for result in e.results]
    finished = len(patches) == len(e.patches)
    return protocol.Snapshot(
        request=request,
        sheet=sheet_key,
        label=e.label,
        method=e.method,
        perturbation=e.perturbation,
        probabilities=e.clip_probabilities.tolist(),
        feature_map=pack(e.feature_map.astype(np.uint8)),
        patches=patches,
        finished=finished,
        sentence=_sentence(e, patches) if finished else "",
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
    answer["levels"] = pack(_levels(e.perturbed_spectrogram(cells)[:, columns], e.spectrogram))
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


def to_html(explanation: Explanation, path: str | os.PathLike[str] | None = None) -> str:
    """One offline page with the Explorer's view and playback, written to `path` if given."""
    e, key = explanation, "page"
    scores = snapshot(e, key, 0)
    parts = {}
    for patch in scores["patches"]:
        # No kernel will be there to mix, so every patch carries its stems.
        patch["part"] = str(patch["index"])
        parts[patch["part"]] = protocol.pack_part(*e.parts(patch["index"]), compact=True)
    perturbed = e.spectrogram.copy()
    for feature in range(1, e.feature_map.max() + 1):
        cells = e.feature_map == feature
        perturbed[cells] = e.perturbed_spectrogram(cells)[cells]
    traits = {
        **protocol.DISPLAY,
        **controls(e),
        "clip": 0,
        "selected": [],
        "_catalog": catalog(e, has_kernel=False),
        "_status": protocol.Status(request=0, state="ready", message="", progress=1),
        "_sheet": sheet(e, key),
        "_snapshot": scores,
        "_sound": sound(e, key, compact=True),
    }
    data = {"traits": traits, "parts": parts, "perturbed": pack(_levels(perturbed, e.spectrogram))}
    text = page(f"{e.label} in {e.name}", data)
    if path is not None:
        with atomic(path) as scratch:
            scratch.write_text(text, "utf-8", errors="replace")
    return text


def _levels(cells: Floats, reference: Floats) -> NDArray[np.uint8]:
    """Cells from 0 to 255, on a scale that a few extremes of `reference` do not stretch."""
    low, high = np.percentile(reference, [1, 99.95])
    if high <= low:
        low, high = reference.min(), max(reference.max(), reference.min() + 1)
    scaled: NDArray[np.uint8] = np.clip(255 * (cells - low) / (high - low), 0, 255).astype(np.uint8)
    return scaled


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


def _too_large(e: Explanation, result: PatchResult) -> bool:
    return len(result.npir) * len(result.feature_map) * e.frontend.hop > _MOST_STEM_SAMPLES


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


def _sentence(e: Explanation, patches: list[protocol.PatchScores]) -> str:
    best = wording.strongest(patches)
    if best is None:
        done = list(zip(e.patches, e.results, strict=False))
        return rests_on_silence(done, e.label) or wording.no_support(e.label, patches)
    patch, feature = best
    cells = e.mask([(patch["index"], feature)])
    bands, frames = ndimage.find_objects(cells.view(np.uint8))[0]
    exact = bool(cells[bands, frames].all())
    if not exact:
        # A cluster's bounds often span the whole patch, so say where most of its sound lies.
        levels = e.spectrogram[cells]
        weights = np.zeros(cells.shape)
        weights[cells] = (levels - levels.min() + 1e-6) ** 2
        bands, frames = (_bulk(weights.sum(axis=axis)) for axis in (1, 0))
    times, hz = e.frame_edges_s, e.frontend.edges_hz
    where = times[frames.start], times[frames.stop], hz[bands.start], hz[bands.stop]
    all_bands = exact and bool(cells.any(axis=1).all())
    return wording.support(e.label, patch, feature, where, exact=exact, all_bands=all_bands)


def _bulk(weights: Floats) -> slice:
    """The positions that hold the middle 90% of the weight."""
    low, high = np.searchsorted(np.cumsum(weights) / weights.sum(), [0.05, 0.95])
    return slice(low, high + 1)
