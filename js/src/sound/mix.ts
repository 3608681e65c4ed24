import type { Stems } from "../channel";
import type { Range } from "../protocol";
import type { Mode } from "../store";

const MARGIN_S = 0.05;

export interface Samples {
  sr: number;
  /** Position of the first sample in the file. */
  first: number;
  samples: Float32Array;
}

export interface Row {
  part: Stems;
  row: number;
}

function add(into: Samples, first: number, samples: Float32Array, gain: number): void {
  const offset = first - into.first;
  const stop = Math.min(samples.length, into.samples.length - offset);
  for (let i = Math.max(0, -offset); i < stop; i++) into.samples[i + offset] += gain * samples[i];
}

/** Without the silence at either end. */
export function trimmed({ sr, first, samples }: Samples): Samples {
  let peak = 0;
  for (let i = 0; i < samples.length; i++) peak = Math.max(peak, Math.abs(samples[i]));
  const floor = 1e-4 * peak;
  const heard = (value: number) => Math.abs(value) >= floor;
  const margin = Math.round(MARGIN_S * sr);
  const start = Math.max(samples.findIndex(heard) - margin, 0);
  const stop = samples.findLastIndex(heard) + margin;
  return { sr, first: first + start, samples: samples.subarray(start, stop) };
}

/** Stems add, so any selection is a sum of its rows. */
export function mix(original: Samples, rows: Row[], mode: Mode, [first, stop]: Range): Samples {
  const mixed = { sr: original.sr, first, samples: new Float32Array(stop - first) };
  if (mode !== "only") add(mixed, original.first, original.samples, 1);
  if (mode === "original") return mixed;
  for (const { part, row } of rows) {
    const [all, gain] = mode === "only" ? [part.stems, 1] : [part.differences, part.ratio];
    add(mixed, part.first, all.subarray(row * part.length, (row + 1) * part.length), gain);
  }
  return mixed;
}
