import { clamp, floats } from "../arrays";
import { type Channel, decodePart } from "../channel";
import { type Range, SHARED } from "../protocol";
import { hasSelection, touched } from "../selection";
import { currentEffect, type Mode, SELECTION, type Store, VIEW } from "../store";
import { inView } from "../viewport";
import { type Loudness, limit, loudness } from "./limiter";
import { mix, type Row, type Samples } from "./mix";
import { Player } from "./player";

const MOST_BOOST_DB = 48;
const DWELL_MS = 60;
const FETCH_AFTER_MS = 500;

/** Turns the selection and the transport's settings into sound, and keeps it so while it plays. */
export class Listener {
  private player = new Player(() => this.store.update({ playback: "stopped", playhead: null }));
  private original: (Samples & { sheet: string; loudness: Loudness }) | null = null;
  /** Describes what the player has, so that it is only replaced by something different. */
  private playing = "";
  private frame = 0;
  private timer = 0;
  private expected = -1;

  constructor(
    private store: Store,
    private channel: Channel,
  ) {
    store.watch(["sound"], ({ sound }) => {
      const samples = sound && floats(sound.samples);
      this.original = samples && { ...sound, samples, loudness: loudness(samples, sound.sr) };
    });
    store.watch(["clip"], () => {
      this.pause();
      store.update({ playhead: null });
    });
    const refresh = () => store.state.playback !== "stopped" && this.sound("continue");
    store.watch(
      ["mode", "scope", "loop", "boost", ...SELECTION, "effect", "scene", "sound"],
      refresh,
    );
    channel.addEventListener("part", refresh, store);
    store.watch(["scene", ...VIEW], () => {
      clearTimeout(this.timer);
      this.timer = window.setTimeout(() => this.fetchAhead(), FETCH_AFTER_MS);
    });
    store.onClose(() => {
      clearTimeout(this.timer);
      cancelAnimationFrame(this.frame);
      this.player.close();
    });
  }

  /** The kernel sends stems unasked, but a page that was reloaded or still loading missed them. */
  private fetchAhead(): void {
    const { scene } = this.store.state;
    if (!scene?.snapshot?.finished) return;
    this.channel.trim(scene.snapshot.patches.map(({ part }) => part));
    const spans = inView(this.store.state);
    if (spans.length > SHARED.patches_sent_ahead) return;
    this.channel.want(spans.flatMap(({ index }) => scene.results.get(index)?.part ?? []));
  }

  /** Ask for one patch's stems, as a click there is likely. */
  expect(patch: number): void {
    if (patch === this.expected) return;
    this.expected = patch;
    // Only where the pointer rests: sweeping over a long view would fetch all of it.
    setTimeout(() => {
      if (patch !== this.expected) return;
      this.expected = -1;
      this.channel.want([this.store.state.scene?.results.get(patch)?.part ?? ""]);
    }, DWELL_MS);
  }

  /** With nothing selected there is only the original to hear. */
  get mode(): Mode {
    return hasSelection(this.store.state) ? this.store.state.mode : "original";
  }

  private keys(): string[] {
    const { scene, selected } = this.store.state;
    return selected.map(([patch]) => scene?.results.get(patch)?.part ?? "");
  }

  /** The selection's stems, or null while some are still to come. */
  private rows(): Row[] | null {
    const { scene, selected, box, top } = this.store.state;
    const keys = this.keys();
    if (box || top || keys.includes("")) {
      const effect = currentEffect(this.store.state);
      return effect && (effect.part ? [{ part: decodePart(effect.part), row: 0 }] : []);
    }
    const rows: Row[] = [];
    for (const [i, id] of selected.entries()) {
      const part = this.channel.part(keys[i]);
      if (!part) return null;
      if (scene?.feature(id)) rows.push({ part, row: id[1] - 1 });
    }
    return rows;
  }

  private region(scope = this.store.state.scope): Range {
    const { first = 0, samples = [] } = this.original ?? {};
    const spans = scope === "patch" ? touched(this.store.state) : [];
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
    if (!original || original.sheet !== this.store.state.sheet?.id || !rows) return null;
    const mixed = mix(original, rows, mode, this.region());
    const db = mode === "only" && this.store.state.boost ? this.boostFor(mixed) : 0;
    if (db) mixed.samples = mixed.samples.map((value) => value * 10 ** (db / 20));
    // Nothing may be much louder than the clip's own loudest moment.
    const rms = db ? 0.7 : Math.max(1.5 * original.loudness.rms, 0.02);
    limit(mixed.samples, mixed.sr, { peak: Math.min(1, 8 * rms), rms });
    return mixed;
  }

  private sound(from: number | "continue"): void {
    const { selected, box, top, loop, boost, playback, playhead, sheet, snapshot } =
      this.store.state;
    const chosen = this.mode !== "original" && [
      selected,
      this.keys(),
      (box || top) && snapshot?.request,
      box,
      top,
    ];
    const wanted = JSON.stringify([sheet?.id, this.region(), this.mode, loop, boost, chosen]);
    if (from === "continue" && playback === "playing" && wanted === this.playing) return;
    const mixed = this.render();
    if (!mixed) {
      this.channel.want(this.keys());
      // What is playing carries on until its successor is here.
      if (from === "continue" && playback === "playing") return;
      this.player.stop();
      this.store.update({ playback: "waiting", ...(from !== "continue" && { playhead: from }) });
      return;
    }
    const resume = from === "continue" && playback !== "playing";
    this.player.play(mixed, resume ? (playhead ?? 0) : from, loop);
    this.playing = wanted;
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
    if (this.original) this.player.prepare(this.original.sr);
  }

  /** Play what was just chosen: from its start, unless the whole clip is running. */
  audition(): void {
    const { playback, scope } = this.store.state;
    this.sound(playback === "playing" && scope === "clip" ? "continue" : 0);
  }

  play(mode: Mode = this.store.state.mode): void {
    if (hasSelection(this.store.state)) this.store.update({ mode });
    this.sound("continue");
  }

  pause(): void {
    this.player.stop();
    this.store.update({ playback: "stopped" });
  }

  toggle(): void {
    if (this.store.state.playback === "stopped") this.play();
    else this.pause();
  }

  seek(time: number): void {
    const { sheet, playback } = this.store.state;
    if (!sheet || !this.original) return;
    const playhead = clamp(time, ...sheet.limits);
    const [first, stop] = this.region();
    const sample = playhead * this.original.sr;
    this.store.update({ playhead, ...((sample < first || sample > stop) && { scope: "clip" }) });
    if (playback === "playing") this.sound(playhead);
  }
}
