"""An explanation as one HTML file that needs no kernel and no network."""

import base64
import html
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..audio.frontend import Frontend
from ..engine.explanation import Explanation
from ..engine.perturbations import Mute
from ..errors import SettingError
from ..files import atomic
from . import payloads, protocol
from .time_axis import TimeAxis

STATIC = Path(__file__).parent / "static"

_MOST_SAMPLES = 30 * 60 * 16_000
_MOST_STORED = 250_000_000  # at 2.7 bytes a sample
_INSTEAD = "Explain a part with start and end, or save it as .npz and open that in an Explorer."
# The policy allows what is in the file, and no address outside it.
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src data: blob: 'unsafe-inline' 'unsafe-eval'">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
body {{ max-width: 1400px; margin: 0 auto; padding: 16px; background: #f3f5f7; }}
@media (prefers-color-scheme: dark) {{ body {{ background: #0f1114; }} }}
{css}
</style>
<main></main>
<noscript>This page needs JavaScript.</noscript>
"""
_TAIL = """<script type="module">
import {{ page }} from "data:text/javascript;base64,{script}";
page(document.querySelector("main"));
</script>
</html>
"""


def check_length(frames: int, frontend: Frontend) -> None:
    """Refuse more sound than a browser can open."""
    # Centred frames are one more than fit into the sound.
    if (frames - 1) * frontend.hop > _MOST_SAMPLES:
        raise SettingError(
            f"A page holds up to {_MOST_SAMPLES / frontend.sr / 60:.1f} minutes at {frontend.sr} "
            f"Hz, and this is {frames * frontend.frame_s / 60:.1f}. {_INSTEAD}"
        )


def to_html(
    e: Explanation, path: str | os.PathLike[str] | None, view: Mapping[str, Any] | None = None
) -> str | None:
    """`view` holds traits of an Explorer for the page to open with."""
    check_length(len(e.frame_edges_s) - 1, e.frontend)
    stems = sum(payloads.stem_samples(e, result) for result in e.results)
    # What muting takes away is a multiple of the stem, and so is not stored.
    if stems * (1 if e.perturbation == Mute.name else 2) > _MOST_STORED:
        raise SettingError(f"With this many features the page would be too large. {_INSTEAD}")
    if path is None:
        return "".join(_pieces(e, view or {}))
    with atomic(path) as scratch, scratch.open("w", encoding="ascii") as file:
        file.writelines(_pieces(e, view or {}))
    return None


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _element(name: str, data: Mapping[str, Any]) -> str:
    # With no "<" in it, no label can end the element.
    text = json.dumps(data, default=_base64, allow_nan=False).replace("<", "\\u003c")
    return f'<script type="application/json" id="{name}">{text}</script>\n'


def _pieces(e: Explanation, view: Mapping[str, Any]) -> Iterator[str]:
    """The ASCII text of the page that js/src/page.ts reads, a piece at a time."""
    key, time = "page", TimeAxis(e.clip, e.span)
    controls = payloads.controls(e) | {"clip": 0}
    scores = payloads.snapshot(e, key, controls)
    for patch in scores["patches"]:
        # No kernel will be there to mix, so every patch carries its stems.
        patch["part"] = str(patch["index"])
    for sound in filter(None, (feature["sound"] for feature in scores["features"])):
        sound["part"] = ""
    perturbed = e.spectrogram.copy()
    for feature in range(1, e.feature_map.max() + 1):
        cells = e.feature_map == feature
        perturbed[cells] = e.perturbed_spectrogram([feature] if e.findings else cells)[cells]
    known = e.probabilities[:, e.coi]
    traits = {
        **protocol.DISPLAY,
        **controls,
        "selected": [],
        **view,
        "_catalog": payloads.catalog(e, has_kernel=False),
        "_status": protocol.Status(request=0, state="ready", message="", progress=1),
        "_spectrogram": {**payloads.spectrogram(e.clip, e.patches, key, time), "whole": False},
        "_snapshot": scores,
        "_audio": payloads.audio(e.clip, e.patches, key, compact=True),
        "_overview": time.overview(e.label, known) if time.long else None,
    }
    levels = protocol.pack(payloads.grey_levels(perturbed, e.spectrogram))
    blank = payloads.no_effect(0, protocol.Chosen())
    start, end = time.axis["limits"]
    title = html.escape(f"{e.label} in {e.name}, {start:.2f}\u2013{end:.2f} s")
    yield _HEAD.format(
        title=title.encode("ascii", "xmlcharrefreplace").decode(),
        css=(STATIC / "explorer.css").read_text("ascii"),
    )
    yield _element("data", {"traits": traits, "perturbed": levels, "blank": blank})
    # Each part has an element of its own, as a browser cannot hold them all in one string.
    for index in e.span:
        yield _element(f"part-{index}", protocol.pack_part(*e.parts(index), compact=True))
    yield _TAIL.format(script=_base64((STATIC / "explorer.js").read_bytes()))
