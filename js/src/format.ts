import type { Box, FeatureId, Snapshot, Spectrogram } from "./protocol";

/** Enough digits to tell a probability from 0 and from 1. */
export function probability(p: number): string {
  if (p === 0) return "0";
  if (p < 0.001) return p.toExponential(0).replace("-", "−");
  if (p < 0.01) return p.toFixed(3);
  if (p > 0.9999) return p === 1 ? "1" : ">0.9999";
  return p.toFixed(p > 0.999 ? 4 : p > 0.99 ? 3 : 2);
}

export function signed(value: number): string {
  const digits = Math.abs(value).toFixed(2);
  return digits === "0.00" ? digits : `${value < 0 ? "−" : "+"}${digits}`;
}

export function percent(share: number): string {
  return share > 0 && share < 0.01 ? "<1%" : `${Math.round(share * 100)}%`;
}

/** Seconds, or minutes and seconds from 100 s on. */
export function time(seconds: number, digits = 2, clock = seconds >= 100): string {
  if (!clock) return `${seconds.toFixed(digits)} s`;
  const rounded = Number(seconds.toFixed(digits));
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  const minutes = Math.floor(rounded / 60);
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

export function times(start: number, end: number): string {
  const clock = end >= 100;
  return `${time(start, 2, clock).replace(" s", "")}–${time(end, 2, clock)}`;
}

export function frequencies(low: number, high: number): string {
  if (high < 2000) return `${Math.round(low)}–${Math.round(high)} Hz`;
  const kilo = (hz: number) => Number((hz / 1000).toFixed(hz < 1000 ? 2 : 1));
  return `${kilo(low)}–${kilo(high)} kHz`;
}

/** How long the clip is or, for a part of a recording, which seconds it holds. */
export function extent({ limits: [start, end], duration_s: seconds, whole }: Spectrogram): string {
  return whole ? time(seconds, seconds < 1 ? 2 : seconds < 100 ? 1 : 0) : times(start, end);
}

export function place([start, end, low, high]: Box): string {
  return `${times(start, end)}, ${frequencies(low, high)}`;
}

export function featureName(id: FeatureId): string {
  return typeof id === "number" ? `Sound ${id}` : `Patch ${id[0]}, feature ${id[1]}`;
}

/** What is explained: a class, or one rather than another. */
export function target({ label, rather_than }: Snapshot): string {
  return rather_than ? `${label} rather than ${rather_than}` : label;
}

export function change(before: number, after: number): string {
  return `${probability(before)} → ${probability(after)}`;
}
