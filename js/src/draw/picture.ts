import { bytes, clamp } from "../arrays";
import type { Range } from "../protocol";
import type { Scene } from "../scene";
import { currentEffect, type State } from "../store";
import { featureColour, influenceRamps, NIGHT, PLAIN_RAMP, tintedRamp } from "./colours";

const VEIL = 0x38ffffff;
const MOST_COLUMNS = 8000;

/** The levels to show: the clip's, the model's enhanced input, or those with the selection perturbed. */
function levelsFor(scene: Scene, state: State): Uint8Array {
  if (state.picture === "enhanced" && scene.spectrogram.enhanced)
    return bytes(scene.spectrogram.enhanced);
  const effect = state.picture === "perturbed" ? currentEffect(state) : null;
  if (!effect?.levels) return scene.levels;
  const [levels, piece, width] = [
    scene.levels.slice(),
    bytes(effect.levels),
    effect.levels.shape[1],
  ];
  for (let row = 0; row < scene.bands; row++) {
    levels.set(piece.subarray(row * width, (row + 1) * width), row * scene.frames + effect.column);
  }
  return levels;
}

/** Every `step`th column from `first` until `stop`, one pixel a cell. */
interface Piece {
  canvas: OffscreenCanvas;
  first: number;
  stop: number;
  step: number;
}

function paint(scene: Scene, state: State, first: number, stop: number, step: number): Piece {
  const { overlay, opacity, score, top, effect } = state;
  const { bands, frames, featureMap, influence } = scene;
  const levels = levelsFor(scene, state);
  // The last answer stands in while the slider moves, so that the picture does not flash.
  const kept =
    top && effect?.cells && effect.snapshot === scene.snapshot?.id && bytes(effect.cells);
  const pixel = (column: number) => Math.ceil((clamp(column, first, stop) - first) / step);
  const width = pixel(stop);
  const image = new ImageData(width, bands);
  const pixels = new Uint32Array(image.data.buffer);
  const bare = overlay === "plain" ? PLAIN_RAMP : tintedRamp(NIGHT, 0);
  const tints = influenceRamps(opacity);
  const byCell = overlay === "influence" && score === "auto";
  const most = state.catalog.most_features;
  for (const { index, columns } of scene.within([scene.time(first), scene.time(stop)])) {
    const ramps = Array.from({ length: most + 1 }, (_, number) => {
      const feature = overlay !== "plain" && scene.feature(scene.id(index, number));
      if (!feature) return bare;
      if (overlay === "features") return tintedRamp(featureColour(number), opacity);
      return tints[127 + Math.round(127 * feature.tint[score])];
    });
    const [left, right] = columns.map(pixel);
    for (let row = 0; row < bands; row++) {
      for (let x = left; x < right; x++) {
        const cell = row * frames + first + x * step;
        const colour = (byCell ? tints[127 + influence[cell]] : ramps[featureMap[cell]])[
          levels[cell]
        ];
        pixels[(bands - 1 - row) * width + x] = kept && !kept[cell] ? colour & VEIL : colour;
      }
    }
  }
  const canvas = new OffscreenCanvas(width, bands);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return { canvas, first, stop, step };
}

/** The spectrogram under its overlay, painted around the view: a canvas cannot hold a long one. */
export class Picture {
  private piece: Piece | null = null;

  forget(): void {
    this.piece = null;
  }

  covering(range: Range, scene: Scene, state: State): Piece {
    const [start, end] = range.map((time) => clamp(scene.column(time), 0, scene.frames));
    const step = Math.max(1, Math.ceil((end - start) / MOST_COLUMNS));
    const { piece } = this;
    if (piece?.step === step && piece.first <= start && end <= piece.stop) return piece;
    const margin = (step * MOST_COLUMNS) / 2;
    const first = clamp(Math.floor(start - margin), 0, scene.frames - 1);
    this.piece = paint(scene, state, first, Math.min(Math.ceil(end + margin), scene.frames), step);
    return this.piece;
  }
}
