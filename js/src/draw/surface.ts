import { drag, h } from "../dom";
import { type Range, SHARED } from "../protocol";
import type { Scene } from "../scene";
import { type Key, type State, type Store, VIEW } from "../store";
import { visible } from "../viewport";

/** Room for the axis, the same in every strip and in the bqplot figure. */
export const { left: LEFT, right: RIGHT } = SHARED.margins_px;

/** Maps seconds and rows to CSS pixels for a strip of the given size. */
export class Frame {
  readonly width: number;
  readonly ratio = devicePixelRatio;

  constructor(
    readonly fullWidth: number,
    readonly height: number,
    readonly range: Range,
    private bands: number,
  ) {
    this.width = fullWidth - LEFT - RIGHT;
  }

  x(time: number): number {
    return LEFT + ((time - this.range[0]) / (this.range[1] - this.range[0])) * this.width;
  }

  time(x: number): number {
    return this.range[0] + ((x - LEFT) / this.width) * (this.range[1] - this.range[0]);
  }

  y(row: number): number {
    return this.height * (1 - row / this.bands);
  }

  row(y: number): number {
    return this.bands * (1 - y / this.height);
  }

  /** The nearest border between device pixels. */
  snap(position: number): number {
    return Math.round(position * this.ratio) / this.ratio;
  }

  /** Where those times are, on whole device pixels. */
  extent([start, end]: Range): Range {
    return [this.snap(this.x(start)), this.snap(this.x(end))];
  }

  clip(pen: CanvasRenderingContext2D): void {
    pen.beginPath();
    pen.rect(LEFT, 0, this.width, this.height);
    pen.clip();
  }
}

export type Painter = (
  pen: CanvasRenderingContext2D,
  frame: Frame,
  scene: Scene,
  state: State,
) => void;

/** A sharp canvas that is painted again, once a frame at most, when its keys or its size change. */
export class Surface {
  readonly canvas: HTMLCanvasElement;
  private size = { width: 0, height: 0 };
  private pending = 0;

  constructor(
    private store: Store,
    name: string,
    keys: Key[],
    private painter: Painter,
    private range: (state: State) => Range = visible,
  ) {
    this.canvas = h(`canvas.${name}`, { "aria-hidden": true });
    const resized = new ResizeObserver(([{ contentRect }]) => {
      this.size = contentRect;
      this.paint();
    });
    resized.observe(this.canvas);
    const repaint = () => {
      this.pending ||= requestAnimationFrame(() => this.paint());
    };
    // Zooming the page changes the pixel ratio, and perhaps no CSS size.
    addEventListener("resize", repaint, store);
    store.watch(["scene", ...VIEW, "theme", ...keys], repaint);
    store.onClose(() => resized.disconnect());
  }

  get frame(): Frame {
    const { state } = this.store;
    return new Frame(this.size.width, this.size.height, this.range(state), state.scene?.bands ?? 1);
  }

  /** Where a pointer event is, in pixels, seconds and rows. */
  locate({ clientX, clientY }: MouseEvent) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const [x, y, frame] = [clientX - left, clientY - top, this.frame];
    const inside = x >= LEFT && x < LEFT + frame.width;
    return { x, y, inside, time: frame.time(x), row: frame.row(y) };
  }

  /** Call `act` with the time under a press, and under the drag that follows. */
  onScrub(act: (time: number) => void): void {
    this.canvas.addEventListener("pointerdown", (down) => {
      const move = (event: PointerEvent) => act(this.locate(event).time);
      move(down);
      drag(down, move);
    });
  }

  private paint(): void {
    cancelAnimationFrame(this.pending);
    this.pending = 0;
    const { canvas, frame } = this;
    const { state } = this.store;
    const pen = canvas.getContext("2d");
    if (!pen || frame.width <= 0 || !frame.height) return;
    const [width, height] = [frame.fullWidth, frame.height].map((n) => Math.round(n * frame.ratio));
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    pen.clearRect(0, 0, width, height);
    if (!state.scene) return;
    pen.save();
    pen.scale(frame.ratio, frame.ratio);
    pen.font = `11px ${state.theme.font}`;
    pen.textBaseline = "middle";
    this.painter(pen, frame, state.scene, state);
    pen.restore();
  }
}
