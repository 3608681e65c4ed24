import { clamp } from "../arrays";
import * as format from "../format";
import { LEFT, type Painter } from "./surface";

const TIME_STEPS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200,
];
// In order of preference: a tick is left out where an earlier one already takes the room.
const HZ_TICKS = [
  1000, 4000, 2000, 8000, 16000, 500, 250, 40000, 80000, 120000, 160000, 60000, 100000, 30000, 6000,
  12000, 20000, 3000, 100, 750, 50, 0,
];

export function axisLabel(pen: CanvasRenderingContext2D, colour: string, text: string, y: number) {
  pen.fillStyle = colour;
  pen.textAlign = "right";
  pen.fillText(text, LEFT - 8, y);
}

/** Ticks and times along the top `height` pixels, or the bottom ones, of a strip. */
export function timeAxis(top: number): Painter {
  return (pen, frame, _scene, { theme }) => {
    const [start, end] = frame.range;
    const step = TIME_STEPS.find((s) => (s / (end - start)) * frame.width >= 64) ?? 14400;
    const digits = step < 0.1 ? 2 : step < 1 ? 1 : 0;
    pen.fillStyle = theme.faint;
    pen.textAlign = "center";
    for (let i = Math.ceil(start / step - 1e-9); i * step <= end + 1e-9; i++) {
      const x = frame.x(i * step);
      const text = format.time(Math.abs(i * step), digits, end >= 100);
      pen.fillRect(frame.snap(x), top, 1, 4);
      const half = pen.measureText(text).width / 2;
      pen.fillText(text, Math.min(x, frame.fullWidth - half), top + 13);
    }
  };
}

export const frequencyAxis: Painter = (pen, frame, scene, { theme }) => {
  const taken = [4];
  axisLabel(pen, theme.faint, "Hz", 6);
  for (const hz of HZ_TICKS) {
    const y = frame.y(scene.row(hz));
    if (y < 0 || y > frame.height || taken.some((other) => Math.abs(other - y) < 20)) continue;
    taken.push(y);
    axisLabel(
      pen,
      theme.faint,
      hz < 10000 ? String(hz) : `${hz / 1000}k`,
      clamp(y, 6, frame.height - 6),
    );
    pen.fillRect(LEFT - 4, frame.snap(Math.min(y, frame.height - 1)), 4, 1);
  }
};
