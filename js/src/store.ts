import { same } from "./arrays";
import { attemptToSend } from "./channel";
import type { Box, Controls, Effect, FeatureId, Model, Published, Range } from "./protocol";
import { Scene } from "./scene";

export type Mode = "original" | "only" | "perturbed";

interface Theme {
  ink: string;
  faint: string;
  line: string;
  paper: string;
  accent: string;
  font: string;
}

/** What one view knows and the kernel does not. */
interface Local {
  scene: Scene | null;
  /** The feature under the pointer or the keyboard's cursor. */
  hover: FeatureId | null;
  /** A box that is still being drawn. */
  draft: Box | null;
  mode: Mode;
  scope: "patch" | "clip";
  loop: boolean;
  boost: boolean;
  /** Null is 1, or slower for ultrasound. */
  speed: number | null;
  playback: "stopped" | "waiting" | "playing";
  playhead: number | null;
  /** Word of something that the browser itself is doing, or failed to do. */
  notice: { text: string; error: boolean } | null;
  /** A recording that the kernel has yet to take. */
  unsaved: File | null;
  /** Whether the picture is not that of the controls. */
  stale: boolean;
  theme: Theme;
}

export type State = Controls & Published & Local;
export type Key = keyof State;

/** The keys that change what is computed. */
const ASKED = [
  "method",
  "coi",
  "rather_than",
  "max_features",
  "perturbation",
  "k",
  "clip",
] as const;
const CONTROLS: (keyof Controls)[] = [
  ...ASKED,
  "selected",
  "box",
  "top",
  "view_range",
  "overlay",
  "opacity",
  "score",
  "picture",
  "group",
  "title",
];
const PUBLISHED: (keyof Published)[] = [
  "catalog",
  "status",
  "spectrogram",
  "snapshot",
  "audio",
  "effect",
  "overview",
  "checks",
  "flip",
  "robustness",
  "axis",
  "reveal",
];
/** The keys that say what is selected. At most one of them holds anything. */
export const SELECTION: Key[] = ["selected", "box", "top"];
/** The keys that say which seconds are in view. */
export const VIEW: Key[] = ["view_range", "axis"];
const SETTLE_MS = 90;

/** The state of one view. Parts watch the keys that they show and set the ones that they control. */
export class Store {
  readonly state: State;
  private watchers: { keys: Key[]; run: (state: State) => void }[] = [];
  private changed = new Set<Key>();
  private unsent: Partial<Controls> = {};
  private timer = 0;
  /** Told when a gesture here moves the view. */
  onMove: (range: Range) => void = () => {};

  constructor(
    private model: Model,
    readonly signal: AbortSignal,
  ) {
    const local: Local = {
      scene: null,
      hover: null,
      draft: null,
      mode: "only",
      scope: "patch",
      loop: false,
      boost: false,
      speed: null,
      playback: "stopped",
      playhead: null,
      notice: null,
      unsaved: null,
      stale: false,
      theme: { ink: "", faint: "", line: "", paper: "", accent: "", font: "" },
    };
    this.state = local as State;
    for (const key of CONTROLS) this.follow(key, key);
    for (const key of PUBLISHED) this.follow(key, `_${key}`);
    this.flush();
  }

  private follow(key: Key, trait: string): void {
    const read = () => {
      if (!(key in this.unsent)) this.update({ [key]: this.model.get(trait) ?? null });
    };
    read();
    this.model.on(`change:${trait}`, read);
    this.onClose(() => this.model.off(`change:${trait}`, read));
  }

  onClose(action: () => void): void {
    this.signal.addEventListener("abort", action);
  }

  /** Run now, and again after each batch of changes that touches one of `keys`. */
  watch(keys: Key[], run: (state: State) => void): void {
    this.watchers.push({ keys, run });
    run(this.state);
  }

  /** Change this view only. */
  update(changes: Partial<State>): void {
    for (const [key, value] of Object.entries(changes) as [Key, unknown][]) {
      const old = this.state[key];
      if (old === value || (Array.isArray(value) && same(old, value))) continue;
      Object.assign(this.state, { [key]: value });
      if (!this.changed.size) queueMicrotask(() => this.flush());
      this.changed.add(key);
    }
  }

  /** Change controls here and in the kernel. */
  set(changes: Partial<Controls>): void {
    this.update(changes);
    // A failure has been read by the time that something else is asked for.
    if (Object.keys(changes).length && this.state.notice?.error) this.update({ notice: null });
    const all = { ...this.unsent, ...changes };
    this.unsent = {};
    for (const [key, value] of Object.entries(all)) this.model.set(key, value);
    attemptToSend(() => this.model.save_changes());
  }

  /** Like `set`, for gestures: the view follows every frame, the kernel a few times a second. */
  slide(changes: Partial<Controls>): void {
    this.update(changes);
    Object.assign(this.unsent, changes);
    this.timer ||= window.setTimeout(() => {
      this.timer = 0;
      if (!this.signal.aborted) this.set({});
    }, SETTLE_MS);
  }

  /** Run something that the user asked for, and show its failure in the widget. */
  async attempt(action: () => Promise<unknown>): Promise<void> {
    try {
      await action();
      this.update({ notice: null });
    } catch (error) {
      this.update({ notice: { text: (error as Error).message, error: true } });
    }
  }

  private flush(): void {
    const { changed, state } = this;
    this.changed = new Set();
    if (changed.has("spectrogram") || changed.has("snapshot")) {
      state.scene = state.spectrogram && new Scene(state.spectrogram, state.snapshot);
      changed.add("scene");
    }
    const { snapshot, status } = state;
    const stale =
      snapshot?.request !== status.request ||
      ASKED.some((key) => !same(snapshot.asked[key] ?? null, state[key]));
    if (stale !== state.stale) changed.add("stale");
    state.stale = stale;
    if (this.signal.aborted) return;
    for (const { keys, run } of this.watchers) if (keys.some((key) => changed.has(key))) run(state);
  }
}

/** Whether the explanation of the present controls is finished, and can be asked about. */
export function settled({ status, stale }: State): boolean {
  return status.state === "ready" && !stale;
}

/** The kernel's answer about the selection, unless it is about an earlier one. */
export function currentEffect({ effect, scene, selected, box, top }: State): Effect | null {
  const current =
    effect?.snapshot === scene?.snapshot?.id &&
    same([effect?.selected, effect?.box, effect?.top], [selected, box, top]);
  return current ? effect : null;
}
