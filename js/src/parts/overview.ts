import { novelty } from "../arrays";
import type { Context } from "../context";
import { button, fill, h } from "../dom";
import { overview as paint } from "../draw/strips";
import { Surface } from "../draw/surface";
import * as format from "../format";
import { VIEW } from "../store";
import { centre, visible, whole } from "../viewport";

/** A map of a long recording with its strongest moments; for a short clip, a scroll bar. */
export function overview({ store }: Context): HTMLElement {
  const surface = new Surface(store, "map", ["overview"], paint, whole);
  surface.canvas.title = "Click or drag to move the view";
  surface.onScrub((time) => centre(store, time));
  const moments = h("div.moments");
  const element = h("div.overview", {}, moments, surface.canvas);

  store.watch(["overview", ...VIEW, "spectrogram"], (state) => {
    const [[start, end], [low, high]] = [visible(state), whole(state)];
    element.classList.toggle("aw-long", state.overview !== null);
    element.classList.toggle("aw-whole", end - start > high - low - 1e-6);
  });
  const differs = novelty();
  const progress = h("span.faint");
  store.watch(["overview"], ({ overview: known }) => {
    progress.textContent =
      known && known.progress < 1 ? `${format.percent(known.progress)} scanned` : "";
    // Rebuilding the buttons at each step of the scan would swallow clicks on them.
    if (!differs([known?.label, known?.moments])) return;
    const jumps = (known?.moments ?? []).map(({ time_s, p }) => {
      const jump = button(format.time(time_s, 0, true), () => centre(store, time_s));
      jump.append(" ", h("span.faint", {}, format.probability(p)));
      jump.dataset.key = String(time_s);
      return jump;
    });
    fill(moments, known && h("span.caption", {}, `Strongest ${known.label}`), ...jumps, progress);
  });
  return element;
}
