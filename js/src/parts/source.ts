import type { Context } from "../context";
import { fill, h, iconButton } from "../dom";
import * as format from "../format";
import { exporter } from "./export";
import { recorder } from "./record";
import { opener } from "./upload";

/** The clip and the classifier, and the ways in and out. */
export function source(context: Context): HTMLElement {
  const { root, store } = context;
  const step = (by: number) => {
    const { length } = store.state.catalog.clips;
    store.set({ clip: (store.state.clip + by + length) % length });
  };
  const list = h("select.input", {
    "aria-label": "Clip",
    change: () => store.set({ clip: list.selectedIndex }),
  });
  const stepper = h(
    "div.stepper",
    {},
    iconButton("previous", "Previous clip", () => step(-1)),
    list,
    iconButton("next", "Next clip", () => step(1)),
  );
  const [name, headline, about] = [h("strong.name"), h("span.name.headline"), h("span.about")];
  store.watch(["catalog"], ({ catalog: { clips } }) => {
    fill(list, ...clips.map((clip) => h("option", {}, clip)));
    stepper.hidden = clips.length < 2;
  });
  store.watch(["catalog", "clip", "sheet", "title"], ({ catalog, clip, sheet, title }) => {
    list.selectedIndex = clip;
    root.classList.toggle("aw-pane", Boolean(title));
    name.hidden = !title && catalog.clips.length > 1;
    name.textContent = name.title = title || catalog.clips[clip];
    const seconds = sheet?.duration_s ?? 0;
    const length = sheet && format.time(seconds, seconds < 1 ? 2 : seconds < 100 ? 1 : 0);
    const facts = title
      ? [catalog.clips[clip], catalog.classifier]
      : [length, catalog.classifier, catalog.description];
    about.textContent = about.title = facts.filter(Boolean).join(" · ");
  });
  store.watch(["snapshot", "title"], ({ snapshot, catalog, title }) => {
    headline.hidden = !title || !snapshot;
    if (!snapshot) return;
    const p = format.probability(snapshot.probabilities[catalog.labels.indexOf(snapshot.label)]);
    const mean = snapshot.finished ? format.signed(snapshot.mean_npirp) : "…";
    headline.textContent = `${snapshot.label}: p ${p} · mean nPIRP ${mean}`;
  });
  const inputs = store.state.catalog.has_model ? [...opener(context), recorder(context)] : [];
  const actions = h("div.actions", {}, h("span.inputs", {}, ...inputs), exporter(context));
  return h("div.source", {}, name, headline, stepper, about, actions);
}
