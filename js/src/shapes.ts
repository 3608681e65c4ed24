import type { Range } from "./protocol";

/** The geometry of one feature, in columns and rows. */
export interface Shape {
  /** The outline as runs of x0, y0, x1, y1. */
  edges: number[];
  columns: Range;
  rows: Range;
  /** Share of the columns that were traced. */
  area: number;
  /** A point well inside the feature, for its number. */
  anchor: [number, number];
}

/** The shapes in some columns of a feature map, by feature from 1. One that is absent leaves a gap. */
export function trace(map: Uint8Array, frames: number, [first, stop]: Range): Shape[] {
  const bands = map.length / frames;
  const width = stop - first;
  const at = (x: number, y: number) =>
    x < first || x >= stop || y < 0 || y >= bands ? 0 : map[y * frames + x];
  const shapes: Shape[] = [];
  for (let y = 0; y < bands; y++) {
    for (let x = first; x < stop; x++) {
      if (!at(x, y)) continue;
      shapes[at(x, y) - 1] ??= {
        edges: [],
        columns: [stop, first],
        rows: [bands, 0],
        area: 0,
        anchor: [x, y],
      };
    }
  }

  const extend = (id: number, x0: number, y0: number, x1: number, y1: number) => {
    const edges = shapes[id - 1]?.edges;
    if (!edges) return;
    const n = edges.length;
    const straight = x0 === x1 ? edges[n - 4] === x0 : edges[n - 3] === y0;
    if (straight && edges[n - 2] === x0 && edges[n - 1] === y0) edges.splice(n - 2, 2, x1, y1);
    else edges.push(x0, y0, x1, y1);
  };
  for (let y = 0; y <= bands; y++) {
    for (let x = first; x < stop; x++) {
      if (at(x, y) === at(x, y - 1)) continue;
      extend(at(x, y), x, y, x + 1, y);
      extend(at(x, y - 1), x, y, x + 1, y);
    }
  }
  for (let x = first; x <= stop; x++) {
    for (let y = 0; y < bands; y++) {
      if (at(x, y) === at(x - 1, y)) continue;
      extend(at(x, y), x, y, x, y + 1);
      extend(at(x - 1, y), x, y, x, y + 1);
    }
  }

  // The anchor is the centre of the largest square that fits in the feature.
  const side = new Uint16Array(bands * width);
  const largest = new Uint16Array(shapes.length);
  for (let y = 0; y < bands; y++) {
    for (let x = first; x < stop; x++) {
      const id = at(x, y);
      const shape = shapes[id - 1];
      if (!shape) continue;
      const i = y * width + x - first;
      const inner = at(x - 1, y) === id && at(x, y - 1) === id && at(x - 1, y - 1) === id;
      side[i] = inner ? 1 + Math.min(side[i - 1], side[i - width], side[i - width - 1]) : 1;
      if (side[i] > largest[id - 1]) {
        largest[id - 1] = side[i];
        shape.anchor = [x + 1 - side[i] / 2, y + 1 - side[i] / 2];
      }
      shape.area += 1 / side.length;
      shape.columns[0] = Math.min(shape.columns[0], x);
      shape.columns[1] = Math.max(shape.columns[1], x + 1);
      shape.rows[0] = Math.min(shape.rows[0], y);
      shape.rows[1] = y + 1;
    }
  }
  for (const shape of shapes.filter(Boolean)) {
    const { columns, rows, area } = shape;
    const fillsItsBounds =
      (columns[1] - columns[0]) * (rows[1] - rows[0]) < area * side.length + 0.5;
    if (fillsItsBounds) shape.anchor = [(columns[0] + columns[1]) / 2, (rows[0] + rows[1]) / 2];
  }
  return shapes;
}
