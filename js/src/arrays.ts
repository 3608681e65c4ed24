import type { Packed } from "./protocol";

/** A copy, because a message's buffer need not be aligned for wider types. */
export function bytes({ data }: Pick<Packed, "data">): Uint8Array<ArrayBuffer> {
  if (typeof data !== "string") {
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
  }
  const text = atob(data);
  const decoded = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) decoded[i] = text.charCodeAt(i);
  return decoded;
}

export function floats(packed: Packed): Float32Array {
  const { buffer } = bytes(packed);
  if (packed.dtype === "float32") return new Float32Array(buffer);
  const whole = new { int16: Int16Array, int8: Int8Array, uint8: Uint8Array }[packed.dtype](buffer);
  return new Float32Array(whole).map((value) => value * packed.scale);
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}

export function same(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

/** A function that says whether its argument differs from the last one that it was given. */
export function novelty(): (value: unknown) => boolean {
  let last = "";
  return (value) => {
    const before = last;
    last = JSON.stringify(value);
    return last !== before;
  };
}
