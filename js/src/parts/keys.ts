import { clamp } from "../arrays";
import type { Context } from "../context";
import { bounds } from "../format";
import type { FeatureId } from "../protocol";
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
  ["← → ↑ ↓", "Move between patches and features"],
  ["Enter", "Select and hear; with Shift, add or remove"],
  ["A, S, O", "Select the patch, all supporting, all opposing"],
  ["B", "Make a box; arrows move it, with Shift resize it"],
  ["Esc", "Clear the selection"],
  ["Space", "Play or pause"],
  ["1, 2, 3", "Original, only the selection, perturbed"],
  ["L", "Loop"],
  [", .", "Seek back and forward"],
  ["+ − 0", "Zoom in, out and to fit; Shift with ← → pans"],
];

/** The keys of the focused spectrogram. */
export function followKeys({ store, selector, listener }: Context, area: HTMLElement): void {
  const { state } = store;
  const cursor = (): FeatureId | undefined =>
    state.hover ?? state.selected.at(-1) ?? state.scene?.features(inView(state))[0]?.id;

  const moveCursor = (dx: number, dy: number) => {
    const [from, { scene }] = [cursor(), state];
    if (!from || !scene) return;
    const patch = scene.results.get(from[0] + dx) ?? scene.results.get(from[0]);
    const span = patch && scene.span(patch.index);
    if (!patch || !span) return;
    const moved: FeatureId = [patch.index, clamp(from[1] + dy, 1, patch.features.length)];
    store.update({ hover: state.hover || state.selected.length ? moved : from });
    listener.expect(patch.index);
    reveal(store, scene.times(span));
  };

  const moveBox = (dx: number, dy: number, resize: boolean) => {
    const { scene, box } = state;
    if (!scene || !box) return;
    const [left, right] = [scene.column(box[0]), scene.column(box[1])];
    const [low, high] = [scene.row(box[2]), scene.row(box[3])];
    const x = clamp(4 * dx, resize ? left + 1 - right : -left, scene.frames - right);
    const y = clamp(2 * dy, resize ? low + 1 - high : -low, scene.bands - high);
    const corner: [number, number] = resize ? [left, low] : [left + x, low + y];
    selector.box(cellBox(scene, corner, [right + x, high + y]));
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
    a: atCursor(([patch], add) => selector.patch(patch, add)),
    b: atCursor(
      (id) => state.scene && state.catalog.has_kernel && selector.box(bounds(state.scene, id)),
    ),
    s: () => selector.choose(selector.leaning(1)),
    o: () => selector.choose(selector.leaning(-1)),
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

  area.addEventListener("keydown", (event) => {
    const [arrow, action] = [ARROWS[event.key], actions[event.key.toLowerCase()]];
    if (event.ctrlKey || event.metaKey || event.altKey || !(arrow || action)) return;
    event.preventDefault();
    if (!arrow) action(event);
    else if (state.box) moveBox(...arrow, event.shiftKey);
    else if (event.shiftKey) pan(store, arrow[0] / 4);
    else moveCursor(...arrow);
  });
  area.addEventListener("blur", () => store.update({ hover: null }));
}
