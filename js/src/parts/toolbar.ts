import type { Context } from "../context";
import { field, fill, group, h, iconButton, segments } from "../dom";
import { css, influenceColour } from "../draw/colours";
import * as format from "../format";
import type { Controls } from "../protocol";
import type { Store } from "../store";
import { zoom } from "../viewport";

function menu<K extends "score" | "picture">(
  store: Store,
  key: K,
  titles: Record<Controls[K], string>,
) {
  const options = Object.entries<string>(titles).map(([value, text]) =>
    h("option", { value }, text),
  );
  const select = h(
    "select.input",
    { change: () => store.set({ [key]: select.value }) },
    ...options,
  );
  store.watch([key], (state) => {
    select.value = state[key];
  });
  return select;
}

/** The controls that change only how the result is drawn. */
export function toolbar({ store }: Context): HTMLElement {
  const overlay = segments(
    store,
    "overlay",
    "Overlay",
    [
      ["influence", "Influence", "Tint each feature by how it bears on the class"],
      ["features", "Features", "A colour and a number for each feature"],
      ["plain", "Plain", "The spectrogram alone"],
    ],
    (overlay) => store.set({ overlay }),
  );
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
  const score = menu(store, "score", { auto: "Auto", npir: "nPIR", log_odds: "Log-odds" });
  score.title = "Auto shows nPIR, and log-odds in patches where the model is saturated";
  const picture = menu(store, "picture", {
    original: "Original",
    perturbed: "Perturbed",
    enhanced: "Enhanced",
  });
  picture.title = "Perturbed shows what the model was given for the selection";
  store.watch(["sheet"], ({ sheet }) => {
    picture.options[2].hidden = picture.options[2].disabled = !sheet?.enhanced;
  });
  return h(
    "div.toolbar",
    {},
    overlay,
    field("Opacity", opacity),
    field("Score", score),
    field("Input", picture),
    group(
      "Zoom",
      iconButton("minus", "Zoom out", () => zoom(store, 2)),
      iconButton("plus", "Zoom in", () => zoom(store, 0.5)),
      iconButton("fit", "Zoom to fit", () => zoom(store, Infinity)),
    ),
  );
}

/** The heading of the bars, and the colour scale in words. */
export function legend({ store }: Context): HTMLElement {
  const title = h("span.name");
  store.watch(["snapshot", "score"], ({ snapshot, score }) => {
    const mixed =
      score === "auto" && snapshot?.patches.some(({ flags }) => flags.includes("saturated"));
    const name = score === "log_odds" ? "Log-odds drop, squashed," : "nPIR";
    const mean = snapshot?.finished ? snapshot.mean_npirp : null;
    fill(
      title,
      `${name} per feature${mixed ? " (log-odds where saturated)" : ""}`,
      mean !== null && ` · mean nPIRP ${format.signed(mean)}`,
    );
  });
  const ramp = h("span.ramp", { title: "From −1 through 0, neutral, to +1" }, "neutral");
  const stops = [-1, -0.4, 0, 0, 0.4, 1].map((value) => css(influenceColour(value)));
  ramp.style.backgroundImage = `linear-gradient(90deg, ${stops})`;
  return h("div.legend", {}, title, h("span.scale", {}, "opposes", ramp, "supports"));
}
