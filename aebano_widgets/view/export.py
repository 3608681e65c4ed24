"""An explanation as one HTML page that needs no kernel."""

import os
from collections.abc import Iterator

from ..audio.frontend import Frontend
from ..engine.explanation import Explanation
from ..engine.perturbations import Mute
from ..errors import SettingError
from ..files import atomic
from . import payloads, protocol
from .page import page

_MOST_SAMPLES = 30 * 60 * 16_000
_MOST_STORED = 250_000_000  # at 2.7 bytes a sample
_INSTEAD = "Explain a part with start and end, or save it as .npz and open that in an Explorer."


def check_length(frames: int, frontend: Frontend) -> None:
    """Refuse more sound than a browser can open."""
    # Centred frames are one more than fit into the sound.
    if (frames - 1) * frontend.hop > _MOST_SAMPLES:
        raise SettingError(
            f"A page holds up to {_MOST_SAMPLES / frontend.sr / 60:.1f} minutes at {frontend.sr} "
            f"Hz, and this is {frames * frontend.frame_s / 60:.1f}. {_INSTEAD}"
        )


def to_html(e: Explanation, path: str | os.PathLike[str] | None) -> str | None:
    check_length(len(e.frame_edges_s) - 1, e.frontend)
    stems = sum(payloads.stem_samples(e, result) for result in e.results)
    # What muting takes away is a multiple of the stem, and so is not stored.
    if stems * (1 if e.perturbation == Mute.name else 2) > _MOST_STORED:
        raise SettingError(f"With this many features the page would be too large. {_INSTEAD}")
    if path is None:
        return "".join(_pieces(e))
    with atomic(path) as scratch, scratch.open("w", encoding="ascii") as file:
        file.writelines(_pieces(e))
    return None


def _pieces(e: Explanation) -> Iterator[str]:
    key, time = "page", payloads.time_axis(e)
    scores = payloads.snapshot(e, key, 0)
    for patch in scores["patches"]:
        # No kernel will be there to mix, so every patch carries its stems.
        patch["part"] = str(patch["index"])
    perturbed = e.spectrogram.copy()
    for feature in range(1, e.feature_map.max() + 1):
        cells = e.feature_map == feature
        perturbed[cells] = e.perturbed_spectrogram(cells)[cells]
    traits = {
        **protocol.DISPLAY,
        **payloads.controls(e),
        "clip": 0,
        "selected": [],
        "_catalog": payloads.catalog(e, has_kernel=False),
        "_status": protocol.Status(request=0, state="ready", message="", progress=1),
        "_sheet": payloads.sheet(e, key, time),
        "_snapshot": scores,
        "_sound": payloads.sound(e, key, compact=True),
        "_overview": time.overview(e.label, e.probabilities[:, e.coi]) if time.long else None,
    }
    levels = protocol.pack(payloads.grey_levels(perturbed, e.spectrogram))
    parts = (
        (patch["part"], protocol.pack_part(*e.parts(patch["index"]), compact=True))
        for patch in scores["patches"]
    )
    return page(f"{e.label} in {e.name}", {"traits": traits, "perturbed": levels}, parts)
