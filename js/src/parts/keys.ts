import { clamp } from "../arrays";
import type { Context } from "../context";
import type { FeatureId } from "../protocol";
import { numberOf, patchOf } from "../scene";
import { adds } from "../selection";
import { inView, pan, reveal, visible, zoom } from "../viewport";
import { cellBox } from "./pointer";

const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowDown: [0, -1],
  ArrowUp: [0, 1],
};

export const KEY_HELP = [
  ["← → ↑ ↓", "Move between sounds, or patches and features"],
  ["Enter", "Select and hear; with Shift, add or remove"],
  ["A, S, O", "Select the patch, all supporting, all opposing"],
  ["X", "Switch it off, or on again"],
  ["B", "Make a box; arrows move it, with Shift resize it"],
  ["Esc", "Clear the selection"],
  ["Space", "Play or pause"],
  ["1, 2, 3", "Original, only the selection, perturbed"],
  ["L", "Loop"],
  [", .", "Seek back and forward"],
  ["+ − 0", "Zoom in, out and to fit; Shift with ← → pans"],
];

/** Keys work wherever the focus is, short of those that the focused control needs for itself. */
export function followKeys({ root, store, selector, listener }: Context): void {
  const { state } = store;
  const cursor = (): FeatureId | undefined =>
    state.hover ?? state.selected.at(-1) ?? state.scene?.features(inView(state))[0]?.id;

  const moveCursor = (dx: number, dy: number) => {
    const [from, { scene }] = [cursor(), state];
    if (!from || !scene) return;
    const patch = patchOf(from);
    const span =
      patch === null ? undefined : scene.span(scene.results.has(patch + dx) ? patch + dx : patch);
    const all = scene.features(span ? [span] : []).map(({ id }) => id);
    // Sounds are listed from the top down, and a patch's features from its bottom up.
    const nth = span ? numberOf(from) - 1 + dy : all.indexOf(from) + dx - dy;
    const moved = all[clamp(nth, 0, all.length - 1)];
    const [start = 0, end = 0] = scene.feature(moved)?.box ?? [];
    store.update({ hover: state.hover || state.selected.length ? moved : from });
    if (moved) reveal(store, [start, end]);
  };

  const moveBox = (dx: number, dy: number, resize: boolean) => {
    const { scene, box } = state;
    if (!scene || !box) return;
    const [left, right] = [scene.column(box[0]), scene.column(box[1])];
    const [low, high] = [scene.row(box[2]), scene.row(box[3])];
    const x = clamp(4 * dx, resize ? left + 1 - right : -left, scene.frames - right);
    const y = clamp(2 * dy, resize ? low + 1 - high : -low, scene.bands - high);
    const corner: [number, number] = resize ? [left, low] : [left + x, low + y];
    selector.box(cellBox(scene, corner, [right + x, high + y]), true);
  };

  const seek = (share: number) => {
    const [start, end] = visible(state);
    listener.seek((state.playhead ?? start) + share * (end - start));
  };
  const atCursor = (act: (id: FeatureId, add: boolean) => void) => (event: KeyboardEvent) => {
    const id = cursor();
    if (id) act(id, adds(event));
  };
  const actions: Record<string, (event: KeyboardEvent) => void> = {
    enter: atCursor((id, add) => selector.choose([id], add)),
    a: atCursor((id, add) => selector.patch(patchOf(id) ?? -1, add)),
    b: atCursor((id) => {
      const box = state.scene?.feature(id)?.box;
      if (!box || !state.catalog.has_kernel) return;
      selector.box(box);
      root.querySelector<HTMLElement>(".aw-plot")?.focus();
    }),
    x: atCursor((id) => selector.switch(id)),
    s: () => selector.choose(selector.leaning("supporting")),
    o: () => selector.choose(selector.leaning("opposing")),
    escape: () => selector.clear(),
    " ": () => listener.toggle(),
    "1": () => listener.play("original"),
    "2": () => listener.play("only"),
    "3": () => listener.play("perturbed"),
    l: () => store.update({ loop: !state.loop }),
    ",": () => seek(-0.05),
    ".": () => seek(0.05),
    "+": () => zoom(store, 0.5),
    "=": () => zoom(store, 0.5),
    "-": () => zoom(store, 2),
    "0": () => zoom(store, Infinity),
  };

  root.addEventListener("keydown", (event) => {
    const target = event.target as Element;
    const typing = target.matches("select, [type=text]") && event.key !== "Escape";
    const operating =
      !target.matches(".aw-plot") && (event.key in ARROWS || ["Enter", " "].includes(event.key));
    if (typing || operating || event.defaultPrevented) return;
    const [arrow, action] = [ARROWS[event.key], actions[event.key.toLowerCase()]];
    if (event.ctrlKey || event.metaKey || event.altKey || !(arrow || action)) return;
    event.preventDefault();
    if (!arrow) action(event);
    else if (state.box) moveBox(...arrow, event.shiftKey);
    else if (event.shiftKey) pan(store, arrow[0] / 4);
    else moveCursor(...arrow);
  });
}
