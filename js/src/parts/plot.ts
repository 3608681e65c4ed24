import type { Context } from "../context";
import { h } from "../dom";
import { timeAxis } from "../draw/axes";
import { Picture } from "../draw/picture";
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
  const keys: Key[] = [...PICTURE_KEYS, ...SELECTION];
  const picture = new Picture();
  store.watch(keys, () => picture.forget());
  const painter = spectrogram(picture);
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
  ruler.onScrub((time) => listener.seek(time));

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
