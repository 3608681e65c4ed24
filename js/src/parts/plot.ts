import type { Context } from "../context";
import { h } from "../dom";
import { timeAxis } from "../draw/axes";
import { Picture } from "../draw/picture";
import { marks, overlaid } from "../draw/spectrogram";
import { probabilities } from "../draw/strips";
import { Surface } from "../draw/surface";
import { adds } from "../selection";
import { type Key, SELECTION } from "../store";
import { hoverCard } from "./hover-card";
import { followPointer, followWheel } from "./pointer";

const PICTURE_KEYS: Key[] = ["scene", "overlay", "opacity", "score", "picture", "effect"];

/** The spectrogram, its time axis and the strip of probabilities. */
export function plot(context: Context): HTMLElement {
  const { store, listener, selector } = context;
  const keys: Key[] = [...PICTURE_KEYS, ...SELECTION];
  const picture = new Picture();
  store.watch(keys, () => picture.forget());
  const painter = overlaid(picture);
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
  area.addEventListener("blur", () => store.update({ hover: null }));

  const ruler = new Surface(store, "ruler", [], timeAxis(0));
  ruler.canvas.title = "Click or drag to seek";
  ruler.onScrub((time) => listener.seek(time));

  const strip = new Surface(store, "probabilities", [...SELECTION, "effect"], probabilities);
  store.watch(["scene"], ({ scene }) => {
    strip.canvas.title = scene?.bySounds
      ? "The class's score over time; dashed, without the selection"
      : "The class's probability in each patch. Click to select the whole patch.";
  });
  strip.canvas.addEventListener("click", (event) => {
    const [{ scene }, { time }] = [store.state, strip.locate(event)];
    const span = scene?.spanAt(time);
    if (scene?.bySounds) listener.seek(time);
    else if (span) selector.patch(span.index, adds(event));
  });

  const element = h("div.timeline", {}, area, ruler.canvas, strip.canvas);
  followWheel(store, element, top);
  return element;
}
