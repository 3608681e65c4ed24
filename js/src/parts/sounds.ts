import { novelty } from "../arrays";
import type { Context } from "../context";
import { fill, h, press } from "../dom";
import { css, influenceColour } from "../draw/colours";
import * as format from "../format";
import type { Feature } from "../protocol";
import { includes, switchedOff } from "../selection";

/** A row for each sound, strongest support first: a switch, its name, and its share as a bar. */
export function sounds({ store, selector }: Context): HTMLElement {
  const element = h("div.sounds", { role: "group", "aria-label": "Sounds" });
  let rows: { id: Feature["id"]; row: HTMLElement; on: HTMLElement; name: HTMLElement }[] = [];

  const build = (feature: Feature, [low, high]: number[]) => {
    const { id, sound, box } = feature;
    const share = sound?.share ?? 0;
    const events = selector.events(id);
    const on = h("button.switch", {
      type: "button",
      role: "switch",
      title: "Switch it off, and the model answers without it",
      "aria-label": `${format.featureName(id)} on`,
      "data-key": `on ${id}`,
      click: () => selector.switch(id),
    });
    const name = h(
      "button.sound-name",
      {
        type: "button",
        title: format.place(box),
        "aria-label": `${format.featureName(id)}, ${sound?.kind}`,
        "data-key": `${id}`,
        ...events,
      },
      h("strong", {}, `${id}`),
      h("span.name", {}, sound?.kind),
      h("span.number", {}, format.signed(share)),
    );
    // For hosts that cannot show the bqplot figure, which otherwise lies here.
    const bar = h("span");
    bar.style.marginLeft = `${(100 * (Math.min(share, 0) - low)) / (high - low)}%`;
    bar.style.width = `${(100 * Math.abs(share)) / (high - low)}%`;
    bar.style.background = css(influenceColour(feature.tint.auto));
    const rank = h("span.rank", { click: events.click }, bar);
    return { id, on, name, row: h("div.sound", { "data-id": `${id}` }, on, name, rank) };
  };

  const differs = novelty();
  store.watch(["scene", "selected", "mode", "hover"], (state) => {
    const all = state.scene?.bySounds ? state.scene.features([]) : [];
    if (differs(all)) {
      const shares = all.map(({ sound }) => sound?.share ?? 0);
      rows = all.map((one) => build(one, [Math.min(0, ...shares), Math.max(0.1, ...shares)]));
      fill(element, ...rows.map(({ row }) => row));
    }
    for (const { id, row, on, name } of rows) {
      on.setAttribute("aria-checked", String(!includes(switchedOff(state), id)));
      press(name, includes(state.selected, id));
      row.classList.toggle("aw-hovered", state.hover === id);
    }
  });
  return element;
}
