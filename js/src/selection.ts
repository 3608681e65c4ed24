import { same } from "./arrays";
import type { Box, Controls, FeatureId, PatchSpan } from "./protocol";
import { patchOf } from "./scene";
import type { Listener } from "./sound/listener";
import { SELECTION, type State, type Store } from "./store";
import { inView } from "./viewport";

export function includes(features: FeatureId[], id: FeatureId): boolean {
  return features.some((other) => `${other}` === `${id}`);
}

export function hasSelection({ selected, box, top }: State): boolean {
  return selected.length > 0 || box !== null || top !== null;
}

/** The features that are out of what is heard. */
export function switchedOff({ selected, mode }: State): FeatureId[] {
  return mode === "perturbed" ? selected : [];
}

/** The patches that the selection or the box reaches into, in order. */
export function touched({ scene, selected, box, top }: State): PatchSpan[] {
  if (!scene) return [];
  if (top) return scene.spectrogram.patches;
  if (box) return scene.within([box[0], box[1]]);
  const spans = new Set(selected.flatMap((id) => scene.spans(id)));
  return scene.spectrogram.patches.filter((span) => spans.has(span));
}

export function adds(event: MouseEvent | KeyboardEvent): boolean {
  return event.shiftKey || event.ctrlKey || event.metaKey;
}

/** Those of `features` that are not in `kept` are added; if there are none, all are taken out. */
function toggled(kept: FeatureId[], features: FeatureId[]): FeatureId[] {
  const rest = kept.filter((id) => !includes(features, id));
  return features.every((id) => includes(kept, id)) ? rest : [...rest, ...features];
}

/** Every way to choose something. Each choice is played: a new one alone, an addition as before. */
export class Selector {
  constructor(
    private store: Store,
    private listener: Listener,
  ) {
    store.watch(SELECTION, (state) => hasSelection(state) || store.update({ mode: "only" }));
  }

  private set(changes: Partial<Controls>): void {
    const _seen = this.store.state.snapshot?.id ?? null;
    this.store.set({ _seen, selected: [], box: null, top: null, ...changes });
  }

  /** Select `features`; with `add`, toggle them within the present selection. */
  choose(features: FeatureId[], add = false): void {
    const selected = toggled(add ? this.store.state.selected : [], features);
    this.set({ selected });
    if (selected.length) this.listener.audition(add ? undefined : "only");
    else this.listener.rewind();
  }

  /** The handlers of an element that stands for a feature in a list. */
  events(id: FeatureId) {
    const point = () => this.store.update({ hover: id });
    const leave = () => this.store.update({ hover: null });
    const click = (event: MouseEvent) => this.choose([id], adds(event));
    return { click, pointerenter: point, focus: point, pointerleave: leave, blur: leave };
  }

  /** Take a sound out of the clip, or put it back, and play what is left. */
  switch(id: FeatureId): void {
    this.set({ selected: toggled(switchedOff(this.store.state), [id]) });
    this.listener.playRest();
  }

  patch(index: number, add = false): void {
    const ids = this.store.state.snapshot?.features.map(({ id }) => id) ?? [];
    const own = ids.filter((id) => patchOf(id) === index);
    if (own.length) this.choose(own, add);
  }

  /** What the engine counts as for or against the class, as far as it is in view. */
  leaning(side: "supporting" | "opposing"): FeatureId[] {
    const { scene } = this.store.state;
    const shown = new Set(scene?.features(inView(this.store.state)).map(({ id }) => `${id}`));
    return scene?.snapshot?.[side].filter((id) => shown.has(`${id}`)) ?? [];
  }

  box(box: Box, moved = false): void {
    if (!same(box, this.store.state.box)) this.set({ box });
    this.store.update({ hover: null });
    this.listener.audition(moved ? undefined : "only");
  }

  clear(): void {
    this.choose([]);
  }
}
