import type { Samples } from "./mix";

/** A mono WAV file of 32-bit floats. */
export function wav({ samples, sr }: Samples): Blob {
  const words = (...values: number[]) => new Uint32Array(values);
  const halves = (...values: number[]) => new Uint16Array(values);
  const size = samples.byteLength;
  const format = [words(16), halves(3, 1), words(sr, sr * 4), halves(4, 32)];
  const chunks = ["RIFF", words(36 + size), "WAVEfmt ", ...format, "data", words(size)];
  return new Blob([...chunks, samples.slice()], { type: "audio/wav" });
}
