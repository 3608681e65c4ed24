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
  // With a border of zeros, so that no neighbour needs a check.
  const stride = width + 2;
  const ids = new Uint8Array(stride * (bands + 2));
  for (let y = 0; y < bands; y++) {
    ids.set(map.subarray(y * frames + first, y * frames + stop), (y + 1) * stride + 1);
  }
  const origin = (y: number) => (y + 1) * stride + 1 - first;

  // The anchor is the centre of the largest square that fits in the feature.
  const shapes: Shape[] = [];
  const side = new Uint16Array(ids.length);
  const largest = new Uint16Array(256);
  for (let y = 0; y < bands; y++) {
    for (let x = first, i = origin(y) + x; x < stop; x++, i++) {
      const id = ids[i];
      if (!id) continue;
      shapes[id - 1] ??= { edges: [], columns: [x, x], rows: [y, y], area: 0, anchor: [x, y] };
      const shape = shapes[id - 1];
      const inner = ids[i - 1] === id && ids[i - stride] === id && ids[i - stride - 1] === id;
      side[i] = inner ? 1 + Math.min(side[i - 1], side[i - stride], side[i - stride - 1]) : 1;
      if (side[i] > largest[id]) {
        largest[id] = side[i];
        shape.anchor = [x + 1 - side[i] / 2, y + 1 - side[i] / 2];
      }
      shape.area++;
      if (x < shape.columns[0]) shape.columns[0] = x;
      if (x >= shape.columns[1]) shape.columns[1] = x + 1;
      shape.rows[1] = y + 1;
    }
  }
  for (const shape of shapes.filter(Boolean)) {
    const { columns, rows, area } = shape;
    const fillsItsBounds = (columns[1] - columns[0]) * (rows[1] - rows[0]) === area;
    if (fillsItsBounds) shape.anchor = [(columns[0] + columns[1]) / 2, (rows[0] + rows[1]) / 2];
    shape.area /= bands * width;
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
    for (let x = first, i = origin(y) + x; x < stop; x++, i++) {
      if (ids[i] === ids[i - stride]) continue;
      extend(ids[i], x, y, x + 1, y);
      extend(ids[i - stride], x, y, x + 1, y);
    }
  }
  for (let x = first; x <= stop; x++) {
    for (let y = 0, i = origin(0) + x; y < bands; y++, i += stride) {
      if (ids[i] === ids[i - 1]) continue;
      extend(ids[i], x, y, x, y + 1);
      extend(ids[i - 1], x, y, x, y + 1);
    }
  }
  return shapes;
}
