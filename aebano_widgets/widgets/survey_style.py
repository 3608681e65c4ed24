"""The survey view's look. It takes the host's colours, and has light ones where there are none."""

from ..view.colours import ACCENT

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
.aw-survey-row select { border-radius: 5px; border-color: var(--aw-survey-line); }
.aw-survey-row .widget-toggle-buttons { flex: 1 1 auto; }
.aw-survey-row .jupyter-button.jupyter-button.jupyter-button {
  width: auto; margin: 0 4px 0 0; padding: 0 11px; box-shadow: none; color: inherit;
  border: 1px solid var(--aw-survey-line); border-radius: 5px; background: none;
}
.aw-survey-row .jupyter-button.jupyter-button.jupyter-button.mod-active {
  border-color: ACCENT; background: ACCENT29;
}
.aw-survey-row .jupyter-button:focus:not(:focus-visible) { outline: none !important; }
.aw-survey-chart { overflow: visible; }
.aw-survey-chart .axis .domain { display: none !important; }
.aw-survey-chart :is(svg, .svg-background) { background: none !important; }
.aw-survey-chart .plotarea_background { fill: transparent !important; }
.aw-survey-chart svg :is(path, text) { pointer-events: none; }
.aw-survey-chart svg :is(image, .dot) { pointer-events: all; cursor: pointer; }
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
</style>""".replace("ACCENT", ACCENT)
