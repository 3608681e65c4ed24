import { bytes, clamp } from "./arrays";
import type { FeatureId, PatchScores, PatchSpan, Range, Sheet, Snapshot } from "./protocol";
import { type Shape, trace } from "./shapes";

/** A sheet and its snapshot, decoded: what is where. Rows count from the lowest band. */
export class Scene {
  readonly bands: number;
  readonly frames: number;
  readonly levels: Uint8Array;
  readonly featureMap: Uint8Array;
  readonly snapshot: Snapshot | null;
  readonly results: Map<number, PatchScores>;
  private traced = new Map<number, Shape[]>();

  constructor(
    readonly sheet: Sheet,
    snapshot: Snapshot | null,
  ) {
    [this.bands, this.frames] = sheet.levels.shape;
    this.levels = bytes(sheet.levels);
    this.snapshot = snapshot?.sheet === sheet.id ? snapshot : null;
    this.featureMap = this.snapshot
      ? bytes(this.snapshot.feature_map)
      : new Uint8Array(this.levels.length);
    this.results = new Map(this.snapshot?.patches.map((patch) => [patch.index, patch]));
  }

  /** Whether the sheet holds only a part of the recording that the view can move over. */
  get partial(): boolean {
    const { limits, step_s } = this.sheet;
    return (limits[1] - limits[0]) / step_s > this.frames + 0.5;
  }

  time(column: number): number {
    return this.sheet.start_s + column * this.sheet.step_s;
  }

  column(time: number): number {
    return (time - this.sheet.start_s) / this.sheet.step_s;
  }

  hz(row: number): number {
    const edges = this.sheet.edges_hz;
    const below = clamp(Math.floor(row), 0, this.bands - 1);
    return edges[below] + (row - below) * (edges[below + 1] - edges[below]);
  }

  row(hz: number): number {
    const edges = this.sheet.edges_hz;
    const below = clamp(
      edges.findLastIndex((edge) => edge <= hz),
      0,
      this.bands - 1,
    );
    return below + (hz - edges[below]) / (edges[below + 1] - edges[below]);
  }

  span(patch: number): PatchSpan | undefined {
    return this.sheet.patches[patch - this.sheet.patches[0].index];
  }

  times({ columns }: { columns: Range }): Range {
    return [this.time(columns[0]), this.time(columns[1])];
  }

  spanAt(time: number): PatchSpan | undefined {
    const column = this.column(time);
    return this.sheet.patches.find(({ columns }) => columns[0] <= column && column < columns[1]);
  }

  within([start, end]: Range): PatchSpan[] {
    const [first, last] = [this.column(start), this.column(end)];
    return this.sheet.patches.filter(({ columns }) => columns[1] > first && columns[0] < last);
  }

  featureAt(time: number, row: number): FeatureId | null {
    const span = this.spanAt(time);
    if (!span || row < 0 || row >= this.bands) return null;
    const id = this.featureMap[Math.floor(row) * this.frames + Math.floor(this.column(time))];
    return id ? [span.index, id] : null;
  }

  feature([patch, id]: FeatureId) {
    return this.results.get(patch)?.features[id - 1];
  }

  /** Every scored feature of `spans`, with its scores. */
  features(spans: PatchSpan[]) {
    return spans.flatMap(({ index }) => {
      const patch = this.results.get(index);
      if (!patch) return [];
      return patch.features.map((scores, i) => ({
        id: [index, i + 1] as FeatureId,
        patch,
        scores,
      }));
    });
  }

  shapes(patch: number): Shape[] {
    const [span, result] = [this.span(patch), this.results.get(patch)];
    if (!span || !result) return [];
    const shapes =
      this.traced.get(patch) ??
      trace(this.featureMap, this.frames, span.columns, result.features.length);
    this.traced.set(patch, shapes);
    return shapes;
  }

  shape([patch, id]: FeatureId): Shape | undefined {
    return this.shapes(patch)[id - 1];
  }
}
