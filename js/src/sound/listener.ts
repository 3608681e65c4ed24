import { clamp, floats, novelty } from "../arrays";
import { type Channel, decodePart } from "../channel";
import { type FeatureId, type Range, SHARED } from "../protocol";
import { numberOf, patchOf } from "../scene";
import { hasSelection, touched } from "../selection";
import { currentEffect, type Mode, SELECTION, type Store, VIEW } from "../store";
import { inView } from "../viewport";
import { type Loudness, limit, loudness } from "./limiter";
import { mix, type Row, type Samples, trimmed } from "./mix";
import { Player } from "./player";

const MOST_BOOST_DB = 48;
const ULTRASOUND_RATE = 96000;
const DWELL_MS = 60;
const FETCH_AFTER_MS = 500;

/** Turns the selection and the transport's settings into sound, and keeps it so while it plays. */
export class Listener {
  private player = new Player(() => this.store.update({ playback: "stopped", playhead: null }));
  private original: (Samples & { spectrogram: string; loudness: Loudness }) | null = null;
  /** Describes what the player has, so that it is only replaced by something different. */
  private playing = "";
  /** Whether that is another version of the clip, which no selection changes. */
  private guest = false;
  private frame = 0;
  private timer = 0;
  private dwell = 0;

  constructor(
    private store: Store,
    private channel: Channel,
  ) {
    store.watch(["audio"], ({ audio }) => {
      const samples = audio && floats(audio.samples);
      this.original = samples && { ...audio, samples, loudness: loudness(samples, audio.sr) };
    });
    const differs = novelty();
    // Under sounds the scope follows what is clicked, and the thesis's methods should not inherit it.
    store.watch(["scene"], ({ scene }) => {
      if (scene?.snapshot && differs(scene.bySounds)) store.update({ scope: "patch" });
    });
    store.watch(["clip"], () => this.rewind());
    const refresh = () =>
      store.state.playback !== "stopped" && !this.guest && this.sound("continue");
    store.watch(
      ["mode", "scope", "loop", "boost", "speed", ...SELECTION, "effect", "scene", "audio"],
      refresh,
    );
    channel.addEventListener("part", refresh, store);
    store.watch(["scene", ...VIEW], () => {
      clearTimeout(this.timer);
      this.timer = window.setTimeout(() => this.fetchAhead(), FETCH_AFTER_MS);
    });
    // A click is likely where the pointer rests. Sweeping over a long view would fetch all of it.
    const moved = novelty();
    store.watch(["hover"], ({ hover }) => {
      if (!moved(`${hover}`)) return;
      clearTimeout(this.dwell);
      if (hover) this.dwell = window.setTimeout(() => channel.want(this.keys([hover])), DWELL_MS);
    });
    store.onClose(() => {
      clearTimeout(this.dwell);
      clearTimeout(this.timer);
      cancelAnimationFrame(this.frame);
      this.player.close();
    });
  }

  /** The kernel sends stems unasked, but a page that was reloaded or still loading missed them. */
  private fetchAhead(): void {
    const { scene } = this.store.state;
    if (!scene?.snapshot?.finished) return;
    const sounds = scene.snapshot.features.flatMap(({ sound }) => sound ?? []);
    this.channel.trim([...scene.snapshot.patches, ...sounds].map(({ part }) => part));
    const spans = inView(this.store.state);
    if (spans.length > SHARED.patches_sent_ahead) return;
    this.channel.want(spans.flatMap(({ index }) => scene.results.get(index)?.part ?? []));
  }

  /** With nothing selected there is only the original to hear. */
  get mode(): Mode {
    return hasSelection(this.store.state) ? this.store.state.mode : "original";
  }

  get speed(): number {
    return this.store.state.speed ?? ((this.original?.sr ?? 0) > ULTRASOUND_RATE ? 0.1 : 1);
  }

  /** The key and the row of each stem of the selection. An empty key is the kernel's to mix. */
  private stems(selected = this.store.state.selected): [key: string, row: number][] {
    const { scene } = this.store.state;
    if (!scene) return [];
    const [first, stop] = this.region();
    const heard = scene.spectrogram.patches.filter(
      ({ samples }) => samples[1] > first && samples[0] < stop,
    );
    return selected.flatMap((id): [string, number][] => {
      const whole = scene.feature(id)?.sound?.part;
      if (whole) return [[whole, 0]];
      const patch = patchOf(id);
      const patches = patch === null ? heard.map(({ index }) => index) : [patch];
      return patches.map((index): [string, number] => [
        scene.results.get(index)?.part ?? "",
        numberOf(id) - 1,
      ]);
    });
  }

  private keys(selected?: FeatureId[]): string[] {
    return [...new Set(this.stems(selected).map(([key]) => key))];
  }

  private kernelMixes(): boolean {
    const { box, top } = this.store.state;
    return Boolean(box || top) || this.keys().includes("");
  }

  /** The selection's stems, or null while some are still to come. */
  private rows(): Row[] | null {
    if (this.kernelMixes()) {
      const effect = currentEffect(this.store.state);
      return effect && (effect.part ? [{ part: decodePart(effect.part), row: 0 }] : []);
    }
    const rows: Row[] = [];
    for (const [key, row] of this.stems()) {
      const part = this.channel.part(key);
      if (!part) return null;
      rows.push({ part, row });
    }
    return rows;
  }

  /** The samples to play. A sound may lie anywhere, so of a long recording it is the view. */
  private region(scope = this.store.state.scope): Range {
    const { state } = this.store;
    const { first = 0, samples = [] } = this.original ?? {};
    const long = state.overview ? inView(state) : [];
    const spans = state.scene?.bySounds ? long : scope === "patch" ? touched(state) : [];
    if (!spans.length) return [first, first + samples.length];
    return [spans[0].samples[0], spans[spans.length - 1].samples[1]];
  }

  private boostFor(stem: Samples): number {
    const { peak } = loudness(stem.samples, stem.sr);
    const target = clamp(this.original?.loudness.peak ?? 0, 0.25, 0.7);
    return peak ? clamp(Math.floor(20 * Math.log10(target / peak)), 0, MOST_BOOST_DB) : 0;
  }

  /** The decibels that would bring the selection up to the level of the clip. */
  boostDb(): number {
    const rows = this.rows();
    if (!this.original || !rows?.length) return 0;
    return this.boostFor(mix(this.original, rows, "only", this.region("patch")));
  }

  /** Exactly what is played, or null while the kernel has yet to send it. */
  render(): Samples | null {
    const { original, mode } = this;
    const rows = mode === "original" ? [] : this.rows();
    if (!original || original.spectrogram !== this.store.state.spectrogram?.id || !rows)
      return null;
    const { scene, scope } = this.store.state;
    const all = mix(original, rows, mode, this.region());
    const mixed = scene?.bySounds && scope === "patch" && mode === "only" ? trimmed(all) : all;
    const db = mode === "only" && this.store.state.boost ? this.boostFor(mixed) : 0;
    if (db) mixed.samples = mixed.samples.map((value) => value * 10 ** (db / 20));
    // Nothing may be much louder than the clip's own loudest moment.
    const rms = db ? 0.7 : Math.max(1.5 * original.loudness.rms, 0.02);
    limit(mixed.samples, mixed.sr, { peak: Math.min(1, 8 * rms), rms });
    return mixed;
  }

  private sound(from: number | "continue"): void {
    const { selected, box, top, loop, boost, scope, playback, playhead, spectrogram, snapshot } =
      this.store.state;
    const { mode, speed } = this;
    const mixer = this.kernelMixes() && snapshot?.id;
    const chosen = mode !== "original" && [selected, this.keys(), mixer, box, top, scope];
    const wanted = JSON.stringify([
      spectrogram?.id,
      this.region(),
      mode,
      loop,
      boost,
      speed,
      chosen,
    ]);
    if (from === "continue" && playback === "playing" && wanted === this.playing) return;
    const mixed = this.render();
    if (!mixed) {
      this.channel.want(this.keys());
      // What is playing carries on until its successor is here.
      if (from === "continue" && playback === "playing") return;
      this.player.stop();
      this.guest = false;
      this.store.update({ playback: "waiting", ...(from !== "continue" && { playhead: from }) });
      return;
    }
    const resume = from === "continue" && playback !== "playing";
    this.start(mixed, resume ? (playhead ?? 0) : from, wanted);
  }

  private start(sound: Samples, from: number | "continue", description: string): void {
    this.player.play(sound, from, this.store.state.loop, this.speed);
    [this.playing, this.guest] = [description, !description];
    this.store.update({ playback: "playing" });
    this.follow();
  }

  private follow(): void {
    cancelAnimationFrame(this.frame);
    const playhead = this.player.position();
    if (playhead === null) return;
    this.store.update({ playhead });
    this.frame = requestAnimationFrame(() => this.follow());
  }

  /** Open the audio device, which must happen in a gesture and takes a moment. */
  prepare(): void {
    if (this.original) this.player.prepare(this.original.sr * this.speed);
  }

  /** Play what was just chosen: from its start, unless the whole clip is running. */
  audition(mode = this.store.state.mode): void {
    const { state } = this.store;
    const alone = state.scene?.bySounds && mode === "only";
    this.store.update({ mode, ...(alone && { scope: "patch" }) });
    this.sound(state.playback === "playing" && state.scope === "clip" ? "continue" : 0);
  }

  /** Play the whole clip with the selection perturbed. */
  playRest(): void {
    const running = this.store.state.playback === "playing" && this.mode !== "only";
    this.store.update({ mode: "perturbed", scope: "clip" });
    this.sound(running ? "continue" : 0);
  }

  /** Play another version of the range, as it is but for what would clip. */
  playVersion(samples: Float32Array): void {
    if (!this.original) return;
    limit(samples, this.original.sr, { peak: 1, rms: 0.7 });
    this.start({ ...this.original, samples }, 0, "");
  }

  play(mode: Mode = this.store.state.mode): void {
    if (hasSelection(this.store.state)) this.store.update({ mode });
    this.sound("continue");
  }

  pause(): void {
    this.player.stop();
    this.store.update({ playback: "stopped" });
  }

  rewind(): void {
    this.pause();
    this.store.update({ playhead: null });
  }

  toggle(): void {
    if (this.store.state.playback === "stopped") this.play();
    else this.pause();
  }

  seek(time: number): void {
    const { spectrogram, playback } = this.store.state;
    if (!spectrogram || !this.original) return;
    const playhead = clamp(time, ...spectrogram.limits);
    const [first, stop] = this.region();
    const sample = playhead * this.original.sr;
    const outside = this.store.state.scene?.bySounds || sample < first || sample > stop;
    this.store.update({ playhead, ...(outside && { scope: "clip" }) });
    if (playback === "playing") this.sound(playhead);
  }
}
