import type { Stems } from "../channel";
import type { Range } from "../protocol";
import type { Mode } from "../store";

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

/** Features do not overlap, so any selection is a sum of its rows. */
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
