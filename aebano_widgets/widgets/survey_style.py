"""The survey view's look. It takes the host's colours, and has light ones where there are none."""

from html import escape
from typing import Any

from ..view.colours import ACCENT, SUPPORTS


def faint(text: str) -> str:
    return f'<span class="aw-survey-faint">{escape(text)}</span>'


def box(kind: Any, children: list[Any], name: str) -> Any:
    return kind(children).add_class(f"aw-survey-{name}")


STYLE = """<style>
.aw-survey-card {
  --aw-survey-ink: var(--jp-ui-font-color1, #1c2128);
  --aw-survey-faint: var(--jp-ui-font-color2, #59626e);
  --aw-survey-line: var(--jp-border-color2, #d9dde3);
  margin: 0 0 8px; padding: 10px 14px;
  border: 1px solid var(--aw-survey-line); border-radius: 8px;
  background: var(--jp-layout-color0, #fff); color: var(--aw-survey-ink);
}
.aw-survey-card .widget-html, .aw-survey-card .widget-html-content {
  min-width: 0; line-height: 1.45; color: inherit; overflow-wrap: anywhere;
}
.aw-survey-card .aw-survey-faint { color: var(--aw-survey-faint); }
.aw-survey-row { flex-flow: row wrap; align-items: center; gap: 2px 14px; overflow: visible; }
.aw-survey-row .widget-label { width: auto; }
[data-jp-theme-light="false"] .aw-survey-card { color-scheme: dark; }
.aw-survey-card .aw-survey-row select {
  appearance: auto; background-image: none; min-width: 0; padding-right: 2px;
  border-radius: 5px; border-color: var(--aw-survey-line); text-overflow: ellipsis;
}
.aw-survey-card .aw-survey-row select:focus-visible { outline: 2px solid ACCENT !important; }
.aw-survey-findings { flex: 1; max-height: 320px; margin: 6px 0; }
.aw-survey-finding { flex: none; align-items: center; gap: 8px; padding: 4px 0; }
.aw-survey-finding .jupyter-button { flex: none; }
.aw-survey-sounds {
  flex: 1; display: grid; grid-template-columns: repeat(auto-fill, minmax(max(170px, 17%), 1fr));
  gap: 10px; margin: 8px 0;
}
.aw-survey-sound { overflow: visible; gap: 3px; }
.aw-survey-sound .widget-html { margin: 0; }
.aw-survey-sound audio { display: block; width: 100%; height: 26px; }
.aw-survey-thumb { position: relative; height: 76px; background-size: 100% 100%; }
.aw-survey-thumb i { position: absolute; outline: 2px solid SUPPORTS; outline-offset: -1px; }
.aw-survey-row .widget-toggle-buttons { flex: 1 1 auto; }
.aw-survey-card .jupyter-button.jupyter-button.jupyter-button {
  width: auto; margin: 0 4px 0 0; padding: 0 11px; box-shadow: none; color: inherit;
  border: 1px solid var(--aw-survey-line); border-radius: 5px; background: none;
}
.aw-survey-card .jupyter-button.jupyter-button.jupyter-button.mod-active {
  border-color: ACCENT; background: ACCENT29;
}
.aw-survey-card .jupyter-button:focus:not(:focus-visible) { outline: none !important; }
.aw-survey-chart { overflow: visible; }
.aw-survey-chart .axis .domain { display: none !important; }
.aw-survey-chart :is(svg, .svg-background) { background: none !important; }
.aw-survey-chart .plotarea_background { fill: transparent !important; }
.aw-survey-chart svg * { pointer-events: none !important; }
.aw-survey-chart svg image { pointer-events: all !important; cursor: pointer; }
.aw-survey-chart [style*="fill: rgb(1, 2, 3)"], .aw-survey-chart [fill="#010203"] {
  fill: var(--aw-survey-ink) !important;
}
.aw-survey-chart [style*="stroke: rgb(1, 2, 3)"] { stroke: var(--aw-survey-ink) !important; }
.aw-survey-chart image { image-rendering: pixelated; }
.aw-survey-chart .axis .tick line { stroke: var(--aw-survey-line) !important; }
.aw-survey-chart :is(.tick text, .axislabel, .mainheading) {
  font: 11.5px var(--jp-ui-font-family, system-ui, sans-serif) !important;
  fill: var(--aw-survey-faint) !important;
}
.aw-survey-chart .mainheading { fill: var(--aw-survey-ink) !important; }
</style>""".replace("ACCENT", ACCENT).replace("SUPPORTS", SUPPORTS)
