import type { Context } from "../context";
import { fill, h, iconButton } from "../dom";
import * as format from "../format";
import { exporter } from "./export";
import { recorder } from "./record";
import { more } from "./toolbar";
import { opener } from "./upload";

/** The clip and the classifier. */
export function source({ store }: Context): HTMLElement {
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
  const [name, headline, about] = [h("strong.name"), h("span.name.headline"), h("span.name.about")];
  store.watch(["catalog"], ({ catalog: { clips } }) => {
    fill(list, ...clips.map((clip) => h("option", {}, clip)));
    stepper.hidden = clips.length < 2;
  });
  store.watch(
    ["catalog", "clip", "spectrogram", "title"],
    ({ catalog, clip, spectrogram, title }) => {
      list.selectedIndex = clip;
      name.hidden = !title && catalog.clips.length > 1;
      name.textContent = name.title = title || catalog.clips[clip];
      const length = spectrogram && format.extent(spectrogram);
      const facts = title
        ? [catalog.classifier, catalog.clips[clip]]
        : [length, catalog.classifier, catalog.description];
      about.textContent = about.title = facts.filter(Boolean).join(" · ");
    },
  );
  store.watch(["snapshot", "title"], ({ snapshot, catalog, title }) => {
    headline.hidden = !title || !snapshot;
    if (!snapshot) return;
    const p = format.probability(snapshot.probabilities[catalog.labels.indexOf(snapshot.label)]);
    const mean = snapshot.finished ? format.signed(snapshot.mean_npirp) : "…";
    headline.textContent = headline.title = `p ${p} · mean nPIRP ${mean}`;
  });
  return h("div.source", {}, name, headline, stepper, about);
}

/** The ways in and out, and the rarer controls. */
export function actions(context: Context): HTMLElement {
  const inputs = h(
    "span.inputs",
    { hidden: !context.store.state.catalog.has_model },
    ...opener(context),
    recorder(context),
  );
  return h("div.actions", {}, inputs, exporter(context), more(context));
}
