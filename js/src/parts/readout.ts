import type { Context } from "../context";
import { fill, h } from "../dom";
import * as format from "../format";
import { hasSelection } from "../selection";
import { currentEffect, SELECTION, type State } from "../store";
import { scoreList } from "./scores";

function line(name: string, ...rest: (HTMLElement | string)[]): HTMLElement {
  return h("div.line", {}, h("strong", {}, name), " ", ...rest);
}

function lines(state: State): HTMLElement[] {
  const { scene, selected, box, top, catalog } = state;
  if (!scene || !hasSelection(state)) {
    const more = catalog.has_model ? " Drag a box to score any region." : "";
    return [h("div.line.faint", {}, `Click a feature to hear it. Shift-click adds more.${more}`)];
  }
  if (!box && selected.length === 1) {
    const [id] = selected;
    const [feature, patch] = [scene.feature(id), scene.results.get(id[0])];
    if (!feature || !patch) return [line(format.featureName(id))];
    const where = h("span.faint", {}, format.place(format.bounds(scene, id)));
    return [line(format.featureName(id), scoreList(patch.p_original, feature, patch), where)];
  }
  const several = top
    ? `Top ${format.percent(top)} of cells`
    : `${selected.length} features together`;
  const name = box ? `Box ${format.place(box)}` : several;
  const effect = currentEffect(state);
  if (!effect?.mean) {
    const why = catalog.has_model ? "Asking the model…" : "A joint score needs the model.";
    return [line(name, h("span.faint", {}, effect?.message || why))];
  }
  const scored = effect.patches.map((patch) => ({
    title: `in patch ${patch.index}`,
    list: scoreList(patch.p_original, patch, scene.results.get(patch.index)),
  }));
  const kept = effect.p_kept === null ? "" : `Kept alone: p ${format.probability(effect.p_kept)}`;
  if (scored.length === 1) return [line(`${name} ${scored[0].title}`, scored[0].list, kept)];
  const mean = scoreList(effect.mean.p_original, effect.mean);
  const first = line(`${name}, mean of ${scored.length} patches`, mean, kept);
  // More lines would move the slider from under the pointer.
  if (top) return [first];
  return [
    first,
    ...scored.map(({ title, list }) => h("div.line", {}, h("span.faint", {}, title), " ", list)),
  ];
}

/** The scores of what is selected. Several features or a box get the model's own answer. */
export function readout({ store }: Context): HTMLElement {
  const element = h("div.readout", { role: "status", "aria-label": "Selection", tabindex: 0 });
  store.watch(["scene", ...SELECTION, "effect"], (state) => fill(element, ...lines(state)));
  return element;
}
