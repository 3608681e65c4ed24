import { bytes } from "../arrays";
import type { Scene } from "../scene";
import { currentEffect, type State } from "../store";
import { featureColour, influenceRamp, NIGHT, PLAIN_RAMP, tintedRamp } from "./colours";

const VEILED_ALPHA = 56;

/** The levels to show: the clip's, the model's enhanced input, or those with the selection perturbed. */
function levelsFor(scene: Scene, state: State): Uint8Array {
  if (state.picture === "enhanced" && scene.sheet.enhanced) return bytes(scene.sheet.enhanced);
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

/** The spectrogram under its overlay, one pixel a cell. */
export function picture(scene: Scene, state: State): OffscreenCanvas {
  const { overlay, opacity, score } = state;
  const { bands, frames, featureMap } = scene;
  const levels = levelsFor(scene, state);
  const image = new ImageData(frames, bands);
  const pixels = new Uint32Array(image.data.buffer);
  const bare = overlay === "plain" ? PLAIN_RAMP : tintedRamp(NIGHT, 0);
  for (const { index, columns } of scene.sheet.patches) {
    const features = overlay === "plain" ? [] : (scene.results.get(index)?.features ?? []);
    const ramps = features.map(({ tint }, i) =>
      overlay === "features"
        ? tintedRamp(featureColour(i + 1), opacity)
        : influenceRamp(tint[score], opacity),
    );
    ramps.unshift(bare);
    for (let row = 0; row < bands; row++) {
      const [from, to] = [row * frames, (bands - 1 - row) * frames];
      for (let x = columns[0]; x < columns[1]; x++) {
        pixels[to + x] = (ramps[featureMap[from + x]] ?? bare)[levels[from + x]];
      }
    }
  }
  // The last answer stands in while the slider moves, so that the picture does not flash.
  const { top, effect } = state;
  if (top && effect?.cells && effect.request === scene.snapshot?.request) {
    for (const [i, kept] of bytes(effect.cells).entries()) {
      const at = (bands - 1 - Math.floor(i / frames)) * frames + (i % frames);
      if (!kept) pixels[at] = (pixels[at] & 0xffffff) | (VEILED_ALPHA << 24);
    }
  }
  const canvas = new OffscreenCanvas(frames, bands);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}
