import { bytes, clamp } from "./arrays";
import type {
  Feature,
  FeatureId,
  PatchScores,
  PatchSpan,
  Range,
  Snapshot,
  Spectrogram,
} from "./protocol";
import { type Shape, trace } from "./shapes";

/** The patch that a feature lies in, or null for a whole sound. */
export function patchOf(id: FeatureId): number | null {
  return typeof id === "number" ? null : id[0];
}

/** What a feature's cells hold in the feature map. */
export function numberOf(id: FeatureId): number {
  return typeof id === "number" ? id : id[1];
}

/** A spectrogram and its snapshot, decoded: what is where. Rows count from the lowest band. */
export class Scene {
  readonly bands: number;
  readonly frames: number;
  readonly levels: Uint8Array;
  readonly featureMap: Uint8Array;
  /** From -127 to 127. */
  readonly influence: Int8Array;
  readonly bySounds: boolean;
  readonly snapshot: Snapshot | null;
  readonly results: Map<number, PatchScores>;
  private scored: Map<string, Feature>;
  private traced = new Map<number | null, Shape[]>();

  constructor(
    readonly spectrogram: Spectrogram,
    snapshot: Snapshot | null,
  ) {
    [this.bands, this.frames] = spectrogram.levels.shape;
    this.levels = bytes(spectrogram.levels);
    this.snapshot = snapshot?.spectrogram === spectrogram.id ? snapshot : null;
    const cells = (name: "feature_map" | "influence") =>
      this.snapshot ? bytes(this.snapshot[name]) : new Uint8Array(this.levels.length);
    this.featureMap = cells("feature_map");
    this.influence = new Int8Array(cells("influence").buffer);
    this.bySounds = this.snapshot?.by_sounds ?? false;
    this.scored = new Map(this.snapshot?.features.map((feature) => [`${feature.id}`, feature]));
    this.results = new Map(this.snapshot?.patches.map((patch) => [patch.index, patch]));
  }

  /** Whether the spectrogram holds only a part of the recording that the view can move over. */
  get partial(): boolean {
    const { limits, step_s } = this.spectrogram;
    return (limits[1] - limits[0]) / step_s > this.frames + 0.5;
  }

  time(column: number): number {
    return this.spectrogram.start_s + column * this.spectrogram.step_s;
  }

  column(time: number): number {
    return (time - this.spectrogram.start_s) / this.spectrogram.step_s;
  }

  hz(row: number): number {
    const edges = this.spectrogram.edges_hz;
    const below = clamp(Math.floor(row), 0, this.bands - 1);
    return edges[below] + (row - below) * (edges[below + 1] - edges[below]);
  }

  row(hz: number): number {
    const edges = this.spectrogram.edges_hz;
    const below = clamp(
      edges.findLastIndex((edge) => edge <= hz),
      0,
      this.bands - 1,
    );
    return below + (hz - edges[below]) / (edges[below + 1] - edges[below]);
  }

  span(patch: number): PatchSpan | undefined {
    return this.spectrogram.patches[patch - this.spectrogram.patches[0].index];
  }

  times({ columns }: { columns: Range }): Range {
    return [this.time(columns[0]), this.time(columns[1])];
  }

  spanAt(time: number): PatchSpan | undefined {
    const column = this.column(time);
    return this.spectrogram.patches.find(
      ({ columns }) => columns[0] <= column && column < columns[1],
    );
  }

  within([start, end]: Range): PatchSpan[] {
    const [first, last] = [this.column(start), this.column(end)];
    return this.spectrogram.patches.filter(
      ({ columns }) => columns[1] > first && columns[0] < last,
    );
  }

  featureAt(time: number, row: number): FeatureId | null {
    const span = this.spanAt(time);
    if (!span || row < 0 || row >= this.bands) return null;
    const id = this.featureMap[Math.floor(row) * this.frames + Math.floor(this.column(time))];
    return id ? this.id(span.index, id) : null;
  }

  /** The feature that a number of the feature map stands for in a patch. */
  id(patch: number, number: number): FeatureId {
    return this.bySounds ? number : [patch, number];
  }

  feature(id: FeatureId): Feature | undefined {
    return this.scored.get(`${id}`);
  }

  /** The features of `spans`, in order; or every sound, strongest support first. */
  features(spans: PatchSpan[]): Feature[] {
    const wanted = new Set<number | null>([null, ...spans.map(({ index }) => index)]);
    return this.snapshot?.features.filter(({ id }) => wanted.has(patchOf(id))) ?? [];
  }

  /** The patches that hold some of a feature. */
  spans(id: FeatureId): PatchSpan[] {
    const patch = patchOf(id);
    if (patch !== null) return [this.span(patch) ?? []].flat();
    const [start, end] = this.feature(id)?.box ?? [-Infinity, Infinity];
    const slack = this.spectrogram.step_s / 2;
    return this.within([start + slack, end - slack]);
  }

  shape(id: FeatureId): Shape | undefined {
    const patch = patchOf(id);
    const columns = patch === null ? ([0, this.frames] as Range) : this.span(patch)?.columns;
    if (!columns) return undefined;
    const shapes = this.traced.get(patch) ?? trace(this.featureMap, this.frames, columns);
    this.traced.set(patch, shapes);
    return shapes[numberOf(id) - 1];
  }
}
