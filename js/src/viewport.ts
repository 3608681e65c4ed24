import { clamp } from "./arrays";
import type { PatchSpan, Range } from "./protocol";
import type { State, Store } from "./store";

function fit({ spectrogram, axis }: State, [start, end]: Range): Range {
  if (!spectrogram) return [0, 1];
  const { limits, min_span, max_span } = axis ?? spectrogram;
  const [low, high] = limits;
  const span = Math.min(Math.max(end - start, min_span), high - low, max_span);
  const from = clamp(start, low, high - span);
  return [from, from + span];
}

/** The seconds in view. */
export function visible(state: State): Range {
  return fit(state, state.view_range ?? (state.axis ?? state.spectrogram)?.home ?? [0, 1]);
}

export function inView(state: State): PatchSpan[] {
  return state.scene?.within(visible(state)) ?? [];
}

function show(store: Store, range: Range): void {
  const view_range = fit(store.state, range);
  store.slide({ view_range });
  store.onMove(view_range);
}

/** Multiply the span in view by `factor`, keeping the time `about` where it is. */
export function zoom(store: Store, factor: number, about?: number): void {
  const [start, end] = visible(store.state);
  const pivot = about ?? (start + end) / 2;
  const [low, high] = fit(store.state, [0, (end - start) * factor]);
  const from = pivot - ((pivot - start) * (high - low)) / (end - start);
  show(store, [from, from + high - low]);
}

/** Move by a share of the span in view. */
export function pan(store: Store, share: number): void {
  const [start, end] = visible(store.state);
  centre(store, (start + end) / 2 + share * (end - start));
}

/** How far the view can go. */
export function whole(state: State): Range {
  return (state.axis ?? state.spectrogram)?.limits ?? [0, 1];
}

export function centre(store: Store, time: number): void {
  const [start, end] = visible(store.state);
  show(store, [time - (end - start) / 2, time + (end - start) / 2]);
}

export function reveal(store: Store, [from, to]: Range): void {
  const [start, end] = visible(store.state);
  if (to <= start || from >= end) centre(store, (from + to) / 2);
}
