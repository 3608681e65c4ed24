import { clamp } from "../arrays";
import type { Context } from "../context";
import { drag } from "../dom";
import type { Surface } from "../draw/surface";
import type { Box } from "../protocol";
import type { Scene } from "../scene";
import { adds } from "../selection";
import type { Store } from "../store";
import { pan, zoom } from "../viewport";

const DRAG_PX = 5;

/** The box of whole cells that covers two corners, each given as column and row. */
export function cellBox(scene: Scene, a: [number, number], b: [number, number]): Box {
  const cover = (one: number, other: number, size: number) => {
    const low = clamp(Math.floor(Math.min(one, other) + 1e-6), 0, size - 1);
    return [low, clamp(Math.ceil(Math.max(one, other) - 1e-6), low + 1, size)];
  };
  const [start, end] = cover(a[0], b[0], scene.frames).map((column) => scene.time(column));
  const [low, high] = cover(a[1], b[1], scene.bands).map((row) => scene.hz(row));
  return [start, end, low, high];
}

/** Hover, click to select, drag for a box, and drag with Alt or the middle button to pan. */
export function followPointer(
  { store, selector, listener }: Context,
  area: HTMLElement,
  surface: Surface,
  pointAt: (point: { x: number; y: number } | null) => void,
): void {
  const under = (event: PointerEvent) => {
    const { time, row, inside } = surface.locate(event);
    return inside ? (store.state.scene?.featureAt(time, row) ?? null) : null;
  };
  area.addEventListener("pointermove", (event) => {
    const hover = store.state.draft ? null : under(event);
    store.update({ hover });
    pointAt(surface.locate(event));
  });
  area.addEventListener("pointerleave", () => {
    store.update({ hover: null });
    pointAt(null);
  });
  area.addEventListener("keydown", () => pointAt(null));

  area.addEventListener("pointerdown", (down) => {
    const from = surface.locate(down);
    if (!from.inside || down.button === 2) return;
    listener.prepare();
    let last = from.x;
    const panning = down.button === 1 || down.altKey || !store.state.catalog.has_kernel;
    let dragged = false;
    const move = (event: PointerEvent) => {
      const [to, { scene }] = [surface.locate(event), store.state];
      dragged ||= Math.hypot(to.x - from.x, to.y - from.y) > DRAG_PX;
      if (!dragged || !scene) return;
      if (panning) pan(store, (last - to.x) / surface.frame.width);
      else {
        const end = scene.column(clamp(to.time, ...surface.frame.range));
        store.update({ draft: cellBox(scene, [scene.column(from.time), from.row], [end, to.row]) });
      }
      last = to.x;
    };
    drag(down, move, (event) => {
      const [{ draft }, id] = [store.state, under(down)];
      store.update({ draft: null });
      if (event.type === "pointercancel") return;
      if (draft) selector.box(draft);
      else if (!dragged && id && down.button === 0) selector.choose([id], adds(down));
    });
  });
  area.addEventListener("dblclick", (event) => {
    const span = store.state.scene?.spanAt(surface.locate(event).time);
    if (span && !adds(event)) selector.patch(span.index);
  });
}

/** Ctrl or a pinch zooms, and a sideways scroll pans. A plain scroll is left to the notebook. */
export function followWheel(store: Store, element: HTMLElement, surface: Surface): void {
  const turn = (event: WheelEvent) => {
    const { deltaX, deltaY, deltaMode } = event;
    const unit = deltaMode ? 16 : 1;
    if (event.ctrlKey || event.metaKey) {
      zoom(store, Math.exp(clamp(deltaY * unit, -40, 40) / 160), surface.locate(event).time);
    } else if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) {
      pan(store, ((deltaX || deltaY) * unit) / surface.frame.width);
    } else return;
    event.preventDefault();
    event.stopPropagation();
  };
  element.addEventListener("wheel", turn, { passive: false });
}
