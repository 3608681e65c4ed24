import { floats } from "../arrays";
import * as format from "../format";
import type { Range } from "../protocol";
import type { Scene } from "../scene";
import { includes, touched } from "../selection";
import { currentEffect } from "../store";
import { visible } from "../viewport";
import { axisLabel, timeAxis } from "./axes";
import { css, influenceColour } from "./colours";
import { type Frame, LEFT, type Painter } from "./surface";

/** Each patch's number and p(class), with a word where the patch needs care. */
const patchScores: Painter = (pen, frame, scene, state) => {
  const { theme } = state;
  axisLabel(pen, theme.faint, "Patch", frame.height / 2);
  frame.clip(pen);
  const chosen = touched(state);
  const [first, second] = frame.extent(scene.times(scene.spectrogram.patches[0]));
  const roomy = second - first > 44;
  const every = Math.ceil(30 / (second - first));
  pen.textAlign = "center";
  for (const span of scene.within(frame.range)) {
    const [from, to] = frame.extent(scene.times(span));
    const result = scene.results.get(span.index);
    const filled = frame.snap(frame.height * (result?.p_original ?? 0));
    pen.fillStyle = theme.accent;
    pen.globalAlpha = chosen.includes(span) ? 0.16 : 0.07;
    pen.fillRect(from + 1, 0, to - from - 1, frame.height);
    // A bar's top edge would strike through the number, so wide patches are shaded instead.
    pen.globalAlpha = 0.36 * (roomy ? filled / frame.height : 1);
    pen.fillRect(from + 1, roomy ? 0 : frame.height - filled, to - from - 1, frame.height);
    pen.globalAlpha = 1;
    const [left, right] = [Math.max(from, LEFT), Math.min(to, LEFT + frame.width)];
    const p = result && `${span.index}: p ${format.probability(result.p_original)}`;
    const longer = p ? [[p, ...result.flags].join(" · "), p] : [];
    const text = longer.find((one) => pen.measureText(one).width < right - left - 4);
    pen.fillStyle = theme.ink;
    if (span.index % every) continue;
    pen.fillText(text ?? String(span.index), (left + right) / 2, frame.height / 2 + 0.5);
  }
};

/** The class's score over time and, dashed, with the selection perturbed. */
const scoreCurve: Painter = (pen, frame, scene, state) => {
  const { theme } = state;
  const [before, after] = [scene.snapshot?.curve ?? [], currentEffect(state)?.curve ?? []];
  const y = (p: number) => frame.height - 3 - p * (frame.height - 7);
  axisLabel(pen, theme.faint, "p = 1", 6);
  axisLabel(pen, theme.faint, "0", frame.height - 5);
  frame.clip(pen);
  pen.fillStyle = theme.line;
  for (const p of [0, 1]) pen.fillRect(LEFT, frame.snap(y(p)), frame.width, 1);
  const [start, end] = [scene.time(0), scene.time(scene.frames)].map((time) => frame.x(time));
  const line = (points: Range[], colour: string) => {
    pen.beginPath();
    pen.moveTo(start, y(points[0][1]));
    for (const [time, p] of points) pen.lineTo(frame.x(time), y(p));
    pen.lineTo(end, y(points[points.length - 1][1]));
    pen.strokeStyle = pen.fillStyle = colour;
    pen.stroke();
  };
  if (!before.length) return;
  pen.lineWidth = 1.75;
  pen.lineJoin = "round";
  line(before, theme.accent);
  pen.lineTo(end, y(0));
  pen.lineTo(start, y(0));
  pen.globalAlpha = 0.14;
  pen.fill();
  pen.globalAlpha = 1;
  // Where the windows are few, show that the model was asked only there.
  for (const [time, p] of before.length < frame.width / 16 ? before : []) {
    pen.beginPath();
    pen.arc(frame.x(time), y(p), 2.5, 0, 2 * Math.PI);
    pen.fill();
  }
  pen.setLineDash([4, 3]);
  pen.lineWidth = 1.25;
  if (after.length) line(after, theme.ink);
};

export const probabilities: Painter = (pen, frame, scene, state) => {
  if (scene.snapshot) (scene.bySounds ? scoreCurve : patchScores)(pen, frame, scene, state);
};

/** Each feature's slot along the time axis, as in widgets/bars.py. */
export function barSlots(frame: Frame, scene: Scene) {
  const spans = scene.bySounds ? [] : scene.within(frame.range);
  const own = spans.map((span) => scene.features([span]));
  const slots = Math.max(8, ...own.map(({ length }) => length + 1));
  return spans.flatMap((span, nth) => {
    const [from, to] = frame.extent(scene.times(span));
    const width = (to - from) / slots;
    const first = (from + to - width * own[nth].length) / 2;
    return own[nth].map((feature, i) => ({ feature, x: first + i * width, width }));
  });
}

/** A bar per feature, for hosts that cannot show the bqplot figure. */
export const bars: Painter = (pen, frame, scene, { theme, score, selected, hover }) => {
  const y = (value: number) => frame.snap(frame.height / 2 - value * (frame.height / 2 - 8));
  for (const value of [1, 0, -1]) {
    axisLabel(pen, theme.faint, ["−1", "0", "+1"][value + 1], y(value));
    pen.fillStyle = theme.line;
    pen.fillRect(LEFT, y(value), frame.width, 1);
  }
  frame.clip(pen);
  for (const span of scene.within(frame.range)) {
    pen.fillRect(frame.extent(scene.times(span))[0], y(1), 1, y(-1) - y(1));
  }
  for (const { feature, x, width } of barSlots(frame, scene)) {
    const [id, value] = [feature.id, feature.tint[score]];
    const chosen = includes(selected, id) || (hover !== null && includes([hover], id));
    const [top, height] = [y(Math.max(value, 0)), Math.max(1.5, Math.abs(y(value) - y(0)))];
    pen.fillStyle = css(influenceColour(value), chosen || !selected.length ? 1 : 0.55);
    pen.fillRect(x + width * 0.1, top, width * 0.8, height);
    pen.strokeStyle = theme.ink;
    if (chosen) pen.strokeRect(x + width * 0.1, top, width * 0.8, height);
  }
};

const OVERVIEW_HEIGHT = 20;

/** The whole recording: p(class) as far as it is known, and the window that is in view. */
export const overview: Painter = (pen, frame, scene, state) => {
  const { theme, overview: known } = state;
  const height = known ? OVERVIEW_HEIGHT : frame.height;
  pen.fillStyle = theme.line;
  pen.globalAlpha = 0.45;
  pen.fillRect(LEFT, 0, frame.width, height);
  if (known) {
    pen.fillStyle = theme.accent;
    pen.globalAlpha = 0.12;
    pen.fillRect(LEFT, 0, frame.width * known.progress, height);
    pen.globalAlpha = 0.85;
    const peaks = floats(known.peaks);
    const width = frame.width / peaks.length;
    pen.beginPath();
    for (const [i, p] of peaks.entries()) {
      pen.rect(LEFT + i * width, height * (1 - p), Math.max(width, 1), height * p);
    }
    pen.fill();
    pen.globalAlpha = 1;
    axisLabel(pen, theme.faint, "p", height / 2);
    timeAxis(height)(pen, frame, scene, state);
  }
  const [from, to] = visible(state).map((time) => frame.x(time));
  const width = Math.max(to - from, 6);
  const window = [(from + to - width) / 2, 0.75, width, height - 1.5] as const;
  pen.fillStyle = pen.strokeStyle = known ? theme.ink : theme.faint;
  pen.globalAlpha = known ? 0.12 : 0.6;
  pen.fillRect(...window);
  pen.globalAlpha = 1;
  pen.lineWidth = 1.5;
  if (known) pen.strokeRect(...window);
};
