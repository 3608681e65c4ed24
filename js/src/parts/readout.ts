import type { Context } from "../context";
import { fill, h } from "../dom";
import * as format from "../format";
import { hasSelection } from "../selection";
import { currentEffect, SELECTION, type State } from "../store";
import { scoreList } from "./scores";

function line(name: string, ...rest: (HTMLElement | string | false)[]): HTMLElement {
  return h("div.line", {}, h("strong", {}, name), " ", ...rest);
}

function nameOf({ selected, box, top }: State): string {
  if (box) return `Box ${format.place(box)}`;
  if (top) return `Top ${format.percent(top)} of cells`;
  if (selected.length === 1) return format.featureName(selected[0]);
  const sounds = selected.every((id) => typeof id === "number");
  return sounds ? `Sounds ${selected.join(", ")} together` : `${selected.length} features together`;
}

function lines(state: State): (HTMLElement | false)[] {
  const { scene, selected, top, catalog } = state;
  if (!scene?.snapshot) return [];
  if (!hasSelection(state)) {
    const more = catalog.has_model ? " Drag a box to score any region." : "";
    const what = scene.bySounds ? "sound" : "feature";
    return [h("div.line.faint", {}, `Click a ${what} to hear it. Shift-click adds more.${more}`)];
  }
  const name = nameOf(state);
  const feature = selected.length === 1 && scene.feature(selected[0]);
  if (feature)
    return [line(name, scoreList(feature), h("span.faint.name", {}, format.place(feature.box)))];
  const effect = currentEffect(state);
  if (!effect?.joint) {
    const why = catalog.has_model ? "Asking the model…" : "A joint score needs the model.";
    return [line(name, h("span.faint", {}, effect?.message || why))];
  }
  const { joint, p_kept, patches } = effect;
  const where = patches.length === 1 ? ` in patch ${patches[0].index}` : "";
  const kept = p_kept !== null && `Kept alone: p ${format.probability(p_kept)}`;
  const each = patches.map((patch) => line(`Patch ${patch.index}`, scoreList(patch)));
  return [
    line(`${name}${where}`, scoreList(joint), kept),
    patches.length > 1 &&
      !top &&
      h("details.by-patch", {}, h("summary", {}, `Mean of ${patches.length} patches`), ...each),
  ];
}

/** The scores of what is selected. Several features or a box get the model's own answer. */
export function readout({ store }: Context): HTMLElement {
  const element = h("div.readout", { role: "status", "aria-label": "Selection" });
  store.watch(["scene", ...SELECTION, "effect"], (state) => fill(element, ...lines(state)));
  return element;
}
