import type { Context } from "../context";
import { drag, h } from "../dom";
import { timeAxis } from "../draw/axes";
import { picture } from "../draw/picture";
import { marks, spectrogram } from "../draw/spectrogram";
import { barSlots, bars, probabilities } from "../draw/strips";
import { Surface } from "../draw/surface";
import { adds } from "../selection";
import { type Key, SELECTION } from "../store";
import { hoverCard } from "./hover-card";
import { followKeys } from "./keys";
import { followPointer, followWheel } from "./pointer";

const PICTURE_KEYS: Key[] = ["scene", "overlay", "opacity", "score", "picture", "effect"];

/** The spectrogram, its time axis and the strip of probabilities. */
export function plot(context: Context): HTMLElement {
  const { store, listener, selector } = context;
  let image: OffscreenCanvas | null = null;
  const keys: Key[] = [...PICTURE_KEYS, ...SELECTION];
  store.watch(keys, () => {
    image = null;
  });
  const painter = spectrogram((scene, state) => {
    image ??= picture(scene, state);
    return image;
  });
  const base = new Surface(store, "spectrogram", keys, (pen, frame, scene, state) => {
    painter(pen, frame, scene, state);
    // Says what has been painted, for tests and benchmarks.
    const { request = 0, finished = false } = scene.snapshot ?? {};
    base.canvas.dataset.painted = `${request}:${scene.results.size}:${finished}`;
  });
  const top = new Surface(store, "marks", ["hover", "box", "draft", "playhead"], marks);
  const card = hoverCard(store, top);
  const label = "Spectrogram. Arrow keys move between features, Enter selects, Space plays.";
  const area = h(
    "div.plot",
    { tabindex: 0, role: "application", "aria-label": label },
    base.canvas,
    top.canvas,
    card.element,
  );
  followPointer(context, area, top, card.pointAt);
  followKeys(context, area);

  const ruler = new Surface(store, "ruler", [], timeAxis(0));
  ruler.canvas.title = "Click or drag to seek";
  ruler.canvas.addEventListener("pointerdown", (down) => {
    const seek = (event: PointerEvent) => listener.seek(ruler.locate(event).time);
    seek(down);
    drag(down, seek);
  });

  const strip = new Surface(store, "probabilities", SELECTION, probabilities);
  strip.canvas.title = "The class's probability in each patch. Click to select the whole patch.";
  strip.canvas.addEventListener("click", (event) => {
    const span = store.state.scene?.spanAt(strip.locate(event).time);
    if (span) selector.patch(span.index, adds(event));
  });

  const element = h("div.timeline", {}, area, ruler.canvas, strip.canvas);
  followWheel(store, element, top);
  return element;
}

/** The bars as a canvas. The style sheet hides it where the bqplot figure takes its place. */
export function canvasBars({ store, selector }: Context): HTMLElement {
  const surface = new Surface(store, "canvas-bars", ["score", "selected", "hover"], bars);
  const under = (event: MouseEvent) => {
    const { x } = surface.locate(event);
    const slots = store.state.scene ? barSlots(surface.frame, store.state.scene) : [];
    return slots.find((slot) => slot.x <= x && x < slot.x + slot.width)?.id ?? null;
  };
  const { canvas } = surface;
  canvas.addEventListener("pointermove", (event) => store.update({ hover: under(event) }));
  canvas.addEventListener("pointerleave", () => store.update({ hover: null }));
  canvas.addEventListener("click", (event) => {
    const id = under(event);
    selector.choose(id ? [id] : [], adds(event));
  });
  followWheel(store, canvas, surface);
  return canvas;
}

/** A click on a bqplot bar reaches the selection through the kernel; play it when it does. */
export function hearBars({ root, store, listener }: Context): void {
  let clicked = -Infinity;
  const note = ({ target }: Event) => {
    const figure = target instanceof Element ? target.closest(".aw-bars") : null;
    if (!figure?.closest(".aw-explorer")?.contains(root)) return;
    listener.prepare();
    clicked = performance.now();
  };
  addEventListener("click", note, { capture: true, signal: store.signal });
  store.watch(["selected"], ({ selected }) => {
    if (selected.length && performance.now() - clicked < 3000) listener.audition();
    clicked = -Infinity;
  });
}

/** A click on something that cannot take the focus would leave the next key to the notebook. */
export function keepFocus({ root, store }: Context): void {
  const focus = (event: Event) => {
    if (!event.composedPath().includes(root.closest(".aw-explorer") ?? root)) return;
    setTimeout(() => {
      // Clearing the selection disables the very button that did it.
      if (root.querySelector(":focus:not(:disabled)") || String(getSelection())) return;
      root.querySelector<HTMLElement>(".aw-plot")?.focus({ preventScroll: true });
    });
  };
  addEventListener("click", focus, { capture: true, signal: store.signal });
}
