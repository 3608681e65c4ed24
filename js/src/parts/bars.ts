import type { Context } from "../context";
import { barSlots, bars } from "../draw/strips";
import { Surface } from "../draw/surface";
import { onExplorer } from "../notebook";
import type { FeatureId } from "../protocol";
import { adds } from "../selection";
import { followWheel } from "./pointer";

/**
 * A bar for each feature of a patch, as a canvas. Where the bqplot figure takes its place, the
 * canvas stays unseen beneath it and says what the pointer is on, so a click needs no kernel.
 */
export function featureBars(context: Context): HTMLElement {
  const { root, store, selector } = context;
  const surface = new Surface(store, "canvas-bars", ["score", "selected", "hover"], bars);
  const isBars = (part: EventTarget) =>
    part instanceof Element && part.matches(".aw-bars, .aw-canvas-bars");
  const under = (event: MouseEvent): FeatureId | null => {
    const { scene } = store.state;
    if (!scene?.bySounds) {
      const { x } = surface.locate(event);
      const slots = scene ? barSlots(surface.frame, scene) : [];
      return slots.find((slot) => slot.x <= x && x < slot.x + slot.width)?.feature.id ?? null;
    }
    const row = [...root.querySelectorAll<HTMLElement>(".aw-sound")].find((one) => {
      const { top, bottom } = one.getBoundingClientRect();
      return top <= event.clientY && event.clientY < bottom;
    });
    return row ? Number(row.dataset.id) : null;
  };
  const on = (type: "pointermove" | "pointerout" | "click", act: (event: MouseEvent) => void) =>
    onExplorer(context, type, (event) => event.composedPath().some(isBars) && act(event));
  on("pointermove", (event) => store.update({ hover: under(event) }));
  on("pointerout", () => store.update({ hover: null }));
  on("click", (event) => {
    const id = under(event);
    if (id) selector.choose([id], adds(event));
  });
  followWheel(store, surface.canvas, surface);
  return surface.canvas;
}
