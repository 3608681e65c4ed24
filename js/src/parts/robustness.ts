import type { Context } from "../context";
import { button, fill, h, press, svg } from "../dom";
import * as format from "../format";
import type { Sweep, Version } from "../protocol";
import { settled } from "../store";

const HEIGHT = 56;

/** The class's score under each change of the sound. A point plays that version. */
export function robustness({ store, channel, listener }: Context): HTMLElement {
  const [line, charts] = [h("div.checks", { role: "status" }), h("div.sweeps")];
  const hint = () =>
    h(
      "span",
      {},
      store.state.robustness?.message,
      h("span.faint", {}, " Click a point to hear that version."),
    );

  const pick = ({ change, title }: Sweep, { amount, text, p, top }: Version, point: Element) => {
    for (const other of charts.querySelectorAll(".aw-point")) press(other, other === point);
    const label = store.state.robustness?.label;
    const explain = () => store.attempt(() => channel.call({ type: "explain", change, amount }));
    fill(
      line,
      h("strong", {}, `${title}: ${text}`),
      h("span", {}, `${label} ${format.probability(p)}; the top class is ${top}.`),
      button("Explain this version", explain, "Add it to the list of clips"),
    );
    listener.prepare();
    store.attempt(async () => {
      const { buffer } = await channel.call({ type: "hear", change, amount });
      if (point.ariaPressed === "true") listener.playVersion(new Float32Array(buffer));
    });
  };

  const chart = (sweep: Sweep) => {
    const { versions, title, sentence } = sweep;
    const across = (i: number) => (100 * i) / Math.max(versions.length - 1, 1);
    const points = versions.map((version, i) => {
      const name = `${title}: ${version.text}`;
      const point = h("button.point", {
        type: "button",
        title: `${name}, ${format.probability(version.p)}, ${version.top}`,
        "aria-label": name,
        click: () => pick(sweep, version, point),
      });
      point.classList.toggle("aw-flipped", !version.holds);
      Object.assign(point.style, { left: `${across(i)}%`, top: `${100 * (1 - version.p)}%` });
      return point;
    });
    const path = versions.map(({ p }, i) => `${across(i)},${1 - p}`).join(" ");
    const curve = svg(
      "svg",
      { viewBox: "0 0 100 1", preserveAspectRatio: "none", height: HEIGHT, "aria-hidden": "true" },
      svg("polyline", { points: path, class: "aw-curve aw-curve-0" }),
    );
    const ends = [versions[0], versions[versions.length - 1]].map(({ text }) =>
      h("span", {}, text),
    );
    return h(
      "div",
      {},
      h("strong", {}, title),
      h("div.sweep", {}, curve, ...points),
      h("div.ends.faint", {}, ...ends),
      h("p.faint", {}, sentence),
    );
  };

  const ask = () => {
    const { state } = store;
    if (!element.hidden && settled(state) && !state.robustness)
      channel.tell({ type: "robustness" });
  };
  const element = h("div", { toggle: ask, hidden: true }, line, charts);
  store.watch(["robustness", "status", "stale"], ask);
  store.watch(["robustness"], ({ robustness: known }) => {
    fill(line, known?.sweeps.length ? hint() : (known?.message ?? "Waiting for the explanation…"));
    fill(charts, ...(known?.sweeps ?? []).map(chart));
  });
  return element;
}
