"""The Explorer as one HTML file that needs no kernel and no network."""

import base64
import html
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .protocol import Part

STATIC = Path(__file__).parent / "static"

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


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _element(name: str, data: Mapping[str, Any]) -> str:
    # With no "<" in it, no label can end the element.
    text = json.dumps(data, default=_base64, allow_nan=False).replace("<", "\\u003c")
    return f'<script type="application/json" id="{name}">{text}</script>\n'


def page(title: str, data: Mapping[str, Any], parts: Iterable[tuple[str, Part]]) -> Iterator[str]:
    """The ASCII text of the page that js/src/page.ts reads, a piece at a time.

    Each part has an element of its own, as a browser cannot hold them all in one string.
    """
    heading = html.escape(title).encode("ascii", "xmlcharrefreplace").decode()
    yield _HEAD.format(title=heading, css=(STATIC / "explorer.css").read_text("ascii"))
    yield _element("data", data)
    yield from (_element(f"part-{key}", part) for key, part in parts)
    yield _TAIL.format(script=_base64((STATIC / "explorer.js").read_bytes()))
