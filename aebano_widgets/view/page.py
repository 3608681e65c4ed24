"""The Explorer as one HTML file that needs no kernel and no network."""

import base64
import html
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

STATIC = Path(__file__).parent / "static"

# The policy allows what is in the file, and no address outside it.
_PAGE = """<!doctype html>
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
<script type="application/json" id="data">{data}</script>
<script type="module">
import {{ page }} from "data:text/javascript;base64,{script}";
page(document.querySelector("main"), JSON.parse(document.getElementById("data").textContent));
</script>
</html>
"""


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def page(title: str, data: Mapping[str, Any]) -> str:
    """The page for what js/src/page.ts calls PageData."""
    return _PAGE.format(
        title=html.escape(title),
        css=(STATIC / "explorer.css").read_text("utf-8"),
        # With no "<" in it, no label can end the script element.
        data=json.dumps(data, default=_base64, allow_nan=False).replace("<", "\\u003c"),
        script=_base64((STATIC / "explorer.js").read_bytes()),
    )
