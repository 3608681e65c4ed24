import { clamp } from "../arrays";
import type { Box, FeatureId } from "../protocol";
import { numberOf, type Scene } from "../scene";
import { hasSelection } from "../selection";
import type { Shape } from "../shapes";
import { frequencyAxis } from "./axes";
import { css, NIGHT } from "./colours";
import type { Picture } from "./picture";
import { type Frame, LEFT, type Painter } from "./surface";

type Pen = CanvasRenderingContext2D;

/** Outlines as rectangles on whole device pixels, which stay crisp at any zoom. */
function outline(
  pen: Pen,
  frame: Frame,
  scene: Scene,
  shapes: Shape[],
  colour: string,
  px: number,
) {
  const thickness = Math.max(1, Math.round(px * frame.ratio)) / frame.ratio;
  const half = thickness / 2;
  const left = frame.x(scene.time(0)) - half;
  const cell = frame.x(scene.time(1)) - half - left;
  pen.fillStyle = colour;
  for (const { edges } of shapes) {
    for (let i = 0; i < edges.length; i += 4) {
      const x0 = frame.snap(left + edges[i] * cell);
      const x1 = frame.snap(left + edges[i + 2] * cell);
      const y0 = frame.snap(frame.y(edges[i + 1]) - half);
      const y1 = frame.snap(frame.y(edges[i + 3]) - half);
      if (edges[i] === edges[i + 2]) pen.fillRect(x0, y1, thickness, y0 - y1 + thickness);
      else pen.fillRect(x0, y0, x1 - x0 + thickness, thickness);
    }
  }
}

function highlight(pen: Pen, frame: Frame, scene: Scene, features: FeatureId[], px: number) {
  const shapes = features.flatMap((id) => scene.shape(id) ?? []);
  outline(pen, frame, scene, shapes, css(NIGHT, 0.45), px + 2);
  outline(pen, frame, scene, shapes, "#fff", px);
}

function rectangle(frame: Frame, scene: Scene, [start, end, low, high]: Box) {
  const [x, y] = [frame.snap(frame.x(start)), frame.snap(frame.y(scene.row(high)))];
  return [x, y, frame.snap(frame.x(end)) - x, frame.snap(frame.y(scene.row(low))) - y] as const;
}

function badge(pen: Pen, text: string, x: number, y: number): void {
  const width = pen.measureText(text).width + 8;
  pen.fillStyle = css(NIGHT, 0.72);
  pen.beginPath();
  pen.roundRect(x - width / 2, y - 8, width, 16, 8);
  pen.fill();
  pen.fillStyle = "#fff";
  pen.textAlign = "center";
  pen.fillText(text, x, y + 0.5);
}

/** The spectrogram with its overlay, outlines, patch borders and selection. */
export function overlaid(picture: Picture): Painter {
  return (pen, frame, scene, state) => {
    frequencyAxis(pen, frame, scene, state);
    frame.clip(pen);
    pen.fillStyle = css(NIGHT);
    pen.fillRect(LEFT, 0, frame.width, frame.height);
    const { canvas, first, step } = picture.covering(frame.range, scene, state);
    const left = frame.x(scene.time(first));
    const cell = frame.x(scene.time(first + 1)) - left;
    pen.imageSmoothingEnabled = cell * frame.ratio < 1;
    pen.drawImage(canvas, left, 0, canvas.width * step * cell, frame.height);

    const spans = scene.within(frame.range);
    const inView = scene.features(spans).map(({ id }) => id);
    // Zoomed far out, outlines would hide the very cells that they surround.
    const smooth =
      scene.snapshot?.by_levels && state.overlay === "influence" && state.score === "auto";
    if (state.overlay !== "plain" && !smooth && cell > 0.45) {
      const shapes = inView.flatMap((id) => scene.shape(id) ?? []);
      outline(pen, frame, scene, shapes, `rgb(255 255 255 / ${0.13 * state.opacity})`, 0.75);
    }
    for (const span of scene.snapshot && !scene.bySounds ? spans : []) {
      const [from, to] = frame.extent(scene.times(span));
      if (!scene.results.has(span.index)) {
        pen.fillStyle = css(NIGHT, 0.4);
        pen.fillRect(from, 0, to - from, frame.height);
      }
      pen.fillStyle = `rgb(255 255 255 / ${to - from > 40 ? 0.5 : 0.16})`;
      if (from > LEFT + 1) pen.fillRect(from, 0, 1, frame.height);
    }
    const near = (id: FeatureId) => scene.spans(id).some((span) => spans.includes(span));
    highlight(pen, frame, scene, state.selected.filter(near), cell > 0.45 ? 1.5 : 1);
    // The list beside the picture calls sounds by their numbers.
    const stands = (id: FeatureId) => {
      const { sound, tint } = scene.feature(id) ?? {};
      return sound?.kind !== "background" || Math.abs(tint?.auto ?? 0) > 0.2;
    };
    const some = scene.bySounds && state.overlay === "influence" ? inView.filter(stands) : [];
    for (const id of state.overlay === "features" ? inView : some) {
      const shape = scene.shape(id);
      const narrow = !shape || (shape.columns[1] - shape.columns[0]) * cell < 14 || cell < 0.7;
      if (!shape || (narrow && !scene.bySounds)) continue;
      const y = clamp(frame.y(shape.anchor[1]), 9, frame.height - 9);
      const [x, right] = [frame.x(scene.time(shape.anchor[0])), LEFT + frame.width];
      if (x >= LEFT && x <= right)
        badge(pen, String(numberOf(id)), clamp(x, LEFT + 9, right - 9), y);
    }
    if (state.picture === "perturbed" && !hasSelection(state)) {
      badge(pen, " Select something to see it perturbed ", LEFT + frame.width / 2, 18);
    }
  };
}

/** What moves: the hovered feature, the box and the playhead. */
export const marks: Painter = (pen, frame, scene, { hover, box, draft, playhead }) => {
  frame.clip(pen);
  if (hover) highlight(pen, frame, scene, [hover], 1);
  const shown = draft ?? box;
  if (shown) {
    const area = rectangle(frame, scene, shown);
    pen.strokeStyle = css(NIGHT, 0.7);
    pen.lineWidth = 4;
    pen.strokeRect(...area);
    pen.strokeStyle = "#fff";
    pen.lineWidth = 2;
    pen.setLineDash(draft ? [5, 4] : []);
    pen.strokeRect(...area);
  }
  if (playhead !== null) {
    pen.fillStyle = css(NIGHT, 0.5);
    pen.fillRect(frame.x(playhead) - 2, 0, 4, frame.height);
    pen.fillStyle = "#ffd75e";
    pen.fillRect(frame.x(playhead) - 1, 0, 2, frame.height);
  }
};
