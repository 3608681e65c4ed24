import type { Context } from "../context";
import { button, field, fill, h, svg } from "../dom";
import * as format from "../format";
import type { Curve } from "../protocol";
import { settled } from "../store";

const [WIDTH, HEIGHT, LEFT, TOP] = [200, 64, 36, 8];

function chart(curves: Curve[], kind: "deletion" | "insertion", title: string): HTMLElement {
  const peak = Math.max(
    ...curves.flatMap((curve) => [...curve.deletion, ...curve.insertion]),
    1e-12,
  );
  const text = (x: number, y: number, anchor: string, words: string) =>
    svg("text", { x, y, "text-anchor": anchor }, words);
  const lines = curves.map((curve, nth) => {
    const points = curve[kind].map(
      (p, i, { length }) => `${LEFT + (WIDTH * i) / (length - 1)},${TOP + HEIGHT * (1 - p / peak)}`,
    );
    return svg("polyline", { points: points.join(" "), class: `aw-curve aw-curve-${nth}` });
  });
  const picture = svg(
    "svg",
    { width: LEFT + WIDTH + 16, height: TOP + HEIGHT + 18, role: "img", "aria-label": title },
    svg("rect", { x: LEFT, y: TOP, width: WIDTH, height: HEIGHT }),
    text(LEFT - 5, TOP + 4, "end", format.probability(peak)),
    text(LEFT - 5, TOP + HEIGHT, "end", "0"),
    ...[0, 0.5, 1].map((x) =>
      text(LEFT + x * WIDTH, TOP + HEIGHT + 14, "middle", format.percent(x)),
    ),
    ...lines.reverse(),
  );
  return h("div.chart", {}, h("div.caption", {}, title), picture);
}

function areas(curves: Curve[]): HTMLElement {
  const rows = curves.map(({ name, area }, nth) =>
    h(
      "div.area",
      {},
      svg(
        "svg",
        { width: 22, height: 8, "aria-hidden": "true" },
        svg("path", { d: "M0 4h22", class: `aw-curve aw-curve-${nth}` }),
      ),
      h("span.name", {}, name),
      " ",
      h("span.number", {}, format.signed(area)),
    ),
  );
  return h("div", {}, h("div.caption", {}, "Area between them: higher is better"), ...rows);
}

/** Two ways to put a map to the test: hear and score its top cells, or measure it against controls. */
export function faithfulness({ store, channel, listener }: Context): HTMLElement {
  const slider = h("input.slider", {
    type: "range",
    min: 0,
    max: 100,
    title: "Select the most relevant share of each patch's cells",
    input: () => store.slide({ top: slider.valueAsNumber / 100 || null, selected: [], box: null }),
    change: () => {
      if (!store.state.top) listener.pause();
      else if (store.state.playback === "stopped") listener.audition("only");
    },
  });
  const share = h("span.share", { "aria-hidden": true });
  store.watch(["top"], ({ top }) => {
    slider.value = String(100 * (top ?? 0));
    share.textContent = top ? format.percent(top) : "off";
  });

  const check = button(
    "Check this map",
    () => channel.tell({ type: "check" }),
    "Take the map's top cells out, and keep only those, and ask the model again",
  );
  const results = h("div", { role: "status" });
  store.watch(["status", "stale", "catalog"], (state) => {
    check.disabled = !state.catalog.has_model || !settled(state);
  });
  store.watch(["checks", "catalog"], ({ checks, catalog }) => {
    const shown = (checks ?? []).map(({ title, message, curves }) =>
      h(
        "div.check",
        {},
        h("p", {}, h("strong", {}, title), " ", message),
        curves.length > 0 &&
          h(
            "div.charts",
            {},
            chart(curves, "deletion", "p without the top cells: should fall fast"),
            chart(curves, "insertion", "p with only the top cells: should rise fast"),
            areas(curves),
          ),
      ),
    );
    fill(results, ...shown, !catalog.has_model && "A check needs the model.");
  });
  return h("div", {}, h("div.checks", {}, field("Top cells", slider, share), check), results);
}
