import { clamp } from "../arrays";
import { fill, h } from "../dom";
import type { Surface } from "../draw/surface";
import * as format from "../format";
import { patchOf } from "../scene";
import type { Store } from "../store";
import { scoreList, swatch, verdict } from "./scores";

const WIDTH = 216;
const GAP = 18;

/** The scores of the hovered feature, beside the pointer or, for the keyboard, beside the feature. */
export function hoverCard(store: Store, surface: Surface) {
  const element = h("div.card", { role: "status", hidden: true });
  element.style.width = `${WIDTH}px`;
  let pointer: { x: number; y: number } | null = null;

  const move = () => {
    const { scene, hover } = store.state;
    const shape = hover && scene?.shape(hover);
    if (!scene || !shape) return;
    const { frame } = surface;
    const [from, to] = scene.times(shape).map((time) => frame.x(time));
    const [left, right] = pointer ? [pointer.x, pointer.x] : [from, to];
    const x = right + GAP + WIDTH < frame.fullWidth ? right + GAP : left - GAP - WIDTH;
    const share = clamp((pointer?.y ?? frame.y(shape.anchor[1])) / frame.height, 0.04, 0.96);
    // Shifting by the same share of its own height keeps the card inside without measuring it.
    const y = `calc(${Math.round(share * frame.height)}px - ${Math.round(share * 100)}%)`;
    element.style.transform = `translate(${Math.round(Math.max(x, 0))}px, ${y})`;
  };

  store.watch(["hover", "scene", "score", "stale"], ({ hover, scene, score, stale }) => {
    const feature = hover && !stale && scene?.feature(hover);
    element.hidden = !feature;
    if (!feature || !scene?.snapshot) return;
    const { snapshot } = scene;
    const about = feature.sound?.kind ?? scene.results.get(patchOf(feature.id) ?? -1)?.flags ?? [];
    fill(
      element,
      h(
        "strong",
        {},
        swatch(feature.tint[score]),
        `${verdict(snapshot, feature)} ${format.target(snapshot)}`,
      ),
      h("div.faint", {}, [format.featureName(feature.id), about].flat().join(" · ")),
      scoreList(feature),
      h("div.faint", {}, format.place(feature.box)),
    );
    move();
  });

  const pointAt = (point: typeof pointer) => {
    pointer = point;
    move();
  };
  return { element, pointAt };
}
