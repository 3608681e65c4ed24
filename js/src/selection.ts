import { same } from "./arrays";
import { type Box, type FeatureId, type PatchSpan, SHARED } from "./protocol";
import type { Listener } from "./sound/listener";
import type { State, Store } from "./store";
import { inView } from "./viewport";

export function includes(features: FeatureId[], [patch, id]: FeatureId): boolean {
  return features.some((other) => other[0] === patch && other[1] === id);
}

export function hasSelection({ selected, box, top }: State): boolean {
  return selected.length > 0 || box !== null || top !== null;
}

/** The patches that the selection or the box reaches into, in order. */
export function touched({ scene, selected, box, top }: State): PatchSpan[] {
  if (!scene) return [];
  if (top) return scene.sheet.patches;
  if (box) return scene.within([box[0], box[1]]);
  return scene.sheet.patches.filter(({ index }) => selected.some(([patch]) => patch === index));
}

export function adds(event: MouseEvent | KeyboardEvent): boolean {
  return event.shiftKey || event.ctrlKey || event.metaKey;
}

/** Every way to choose something; each choice is also played. */
export class Selector {
  constructor(
    private store: Store,
    private listener: Listener,
  ) {}

  /** Select `features`; with `add`, toggle them within the present selection. */
  choose(features: FeatureId[], add = false): void {
    const kept = add ? this.store.state.selected : [];
    const rest = kept.filter((id) => !includes(features, id));
    const removing = features.every((id) => includes(kept, id));
    const selected = removing ? rest : [...rest, ...features];
    this.store.set({ selected, box: null, top: null });
    if (selected.length) this.listener.audition();
    else this.listener.pause();
  }

  patch(index: number, add = false): void {
    const features = this.store.state.scene?.results.get(index)?.features ?? [];
    this.choose(
      features.map((_, i) => [index, i + 1]),
      add,
    );
  }

  /** The features in view that support (+1) or oppose (-1) the class. */
  leaning(sign: number): FeatureId[] {
    const { scene, score } = this.store.state;
    return (scene?.features(inView(this.store.state)) ?? [])
      .filter(({ scores }) => sign * scores.tint[score] >= SHARED.neutral_below)
      .map(({ id }) => id);
  }

  box(box: Box): void {
    if (!same(box, this.store.state.box)) this.store.set({ selected: [], box, top: null });
    this.listener.audition();
  }

  clear(): void {
    this.choose([]);
  }
}
