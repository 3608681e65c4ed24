const BLOCK_S = 0.008;
const RELEASE_PER_BLOCK = 1.25;

export interface Loudness {
  peak: number;
  /** Of the loudest block. */
  rms: number;
}

function blocks(samples: Float32Array, size: number): Loudness[] {
  const found: Loudness[] = [];
  for (let start = 0; start < samples.length; start += size) {
    const stop = Math.min(start + size, samples.length);
    let [peak, energy] = [0, 0];
    for (let i = start; i < stop; i++) {
      peak = Math.max(peak, Math.abs(samples[i]));
      energy += samples[i] * samples[i];
    }
    found.push({ peak, rms: Math.sqrt(energy / size) });
  }
  return found;
}

export function loudness(samples: Float32Array, sr: number): Loudness {
  return blocks(samples, Math.ceil(BLOCK_S * sr)).reduce(
    (a, b) => ({ peak: Math.max(a.peak, b.peak), rms: Math.max(a.rms, b.rms) }),
    { peak: 0, rms: 0 },
  );
}

/** Keep `samples` under `ceiling`, in place. Sound that is already under it is left exactly as it is. */
export function limit(samples: Float32Array, sr: number, ceiling: Loudness): void {
  const size = Math.ceil(BLOCK_S * sr);
  const allowed = blocks(samples, size).map(({ peak, rms }) =>
    Math.min(1, ceiling.peak / peak, ceiling.rms / rms),
  );
  // The gain at a border suits the blocks on both sides, so the ramp between borders never overshoots.
  let from = allowed[0];
  for (const [block, most] of allowed.entries()) {
    const to = Math.min(most, allowed[block + 1] ?? 1, from * RELEASE_PER_BLOCK);
    if (from < 1 || to < 1) {
      const piece = samples.subarray(block * size, (block + 1) * size);
      for (let i = 0; i < piece.length; i++) piece[i] *= from + ((to - from) * i) / size;
    }
    from = to;
  }
}
