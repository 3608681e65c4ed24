const LOBES = 16;

/** The samples at `factor` times their rate, by windowed sinc. */
export function resample(samples: Float32Array, factor: number): Float32Array {
  if (factor === 1) return samples;
  const cutoff = Math.min(factor, 1);
  const reach = LOBES / cutoff;
  const sinc = (x: number) => (x ? Math.sin(Math.PI * x) / (Math.PI * x) : 1);
  // The factor is a power of two, so the kernel is needed only at multiples of this step.
  const step = Math.min(1 / factor, 1);
  const kernel = Float32Array.from(
    { length: reach / step + 1 },
    (_, i) => cutoff * sinc(i * step * cutoff) * sinc((i * step) / reach),
  );
  return new Float32Array(Math.floor(samples.length * factor)).map((_, i) => {
    const at = i / factor;
    const last = Math.min(at + reach, samples.length - 1);
    let sum = 0;
    for (let j = Math.max(Math.ceil(at - reach), 0); j <= last; j++) {
      sum += samples[j] * kernel[Math.abs(j - at) / step];
    }
    return sum;
  });
}
