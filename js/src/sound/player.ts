import { clamp } from "../arrays";
import type { Samples } from "./mix";
import { resample } from "./resample";

const EDGE_FADE_S = 0.004;
const CROSSFADE_S = 0.012;
// The audio thread renders a little ahead; a fade scheduled sooner than this would be cut short.
const LEAD_S = 0.025;

// The rates that every browser's audio device takes.
const [LOWEST_RATE, HIGHEST_RATE] = [8000, 96000];

/** The power of two that brings a rate among those. */
function oversampling(rate: number): number {
  const doublings = (to: number) => Math.log2(to / rate);
  return 2 ** clamp(0, Math.ceil(doublings(LOWEST_RATE)), Math.floor(doublings(HIGHEST_RATE)));
}

interface Voice {
  source: AudioBufferSourceNode;
  gain: GainNode;
  start: number;
  duration: number;
  speed: number;
  /** The context's time at which the buffer's first sample was, or would have been, played. */
  origin: number;
  begins: number;
}

/** Plays one buffer at a time, fading from each to the next. Times are seconds in the file. */
export class Player {
  private context: AudioContext | null = null;
  private voice: Voice | null = null;

  constructor(private onEnded: () => void) {}

  /** Call inside a gesture. At any rate but the sound's, the browser's resampling adds false highs. */
  prepare(rate: number): AudioContext {
    const sr = Math.round(rate * oversampling(rate));
    if (this.context?.sampleRate !== sr) this.close();
    this.context ??= new AudioContext({ sampleRate: sr, latencyHint: "interactive" });
    if (this.context.state === "suspended") this.context.resume().catch(() => {});
    return this.context;
  }

  /** Play from the time `from`, or carry on from where the present sound has got to. */
  play(sound: Samples, from: number | "continue", loop: boolean, speed: number): void {
    const position =
      from === "continue" ? this.timeAt((this.context?.currentTime ?? 0) + LEAD_S) : from;
    const before = this.context;
    const context = this.prepare(sound.sr * speed);
    const sr = context.sampleRate;
    const samples = resample(sound.samples, oversampling(sound.sr * speed));
    const [start, duration] = [sound.first / sound.sr, samples.length / sr];
    const lead = this.voice || (position ?? 0) > start ? LEAD_S : 0;
    const buffer = context.createBuffer(1, samples.length, sr);
    const channel = buffer.getChannelData(0);
    channel.set(samples);
    const fade = Math.min(Math.round(EDGE_FADE_S * sr), samples.length >> 1);
    for (let i = 0; i < fade; i++) {
      channel[i] *= i / fade;
      channel[channel.length - 1 - i] *= i / fade;
    }

    const begins = Math.ceil((context.currentTime + lead) * sr) / sr;
    const exact = from === "continue" && context === before ? this.timeAt(begins) : position;
    const wanted = ((exact ?? start) - start) / speed;
    const offset = wanted > 0 && wanted < duration ? Math.round(wanted * sr) / sr : 0;
    const source = new AudioBufferSourceNode(context, { buffer, loop });
    const gain = new GainNode(context, { gain: offset ? 0 : 1 });
    if (offset) {
      gain.gain.setValueAtTime(0, begins).linearRampToValueAtTime(1, begins + CROSSFADE_S);
    }
    source.connect(gain).connect(context.destination);
    source.onended = () => {
      gain.disconnect();
      if (this.voice?.source !== source) return;
      this.voice = null;
      this.onEnded();
    };
    this.stop(begins);
    source.start(begins, offset);
    this.voice = { source, gain, start, duration, speed, origin: begins - offset, begins };
  }

  stop(when = (this.context?.currentTime ?? 0) + LEAD_S): void {
    if (!this.voice) return;
    const { source, gain, begins } = this.voice;
    const from = Math.max(when, begins + CROSSFADE_S);
    gain.gain.setValueAtTime(1, from).linearRampToValueAtTime(0, from + CROSSFADE_S);
    source.stop(from + CROSSFADE_S);
    this.voice = null;
  }

  private timeAt(clock: number): number | null {
    if (!this.voice) return null;
    const { source, start, duration, speed, origin, begins } = this.voice;
    const played = Math.max(clock, begins) - origin;
    return start + speed * (source.loop ? played % duration : clamp(played, 0, duration));
  }

  /** What is being heard now. The context's own clock moves in steps, so it is extrapolated. */
  position(): number | null {
    if (!this.context) return null;
    const { contextTime, performanceTime } = this.context.getOutputTimestamp();
    if (!contextTime || !performanceTime) return this.timeAt(this.context.currentTime);
    return this.timeAt(contextTime + (performance.now() - performanceTime) / 1000);
  }

  close(): void {
    this.voice = null;
    this.context?.close().catch(() => {});
    this.context = null;
  }
}
