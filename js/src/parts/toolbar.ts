import type { Context } from "../context";
import { field, group, h, iconButton, menu, segments } from "../dom";
import { KEY } from "../draw/colours";
import * as format from "../format";
import type { Controls } from "../protocol";
import type { Store } from "../store";
import { zoom } from "../viewport";
import { chooser } from "./settings";

function options<K extends "score" | "picture">(
  store: Store,
  key: K,
  titles: Record<Controls[K], string>,
) {
  const all = Object.entries<string>(titles).map(([value, text]) => h("option", { value }, text));
  const select = h("select.input", { change: () => store.set({ [key]: select.value }) }, ...all);
  store.watch([key], (state) => {
    select.value = state[key];
  });
  return select;
}

/** The rarer controls. */
export function more({ store }: Context): HTMLElement {
  const opacity = h("input.slider", {
    type: "range",
    min: 0,
    max: 1,
    step: 0.05,
    input: () => store.slide({ opacity: opacity.valueAsNumber }),
  });
  store.watch(["opacity", "overlay"], (state) => {
    opacity.value = String(state.opacity);
    opacity.disabled = state.overlay === "plain";
  });
  const score = options(store, "score", { auto: "Auto", npir: "nPIR", log_odds: "Log-odds" });
  score.title = "Auto follows how much the class's probability moves";
  const picture = options(store, "picture", {
    original: "Original",
    perturbed: "Perturbed",
    enhanced: "Enhanced",
  });
  picture.title = "Perturbed shows what the model was given for the selection";
  store.watch(["spectrogram"], ({ spectrogram }) => {
    picture.options[2].hidden = picture.options[2].disabled = !spectrogram?.enhanced;
  });
  return menu(
    "More",
    store,
    field("Perturbation", chooser(store, "perturbation")),
    field("Score", score),
    field("Input", picture),
    field("Opacity", opacity),
  );
}

/** The overlay, the zoom and the colour key. */
export function toolbar({ store }: Context): HTMLElement {
  const overlay = segments(
    store,
    "overlay",
    "Overlay",
    [
      ["influence", "Influence", "Tint the sound by how it bears on the class"],
      ["features", "Features", "A colour and a number for each feature"],
      ["plain", "Plain", "The spectrogram alone"],
    ],
    (overlay) => store.set({ overlay }),
  );
  const zooms = group(
    "Zoom",
    iconButton("minus", "Zoom out", () => zoom(store, 2)),
    iconButton("plus", "Zoom in", () => zoom(store, 0.5)),
    iconButton("fit", "Zoom to fit", () => zoom(store, Infinity)),
  );
  const title = h("span.name.legend");
  store.watch(["snapshot", "score"], ({ snapshot, score }) => {
    const name = { auto: "", npir: "nPIR", log_odds: "Log-odds drop, squashed" }[score];
    const mean =
      snapshot?.finished &&
      !snapshot.by_sounds &&
      `Mean nPIRP ${format.signed(snapshot.mean_npirp)}`;
    title.textContent = [name, mean].filter(Boolean).join(" · ");
  });
  const ramp = h("span.ramp", { title: "From −1 through 0, neutral, to +1" });
  ramp.style.backgroundImage = `linear-gradient(90deg, ${KEY})`;
  return h(
    "div.toolbar",
    {},
    overlay,
    zooms,
    title,
    h("span.scale", {}, "opposes", ramp, "supports"),
  );
}
