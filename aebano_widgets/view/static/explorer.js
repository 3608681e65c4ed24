// src/arrays.ts
function bytes({ data }) {
  if (typeof data !== "string") {
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
  }
  const text = atob(data);
  const decoded = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) decoded[i] = text.charCodeAt(i);
  return decoded;
}
function floats(packed) {
  const { buffer } = bytes(packed);
  if (packed.dtype === "float32") return new Float32Array(buffer);
  const whole2 = new { int16: Int16Array, int8: Int8Array, uint8: Uint8Array }[packed.dtype](buffer);
  return new Float32Array(whole2).map((value) => value * packed.scale);
}
function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}
function same(a, b) {
  return JSON.stringify(a) === JSON.stringify(b);
}
function novelty() {
  let last = "";
  return (value) => {
    const before = last;
    last = JSON.stringify(value);
    return last !== before;
  };
}

// src/dom.ts
function h(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  for (const name of classes) element.classList.add(`aw-${name}`);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name.startsWith("aria-")) element.setAttribute(name, String(value));
    else if (value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}
function fill(element, ...children) {
  const key = element.querySelector(":focus")?.dataset.key;
  element.replaceChildren(...children.filter((child) => Boolean(child)));
  if (key === void 0) return;
  const keyed = [...element.querySelectorAll("[data-key]")];
  keyed.find((child) => child.dataset.key === key)?.focus({ preventScroll: true });
}
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  fill(element, ...children);
  return element;
}
var ICONS = {
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  previous: "M10 3.5L5.5 8l4.5 4.5",
  next: "M6 3.5L10.5 8 6 12.5",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  close: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  fit: "M2.5 4v8M13.5 4v8M5 8h6"
};
function icon(name) {
  const attributes = {
    viewBox: "0 0 16 16",
    "aria-hidden": "true",
    class: `aw-icon aw-icon-${name}`
  };
  return svg("svg", attributes, svg("path", { d: ICONS[name] }));
}
function button(text, click, title = "") {
  return h("button.button", { type: "button", click, title: title || false }, text);
}
function iconButton(name, label, click) {
  const attributes = { type: "button", click, title: label, "aria-label": label };
  return h("button.button.square", attributes, icon(name));
}
function press(element, pressed) {
  element.setAttribute("aria-pressed", String(pressed));
}
function group(label, ...children) {
  return h("div.segments", { role: "group", "aria-label": label }, ...children);
}
function segments(store, key, label, options2, choose) {
  const buttons = options2.map(([value, text, title]) => button(text, () => choose(value), title));
  store.watch([key], (state) => {
    for (const [i, [value]] of options2.entries()) press(buttons[i], state[key] === value);
  });
  return group(label, ...buttons);
}
function field(label, control, ...after) {
  const input = control.querySelector("input") ?? control;
  input.setAttribute("aria-label", label);
  const caption = h("span.caption", { "aria-hidden": true, click: () => input.focus() }, label);
  return h("div.field", {}, caption, h("div.control", {}, control, ...after));
}
function menu(label, store, ...children) {
  const summary = h("summary.button", {}, label);
  const element = h("details.menu", {}, summary, h("div.options", {}, ...children));
  const close = (event) => {
    if (!element.open) return;
    element.open = false;
    summary.focus();
    event.stopPropagation();
  };
  element.addEventListener("keydown", (event) => event.key === "Escape" && close(event));
  element.addEventListener(
    "click",
    (event) => event.target instanceof HTMLButtonElement && close(event)
  );
  const leave = (event) => {
    element.open &&= event.composedPath().includes(element);
  };
  for (const type of ["pointerdown", "focusin"]) {
    addEventListener(type, leave, { capture: true, signal: store.signal });
  }
  return element;
}
function download(file, name) {
  const href = URL.createObjectURL(file);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 6e4);
}
function drag(down, move, end = () => {
}) {
  const target2 = down.currentTarget;
  const done = new AbortController();
  const finish = (event) => {
    done.abort();
    end(event);
  };
  if (down.isTrusted) target2.setPointerCapture(down.pointerId);
  target2.addEventListener("pointermove", move, done);
  target2.addEventListener("pointerup", finish, done);
  target2.addEventListener("pointercancel", finish, done);
}
function uniqueId() {
  return `aw-${Math.random().toString(36).slice(2)}`;
}

// src/channel.ts
function decodePart({ first, stems, differences }) {
  const rows = floats(stems);
  const shared = { first, length: stems.shape[1], stems: rows };
  return typeof differences === "number" ? { ...shared, differences: rows, ratio: differences } : { ...shared, differences: floats(differences), ratio: 1 };
}
function attemptToSend(send2) {
  try {
    send2();
  } catch {
  }
}
var KEPT_SAMPLES = 24e6;
var ASK_AGAIN_MS = 1500;
var Channel = class extends EventTarget {
  constructor(model, embedded = () => null) {
    super();
    this.model = model;
    this.embedded = embedded;
    model.on("msg:custom", (reply, buffers) => this.receive(reply, buffers));
  }
  model;
  embedded;
  parts = /* @__PURE__ */ new Map();
  asked = /* @__PURE__ */ new Map();
  calls = /* @__PURE__ */ new Map();
  receive(reply, buffers) {
    if (reply.type === "reply") {
      this.calls.get(reply.id)?.(reply.error, buffers[0]);
      this.calls.delete(reply.id);
      return;
    }
    const { stems, differences } = reply.part;
    for (const [i, data] of buffers.entries()) [stems, differences][i].data = data;
    this.keep(reply.key, decodePart(reply.part));
    this.asked.delete(reply.key);
    this.dispatchEvent(new Event("part"));
  }
  keep(key, part) {
    this.parts.delete(key);
    this.parts.set(key, part);
  }
  part(key) {
    const stored = !this.parts.has(key) && this.embedded(key);
    if (stored) this.keep(key, decodePart(stored));
    return this.parts.get(key);
  }
  /** Drop the oldest stems past the memory bound, but none of those in use. */
  trim(inUse) {
    let total = 0;
    for (const [key, { stems }] of [...this.parts].reverse()) {
      total += stems.length;
      if (total > KEPT_SAMPLES && !inUse.includes(key)) this.parts.delete(key);
    }
  }
  /** Ask for the stems that are neither here nor on their way. */
  want(wanted) {
    const now = performance.now();
    const keys = wanted.filter(
      (key) => key && !this.part(key) && now - (this.asked.get(key) ?? -Infinity) > ASK_AGAIN_MS
    );
    for (const key of keys) this.asked.set(key, now);
    if (keys.length) this.tell({ type: "parts", keys });
  }
  /** A message that cannot be sent is as one that is never answered, which the view reports. */
  tell(request, buffers = []) {
    attemptToSend(() => this.model.send(request, void 0, buffers));
  }
  call(request, buffers = []) {
    const id = uniqueId();
    return new Promise((resolve, reject) => {
      this.calls.set(
        id,
        (error, data) => error ? reject(new Error(error)) : resolve(bytes({ data: data ?? "" }))
      );
      this.tell({ ...request, id }, buffers);
    });
  }
  clear() {
    this.parts.clear();
  }
};

// ../aebano_widgets/view/shared.json
var shared_default = {
  colours: { opposes: [213, 94, 0], neutral: [150, 154, 160], supports: [0, 158, 115] },
  margins_px: { left: 48, right: 8 },
  patches_sent_ahead: 12,
  sound_rows: 7
};

// src/shapes.ts
function trace(map, frames, [first, stop]) {
  const bands = map.length / frames;
  const width = stop - first;
  const stride = width + 2;
  const ids = new Uint8Array(stride * (bands + 2));
  for (let y = 0; y < bands; y++) {
    ids.set(map.subarray(y * frames + first, y * frames + stop), (y + 1) * stride + 1);
  }
  const origin = (y) => (y + 1) * stride + 1 - first;
  const shapes = [];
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
  const extend = (id, x0, y0, x1, y1) => {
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

// src/scene.ts
function patchOf(id) {
  return typeof id === "number" ? null : id[0];
}
function numberOf(id) {
  return typeof id === "number" ? id : id[1];
}
var Scene = class {
  constructor(spectrogram, snapshot) {
    this.spectrogram = spectrogram;
    [this.bands, this.frames] = spectrogram.levels.shape;
    this.levels = bytes(spectrogram.levels);
    this.snapshot = snapshot?.spectrogram === spectrogram.id ? snapshot : null;
    const cells = (name) => this.snapshot ? bytes(this.snapshot[name]) : new Uint8Array(this.levels.length);
    this.featureMap = cells("feature_map");
    this.influence = new Int8Array(cells("influence").buffer);
    this.bySounds = this.snapshot?.by_sounds ?? false;
    this.scored = new Map(this.snapshot?.features.map((feature) => [`${feature.id}`, feature]));
    this.results = new Map(this.snapshot?.patches.map((patch) => [patch.index, patch]));
  }
  spectrogram;
  bands;
  frames;
  levels;
  featureMap;
  /** From -127 to 127. */
  influence;
  bySounds;
  snapshot;
  results;
  scored;
  traced = /* @__PURE__ */ new Map();
  /** Whether the spectrogram holds only a part of the recording that the view can move over. */
  get partial() {
    const { limits, step_s } = this.spectrogram;
    return (limits[1] - limits[0]) / step_s > this.frames + 0.5;
  }
  time(column2) {
    return this.spectrogram.start_s + column2 * this.spectrogram.step_s;
  }
  column(time2) {
    return (time2 - this.spectrogram.start_s) / this.spectrogram.step_s;
  }
  hz(row) {
    const edges = this.spectrogram.edges_hz;
    const below = clamp(Math.floor(row), 0, this.bands - 1);
    return edges[below] + (row - below) * (edges[below + 1] - edges[below]);
  }
  row(hz) {
    const edges = this.spectrogram.edges_hz;
    const below = clamp(
      edges.findLastIndex((edge) => edge <= hz),
      0,
      this.bands - 1
    );
    return below + (hz - edges[below]) / (edges[below + 1] - edges[below]);
  }
  span(patch) {
    return this.spectrogram.patches[patch - this.spectrogram.patches[0].index];
  }
  times({ columns }) {
    return [this.time(columns[0]), this.time(columns[1])];
  }
  spanAt(time2) {
    const column2 = this.column(time2);
    return this.spectrogram.patches.find(
      ({ columns }) => columns[0] <= column2 && column2 < columns[1]
    );
  }
  within([start, end]) {
    const [first, last] = [this.column(start), this.column(end)];
    return this.spectrogram.patches.filter(
      ({ columns }) => columns[1] > first && columns[0] < last
    );
  }
  featureAt(time2, row) {
    const span = this.spanAt(time2);
    if (!span || row < 0 || row >= this.bands) return null;
    const id = this.featureMap[Math.floor(row) * this.frames + Math.floor(this.column(time2))];
    return id ? this.id(span.index, id) : null;
  }
  /** The feature that a number of the feature map stands for in a patch. */
  id(patch, number) {
    return this.bySounds ? number : [patch, number];
  }
  feature(id) {
    return this.scored.get(`${id}`);
  }
  /** The features of `spans`, in order; or every sound, strongest support first. */
  features(spans) {
    const wanted = /* @__PURE__ */ new Set([null, ...spans.map(({ index }) => index)]);
    return this.snapshot?.features.filter(({ id }) => wanted.has(patchOf(id))) ?? [];
  }
  /** The patches that hold some of a feature. */
  spans(id) {
    const patch = patchOf(id);
    if (patch !== null) return [this.span(patch) ?? []].flat();
    const [start, end] = this.feature(id)?.box ?? [-Infinity, Infinity];
    const slack = this.spectrogram.step_s / 2;
    return this.within([start + slack, end - slack]);
  }
  shape(id) {
    const patch = patchOf(id);
    const columns = patch === null ? [0, this.frames] : this.span(patch)?.columns;
    if (!columns) return void 0;
    const shapes = this.traced.get(patch) ?? trace(this.featureMap, this.frames, columns);
    this.traced.set(patch, shapes);
    return shapes[numberOf(id) - 1];
  }
};

// src/store.ts
var ASKED = [
  "method",
  "coi",
  "rather_than",
  "max_features",
  "perturbation",
  "k",
  "clip"
];
var CONTROLS = [
  ...ASKED,
  "selected",
  "box",
  "top",
  "view_range",
  "overlay",
  "opacity",
  "score",
  "picture",
  "group",
  "title"
];
var PUBLISHED = [
  "catalog",
  "status",
  "spectrogram",
  "snapshot",
  "audio",
  "effect",
  "overview",
  "checks",
  "flip",
  "robustness",
  "axis",
  "reveal"
];
var SELECTION = ["selected", "box", "top"];
var VIEW = ["view_range", "axis"];
var SETTLE_MS = 90;
var Store = class {
  constructor(model, signal) {
    this.model = model;
    this.signal = signal;
    const local = {
      scene: null,
      hover: null,
      draft: null,
      mode: "only",
      scope: "patch",
      loop: false,
      boost: false,
      speed: null,
      playback: "stopped",
      playhead: null,
      notice: null,
      unsaved: null,
      stale: false,
      theme: { ink: "", faint: "", line: "", paper: "", accent: "", font: "" }
    };
    this.state = local;
    for (const key of CONTROLS) this.follow(key, key);
    for (const key of PUBLISHED) this.follow(key, `_${key}`);
    this.flush();
  }
  model;
  signal;
  state;
  watchers = [];
  changed = /* @__PURE__ */ new Set();
  unsent = {};
  timer = 0;
  /** Told when a gesture here moves the view. */
  onMove = () => {
  };
  follow(key, trait) {
    const read2 = () => {
      if (!(key in this.unsent)) this.update({ [key]: this.model.get(trait) ?? null });
    };
    read2();
    this.model.on(`change:${trait}`, read2);
    this.onClose(() => this.model.off(`change:${trait}`, read2));
  }
  onClose(action) {
    this.signal.addEventListener("abort", action);
  }
  /** Run now, and again after each batch of changes that touches one of `keys`. */
  watch(keys, run) {
    this.watchers.push({ keys, run });
    run(this.state);
  }
  /** Change this view only. */
  update(changes) {
    for (const [key, value] of Object.entries(changes)) {
      const old = this.state[key];
      if (old === value || Array.isArray(value) && same(old, value)) continue;
      Object.assign(this.state, { [key]: value });
      if (!this.changed.size) queueMicrotask(() => this.flush());
      this.changed.add(key);
    }
  }
  /** Change controls here and in the kernel. */
  set(changes) {
    this.update(changes);
    if (Object.keys(changes).length && this.state.notice?.error) this.update({ notice: null });
    const all = { ...this.unsent, ...changes };
    this.unsent = {};
    for (const [key, value] of Object.entries(all)) this.model.set(key, value);
    attemptToSend(() => this.model.save_changes());
  }
  /** Like `set`, for gestures: the view follows every frame, the kernel a few times a second. */
  slide(changes) {
    this.update(changes);
    Object.assign(this.unsent, changes);
    this.timer ||= window.setTimeout(() => {
      this.timer = 0;
      if (!this.signal.aborted) this.set({});
    }, SETTLE_MS);
  }
  /** Run something that the user asked for, and show its failure in the widget. */
  async attempt(action) {
    try {
      await action();
      this.update({ notice: null });
    } catch (error) {
      this.update({ notice: { text: error.message, error: true } });
    }
  }
  flush() {
    const { changed, state } = this;
    this.changed = /* @__PURE__ */ new Set();
    if (changed.has("spectrogram") || changed.has("snapshot")) {
      state.scene = state.spectrogram && new Scene(state.spectrogram, state.snapshot);
      changed.add("scene");
    }
    const { snapshot, status: status2 } = state;
    const stale = snapshot?.request !== status2.request || ASKED.some((key) => !same(snapshot.asked[key] ?? null, state[key]));
    if (stale !== state.stale) changed.add("stale");
    state.stale = stale;
    if (this.signal.aborted) return;
    for (const { keys, run } of this.watchers) if (keys.some((key) => changed.has(key))) run(state);
  }
};
function settled({ status: status2, stale }) {
  return status2.state === "ready" && !stale;
}
function currentEffect({ effect, scene, selected, box, top: top2 }) {
  const current = effect?.snapshot === scene?.snapshot?.id && same([effect?.selected, effect?.box, effect?.top], [selected, box, top2]);
  return current ? effect : null;
}

// src/viewport.ts
function fit({ spectrogram, axis }, [start, end]) {
  if (!spectrogram) return [0, 1];
  const { limits, min_span, max_span } = axis ?? spectrogram;
  const [low, high] = limits;
  const span = Math.min(Math.max(end - start, min_span), high - low, max_span);
  const from = clamp(start, low, high - span);
  return [from, from + span];
}
function visible(state) {
  return fit(state, state.view_range ?? (state.axis ?? state.spectrogram)?.home ?? [0, 1]);
}
function inView(state) {
  return state.scene?.within(visible(state)) ?? [];
}
function show(store, range) {
  const view_range = fit(store.state, range);
  store.slide({ view_range });
  store.onMove(view_range);
}
function zoom(store, factor, about) {
  const [start, end] = visible(store.state);
  const pivot = about ?? (start + end) / 2;
  const [low, high] = fit(store.state, [0, (end - start) * factor]);
  const from = pivot - (pivot - start) * (high - low) / (end - start);
  show(store, [from, from + high - low]);
}
function pan(store, share) {
  const [start, end] = visible(store.state);
  centre(store, (start + end) / 2 + share * (end - start));
}
function whole(state) {
  return (state.axis ?? state.spectrogram)?.limits ?? [0, 1];
}
function centre(store, time2) {
  const [start, end] = visible(store.state);
  show(store, [time2 - (end - start) / 2, time2 + (end - start) / 2]);
}
function reveal(store, [from, to]) {
  const [start, end] = visible(store.state);
  if (to <= start || from >= end) centre(store, (from + to) / 2);
}

// src/draw/surface.ts
var { left: LEFT, right: RIGHT } = shared_default.margins_px;
var Frame = class {
  constructor(fullWidth, height, range, bands) {
    this.fullWidth = fullWidth;
    this.height = height;
    this.range = range;
    this.bands = bands;
    this.width = fullWidth - LEFT - RIGHT;
  }
  fullWidth;
  height;
  range;
  bands;
  width;
  ratio = devicePixelRatio;
  x(time2) {
    return LEFT + (time2 - this.range[0]) / (this.range[1] - this.range[0]) * this.width;
  }
  time(x) {
    return this.range[0] + (x - LEFT) / this.width * (this.range[1] - this.range[0]);
  }
  y(row) {
    return this.height * (1 - row / this.bands);
  }
  row(y) {
    return this.bands * (1 - y / this.height);
  }
  /** The nearest border between device pixels. */
  snap(position) {
    return Math.round(position * this.ratio) / this.ratio;
  }
  /** Where those times are, on whole device pixels. */
  extent([start, end]) {
    return [this.snap(this.x(start)), this.snap(this.x(end))];
  }
  clip(pen) {
    pen.beginPath();
    pen.rect(LEFT, 0, this.width, this.height);
    pen.clip();
  }
};
var Surface = class {
  constructor(store, name, keys, painter, range = visible) {
    this.store = store;
    this.painter = painter;
    this.range = range;
    this.canvas = h(`canvas.${name}`, { "aria-hidden": true });
    const resized = new ResizeObserver(([{ contentRect }]) => {
      this.size = contentRect;
      this.paint();
    });
    resized.observe(this.canvas);
    const repaint = () => {
      this.pending ||= requestAnimationFrame(() => this.paint());
    };
    addEventListener("resize", repaint, store);
    store.watch(["scene", ...VIEW, "theme", ...keys], repaint);
    store.onClose(() => resized.disconnect());
  }
  store;
  painter;
  range;
  canvas;
  size = { width: 0, height: 0 };
  pending = 0;
  get frame() {
    const { state } = this.store;
    return new Frame(this.size.width, this.size.height, this.range(state), state.scene?.bands ?? 1);
  }
  /** Where a pointer event is, in pixels, seconds and rows. */
  locate({ clientX, clientY }) {
    const { left, top: top2 } = this.canvas.getBoundingClientRect();
    const [x, y, frame] = [clientX - left, clientY - top2, this.frame];
    const inside = x >= LEFT && x < LEFT + frame.width;
    return { x, y, inside, time: frame.time(x), row: frame.row(y) };
  }
  /** Call `act` with the time under a press, and under the drag that follows. */
  onScrub(act) {
    this.canvas.addEventListener("pointerdown", (down) => {
      const move = (event) => act(this.locate(event).time);
      move(down);
      drag(down, move);
    });
  }
  paint() {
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
};

// src/notebook.ts
function explorerOf(root) {
  return root.closest(".aw-explorer") ?? root;
}
function onExplorer({ root, store }, type, act) {
  const hear = (event) => event.composedPath().includes(explorerOf(root)) && act(event);
  addEventListener(type, hear, { capture: true, signal: store.signal });
}
function keepFocus(context) {
  const { root } = context;
  onExplorer(
    context,
    "click",
    () => setTimeout(() => {
      if (root.querySelector(":focus:not(:disabled)") || String(getSelection())) return;
      root.querySelector(".aw-plot")?.focus({ preventScroll: true });
    })
  );
}
function comeIntoView({ root, store }) {
  store.watch(["reveal"], ({ reveal: reveal2 }) => {
    if (reveal2) setTimeout(() => explorerOf(root).scrollIntoView({ block: "nearest" }), 150);
  });
}

// src/format.ts
function probability(p) {
  if (p === 0) return "0";
  if (p < 1e-3) return p.toExponential(0).replace("-", "\u2212");
  if (p < 0.01) return p.toFixed(3);
  if (p > 0.9999) return p === 1 ? "1" : ">0.9999";
  return p.toFixed(p > 0.999 ? 4 : p > 0.99 ? 3 : 2);
}
function signed(value) {
  const digits = Math.abs(value).toFixed(2);
  return digits === "0.00" ? digits : `${value < 0 ? "\u2212" : "+"}${digits}`;
}
function percent(share) {
  return share > 0 && share < 0.01 ? "<1%" : `${Math.round(share * 100)}%`;
}
function time(seconds, digits = 2, clock = seconds >= 100) {
  if (!clock) return `${seconds.toFixed(digits)} s`;
  const rounded = Number(seconds.toFixed(digits));
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  const minutes = Math.floor(rounded / 60);
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}
function times(start, end) {
  const clock = end >= 100;
  return `${time(start, 2, clock).replace(" s", "")}\u2013${time(end, 2, clock)}`;
}
function frequencies(low, high) {
  if (high < 2e3) return `${Math.round(low)}\u2013${Math.round(high)} Hz`;
  const kilo = (hz) => Number((hz / 1e3).toFixed(hz < 1e3 ? 2 : 1));
  return `${kilo(low)}\u2013${kilo(high)} kHz`;
}
function extent({ limits: [start, end], duration_s: seconds, whole: whole2 }) {
  return whole2 ? time(seconds, seconds < 1 ? 2 : seconds < 100 ? 1 : 0) : times(start, end);
}
function place([start, end, low, high]) {
  return `${times(start, end)}, ${frequencies(low, high)}`;
}
function featureName(id) {
  return typeof id === "number" ? `Sound ${id}` : `Patch ${id[0]}, feature ${id[1]}`;
}
function target({ label, rather_than }) {
  return rather_than ? `${label} rather than ${rather_than}` : label;
}
function change(before, after) {
  return `${probability(before)} \u2192 ${probability(after)}`;
}

// src/selection.ts
function includes(features, id) {
  return features.some((other) => `${other}` === `${id}`);
}
function hasSelection({ selected, box, top: top2 }) {
  return selected.length > 0 || box !== null || top2 !== null;
}
function switchedOff({ selected, mode }) {
  return mode === "perturbed" ? selected : [];
}
function touched({ scene, selected, box, top: top2 }) {
  if (!scene) return [];
  if (top2) return scene.spectrogram.patches;
  if (box) return scene.within([box[0], box[1]]);
  const spans = new Set(selected.flatMap((id) => scene.spans(id)));
  return scene.spectrogram.patches.filter((span) => spans.has(span));
}
function adds(event) {
  return event.shiftKey || event.ctrlKey || event.metaKey;
}
function toggled(kept, features) {
  const rest = kept.filter((id) => !includes(features, id));
  return features.every((id) => includes(kept, id)) ? rest : [...rest, ...features];
}
var Selector = class {
  constructor(store, listener) {
    this.store = store;
    this.listener = listener;
    store.watch(SELECTION, (state) => hasSelection(state) || store.update({ mode: "only" }));
  }
  store;
  listener;
  set(changes) {
    const _seen = this.store.state.snapshot?.id ?? null;
    this.store.set({ _seen, selected: [], box: null, top: null, ...changes });
  }
  /** Select `features`; with `add`, toggle them within the present selection. */
  choose(features, add2 = false) {
    const selected = toggled(add2 ? this.store.state.selected : [], features);
    this.set({ selected });
    if (selected.length) this.listener.audition(add2 ? void 0 : "only");
    else this.listener.rewind();
  }
  /** The handlers of an element that stands for a feature in a list. */
  events(id) {
    const point = () => this.store.update({ hover: id });
    const leave = () => this.store.update({ hover: null });
    const click = (event) => this.choose([id], adds(event));
    return { click, pointerenter: point, focus: point, pointerleave: leave, blur: leave };
  }
  /** Take a sound out of the clip, or put it back, and play what is left. */
  switch(id) {
    this.set({ selected: toggled(switchedOff(this.store.state), [id]) });
    this.listener.playRest();
  }
  patch(index, add2 = false) {
    const ids = this.store.state.snapshot?.features.map(({ id }) => id) ?? [];
    const own = ids.filter((id) => patchOf(id) === index);
    if (own.length) this.choose(own, add2);
  }
  /** What the engine counts as for or against the class, as far as it is in view. */
  leaning(side) {
    const { scene } = this.store.state;
    const shown = new Set(scene?.features(inView(this.store.state)).map(({ id }) => `${id}`));
    return scene?.snapshot?.[side].filter((id) => shown.has(`${id}`)) ?? [];
  }
  box(box, moved = false) {
    if (!same(box, this.store.state.box)) this.set({ box });
    this.store.update({ hover: null });
    this.listener.audition(moved ? void 0 : "only");
  }
  clear() {
    this.choose([]);
  }
};

// src/draw/axes.ts
var TIME_STEPS = [
  0.01,
  0.02,
  0.05,
  0.1,
  0.2,
  0.5,
  1,
  2,
  5,
  10,
  15,
  30,
  60,
  120,
  300,
  600,
  900,
  1800,
  3600,
  7200
];
var HZ_TICKS = [
  1e3,
  4e3,
  2e3,
  8e3,
  16e3,
  500,
  250,
  4e4,
  8e4,
  12e4,
  16e4,
  6e4,
  1e5,
  3e4,
  6e3,
  12e3,
  2e4,
  3e3,
  100,
  750,
  50,
  0
];
function axisLabel(pen, colour, text, y) {
  pen.fillStyle = colour;
  pen.textAlign = "right";
  pen.fillText(text, LEFT - 8, y);
}
function timeAxis(top2) {
  return (pen, frame, _scene, { theme }) => {
    const [start, end] = frame.range;
    const step = TIME_STEPS.find((s) => s / (end - start) * frame.width >= 64) ?? 14400;
    const digits = step < 0.1 ? 2 : step < 1 ? 1 : 0;
    pen.fillStyle = theme.faint;
    pen.textAlign = "center";
    for (let i = Math.ceil(start / step - 1e-9); i * step <= end + 1e-9; i++) {
      const x = frame.x(i * step);
      const text = time(Math.abs(i * step), digits, end >= 100);
      pen.fillRect(frame.snap(x), top2, 1, 4);
      const half = pen.measureText(text).width / 2;
      pen.fillText(text, Math.min(x, frame.fullWidth - half), top2 + 13);
    }
  };
}
var frequencyAxis = (pen, frame, scene, { theme }) => {
  const taken = [4];
  axisLabel(pen, theme.faint, "Hz", 6);
  for (const hz of HZ_TICKS) {
    const y = frame.y(scene.row(hz));
    if (y < 0 || y > frame.height || taken.some((other) => Math.abs(other - y) < 20)) continue;
    taken.push(y);
    axisLabel(
      pen,
      theme.faint,
      hz < 1e4 ? String(hz) : `${hz / 1e3}k`,
      clamp(y, 6, frame.height - 6)
    );
    pen.fillRect(LEFT - 4, frame.snap(Math.min(y, frame.height - 1)), 4, 1);
  }
};

// src/draw/colours.ts
var [OPPOSES, NEUTRAL, SUPPORTS] = Object.values(shared_default.colours);
var WHITE = [255, 255, 255];
var NIGHT = [13, 15, 20];
var FEATURES = [
  [68, 119, 221],
  [238, 170, 51],
  [170, 85, 204],
  [68, 187, 221],
  [238, 102, 136],
  [153, 187, 68],
  [136, 119, 238],
  [187, 136, 102],
  [102, 204, 170],
  [221, 204, 102]
];
var GLOW = [
  NIGHT,
  [62, 22, 108],
  [150, 44, 124],
  [232, 88, 96],
  [252, 170, 112],
  [252, 248, 196]
];
function blend(a, b, share) {
  return a.map((value, i) => value + (b[i] - value) * share);
}
function css(colour, alpha = 1) {
  return `rgb(${colour.map(Math.round).join(" ")} / ${alpha})`;
}
function along(stops, share) {
  const place2 = share * (stops.length - 1);
  const below = Math.min(Math.floor(place2), stops.length - 2);
  return blend(stops[below], stops[below + 1], place2 - below);
}
function influenceColour(value) {
  return blend(NEUTRAL, value < 0 ? OPPOSES : SUPPORTS, Math.sqrt(Math.abs(value)));
}
function featureColour(id) {
  return FEATURES[(id - 1) % FEATURES.length];
}
function ramp(colour) {
  return Uint32Array.from({ length: 256 }, (_, level) => {
    const [red, green, blue] = colour(level / 255);
    return 255 << 24 | blue << 16 | green << 8 | red;
  });
}
var PLAIN_RAMP = ramp((share) => along(GLOW, share));
var tinted = /* @__PURE__ */ new Map();
function tintedRamp(hue, strength) {
  const steps = Math.round(strength * 48);
  const key = `${hue} ${steps}`;
  const stops = [blend(NIGHT, hue, 0.42), hue, blend(hue, WHITE, 0.68)];
  const made = tinted.get(key) ?? ramp(
    (share) => blend(blend(NIGHT, WHITE, 0.94 * share ** 1.3), along(stops, share), steps / 48)
  );
  tinted.set(key, made);
  return made;
}
function influenceRamps(opacity) {
  return Array.from(
    { length: 255 },
    (_, i) => tintedRamp(i < 127 ? OPPOSES : SUPPORTS, opacity * Math.abs(i / 127 - 1) ** 0.7)
  );
}
var KEY = [-1, -0.4, 0, 0, 0.4, 1].map((value) => css(influenceColour(value)));

// src/draw/strips.ts
var patchScores = (pen, frame, scene, state) => {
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
    pen.globalAlpha = 0.36 * (roomy ? filled / frame.height : 1);
    pen.fillRect(from + 1, roomy ? 0 : frame.height - filled, to - from - 1, frame.height);
    pen.globalAlpha = 1;
    const [left, right] = [Math.max(from, LEFT), Math.min(to, LEFT + frame.width)];
    const p = result && `${span.index}: p ${probability(result.p_original)}`;
    const longer = p ? [[p, ...result.flags].join(" \xB7 "), p] : [];
    const text = longer.find((one) => pen.measureText(one).width < right - left - 4);
    pen.fillStyle = theme.ink;
    if (span.index % every) continue;
    pen.fillText(text ?? String(span.index), (left + right) / 2, frame.height / 2 + 0.5);
  }
};
var scoreCurve = (pen, frame, scene, state) => {
  const { theme } = state;
  const [before, after] = [scene.snapshot?.curve ?? [], currentEffect(state)?.curve ?? []];
  const y = (p) => frame.height - 3 - p * (frame.height - 7);
  axisLabel(pen, theme.faint, "p = 1", 6);
  axisLabel(pen, theme.faint, "0", frame.height - 5);
  frame.clip(pen);
  pen.fillStyle = theme.line;
  for (const p of [0, 1]) pen.fillRect(LEFT, frame.snap(y(p)), frame.width, 1);
  const [start, end] = [scene.time(0), scene.time(scene.frames)].map((time2) => frame.x(time2));
  const line2 = (points, colour) => {
    pen.beginPath();
    pen.moveTo(start, y(points[0][1]));
    for (const [time2, p] of points) pen.lineTo(frame.x(time2), y(p));
    pen.lineTo(end, y(points[points.length - 1][1]));
    pen.strokeStyle = pen.fillStyle = colour;
    pen.stroke();
  };
  if (!before.length) return;
  pen.lineWidth = 1.75;
  pen.lineJoin = "round";
  line2(before, theme.accent);
  pen.lineTo(end, y(0));
  pen.lineTo(start, y(0));
  pen.globalAlpha = 0.14;
  pen.fill();
  pen.globalAlpha = 1;
  for (const [time2, p] of before.length < frame.width / 16 ? before : []) {
    pen.beginPath();
    pen.arc(frame.x(time2), y(p), 2.5, 0, 2 * Math.PI);
    pen.fill();
  }
  pen.setLineDash([4, 3]);
  pen.lineWidth = 1.25;
  if (after.length) line2(after, theme.ink);
};
var probabilities = (pen, frame, scene, state) => {
  if (scene.snapshot) (scene.bySounds ? scoreCurve : patchScores)(pen, frame, scene, state);
};
function barSlots(frame, scene) {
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
var bars = (pen, frame, scene, { theme, score, selected, hover }) => {
  const y = (value) => frame.snap(frame.height / 2 - value * (frame.height / 2 - 8));
  for (const value of [1, 0, -1]) {
    axisLabel(pen, theme.faint, ["\u22121", "0", "+1"][value + 1], y(value));
    pen.fillStyle = theme.line;
    pen.fillRect(LEFT, y(value), frame.width, 1);
  }
  frame.clip(pen);
  for (const span of scene.within(frame.range)) {
    pen.fillRect(frame.extent(scene.times(span))[0], y(1), 1, y(-1) - y(1));
  }
  for (const { feature, x, width } of barSlots(frame, scene)) {
    const [id, value] = [feature.id, feature.tint[score]];
    const chosen = includes(selected, id) || hover !== null && includes([hover], id);
    const [top2, height] = [y(Math.max(value, 0)), Math.max(1.5, Math.abs(y(value) - y(0)))];
    pen.fillStyle = css(influenceColour(value), chosen || !selected.length ? 1 : 0.55);
    pen.fillRect(x + width * 0.1, top2, width * 0.8, height);
    pen.strokeStyle = theme.ink;
    if (chosen) pen.strokeRect(x + width * 0.1, top2, width * 0.8, height);
  }
};
var OVERVIEW_HEIGHT = 20;
var overview = (pen, frame, scene, state) => {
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
    const width2 = frame.width / peaks.length;
    pen.beginPath();
    for (const [i, p] of peaks.entries()) {
      pen.rect(LEFT + i * width2, height * (1 - p), Math.max(width2, 1), height * p);
    }
    pen.fill();
    pen.globalAlpha = 1;
    axisLabel(pen, theme.faint, "p", height / 2);
    timeAxis(height)(pen, frame, scene, state);
  }
  const [from, to] = visible(state).map((time2) => frame.x(time2));
  const width = Math.max(to - from, 6);
  const window2 = [(from + to - width) / 2, 0.75, width, height - 1.5];
  pen.fillStyle = pen.strokeStyle = known ? theme.ink : theme.faint;
  pen.globalAlpha = known ? 0.12 : 0.6;
  pen.fillRect(...window2);
  pen.globalAlpha = 1;
  pen.lineWidth = 1.5;
  if (known) pen.strokeRect(...window2);
};

// src/parts/pointer.ts
var DRAG_PX = 5;
function cellBox(scene, a, b) {
  const cover = (one, other, size) => {
    const low2 = clamp(Math.floor(Math.min(one, other) + 1e-6), 0, size - 1);
    return [low2, clamp(Math.ceil(Math.max(one, other) - 1e-6), low2 + 1, size)];
  };
  const [start, end] = cover(a[0], b[0], scene.frames).map((column2) => scene.time(column2));
  const [low, high] = cover(a[1], b[1], scene.bands).map((row) => scene.hz(row));
  return [start, end, low, high];
}
function followPointer({ store, selector, listener }, area, surface, pointAt) {
  const under = (event) => {
    const { time: time2, row, inside } = surface.locate(event);
    return inside ? store.state.scene?.featureAt(time2, row) ?? null : null;
  };
  area.addEventListener("pointermove", (event) => {
    const hover = store.state.draft ? null : under(event);
    store.update({ hover });
    pointAt(surface.locate(event));
  });
  area.addEventListener("pointerleave", () => {
    store.update({ hover: null });
    pointAt(null);
  });
  area.addEventListener("keydown", () => pointAt(null));
  area.addEventListener("pointerdown", (down) => {
    const from = surface.locate(down);
    if (!from.inside || down.button === 2) return;
    listener.prepare();
    let last = from.x;
    const panning = down.button === 1 || down.altKey || !store.state.catalog.has_kernel;
    let dragged = false;
    const move = (event) => {
      const [to, { scene }] = [surface.locate(event), store.state];
      dragged ||= Math.hypot(to.x - from.x, to.y - from.y) > DRAG_PX;
      if (!dragged || !scene) return;
      if (panning) pan(store, (last - to.x) / surface.frame.width);
      else {
        const end = scene.column(clamp(to.time, ...surface.frame.range));
        store.update({ draft: cellBox(scene, [scene.column(from.time), from.row], [end, to.row]) });
      }
      last = to.x;
    };
    drag(down, move, (event) => {
      const [{ draft }, id] = [store.state, under(down)];
      store.update({ draft: null });
      if (event.type === "pointercancel") return;
      if (draft) selector.box(draft);
      else if (!dragged && id && down.button === 0) selector.choose([id], adds(down));
    });
  });
  area.addEventListener("dblclick", (event) => {
    const span = store.state.scene?.spanAt(surface.locate(event).time);
    if (span && !adds(event)) selector.patch(span.index);
  });
}
function followWheel(store, element, surface) {
  const turn = (event) => {
    const { deltaX, deltaY, deltaMode } = event;
    const unit = deltaMode ? 16 : 1;
    if (event.ctrlKey || event.metaKey) {
      zoom(store, Math.exp(clamp(deltaY * unit, -40, 40) / 160), surface.locate(event).time);
    } else if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) {
      pan(store, (deltaX || deltaY) * unit / surface.frame.width);
    } else return;
    event.preventDefault();
    event.stopPropagation();
  };
  element.addEventListener("wheel", turn, { passive: false });
}

// src/parts/bars.ts
function featureBars(context) {
  const { root, store, selector } = context;
  const surface = new Surface(store, "canvas-bars", ["score", "selected", "hover"], bars);
  const isBars = (part) => part instanceof Element && part.matches(".aw-bars, .aw-canvas-bars");
  const under = (event) => {
    const { scene } = store.state;
    if (!scene?.bySounds) {
      const { x } = surface.locate(event);
      const slots = scene ? barSlots(surface.frame, scene) : [];
      return slots.find((slot) => slot.x <= x && x < slot.x + slot.width)?.feature.id ?? null;
    }
    const row = [...root.querySelectorAll(".aw-sound")].find((one) => {
      const { top: top2, bottom } = one.getBoundingClientRect();
      return top2 <= event.clientY && event.clientY < bottom;
    });
    return row ? Number(row.dataset.id) : null;
  };
  const on = (type, act) => onExplorer(context, type, (event) => event.composedPath().some(isBars) && act(event));
  on("pointermove", (event) => store.update({ hover: under(event) }));
  on("pointerout", () => store.update({ hover: null }));
  on("click", (event) => {
    const id = under(event);
    if (id) selector.choose([id], adds(event));
  });
  followWheel(store, surface.canvas, surface);
  return surface.canvas;
}

// src/parts/faithfulness.ts
var [WIDTH, HEIGHT, LEFT2, TOP] = [200, 64, 36, 8];
function chart(curves, kind, title) {
  const peak = Math.max(
    ...curves.flatMap((curve) => [...curve.deletion, ...curve.insertion]),
    1e-12
  );
  const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  const lines2 = curves.map((curve, nth) => {
    const points = curve[kind].map(
      (p, i, { length }) => `${LEFT2 + WIDTH * i / (length - 1)},${TOP + HEIGHT * (1 - p / peak)}`
    );
    return svg("polyline", { points: points.join(" "), class: `aw-curve aw-curve-${nth}` });
  });
  const picture = svg(
    "svg",
    { width: LEFT2 + WIDTH + 16, height: TOP + HEIGHT + 18, role: "img", "aria-label": title },
    svg("rect", { x: LEFT2, y: TOP, width: WIDTH, height: HEIGHT }),
    text(LEFT2 - 5, TOP + 4, "end", probability(peak)),
    text(LEFT2 - 5, TOP + HEIGHT, "end", "0"),
    ...[0, 0.5, 1].map(
      (x) => text(LEFT2 + x * WIDTH, TOP + HEIGHT + 14, "middle", percent(x))
    ),
    ...lines2.reverse()
  );
  return h("div.chart", {}, h("div.caption", {}, title), picture);
}
function areas(curves) {
  const rows = curves.map(
    ({ name, area }, nth) => h(
      "div.area",
      {},
      svg(
        "svg",
        { width: 22, height: 8, "aria-hidden": "true" },
        svg("path", { d: "M0 4h22", class: `aw-curve aw-curve-${nth}` })
      ),
      h("span.name", {}, name),
      " ",
      h("span.number", {}, signed(area))
    )
  );
  return h("div", {}, h("div.caption", {}, "Area between them: higher is better"), ...rows);
}
function faithfulness({ store, channel, listener }) {
  const slider = h("input.slider", {
    type: "range",
    min: 0,
    max: 100,
    title: "Select the most relevant share of each patch's cells",
    input: () => store.slide({ top: slider.valueAsNumber / 100 || null, selected: [], box: null }),
    change: () => {
      if (!store.state.top) listener.pause();
      else if (store.state.playback === "stopped") listener.audition("only");
    }
  });
  const share = h("span.share", { "aria-hidden": true });
  store.watch(["top"], ({ top: top2 }) => {
    slider.value = String(100 * (top2 ?? 0));
    share.textContent = top2 ? percent(top2) : "off";
  });
  const check = button(
    "Check this map",
    () => channel.tell({ type: "check" }),
    "Take the map's top cells out, and keep only those, and ask the model again"
  );
  const results = h("div", { role: "status" });
  store.watch(["status", "stale", "catalog"], (state) => {
    check.disabled = !state.catalog.has_model || !settled(state);
  });
  store.watch(["checks", "catalog"], ({ checks, catalog }) => {
    const shown = (checks ?? []).map(
      ({ title, message, curves }) => h(
        "div.check",
        {},
        h("p", {}, h("strong", {}, title), " ", message),
        curves.length > 0 && h(
          "div.charts",
          {},
          chart(curves, "deletion", "p without the top cells: should fall fast"),
          chart(curves, "insertion", "p with only the top cells: should rise fast"),
          areas(curves)
        )
      )
    );
    fill(results, ...shown, !catalog.has_model && "A check needs the model.");
  });
  return h("div", {}, h("div.checks", {}, field("Top cells", slider, share), check), results);
}

// src/parts/keys.ts
var ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowDown: [0, -1],
  ArrowUp: [0, 1]
};
var KEY_HELP = [
  ["\u2190 \u2192 \u2191 \u2193", "Move between sounds, or patches and features"],
  ["Enter", "Select and hear; with Shift, add or remove"],
  ["A, S, O", "Select the patch, all supporting, all opposing"],
  ["X", "Switch it off, or on again"],
  ["B", "Make a box; arrows move it, with Shift resize it"],
  ["Esc", "Clear the selection"],
  ["Space", "Play or pause"],
  ["1, 2, 3", "Original, only the selection, perturbed"],
  ["L", "Loop"],
  [", .", "Seek back and forward"],
  ["+ \u2212 0", "Zoom in, out and to fit; Shift with \u2190 \u2192 pans"]
];
function followKeys({ root, store, selector, listener }) {
  const { state } = store;
  const cursor = () => state.hover ?? state.selected.at(-1) ?? state.scene?.features(inView(state))[0]?.id;
  const moveCursor = (dx, dy) => {
    const [from, { scene }] = [cursor(), state];
    if (!from || !scene) return;
    const patch = patchOf(from);
    const span = patch === null ? void 0 : scene.span(scene.results.has(patch + dx) ? patch + dx : patch);
    const all = scene.features(span ? [span] : []).map(({ id }) => id);
    const nth = span ? numberOf(from) - 1 + dy : all.indexOf(from) + dx - dy;
    const moved = all[clamp(nth, 0, all.length - 1)];
    const [start = 0, end = 0] = scene.feature(moved)?.box ?? [];
    store.update({ hover: state.hover || state.selected.length ? moved : from });
    if (moved) reveal(store, [start, end]);
  };
  const moveBox = (dx, dy, resize) => {
    const { scene, box } = state;
    if (!scene || !box) return;
    const [left, right] = [scene.column(box[0]), scene.column(box[1])];
    const [low, high] = [scene.row(box[2]), scene.row(box[3])];
    const x = clamp(4 * dx, resize ? left + 1 - right : -left, scene.frames - right);
    const y = clamp(2 * dy, resize ? low + 1 - high : -low, scene.bands - high);
    const corner = resize ? [left, low] : [left + x, low + y];
    selector.box(cellBox(scene, corner, [right + x, high + y]), true);
  };
  const seek = (share) => {
    const [start, end] = visible(state);
    listener.seek((state.playhead ?? start) + share * (end - start));
  };
  const atCursor = (act) => (event) => {
    const id = cursor();
    if (id) act(id, adds(event));
  };
  const actions2 = {
    enter: atCursor((id, add2) => selector.choose([id], add2)),
    a: atCursor((id, add2) => selector.patch(patchOf(id) ?? -1, add2)),
    b: atCursor((id) => {
      const box = state.scene?.feature(id)?.box;
      if (!box || !state.catalog.has_kernel) return;
      selector.box(box);
      root.querySelector(".aw-plot")?.focus();
    }),
    x: atCursor((id) => selector.switch(id)),
    s: () => selector.choose(selector.leaning("supporting")),
    o: () => selector.choose(selector.leaning("opposing")),
    escape: () => selector.clear(),
    " ": () => listener.toggle(),
    "1": () => listener.play("original"),
    "2": () => listener.play("only"),
    "3": () => listener.play("perturbed"),
    l: () => store.update({ loop: !state.loop }),
    ",": () => seek(-0.05),
    ".": () => seek(0.05),
    "+": () => zoom(store, 0.5),
    "=": () => zoom(store, 0.5),
    "-": () => zoom(store, 2),
    "0": () => zoom(store, Infinity)
  };
  root.addEventListener("keydown", (event) => {
    const target2 = event.target;
    const typing = target2.matches("select, [type=text]") && event.key !== "Escape";
    const operating = !target2.matches(".aw-plot") && (event.key in ARROWS || ["Enter", " "].includes(event.key));
    if (typing || operating || event.defaultPrevented) return;
    const [arrow, action] = [ARROWS[event.key], actions2[event.key.toLowerCase()]];
    if (event.ctrlKey || event.metaKey || event.altKey || !(arrow || action)) return;
    event.preventDefault();
    if (!arrow) action(event);
    else if (state.box) moveBox(...arrow, event.shiftKey);
    else if (event.shiftKey) pan(store, arrow[0] / 4);
    else moveCursor(...arrow);
  });
}

// src/parts/scores.ts
var FAINT = 0.05;
var MEANINGS = {
  p: "The class's probability before and after perturbing.",
  Share: "The part of the class's score that is due to this sound. Evidence that two sounds both hold is divided between them.",
  Alone: "The class's probability from this sound, with all others taken out.",
  nPIR: "Influence, from \u22121 to +1. Positive: perturbing this lowers the class's probability, so it supports the class. It follows ratios, so read it with the two probabilities.",
  nPIRP: "Precision, from \u22121 to +1. Positive: this matters to the chosen class more than to the others. Negative: other classes depend on it more.",
  "Log-odds drop": "How far the class's log-odds fall. It still shows a change where the probability is stuck near 1."
};
function scoreList(scores) {
  const { sound } = scores;
  const rows = [
    ["p", change(scores.p_original, scores.p_perturbed)],
    ["nPIR", signed(scores.npir)],
    ["nPIRP", signed(scores.npirp)]
  ];
  if (!sound) rows.push(["Log-odds drop", signed(scores.log_odds_drop)]);
  else
    rows.splice(
      1,
      0,
      ["Alone", probability(sound.p_alone)],
      ["Share", signed(sound.share)]
    );
  const pairs = rows.map(
    ([name, value]) => h("div", { title: MEANINGS[name] }, h("dt", {}, name), " ", h("dd", {}, value), " ")
  );
  return h("dl.scores", {}, ...pairs);
}
function swatch(value) {
  const element = h("span.swatch");
  element.style.background = css(influenceColour(value));
  return element;
}
function verdict({ supporting, opposing }, { id, tint }) {
  if (includes(supporting, id)) return "Supports";
  if (includes(opposing, id)) return "Opposes";
  return Math.abs(tint.auto) < FAINT ? "Neutral for" : tint.auto > 0 ? "Adds to" : "Takes from";
}

// src/parts/help.ts
var POINTER_HELP = [
  ["Click", "Select a sound or feature and hear it; with Shift or Ctrl, add or remove"],
  ["Double-click", "Select the whole patch"],
  ["Drag", "Score and hear any box; with Alt, pan"],
  ["Ctrl + scroll", "Zoom; with Shift instead, pan"],
  ["vs", "Beside a top class, or Shift-click it: why the class rather than that one?"],
  ["Time axis", "Click to seek"]
];
function glossary(title, entries) {
  const pairs = entries.flatMap(([term, meaning]) => [h("dt", {}, term), h("dd", {}, meaning)]);
  return h("div", {}, h("div.caption", {}, title), h("dl", {}, ...pairs));
}
function help({ store }) {
  const body = h("div.help");
  const describe = (choices) => choices.map(({ title, summary, unavailable }) => [
    title,
    unavailable ? `Unavailable. ${unavailable}` : summary
  ]);
  store.watch(
    ["catalog"],
    ({ catalog }) => fill(
      body,
      glossary("Scores", Object.entries(MEANINGS)),
      glossary(
        "Methods and perturbations",
        describe([...catalog.methods, ...catalog.perturbations])
      ),
      glossary("Pointer", POINTER_HELP),
      glossary("Keys", KEY_HELP)
    )
  );
  return body;
}

// src/parts/robustness.ts
var HEIGHT2 = 56;
function robustness({ store, channel, listener }) {
  const [line2, charts] = [h("div.checks", { role: "status" }), h("div.sweeps")];
  const hint = () => h(
    "span",
    {},
    store.state.robustness?.message,
    h("span.faint", {}, " Click a point to hear that version.")
  );
  const pick = ({ change: change2, title }, { amount, text, p, top: top2 }, point) => {
    for (const other of charts.querySelectorAll(".aw-point")) press(other, other === point);
    const label = store.state.robustness?.label;
    const explain = () => store.attempt(() => channel.call({ type: "explain", change: change2, amount }));
    fill(
      line2,
      h("strong", {}, `${title}: ${text}`),
      h("span", {}, `${label} ${probability(p)}; the top class is ${top2}.`),
      button("Explain this version", explain, "Add it to the list of clips")
    );
    listener.prepare();
    store.attempt(async () => {
      const { buffer } = await channel.call({ type: "hear", change: change2, amount });
      if (point.ariaPressed === "true") listener.playVersion(new Float32Array(buffer));
    });
  };
  const chart2 = (sweep) => {
    const { versions, title, sentence } = sweep;
    const across = (i) => 100 * i / Math.max(versions.length - 1, 1);
    const points = versions.map((version, i) => {
      const name = `${title}: ${version.text}`;
      const point = h("button.point", {
        type: "button",
        title: `${name}, ${probability(version.p)}, ${version.top}`,
        "aria-label": name,
        click: () => pick(sweep, version, point)
      });
      point.classList.toggle("aw-flipped", !version.holds);
      Object.assign(point.style, { left: `${across(i)}%`, top: `${100 * (1 - version.p)}%` });
      return point;
    });
    const path = versions.map(({ p }, i) => `${across(i)},${1 - p}`).join(" ");
    const curve = svg(
      "svg",
      { viewBox: "0 0 100 1", preserveAspectRatio: "none", height: HEIGHT2, "aria-hidden": "true" },
      svg("polyline", { points: path, class: "aw-curve aw-curve-0" })
    );
    const ends = [versions[0], versions[versions.length - 1]].map(
      ({ text }) => h("span", {}, text)
    );
    return h(
      "div",
      {},
      h("strong", {}, title),
      h("div.sweep", {}, curve, ...points),
      h("div.ends.faint", {}, ...ends),
      h("p.faint", {}, sentence)
    );
  };
  const ask = () => {
    const { state } = store;
    if (!element.hidden && settled(state) && !state.robustness)
      channel.tell({ type: "robustness" });
  };
  const element = h("div", { toggle: ask, hidden: true }, line2, charts);
  store.watch(["robustness", "status", "stale"], ask);
  store.watch(["robustness"], ({ robustness: known }) => {
    fill(line2, known?.sweeps.length ? hint() : known?.message ?? "Waiting for the explanation\u2026");
    fill(charts, ...(known?.sweeps ?? []).map(chart2));
  });
  return element;
}

// src/parts/table.ts
function column(name, key, text = String) {
  return { name, key, text: (row) => text(key(row), row) };
}
var SCORES = [
  column("nPIR", ({ npir }) => npir, signed),
  column("nPIRP", ({ npirp }) => npirp, signed),
  column(
    "p",
    ({ p_perturbed }) => p_perturbed,
    (p, row) => change(row.p_original, p)
  )
];
var PLACE = [
  column(
    "Time",
    ({ box }) => box[0],
    (start, { box }) => times(start, box[1])
  ),
  column(
    "Frequency",
    ({ box }) => box[2],
    (low, { box }) => frequencies(low, box[3])
  ),
  column("Area", ({ area }) => area, percent)
];
var OF_PATCHES = [
  column("Patch", ({ id }) => patchOf(id) ?? 0),
  column("Feature", ({ id }) => numberOf(id)),
  ...SCORES,
  column("Log-odds drop", ({ log_odds_drop }) => log_odds_drop, signed),
  ...PLACE
];
var OF_SOUNDS = [
  column("Sound", ({ id }) => numberOf(id)),
  column("Kind", ({ sound }) => sound?.kind ?? ""),
  column("Share", ({ sound }) => sound?.share ?? 0, signed),
  column("Alone", ({ sound }) => sound?.p_alone ?? 0, probability),
  ...SCORES,
  ...PLACE
];
function table({ store, selector }) {
  let columns = [];
  let [sorted, descending] = [OF_SOUNDS[2], true];
  let shown = [];
  const [head, body] = [h("tr"), h("tbody")];
  const grid = h(
    "table",
    { role: "grid", "aria-label": "Features", "aria-multiselectable": true },
    h("thead", {}, head),
    body
  );
  const element = h("div.table", { toggle: () => build(), hidden: true }, grid);
  const header = (one) => {
    const click = () => {
      [sorted, descending] = [one, one === sorted ? !descending : one.name in MEANINGS];
      build();
    };
    const title = MEANINGS[one.name] ?? false;
    const order = one !== sorted ? "none" : descending ? "descending" : "ascending";
    const sorter = h("button", { type: "button", click, title, "data-key": one.name }, one.name);
    return h("th", { scope: "col", "aria-sort": order }, sorter);
  };
  const line2 = (row, i) => {
    const cells = columns.map(({ text }) => h("td", {}, text(row)));
    cells[2].prepend(swatch(row.tint.auto));
    const keydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step) shown[i + step]?.[1].focus();
      else if (event.key === "Enter" || event.key === " ") selector.choose([row.id], adds(event));
      else return;
      event.preventDefault();
    };
    const events = { ...selector.events(row.id), keydown };
    return h("tr", { tabindex: i ? -1 : 0, "data-key": String(row.id), ...events }, ...cells);
  };
  const mark = () => {
    for (const [id, tr] of shown) tr.ariaSelected = String(includes(store.state.selected, id));
  };
  const build = () => {
    const { scene } = store.state;
    if (element.hidden || !scene) return;
    columns = scene.bySounds ? OF_SOUNDS : OF_PATCHES;
    if (!columns.includes(sorted)) [sorted, descending] = [columns[2], true];
    const order = (a, b) => Number(sorted.key(a) > sorted.key(b)) - Number(sorted.key(a) < sorted.key(b));
    const rows = scene.features(inView(store.state)).map((row) => ({ ...row, area: scene.shape(row.id)?.area ?? 0 })).sort((a, b) => descending ? order(b, a) : order(a, b));
    shown = rows.map((row, i) => [row.id, line2(row, i)]);
    fill(head, ...columns.map(header));
    fill(body, ...shown.map(([, tr]) => tr));
    mark();
  };
  let timer = 0;
  store.watch(["scene"], build);
  store.watch(VIEW, () => {
    clearTimeout(timer);
    timer = window.setTimeout(build, 150);
  });
  store.watch(["selected"], mark);
  return element;
}

// src/parts/drawers.ts
function drawers(context) {
  const { has_kernel, has_model } = context.store.state.catalog;
  const offered = [
    ["Feature table", table, true],
    ["Does it survive the real world?", robustness, has_model],
    ["Is this map faithful?", faithfulness, has_kernel],
    ["What the scores mean, and the keys", help, true]
  ];
  const all = offered.filter(([, , shown]) => shown).map(([title, part]) => {
    const body = part(context);
    const tab = button(title, () => open(body.hidden ? body : null));
    return { tab, body };
  });
  const open = (chosen) => {
    for (const { tab, body } of all) {
      body.hidden = body !== chosen;
      tab.setAttribute("aria-expanded", String(body === chosen));
    }
    chosen?.dispatchEvent(new Event("toggle"));
  };
  open(null);
  const tabs = h("div.tabs", {}, ...all.map(({ tab }) => tab));
  return h("div.drawers", {}, tabs, ...all.map(({ body }) => body));
}

// src/parts/overview.ts
function overview2({ store }) {
  const surface = new Surface(store, "map", ["overview"], overview, whole);
  surface.canvas.title = "Click or drag to move the view";
  surface.onScrub((time2) => centre(store, time2));
  const moments = h("div.moments");
  const element = h("div.overview", {}, moments, surface.canvas);
  store.watch(["overview", ...VIEW, "spectrogram"], (state) => {
    const [[start, end], [low, high]] = [visible(state), whole(state)];
    element.classList.toggle("aw-long", state.overview !== null);
    element.classList.toggle("aw-whole", end - start > high - low - 1e-6);
  });
  const differs = novelty();
  const progress = h("span.faint");
  store.watch(["overview"], ({ overview: known }) => {
    progress.textContent = known && known.progress < 1 ? `${percent(known.progress)} scanned` : "";
    if (!differs([known?.label, known?.moments])) return;
    const jumps = (known?.moments ?? []).map(({ time_s, p }) => {
      const jump = button(time(time_s, 0, true), () => centre(store, time_s));
      jump.append(" ", h("span.faint", {}, probability(p)));
      jump.dataset.key = String(time_s);
      return jump;
    });
    fill(moments, known && h("span.caption", {}, `Strongest ${known.label}`), ...jumps, progress);
  });
  return element;
}

// src/draw/picture.ts
var VEIL = 956301311;
var MOST_COLUMNS = 8e3;
function levelsFor(scene, state) {
  if (state.picture === "enhanced" && scene.spectrogram.enhanced)
    return bytes(scene.spectrogram.enhanced);
  const effect = state.picture === "perturbed" ? currentEffect(state) : null;
  if (!effect?.levels) return scene.levels;
  const [levels, piece, width] = [
    scene.levels.slice(),
    bytes(effect.levels),
    effect.levels.shape[1]
  ];
  for (let row = 0; row < scene.bands; row++) {
    levels.set(piece.subarray(row * width, (row + 1) * width), row * scene.frames + effect.column);
  }
  return levels;
}
function paint(scene, state, first, stop, step) {
  const { overlay, opacity, score, top: top2, effect } = state;
  const { bands, frames, featureMap, influence } = scene;
  const levels = levelsFor(scene, state);
  const kept = top2 && effect?.cells && effect.snapshot === scene.snapshot?.id && bytes(effect.cells);
  const pixel = (column2) => Math.ceil((clamp(column2, first, stop) - first) / step);
  const width = pixel(stop);
  const image2 = new ImageData(width, bands);
  const pixels = new Uint32Array(image2.data.buffer);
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
        const colour = (byCell ? tints[127 + influence[cell]] : ramps[featureMap[cell]])[levels[cell]];
        pixels[(bands - 1 - row) * width + x] = kept && !kept[cell] ? colour & VEIL : colour;
      }
    }
  }
  const canvas = new OffscreenCanvas(width, bands);
  canvas.getContext("2d")?.putImageData(image2, 0, 0);
  return { canvas, first, stop, step };
}
var Picture = class {
  piece = null;
  forget() {
    this.piece = null;
  }
  covering(range, scene, state) {
    const [start, end] = range.map((time2) => clamp(scene.column(time2), 0, scene.frames));
    const step = Math.max(1, Math.ceil((end - start) / MOST_COLUMNS));
    const { piece } = this;
    if (piece?.step === step && piece.first <= start && end <= piece.stop) return piece;
    const margin = step * MOST_COLUMNS / 2;
    const first = clamp(Math.floor(start - margin), 0, scene.frames - 1);
    this.piece = paint(scene, state, first, Math.min(Math.ceil(end + margin), scene.frames), step);
    return this.piece;
  }
};

// src/draw/spectrogram.ts
function outline(pen, frame, scene, shapes, colour, px) {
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
function highlight(pen, frame, scene, features, px) {
  const shapes = features.flatMap((id) => scene.shape(id) ?? []);
  outline(pen, frame, scene, shapes, css(NIGHT, 0.45), px + 2);
  outline(pen, frame, scene, shapes, "#fff", px);
}
function rectangle(frame, scene, [start, end, low, high]) {
  const [x, y] = [frame.snap(frame.x(start)), frame.snap(frame.y(scene.row(high)))];
  return [x, y, frame.snap(frame.x(end)) - x, frame.snap(frame.y(scene.row(low))) - y];
}
function badge(pen, text, x, y) {
  const width = pen.measureText(text).width + 8;
  pen.fillStyle = css(NIGHT, 0.72);
  pen.beginPath();
  pen.roundRect(x - width / 2, y - 8, width, 16, 8);
  pen.fill();
  pen.fillStyle = "#fff";
  pen.textAlign = "center";
  pen.fillText(text, x, y + 0.5);
}
function overlaid(picture) {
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
    const inView2 = scene.features(spans).map(({ id }) => id);
    const smooth = scene.snapshot?.by_levels && state.overlay === "influence" && state.score === "auto";
    if (state.overlay !== "plain" && !smooth && cell > 0.45) {
      const shapes = inView2.flatMap((id) => scene.shape(id) ?? []);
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
    const near = (id) => scene.spans(id).some((span) => spans.includes(span));
    highlight(pen, frame, scene, state.selected.filter(near), cell > 0.45 ? 1.5 : 1);
    const stands = (id) => {
      const { sound, tint } = scene.feature(id) ?? {};
      return sound?.kind !== "background" || Math.abs(tint?.auto ?? 0) > 0.2;
    };
    const some = scene.bySounds && state.overlay === "influence" ? inView2.filter(stands) : [];
    for (const id of state.overlay === "features" ? inView2 : some) {
      const shape = scene.shape(id);
      const narrow = !shape || (shape.columns[1] - shape.columns[0]) * cell < 14 || cell < 0.7;
      if (!shape || narrow && !scene.bySounds) continue;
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
var marks = (pen, frame, scene, { hover, box, draft, playhead }) => {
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

// src/parts/hover-card.ts
var WIDTH2 = 216;
var GAP = 18;
function hoverCard(store, surface) {
  const element = h("div.card", { role: "status", hidden: true });
  element.style.width = `${WIDTH2}px`;
  let pointer = null;
  const move = () => {
    const { scene, hover } = store.state;
    const shape = hover && scene?.shape(hover);
    if (!scene || !shape) return;
    const { frame } = surface;
    const [from, to] = scene.times(shape).map((time2) => frame.x(time2));
    const [left, right] = pointer ? [pointer.x, pointer.x] : [from, to];
    const x = right + GAP + WIDTH2 < frame.fullWidth ? right + GAP : left - GAP - WIDTH2;
    const share = clamp((pointer?.y ?? frame.y(shape.anchor[1])) / frame.height, 0.04, 0.96);
    const y = `calc(${Math.round(share * frame.height)}px - ${Math.round(share * 100)}%)`;
    element.style.transform = `translate(${Math.round(Math.max(x, 0))}px, ${y})`;
  };
  store.watch(["hover", "scene", "score", "stale"], ({ hover, scene, score, stale }) => {
    const feature = hover && !stale && scene?.feature(hover);
    element.hidden = !feature;
    if (!feature || !scene?.snapshot) return;
    const { snapshot } = scene;
    const about = feature.sound?.kind ?? scene.results.get(patchOf(feature.id) ?? -1)?.flags ?? [];
    fill(
      element,
      h(
        "strong",
        {},
        swatch(feature.tint[score]),
        `${verdict(snapshot, feature)} ${target(snapshot)}`
      ),
      h("div.faint", {}, [featureName(feature.id), about].flat().join(" \xB7 ")),
      scoreList(feature),
      h("div.faint", {}, place(feature.box))
    );
    move();
  });
  const pointAt = (point) => {
    pointer = point;
    move();
  };
  return { element, pointAt };
}

// src/parts/plot.ts
var PICTURE_KEYS = ["scene", "overlay", "opacity", "score", "picture", "effect"];
function plot(context) {
  const { store, listener, selector } = context;
  const keys = [...PICTURE_KEYS, ...SELECTION];
  const picture = new Picture();
  store.watch(keys, () => picture.forget());
  const painter = overlaid(picture);
  const base = new Surface(store, "spectrogram", keys, (pen, frame, scene, state) => {
    painter(pen, frame, scene, state);
    const { request = 0, finished = false } = scene.snapshot ?? {};
    base.canvas.dataset.painted = `${request}:${scene.results.size}:${finished}`;
  });
  const top2 = new Surface(store, "marks", ["hover", "box", "draft", "playhead"], marks);
  const card = hoverCard(store, top2);
  const label = "Spectrogram. Arrow keys move between features, Enter selects, Space plays.";
  const area = h(
    "div.plot",
    { tabindex: 0, role: "application", "aria-label": label },
    base.canvas,
    top2.canvas,
    card.element
  );
  followPointer(context, area, top2, card.pointAt);
  area.addEventListener("blur", () => store.update({ hover: null }));
  const ruler = new Surface(store, "ruler", [], timeAxis(0));
  ruler.canvas.title = "Click or drag to seek";
  ruler.onScrub((time2) => listener.seek(time2));
  const strip = new Surface(store, "probabilities", [...SELECTION, "effect"], probabilities);
  store.watch(["scene"], ({ scene }) => {
    strip.canvas.title = scene?.bySounds ? "The class's score over time; dashed, without the selection" : "The class's probability in each patch. Click to select the whole patch.";
  });
  strip.canvas.addEventListener("click", (event) => {
    const [{ scene }, { time: time2 }] = [store.state, strip.locate(event)];
    const span = scene?.spanAt(time2);
    if (scene?.bySounds) listener.seek(time2);
    else if (span) selector.patch(span.index, adds(event));
  });
  const element = h("div.timeline", {}, area, ruler.canvas, strip.canvas);
  followWheel(store, element, top2);
  return element;
}

// src/parts/readout.ts
function line(name, ...rest) {
  return h("div.line", {}, h("strong", {}, name), " ", ...rest);
}
function nameOf({ selected, box, top: top2 }) {
  if (box) return `Box ${place(box)}`;
  if (top2) return `Top ${percent(top2)} of cells`;
  if (selected.length === 1) return featureName(selected[0]);
  const sounds2 = selected.every((id) => typeof id === "number");
  return sounds2 ? `Sounds ${selected.join(", ")} together` : `${selected.length} features together`;
}
function lines(state) {
  const { scene, selected, top: top2, catalog } = state;
  if (!scene?.snapshot) return [];
  if (!hasSelection(state)) {
    const more2 = catalog.has_model ? " Drag a box to score any region." : "";
    const what = scene.bySounds ? "sound" : "feature";
    return [h("div.line.faint", {}, `Click a ${what} to hear it. Shift-click adds more.${more2}`)];
  }
  const name = nameOf(state);
  const feature = selected.length === 1 && scene.feature(selected[0]);
  if (feature)
    return [line(name, scoreList(feature), h("span.faint.name", {}, place(feature.box)))];
  const effect = currentEffect(state);
  if (!effect?.joint) {
    const why = catalog.has_model ? "Asking the model\u2026" : "A joint score needs the model.";
    return [line(name, h("span.faint", {}, effect?.message || why))];
  }
  const { joint, p_kept, patches } = effect;
  const where = patches.length === 1 ? ` in patch ${patches[0].index}` : "";
  const kept = p_kept !== null && `Kept alone: p ${probability(p_kept)}`;
  const each = patches.map((patch) => line(`Patch ${patch.index}`, scoreList(patch)));
  return [
    line(`${name}${where}`, scoreList(joint), kept),
    patches.length > 1 && !top2 && h("details.by-patch", {}, h("summary", {}, `Mean of ${patches.length} patches`), ...each)
  ];
}
function readout({ store }) {
  const element = h("div.readout", { role: "status", "aria-label": "Selection" });
  store.watch(["scene", ...SELECTION, "effect"], (state) => fill(element, ...lines(state)));
  return element;
}

// src/parts/class-picker.ts
var MOST_LISTED = 100;
var AUTOMATIC = "Top class of each clip";
function labelOf({ catalog }, given) {
  return typeof given === "number" ? catalog.labels[given] : given;
}
function chosenLabel(state) {
  return labelOf(state, state.coi) ?? state.snapshot?.label ?? "";
}
function explainClass(store, coi) {
  const clash = coi === null || coi === labelOf(store.state, store.state.rather_than);
  store.set({ coi, ...clash && { rather_than: null } });
}
function ranked({ catalog, snapshot }) {
  return catalog.labels.map((label, i) => ({ label, p: snapshot?.probabilities[i] ?? 0 })).sort((a, b) => b.p - a.p);
}
function classPicker(store) {
  const id = uniqueId();
  const list = h("ul.options", {
    id,
    role: "listbox",
    "aria-label": "Classes",
    hidden: true,
    tabindex: -1
  });
  const input = h("input.input", {
    type: "text",
    role: "combobox",
    autocomplete: "off",
    spellcheck: "false",
    placeholder: "Search classes",
    "aria-autocomplete": "list",
    "aria-controls": id,
    "aria-expanded": false
  });
  let [matches, active] = [[], 0];
  const activate = (index) => {
    active = clamp(index, 0, matches.length - 1);
    for (const [i, option] of [...list.children].entries()) {
      option.setAttribute("aria-selected", String(i === active));
    }
    list.children[active]?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", `${id}-${Math.max(active, 0)}`);
  };
  const close = () => {
    list.hidden = true;
    input.setAttribute("aria-expanded", "false");
    input.removeAttribute("aria-activedescendant");
    input.value = chosenLabel(store.state);
  };
  const choose = (coi) => {
    if (coi !== void 0) explainClass(store, coi);
    close();
  };
  const open = (query) => {
    const text = query.trim().toLowerCase();
    const closeness = (label) => Number(label.toLowerCase() === text) + Number(label.toLowerCase().startsWith(text));
    const found = ranked(store.state).filter(({ label }) => text.split(/\s+/).every((word) => label.toLowerCase().includes(word))).sort((a, b) => closeness(b.label) - closeness(a.label));
    const shown = found.slice(0, MOST_LISTED);
    const more2 = found.length - shown.length;
    if (!text && store.state.coi !== null) shown.unshift({ label: null });
    matches = shown.map(({ label }) => label);
    const options2 = shown.map(
      ({ label, p }, i) => h(
        "li",
        { id: `${id}-${i}`, role: "option", click: () => choose(label) },
        h("span.name", {}, label ?? AUTOMATIC),
        p !== void 0 && store.state.snapshot && h("span.faint", {}, probability(p))
      )
    );
    const remark = more2 ? `Type to search ${more2} more` : !found.length && "No class matches";
    const last = { id: `${id}-${shown.length}`, role: "option", "aria-disabled": true };
    fill(list, ...options2, remark && h("li.faint", last, remark));
    list.hidden = false;
    input.setAttribute("aria-expanded", "true");
    activate(text ? 0 : matches.indexOf(chosenLabel(store.state)));
  };
  const begin = () => {
    if (!list.hidden) return;
    input.value = "";
    open("");
  };
  input.addEventListener("click", begin);
  input.addEventListener("beforeinput", begin);
  input.addEventListener("input", () => open(input.value));
  input.addEventListener("blur", close);
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Tab" && !list.hidden && input.value) return choose(matches[active]);
    if (step && list.hidden) begin();
    else if (step) activate(active + step);
    else if (event.key === "Enter" && !list.hidden) choose(matches[active]);
    else if (event.key === "Escape" && !list.hidden) close();
    else return;
    event.preventDefault();
  });
  list.addEventListener("mousedown", (event) => event.preventDefault());
  store.watch(["coi", "snapshot", "catalog"], (state) => {
    input.disabled = !state.catalog.has_model;
    if (list.hidden && input.value !== chosenLabel(state)) input.value = chosenLabel(state);
  });
  return h("div.picker", {}, input, list);
}

// src/parts/settings.ts
function chooser(store, key) {
  const select = h("select.input", { change: () => store.set({ [key]: select.value }) });
  const choices = () => store.state.catalog[`${key}s`];
  store.watch(["catalog"], ({ catalog }) => {
    const options2 = choices().map(
      ({ name, title, summary, unavailable }) => h(
        "option",
        { value: name, title: unavailable ?? summary, disabled: unavailable !== null },
        unavailable ? `${title}: ${unavailable}` : title
      )
    );
    fill(select, ...options2);
    select.disabled = !catalog.has_model;
  });
  store.watch(["catalog", key, "snapshot"], (state) => {
    const value = state[key] ?? state.snapshot?.[key] ?? "";
    if (select.value !== value) select.value = value;
    select.title = choices().find(({ name }) => name === value)?.summary ?? "";
  });
  return select;
}
function contrast(store) {
  const name = h("strong.name");
  const drop = iconButton(
    "close",
    "Explain the class by itself",
    () => store.set({ rather_than: null })
  );
  const element = h("span.contrast", {}, h("span.caption", {}, "rather than"), name, drop);
  store.watch(["rather_than", "catalog"], (state) => {
    element.hidden = state.rather_than === null;
    drop.hidden = !state.catalog.has_model;
    name.textContent = labelOf(state, state.rather_than) ?? "";
  });
  return element;
}
function flip({ store, channel, listener, selector }) {
  let asked = false;
  const element = button(
    "What would change its mind?",
    () => {
      asked = true;
      listener.prepare();
      selector.clear();
      channel.tell({ type: "flip" });
    },
    "Find the least sound to take out so that another class wins"
  );
  element.classList.add("aw-flip");
  store.watch(["status", "stale", "snapshot"], ({ catalog, snapshot }) => {
    element.hidden = !catalog.has_model || !snapshot?.by_sounds || snapshot.perturbation !== "remove";
    element.disabled = !settled(store.state);
  });
  store.watch(["flip", "selected"], ({ flip: found, selected }) => {
    if (!asked || !found?.selected.length || !same(found.selected, selected)) return;
    asked = false;
    listener.playRest();
  });
  return element;
}
function settings(context) {
  const { store } = context;
  const most = h("input.slider", {
    type: "range",
    min: 2,
    max: store.state.catalog.most_features,
    title: "The most sounds, or the most features in a patch",
    input: () => store.set({ max_features: most.valueAsNumber })
  });
  const count = h("span.count", { "aria-hidden": true });
  store.watch(["max_features", "catalog"], ({ max_features, catalog }) => {
    most.value = count.textContent = String(max_features);
    most.disabled = !catalog.has_model;
  });
  return h(
    "div.settings",
    {},
    field("Class", classPicker(store)),
    contrast(store),
    field("Method", chooser(store, "method")),
    field("Max features", most, count),
    flip(context)
  );
}

// src/parts/side.ts
function meter(name, side, share) {
  const bar = h("span");
  bar.style[side] = `${100 * share}%`;
  return h(`span.${name}`, {}, bar);
}
function topClasses({ store }) {
  const [heading, list] = [h("div.caption"), h("div.classes")];
  const next = h(
    "div.caption.sounds-caption",
    {},
    h("span", {}, "Sounds"),
    h("span", {}, "share of the score")
  );
  const differs = novelty();
  store.watch(
    ["scene", "coi", "rather_than", "catalog", "title", "effect", "mode", ...SELECTION],
    (state) => {
      const { scene, catalog } = state;
      const without = state.mode === "perturbed" ? currentEffect(state)?.probabilities : void 0;
      const after = (label) => without?.[catalog.labels.indexOf(label)];
      const [chosen, other] = [chosenLabel(state), labelOf(state, state.rather_than)];
      const all = state.snapshot ? ranked(state) : [];
      const top2 = all.slice(0, state.title ? 2 : 5);
      const winner = without?.length && catalog.labels[without.indexOf(Math.max(...without))];
      if (winner && !top2.some(({ label }) => label === winner)) {
        top2.splice(-1, 1, ...all.filter(({ label }) => label === winner));
      }
      const what = switchedOff(state).length && scene?.bySounds ? " with sounds off" : " when perturbed";
      heading.textContent = `Top classes${winner ? what : scene?.partial ? " in view" : ""}`;
      if (!differs([top2, chosen, other, without])) return;
      const rows = top2.map(({ label, p }) => {
        const now = after(label);
        const oppose = () => store.set({ coi: state.coi ?? chosen, rather_than: label === other ? null : label });
        const shared = { type: "button", disabled: !catalog.has_model };
        const explain = h(
          "button.class",
          {
            ...shared,
            title: label,
            "data-key": label,
            "aria-pressed": label === chosen,
            click: ({ shiftKey }) => shiftKey && label !== chosen ? oppose() : explainClass(store, label)
          },
          h("span.name", {}, label),
          h("span.number", {}, now === void 0 ? probability(p) : change(p, now)),
          meter("meter", "width", now ?? p)
        );
        const question = `Why ${chosen} rather than ${label}?`;
        const versus = {
          ...shared,
          title: question,
          "aria-label": question,
          "aria-pressed": label === other,
          "data-key": `vs ${label}`,
          click: oppose
        };
        return h(
          "div.class-row",
          {},
          explain,
          catalog.has_model && label !== chosen && h("button.versus", versus, "vs")
        );
      });
      fill(list, ...rows);
    }
  );
  return h("div.top", { role: "group", "aria-label": "Top classes" }, heading, list, next);
}
function focused(state) {
  const { scene, selected } = state;
  const index = patchOf(selected.at(-1) ?? 0) ?? touched(state)[0]?.index;
  const shown = inView(state).flatMap((span) => scene?.results.get(span.index) ?? []);
  return scene?.results.get(index) ?? shown.sort((a, b) => b.p_original - a.p_original)[0];
}
function pins({ k, spectrogram }) {
  if (typeof k !== "number") return { ...k };
  return Object.fromEntries((spectrogram?.patches ?? []).map(({ index }) => [index, k]));
}
function pin(store, patch, k) {
  const pinned = pins(store.state);
  if (k === null) delete pinned[patch];
  else pinned[patch] = k;
  store.set({ k: Object.keys(pinned).length ? pinned : null });
}
function spreads({ store }) {
  const element = h("div.by-k", { role: "group", "aria-label": "Spread for each k" });
  const differs = novelty();
  let last = -1;
  store.watch(["scene", ...SELECTION, "k", ...VIEW], (state) => {
    const stay = !touched(state).length && last in pins(state);
    const patch = stay && state.scene?.results.get(last) || focused(state);
    const pinned = patch !== void 0 && patch.index in pins(state);
    if (!differs([patch?.index, patch?.k, patch?.spreads, pinned])) return;
    if (!patch?.spreads.length) return fill(element);
    last = patch.index;
    const widest = Math.max(...patch.spreads.map(([, spread2]) => spread2), 1e-9);
    const every = Math.ceil(patch.spreads.length / 11);
    const columns = patch.spreads.map(([k, spread2], i) => {
      const text = `k = ${k}, spread ${spread2.toFixed(2)}`;
      return h(
        "button.spread",
        {
          type: "button",
          title: text,
          disabled: !state.catalog.has_model,
          "data-key": k,
          "aria-label": text,
          "aria-pressed": k === patch.k,
          click: () => pin(store, patch.index, pinned && k === patch.k ? null : k)
        },
        meter("column", "height", spread2 / widest),
        h("span", {}, i % every ? "" : String(k))
      );
    });
    const spread = patch.spreads.find(([k]) => k === patch.k)?.[1] ?? 0;
    const unpin = pinned && state.catalog.has_model && button("Unpin", () => pin(store, patch.index, null));
    if (unpin) unpin.dataset.key = String(patch.k);
    const how = pinned ? "is pinned" : columns.length > 1 ? "spreads most" : "is the only cut";
    fill(
      element,
      h("div.caption", {}, `Patch ${patch.index}: spread of nPIR by k`),
      columns.length > 1 && h("div.spreads", {}, ...columns),
      h(
        "div.pin",
        {},
        patch.k > 1 ? `k = ${patch.k} ${how} (${spread.toFixed(2)})` : "One feature",
        unpin
      )
    );
  });
  return element;
}

// src/parts/sounds.ts
function sounds({ store, selector }) {
  const element = h("div.sounds", { role: "group", "aria-label": "Sounds" });
  let rows = [];
  const build = (feature, [low, high]) => {
    const { id, sound, box } = feature;
    const share = sound?.share ?? 0;
    const events = selector.events(id);
    const on = h("button.switch", {
      type: "button",
      role: "switch",
      title: "Switch it off, and the model answers without it",
      "aria-label": `${featureName(id)} on`,
      "data-key": `on ${id}`,
      click: () => selector.switch(id)
    });
    const name = h(
      "button.sound-name",
      {
        type: "button",
        title: place(box),
        "aria-label": `${featureName(id)}, ${sound?.kind}`,
        "data-key": `${id}`,
        ...events
      },
      h("strong", {}, `${id}`),
      h("span.name", {}, sound?.kind),
      h("span.number", {}, signed(share))
    );
    const bar = h("span");
    bar.style.marginLeft = `${100 * (Math.min(share, 0) - low) / (high - low)}%`;
    bar.style.width = `${100 * Math.abs(share) / (high - low)}%`;
    bar.style.background = css(influenceColour(feature.tint.auto));
    const rank = h("span.rank", { click: events.click }, bar);
    return { id, on, name, row: h("div.sound", { "data-id": `${id}` }, on, name, rank) };
  };
  const differs = novelty();
  store.watch(["scene", "selected", "mode", "hover"], (state) => {
    const all = state.scene?.bySounds ? state.scene.features([]) : [];
    if (differs(all)) {
      const shares = all.map(({ sound }) => sound?.share ?? 0);
      rows = all.map((one) => build(one, [Math.min(0, ...shares), Math.max(0.1, ...shares)]));
      fill(element, ...rows.map(({ row }) => row));
    }
    for (const { id, row, on, name } of rows) {
      on.setAttribute("aria-checked", String(!includes(switchedOff(state), id)));
      press(name, includes(state.selected, id));
      row.classList.toggle("aw-hovered", state.hover === id);
    }
  });
  return element;
}

// src/sound/wav.ts
function wav({ samples, sr }) {
  const words = (...values) => new Uint32Array(values);
  const halves = (...values) => new Uint16Array(values);
  const size = samples.byteLength;
  const format = [words(16), halves(3, 1), words(sr, sr * 4), halves(4, 32)];
  const chunks = ["RIFF", words(36 + size), "WAVEfmt ", ...format, "data", words(size)];
  return new Blob([...chunks, samples.slice()], { type: "audio/wav" });
}

// src/parts/export.ts
function colourKey(pen, right, y) {
  const end = right - pen.measureText("supports").width - 6;
  pen.textAlign = "right";
  pen.fillText("supports", right, y);
  pen.fillText("opposes", end - 116, y);
  const ramp2 = pen.createLinearGradient(end - 110, 0, end, 0);
  for (const [i, colour] of KEY.entries()) ramp2.addColorStop(i / (KEY.length - 1), colour);
  pen.fillStyle = ramp2;
  pen.fillRect(end - 110, y - 8, 110, 8);
}
function image({ root, store }) {
  const { theme, spectrogram, snapshot, overlay } = store.state;
  const find = (name) => root.querySelector(`.aw-${name}`);
  const strips = ["spectrogram", "ruler", "probabilities"].map(find);
  const ratio = devicePixelRatio;
  const top2 = Math.round(52 * ratio);
  const height = strips.reduce((sum, strip) => sum + strip.height, top2 + 30 * ratio);
  const canvas = new OffscreenCanvas(strips[0].width, height);
  const pen = canvas.getContext("2d");
  pen.fillStyle = theme.paper;
  pen.fillRect(0, 0, canvas.width, height);
  strips.reduce((y, strip) => {
    pen.drawImage(strip, 0, y);
    return y + strip.height;
  }, top2);
  pen.drawImage(find("marks"), 0, top2);
  pen.scale(ratio, ratio);
  const room = canvas.width / ratio - LEFT - RIGHT;
  const clip = `${spectrogram?.name}, ${times(...visible(store.state))}`;
  const title = [
    clip,
    snapshot && target(snapshot),
    snapshot?.method,
    snapshot?.perturbation
  ];
  pen.fillStyle = theme.ink;
  pen.font = `600 14px ${theme.font}`;
  pen.fillText(title.join(" \xB7 "), LEFT, 22, room);
  pen.font = `12px ${theme.font}`;
  pen.fillText(snapshot?.sentence ?? "", LEFT, 41, room);
  if (overlay === "influence") colourKey(pen, LEFT + room, height / ratio - 10);
  return canvas.convertToBlob();
}
function exporter(context) {
  const { store, listener, channel } = context;
  const { state } = store;
  const item = (text, make) => {
    const element = button(
      text,
      () => store.attempt(async () => {
        const stem = `${state.spectrogram?.name.replace(/\.\w+$/, "")}-${state.snapshot?.label}`;
        const [file, range, ending] = await make();
        const seconds = range.map((time2) => Number(time2.toFixed(2))).join("-");
        download(file, `${stem.replace(/[^\p{L}\p{N}-]+/gu, "_")}-${seconds}s${ending}`);
      })
    );
    store.watch(["stale", "snapshot"], ({ stale, snapshot }) => {
      element.disabled = stale || !snapshot?.finished;
      element.title = element.disabled ? "There is no finished explanation yet" : "";
    });
    return element;
  };
  const picture = item("Picture (PNG)", async () => [await image(context), visible(state), ".png"]);
  const sound = item("What you hear (WAV)", async () => {
    const mixed = listener.render();
    if (!mixed) throw new Error("The sound has not arrived yet. Play it once, then export it.");
    const { first, samples, sr } = mixed;
    return [wav(mixed), [first / sr, (first + samples.length) / sr], `-${listener.mode}.wav`];
  });
  const page2 = item("Interactive page (HTML)", async () => {
    const { scene } = state;
    const held = state.catalog.has_model && scene ? scene.times({ columns: [0, scene.frames] }) : null;
    const file = new Blob([await channel.call({ type: "html" })], { type: "text/html" });
    return [file, held ?? state.spectrogram?.limits ?? [0, 0], ".html"];
  });
  return menu("Export", store, picture, sound, state.catalog.has_kernel && page2);
}

// src/parts/upload.ts
var CHUNK_BYTES = 1 << 20;
async function send({ store, channel }, file) {
  const { name, size } = file;
  const id = uniqueId();
  let offset = 0;
  do {
    const text = `Sending ${name}: ${percent(size ? offset / size : 0)}`;
    store.update({ notice: { text, error: false } });
    const chunk = await file.slice(offset, offset + CHUNK_BYTES).arrayBuffer();
    await channel.call({ type: "chunk", file: id, name, size, offset }, [chunk]);
    offset += CHUNK_BYTES;
  } while (offset < size);
}
function sendAll(context, files) {
  return context.store.attempt(async () => {
    const failures = [];
    for (const file of files)
      await send(context, file).catch(({ message }) => failures.push(message));
    if (failures.length) throw new Error(failures.join("\n"));
  });
}
function opener(context) {
  const { root, store } = context;
  const input = h("input", {
    type: "file",
    multiple: true,
    hidden: true,
    "aria-label": "Audio files"
  });
  input.addEventListener("change", () => {
    sendAll(context, [...input.files ?? []]);
    input.value = "";
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    onExplorer(context, type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      const { catalog, title } = store.state;
      const refusal = title ? "Panes show one clip together. To change it, call load() on the Comparison." : !catalog.has_model && "There is no model here to explain another clip.";
      root.classList.toggle("aw-dropping", type === "dragover" && !refusal);
      if (type !== "drop") return;
      if (refusal) store.update({ notice: { text: refusal, error: true } });
      else sendAll(context, [...event.dataTransfer.files]);
    });
  }
  return [button("Open", () => input.click(), "Open audio files, or drop them here"), input];
}

// src/parts/record.ts
var LONGEST_RECORDING_S = 600;
async function microphone() {
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  try {
    return await navigator.mediaDevices.getUserMedia({ audio });
  } catch (error) {
    const { name } = error;
    if (name === "NotFoundError") throw new Error("No microphone was found.");
    if (window !== top || !navigator.mediaDevices || !location.protocol.startsWith("http")) {
      throw new Error(
        "This host gives no microphone. Record with another program, then press Open."
      );
    }
    throw new Error(
      `The microphone cannot be used (${name}). Allow it in the browser's settings for this site.`
    );
  }
}
function recorder(context) {
  const { store, listener } = context;
  let stop = null;
  let takes = 0;
  const record = async () => {
    listener.pause();
    const stream = await microphone();
    const media = new MediaRecorder(stream, { audioBitsPerSecond: 256e3 });
    const recorded = new Promise((resolve) => {
      media.ondataavailable = ({ data: data2 }) => resolve(data2);
    });
    const began = performance.now();
    const tick = () => {
      const seconds = (performance.now() - began) / 1e3;
      element.textContent = `Stop ${time(seconds, 0, true)}`;
      if (seconds >= LONGEST_RECORDING_S || store.signal.aborted) media.stop();
    };
    const timer = setInterval(tick, 200);
    stop = () => media.stop();
    media.start();
    tick();
    press(element, true);
    const data = await recorded;
    clearInterval(timer);
    for (const track of stream.getTracks()) track.stop();
    element.textContent = "Record";
    press(element, false);
    if (store.signal.aborted) return;
    const unsaved = new File([data], `Recording ${++takes}`, { type: data.type });
    store.update({ unsaved });
    await send(context, unsaved);
    store.update({ unsaved: null });
  };
  const element = button("Record", async () => {
    if (stop) return stop();
    stop = () => {
    };
    await store.attempt(record);
    stop = null;
  });
  element.classList.add("aw-record");
  return element;
}

// src/parts/toolbar.ts
function options(store, key, titles) {
  const all = Object.entries(titles).map(([value, text]) => h("option", { value }, text));
  const select = h("select.input", { change: () => store.set({ [key]: select.value }) }, ...all);
  store.watch([key], (state) => {
    select.value = state[key];
  });
  return select;
}
function more({ store }) {
  const opacity = h("input.slider", {
    type: "range",
    min: 0,
    max: 1,
    step: 0.05,
    input: () => store.slide({ opacity: opacity.valueAsNumber })
  });
  store.watch(["opacity", "overlay"], (state) => {
    opacity.value = String(state.opacity);
    opacity.disabled = state.overlay === "plain";
  });
  const score = options(store, "score", { auto: "Auto", npir: "nPIR", log_odds: "Log-odds" });
  score.title = "Auto follows how much the class's probability moves";
  const picture = options(store, "picture", {
    original: "Original",
    perturbed: "Perturbed",
    enhanced: "Enhanced"
  });
  picture.title = "Perturbed shows what the model was given for the selection";
  store.watch(["spectrogram"], ({ spectrogram }) => {
    picture.options[2].hidden = picture.options[2].disabled = !spectrogram?.enhanced;
  });
  return menu(
    "More",
    store,
    field("Perturbation", chooser(store, "perturbation")),
    field("Score", score),
    field("Input", picture),
    field("Opacity", opacity)
  );
}
function toolbar({ store }) {
  const overlay = segments(
    store,
    "overlay",
    "Overlay",
    [
      ["influence", "Influence", "Tint the sound by how it bears on the class"],
      ["features", "Features", "A colour and a number for each feature"],
      ["plain", "Plain", "The spectrogram alone"]
    ],
    (overlay2) => store.set({ overlay: overlay2 })
  );
  const zooms = group(
    "Zoom",
    iconButton("minus", "Zoom out", () => zoom(store, 2)),
    iconButton("plus", "Zoom in", () => zoom(store, 0.5)),
    iconButton("fit", "Zoom to fit", () => zoom(store, Infinity))
  );
  const title = h("span.name.legend");
  store.watch(["snapshot", "score"], ({ snapshot, score }) => {
    const name = { auto: "", npir: "nPIR", log_odds: "Log-odds drop, squashed" }[score];
    const mean = snapshot?.finished && !snapshot.by_sounds && `Mean nPIRP ${signed(snapshot.mean_npirp)}`;
    title.textContent = [name, mean].filter(Boolean).join(" \xB7 ");
  });
  const ramp2 = h("span.ramp", { title: "From \u22121 through 0, neutral, to +1" });
  ramp2.style.backgroundImage = `linear-gradient(90deg, ${KEY})`;
  return h(
    "div.toolbar",
    {},
    overlay,
    zooms,
    title,
    h("span.scale", {}, "opposes", ramp2, "supports")
  );
}

// src/parts/source.ts
function source({ store }) {
  const step = (by) => {
    const { length } = store.state.catalog.clips;
    store.set({ clip: (store.state.clip + by + length) % length });
  };
  const list = h("select.input", {
    "aria-label": "Clip",
    change: () => store.set({ clip: list.selectedIndex })
  });
  const stepper = h(
    "div.stepper",
    {},
    iconButton("previous", "Previous clip", () => step(-1)),
    list,
    iconButton("next", "Next clip", () => step(1))
  );
  const [name, headline, about] = [h("strong.name"), h("span.name.headline"), h("span.name.about")];
  store.watch(["catalog"], ({ catalog: { clips } }) => {
    fill(list, ...clips.map((clip) => h("option", {}, clip)));
    stepper.hidden = clips.length < 2;
  });
  store.watch(
    ["catalog", "clip", "spectrogram", "title"],
    ({ catalog, clip, spectrogram, title }) => {
      list.selectedIndex = clip;
      name.hidden = !title && catalog.clips.length > 1;
      name.textContent = name.title = title || catalog.clips[clip];
      const length = spectrogram && extent(spectrogram);
      const facts = title ? [catalog.classifier, catalog.clips[clip]] : [length, catalog.classifier, catalog.description];
      about.textContent = about.title = facts.filter(Boolean).join(" \xB7 ");
    }
  );
  store.watch(["snapshot", "title"], ({ snapshot, catalog, title }) => {
    headline.hidden = !title || !snapshot;
    if (!snapshot) return;
    const p = probability(snapshot.probabilities[catalog.labels.indexOf(snapshot.label)]);
    const mean = snapshot.finished ? signed(snapshot.mean_npirp) : "\u2026";
    headline.textContent = headline.title = `p ${p} \xB7 mean nPIRP ${mean}`;
  });
  return h("div.source", {}, name, headline, stepper, about);
}
function actions(context) {
  const inputs = h(
    "span.inputs",
    { hidden: !context.store.state.catalog.has_model },
    ...opener(context),
    recorder(context)
  );
  return h("div.actions", {}, inputs, exporter(context), more(context));
}

// src/parts/status.ts
var QUIET_MS = 100;
var PATIENCE_MS = 800;
var NO_ANSWER = "Waiting for the kernel. It may be busy with another cell; if it was restarted or stopped, run this cell again.";
function watchKernel({ store, channel }, tell) {
  let asking = false;
  const timer = setInterval(() => {
    const { state } = store;
    const unanswered = hasSelection(state) && !currentEffect(state);
    const sending = state.notice !== null && !state.notice.error;
    const behind = state.snapshot !== null && (state.stale || state.status.state === "working");
    const waits = behind || unanswered || sending;
    tell(waits && asking);
    if (!waits || asking || !state.catalog.has_kernel) return;
    asking = true;
    channel.call({ type: "ping" }).then(() => {
      asking = false;
      tell(false);
    });
  }, PATIENCE_MS);
  store.onClose(() => clearInterval(timer));
}
function status(context) {
  const { root, store } = context;
  const sentence = h("p.sentence", { role: "status" });
  const reason = h("span", { role: "alert" });
  const dismiss = iconButton("close", "Dismiss", () => store.update({ notice: null }));
  const failure = h("p.failure", {}, reason, dismiss);
  const keep = button("Download the recording", () => {
    const { unsaved } = store.state;
    const ending = /\/(\w+)/.exec(unsaved?.type ?? "")?.[1] ?? "webm";
    if (unsaved) download(unsaved, `${unsaved.name}.${ending}`);
  });
  const bar = h("span");
  const progress = h("div.progress", { role: "progressbar", "aria-label": "Explaining" }, bar);
  let silent = false;
  const show2 = () => {
    const { status: status2, snapshot, notice, stale, unsaved, flip: flip2, selected } = store.state;
    const working = status2.state === "working" || stale && status2.state === "ready";
    root.dataset.state = working ? "working" : status2.state;
    root.dataset.request = String(status2.request);
    const doing = notice && !notice.error ? notice.text : working && (status2.message || "Explaining\u2026");
    const busy = silent ? NO_ANSWER : doing;
    const error = notice?.error ? notice.text : status2.state === "error" && status2.message;
    const flipped = flip2?.request === status2.request && same(flip2.selected, selected) && flip2.message;
    sentence.textContent = sentence.title = busy || !stale && (flipped || snapshot?.sentence) || "";
    sentence.classList.toggle("aw-faint", Boolean(busy));
    sentence.hidden = !sentence.textContent && Boolean(error);
    reason.textContent = error || "";
    failure.hidden = !error;
    dismiss.hidden = !notice?.error;
    keep.hidden = !unsaved || !silent && doing === notice?.text;
    progress.ariaValueNow = String(Math.round(100 * status2.progress));
    bar.style.width = `${Math.max(3, status2.state === "working" ? 100 * status2.progress : 0)}%`;
  };
  let timer = 0;
  store.watch(
    ["status", "snapshot", "notice", "stale", "unsaved", "flip", "selected"],
    ({ status: status2, snapshot, stale }) => {
      root.classList.toggle("aw-stale", stale && snapshot !== null);
      const begins = root.dataset.state === "ready" && stale && status2.state !== "error";
      clearTimeout(timer);
      if (begins) timer = window.setTimeout(show2, QUIET_MS);
      else show2();
    }
  );
  let { request } = store.state.status;
  let shown = store.state.clip;
  store.watch(["status"], ({ status: status2, notice, clip }) => {
    if (status2.request === request) return;
    if (clip === shown && notice?.error) store.update({ notice: null });
    [request, shown] = [status2.request, clip];
  });
  watchKernel(context, (now) => {
    if (now === silent) return;
    silent = now;
    show2();
  });
  return h("div.status", {}, progress, failure, sentence, keep);
}
function notes({ store }) {
  const summary = h("summary");
  const element = h("details.notes", {}, summary);
  store.watch(["snapshot"], ({ snapshot }) => {
    const all = snapshot?.notes ?? [];
    element.hidden = !all.length;
    fill(summary, ...all.map((note) => h("span", {}, `${note} `)));
  });
  return element;
}

// src/parts/transport.ts
var MODES = [
  ["original", "Original", "The sound as it is (1)"],
  ["only", "Only selection", "The selection alone (2)"],
  ["perturbed", "Perturbed", "The sound with the selection perturbed, as it was scored (3)"]
];
var SPEEDS = [2, 1, 0.5, 0.25, 0.1, 0.05];
function transport({ store, listener }) {
  const toggle = iconButton("play", "Play", () => listener.toggle());
  toggle.classList.add("aw-play");
  const clock = h("span.clock");
  store.watch(["playback", "audio"], ({ playback, audio }) => {
    toggle.disabled = !audio;
    fill(toggle, icon(playback === "stopped" ? "play" : "pause"));
    toggle.title = toggle.ariaLabel = playback === "stopped" ? "Play" : "Pause";
  });
  store.watch(["playhead", "playback", "spectrogram"], ({ playhead, playback, spectrogram }) => {
    const text = playback === "waiting" ? "loading" : time(playhead ?? spectrogram?.start_s ?? 0, 1);
    if (clock.textContent !== text) clock.textContent = text;
  });
  const modes = MODES.map(([mode, text, title]) => button(text, () => listener.play(mode), title));
  store.watch(["mode", ...SELECTION], (state) => {
    for (const [i, [mode]] of MODES.entries()) {
      press(modes[i], listener.mode === mode);
      modes[i].disabled = mode !== "original" && !hasSelection(state);
    }
  });
  const loop = button("Loop", () => store.update({ loop: !store.state.loop }), "Repeat (L)");
  store.watch(["loop"], (state) => press(loop, state.loop));
  const speed = h(
    "select.input.speed",
    {
      "aria-label": "Speed",
      title: "Speed. Slower is also lower, which brings ultrasound within hearing.",
      change: () => store.update({ speed: Number(speed.value) })
    },
    ...SPEEDS.map((value) => h("option", { value }, `${value}\xD7`))
  );
  store.watch(["speed", "audio"], () => {
    speed.value = String(listener.speed);
  });
  return h("div.transport", {}, toggle, clock, group("What to hear", ...modes), loop, speed);
}
function playOptions({ store, listener, channel }) {
  const scope = segments(
    store,
    "scope",
    "What to play",
    [
      ["patch", "Patch", "Play the patches of the selection"],
      ["clip", "Clip", "Play all that is explained"]
    ],
    (scope2) => store.update({ scope: scope2 })
  );
  scope.classList.add("aw-scope");
  const boost = button(
    "Boost",
    () => store.update({ boost: !store.state.boost }),
    "Raise a quiet selection to the level of the clip. Otherwise all modes play at one gain."
  );
  boost.classList.add("aw-boost");
  let pending = 0;
  const showBoost = () => {
    clearTimeout(pending);
    pending = window.setTimeout(() => {
      const db = listener.boostDb();
      boost.textContent = db ? `Boost +${db} dB` : "Boost";
    }, 30);
    press(boost, store.state.boost);
  };
  store.watch(["boost", ...SELECTION, "effect", "scene", "audio"], showBoost);
  channel.addEventListener("part", showBoost, store);
  return h("div.play-options", {}, scope, boost);
}
function quickSelect({ store, selector }) {
  const leaning = (text, side) => {
    const element = button(text, () => selector.choose(selector.leaning(side)));
    store.watch(["scene", ...VIEW], () => {
      element.disabled = !selector.leaning(side).length;
    });
    return element;
  };
  const clear = button("Clear", () => selector.clear(), "Clear the selection (Esc)");
  store.watch(SELECTION, (state) => {
    clear.disabled = !hasSelection(state);
  });
  return group(
    "Select",
    leaning("All supporting", "supporting"),
    leaning("All opposing", "opposing"),
    clear
  );
}

// src/peers.ts
var EVENT = "aebano-peer";
function joinPeers({ root, store, listener }) {
  let heard = store.state.playhead;
  const tell = (news) => {
    const detail = { from: root, group: store.state.group, ...news };
    dispatchEvent(new CustomEvent(EVENT, { detail }));
  };
  const hear = (event) => {
    const { from, group: group2, started, view_range, playhead } = event.detail;
    if (from === root) return;
    if (started) listener.pause();
    if (!group2 || group2 !== store.state.group) return;
    if (view_range) store.slide({ view_range });
    if (playhead === void 0) return;
    heard = playhead;
    if (playhead !== null && store.state.playback === "playing") listener.seek(playhead);
    else store.update({ playhead });
  };
  addEventListener(EVENT, hear, store);
  store.onMove = (view_range) => tell({ view_range });
  store.watch(["playback", "playhead"], ({ playback, playhead }) => {
    const moved = playhead !== heard;
    heard = playhead;
    if (playback === "playing" || moved) tell({ started: playback === "playing", playhead });
  });
}

// src/sound/limiter.ts
var BLOCK_S = 8e-3;
var RELEASE_PER_BLOCK = 1.25;
function blocks(samples, size) {
  const found = [];
  for (let start = 0; start < samples.length; start += size) {
    const stop = Math.min(start + size, samples.length);
    let [peak, energy] = [0, 0];
    for (let i = start; i < stop; i++) {
      peak = Math.max(peak, Math.abs(samples[i]));
      energy += samples[i] * samples[i];
    }
    found.push({ peak, rms: Math.sqrt(energy / size) });
  }
  return found;
}
function loudness(samples, sr) {
  return blocks(samples, Math.ceil(BLOCK_S * sr)).reduce(
    (a, b) => ({ peak: Math.max(a.peak, b.peak), rms: Math.max(a.rms, b.rms) }),
    { peak: 0, rms: 0 }
  );
}
function limit(samples, sr, ceiling) {
  const size = Math.ceil(BLOCK_S * sr);
  const allowed = blocks(samples, size).map(
    ({ peak, rms }) => Math.min(1, ceiling.peak / peak, ceiling.rms / rms)
  );
  let from = allowed[0];
  for (const [block, most] of allowed.entries()) {
    const to = Math.min(most, allowed[block + 1] ?? 1, from * RELEASE_PER_BLOCK);
    if (from < 1 || to < 1) {
      const piece = samples.subarray(block * size, (block + 1) * size);
      for (let i = 0; i < piece.length; i++) piece[i] *= from + (to - from) * i / size;
    }
    from = to;
  }
}

// src/sound/mix.ts
var MARGIN_S = 0.05;
function add(into, first, samples, gain) {
  const offset = first - into.first;
  const stop = Math.min(samples.length, into.samples.length - offset);
  for (let i = Math.max(0, -offset); i < stop; i++) into.samples[i + offset] += gain * samples[i];
}
function trimmed({ sr, first, samples }) {
  let peak = 0;
  for (let i = 0; i < samples.length; i++) peak = Math.max(peak, Math.abs(samples[i]));
  const floor = 1e-4 * peak;
  const heard = (value) => Math.abs(value) >= floor;
  const margin = Math.round(MARGIN_S * sr);
  const start = Math.max(samples.findIndex(heard) - margin, 0);
  const stop = samples.findLastIndex(heard) + margin;
  return { sr, first: first + start, samples: samples.subarray(start, stop) };
}
function mix(original, rows, mode, [first, stop]) {
  const mixed = { sr: original.sr, first, samples: new Float32Array(stop - first) };
  if (mode !== "only") add(mixed, original.first, original.samples, 1);
  if (mode === "original") return mixed;
  for (const { part, row } of rows) {
    const [all, gain] = mode === "only" ? [part.stems, 1] : [part.differences, part.ratio];
    add(mixed, part.first, all.subarray(row * part.length, (row + 1) * part.length), gain);
  }
  return mixed;
}

// src/sound/resample.ts
var LOBES = 16;
function resample(samples, factor) {
  if (factor === 1) return samples;
  const cutoff = Math.min(factor, 1);
  const reach = LOBES / cutoff;
  const sinc = (x) => x ? Math.sin(Math.PI * x) / (Math.PI * x) : 1;
  const step = Math.min(1 / factor, 1);
  const kernel = Float32Array.from(
    { length: reach / step + 1 },
    (_, i) => cutoff * sinc(i * step * cutoff) * sinc(i * step / reach)
  );
  return new Float32Array(Math.floor(samples.length * factor)).map((_, i) => {
    const at = i / factor;
    const last = Math.min(at + reach, samples.length - 1);
    let sum = 0;
    for (let j = Math.max(Math.ceil(at - reach), 0); j <= last; j++) {
      sum += samples[j] * kernel[Math.abs(j - at) / step];
    }
    return sum;
  });
}

// src/sound/player.ts
var EDGE_FADE_S = 4e-3;
var CROSSFADE_S = 0.012;
var LEAD_S = 0.025;
var [LOWEST_RATE, HIGHEST_RATE] = [8e3, 96e3];
function oversampling(rate) {
  const doublings = (to) => Math.log2(to / rate);
  return 2 ** clamp(0, Math.ceil(doublings(LOWEST_RATE)), Math.floor(doublings(HIGHEST_RATE)));
}
var Player = class {
  constructor(onEnded) {
    this.onEnded = onEnded;
  }
  onEnded;
  context = null;
  voice = null;
  /** Call inside a gesture. At any rate but the sound's, the browser's resampling adds false highs. */
  prepare(rate) {
    const sr = Math.round(rate * oversampling(rate));
    if (this.context?.sampleRate !== sr) this.close();
    this.context ??= new AudioContext({ sampleRate: sr, latencyHint: "interactive" });
    if (this.context.state === "suspended") this.context.resume().catch(() => {
    });
    return this.context;
  }
  /** Play from the time `from`, or carry on from where the present sound has got to. */
  play(sound, from, loop, speed) {
    const position = from === "continue" ? this.timeAt((this.context?.currentTime ?? 0) + LEAD_S) : from;
    const before = this.context;
    const context = this.prepare(sound.sr * speed);
    const sr = context.sampleRate;
    const samples = resample(sound.samples, oversampling(sound.sr * speed));
    const [start, duration] = [sound.first / sound.sr, samples.length / sr];
    const lead = this.voice || (position ?? 0) > start ? LEAD_S : 0;
    const buffer = context.createBuffer(1, samples.length, sr);
    const channel = buffer.getChannelData(0);
    channel.set(samples);
    const fade = Math.min(Math.round(EDGE_FADE_S * sr), samples.length >> 1);
    for (let i = 0; i < fade; i++) {
      channel[i] *= i / fade;
      channel[channel.length - 1 - i] *= i / fade;
    }
    const begins = Math.ceil((context.currentTime + lead) * sr) / sr;
    const exact = from === "continue" && context === before ? this.timeAt(begins) : position;
    const wanted = ((exact ?? start) - start) / speed;
    const offset = wanted > 0 && wanted < duration ? Math.round(wanted * sr) / sr : 0;
    const source2 = new AudioBufferSourceNode(context, { buffer, loop });
    const gain = new GainNode(context, { gain: offset ? 0 : 1 });
    if (offset) {
      gain.gain.setValueAtTime(0, begins).linearRampToValueAtTime(1, begins + CROSSFADE_S);
    }
    source2.connect(gain).connect(context.destination);
    source2.onended = () => {
      gain.disconnect();
      if (this.voice?.source !== source2) return;
      this.voice = null;
      this.onEnded();
    };
    this.stop(begins);
    source2.start(begins, offset);
    this.voice = { source: source2, gain, start, duration, speed, origin: begins - offset, begins };
  }
  stop(when = (this.context?.currentTime ?? 0) + LEAD_S) {
    if (!this.voice) return;
    const { source: source2, gain, begins } = this.voice;
    const from = Math.max(when, begins + CROSSFADE_S);
    gain.gain.setValueAtTime(1, from).linearRampToValueAtTime(0, from + CROSSFADE_S);
    source2.stop(from + CROSSFADE_S);
    this.voice = null;
  }
  timeAt(clock) {
    if (!this.voice) return null;
    const { source: source2, start, duration, speed, origin, begins } = this.voice;
    const played = Math.max(clock, begins) - origin;
    return start + speed * (source2.loop ? played % duration : clamp(played, 0, duration));
  }
  /** What is being heard now. The context's own clock moves in steps, so it is extrapolated. */
  position() {
    if (!this.context) return null;
    const { contextTime, performanceTime } = this.context.getOutputTimestamp();
    if (!contextTime || !performanceTime) return this.timeAt(this.context.currentTime);
    return this.timeAt(contextTime + (performance.now() - performanceTime) / 1e3);
  }
  close() {
    this.voice = null;
    this.context?.close().catch(() => {
    });
    this.context = null;
  }
};

// src/sound/listener.ts
var MOST_BOOST_DB = 48;
var ULTRASOUND_RATE = 96e3;
var DWELL_MS = 60;
var FETCH_AFTER_MS = 500;
var Listener = class {
  constructor(store, channel) {
    this.store = store;
    this.channel = channel;
    store.watch(["audio"], ({ audio }) => {
      const samples = audio && floats(audio.samples);
      this.original = samples && { ...audio, samples, loudness: loudness(samples, audio.sr) };
    });
    const differs = novelty();
    store.watch(["scene"], ({ scene }) => {
      if (scene?.snapshot && differs(scene.bySounds)) store.update({ scope: "patch" });
    });
    store.watch(["clip"], () => this.rewind());
    const refresh = () => store.state.playback !== "stopped" && !this.guest && this.sound("continue");
    store.watch(
      ["mode", "scope", "loop", "boost", "speed", ...SELECTION, "effect", "scene", "audio"],
      refresh
    );
    channel.addEventListener("part", refresh, store);
    store.watch(["scene", ...VIEW], () => {
      clearTimeout(this.timer);
      this.timer = window.setTimeout(() => this.fetchAhead(), FETCH_AFTER_MS);
    });
    const moved = novelty();
    store.watch(["hover"], ({ hover }) => {
      if (!moved(`${hover}`)) return;
      clearTimeout(this.dwell);
      if (hover) this.dwell = window.setTimeout(() => channel.want(this.keys([hover])), DWELL_MS);
    });
    store.onClose(() => {
      clearTimeout(this.dwell);
      clearTimeout(this.timer);
      cancelAnimationFrame(this.frame);
      this.player.close();
    });
  }
  store;
  channel;
  player = new Player(() => this.store.update({ playback: "stopped", playhead: null }));
  original = null;
  /** Describes what the player has, so that it is only replaced by something different. */
  playing = "";
  /** Whether that is another version of the clip, which no selection changes. */
  guest = false;
  frame = 0;
  timer = 0;
  dwell = 0;
  /** The kernel sends stems unasked, but a page that was reloaded or still loading missed them. */
  fetchAhead() {
    const { scene } = this.store.state;
    if (!scene?.snapshot?.finished) return;
    const sounds2 = scene.snapshot.features.flatMap(({ sound }) => sound ?? []);
    this.channel.trim([...scene.snapshot.patches, ...sounds2].map(({ part }) => part));
    const spans = inView(this.store.state);
    if (spans.length > shared_default.patches_sent_ahead) return;
    this.channel.want(spans.flatMap(({ index }) => scene.results.get(index)?.part ?? []));
  }
  /** With nothing selected there is only the original to hear. */
  get mode() {
    return hasSelection(this.store.state) ? this.store.state.mode : "original";
  }
  get speed() {
    return this.store.state.speed ?? ((this.original?.sr ?? 0) > ULTRASOUND_RATE ? 0.1 : 1);
  }
  /** The key and the row of each stem of the selection. An empty key is the kernel's to mix. */
  stems(selected = this.store.state.selected) {
    const { scene } = this.store.state;
    if (!scene) return [];
    const [first, stop] = this.region();
    const heard = scene.spectrogram.patches.filter(
      ({ samples }) => samples[1] > first && samples[0] < stop
    );
    return selected.flatMap((id) => {
      const whole2 = scene.feature(id)?.sound?.part;
      if (whole2) return [[whole2, 0]];
      const patch = patchOf(id);
      const patches = patch === null ? heard.map(({ index }) => index) : [patch];
      return patches.map((index) => [
        scene.results.get(index)?.part ?? "",
        numberOf(id) - 1
      ]);
    });
  }
  keys(selected) {
    return [...new Set(this.stems(selected).map(([key]) => key))];
  }
  kernelMixes() {
    const { box, top: top2 } = this.store.state;
    return Boolean(box || top2) || this.keys().includes("");
  }
  /** The selection's stems, or null while some are still to come. */
  rows() {
    if (this.kernelMixes()) {
      const effect = currentEffect(this.store.state);
      return effect && (effect.part ? [{ part: decodePart(effect.part), row: 0 }] : []);
    }
    const rows = [];
    for (const [key, row] of this.stems()) {
      const part = this.channel.part(key);
      if (!part) return null;
      rows.push({ part, row });
    }
    return rows;
  }
  /** The samples to play. A sound may lie anywhere, so of a long recording it is the view. */
  region(scope = this.store.state.scope) {
    const { state } = this.store;
    const { first = 0, samples = [] } = this.original ?? {};
    const long = state.overview ? inView(state) : [];
    const spans = state.scene?.bySounds ? long : scope === "patch" ? touched(state) : [];
    if (!spans.length) return [first, first + samples.length];
    return [spans[0].samples[0], spans[spans.length - 1].samples[1]];
  }
  boostFor(stem) {
    const { peak } = loudness(stem.samples, stem.sr);
    const target2 = clamp(this.original?.loudness.peak ?? 0, 0.25, 0.7);
    return peak ? clamp(Math.floor(20 * Math.log10(target2 / peak)), 0, MOST_BOOST_DB) : 0;
  }
  /** The decibels that would bring the selection up to the level of the clip. */
  boostDb() {
    const rows = this.rows();
    if (!this.original || !rows?.length) return 0;
    return this.boostFor(mix(this.original, rows, "only", this.region("patch")));
  }
  /** Exactly what is played, or null while the kernel has yet to send it. */
  render() {
    const { original, mode } = this;
    const rows = mode === "original" ? [] : this.rows();
    if (!original || original.spectrogram !== this.store.state.spectrogram?.id || !rows)
      return null;
    const { scene, scope } = this.store.state;
    const all = mix(original, rows, mode, this.region());
    const mixed = scene?.bySounds && scope === "patch" && mode === "only" ? trimmed(all) : all;
    const db = mode === "only" && this.store.state.boost ? this.boostFor(mixed) : 0;
    if (db) mixed.samples = mixed.samples.map((value) => value * 10 ** (db / 20));
    const rms = db ? 0.7 : Math.max(1.5 * original.loudness.rms, 0.02);
    limit(mixed.samples, mixed.sr, { peak: Math.min(1, 8 * rms), rms });
    return mixed;
  }
  sound(from) {
    const { selected, box, top: top2, loop, boost, scope, playback, playhead, spectrogram, snapshot } = this.store.state;
    const { mode, speed } = this;
    const mixer = this.kernelMixes() && snapshot?.id;
    const chosen = mode !== "original" && [selected, this.keys(), mixer, box, top2, scope];
    const wanted = JSON.stringify([
      spectrogram?.id,
      this.region(),
      mode,
      loop,
      boost,
      speed,
      chosen
    ]);
    if (from === "continue" && playback === "playing" && wanted === this.playing) return;
    const mixed = this.render();
    if (!mixed) {
      this.channel.want(this.keys());
      if (from === "continue" && playback === "playing") return;
      this.player.stop();
      this.guest = false;
      this.store.update({ playback: "waiting", ...from !== "continue" && { playhead: from } });
      return;
    }
    const resume = from === "continue" && playback !== "playing";
    this.start(mixed, resume ? playhead ?? 0 : from, wanted);
  }
  start(sound, from, description) {
    this.player.play(sound, from, this.store.state.loop, this.speed);
    [this.playing, this.guest] = [description, !description];
    this.store.update({ playback: "playing" });
    this.follow();
  }
  follow() {
    cancelAnimationFrame(this.frame);
    const playhead = this.player.position();
    if (playhead === null) return;
    this.store.update({ playhead });
    this.frame = requestAnimationFrame(() => this.follow());
  }
  /** Open the audio device, which must happen in a gesture and takes a moment. */
  prepare() {
    if (this.original) this.player.prepare(this.original.sr * this.speed);
  }
  /** Play what was just chosen: from its start, unless the whole clip is running. */
  audition(mode = this.store.state.mode) {
    const { state } = this.store;
    const alone = state.scene?.bySounds && mode === "only";
    this.store.update({ mode, ...alone && { scope: "patch" } });
    this.sound(state.playback === "playing" && state.scope === "clip" ? "continue" : 0);
  }
  /** Play the whole clip with the selection perturbed. */
  playRest() {
    const running = this.store.state.playback === "playing" && this.mode !== "only";
    this.store.update({ mode: "perturbed", scope: "clip" });
    this.sound(running ? "continue" : 0);
  }
  /** Play another version of the range, as it is but for what would clip. */
  playVersion(samples) {
    if (!this.original) return;
    limit(samples, this.original.sr, { peak: 1, rms: 0.7 });
    this.start({ ...this.original, samples }, 0, "");
  }
  play(mode = this.store.state.mode) {
    if (hasSelection(this.store.state)) this.store.update({ mode });
    this.sound("continue");
  }
  pause() {
    this.player.stop();
    this.store.update({ playback: "stopped" });
  }
  rewind() {
    this.pause();
    this.store.update({ playhead: null });
  }
  toggle() {
    if (this.store.state.playback === "stopped") this.play();
    else this.pause();
  }
  seek(time2) {
    const { spectrogram, playback } = this.store.state;
    if (!spectrogram || !this.original) return;
    const playhead = clamp(time2, ...spectrogram.limits);
    const [first, stop] = this.region();
    const sample = playhead * this.original.sr;
    const outside = this.store.state.scene?.bySounds || sample < first || sample > stop;
    this.store.update({ playhead, ...outside && { scope: "clip" } });
    if (playback === "playing") this.sound(playhead);
  }
};

// src/theme.ts
var NARROW_PX = 760;
function parentOf(element) {
  return element.parentElement ?? element.getRootNode().host ?? null;
}
function onDarkBackground(root) {
  const probe = new OffscreenCanvas(1, 1).getContext("2d");
  for (let element = parentOf(root); element && probe; element = parentOf(element)) {
    if (element.classList.contains("aw-explorer")) continue;
    probe.fillStyle = getComputedStyle(element).backgroundColor;
    probe.fillRect(0, 0, 1, 1);
    const [red, green, blue, alpha] = probe.getImageData(0, 0, 1, 1).data;
    if (alpha > 127) return red + green + blue < 384;
  }
  return false;
}
function followHost(store, root, fullWidth) {
  const read2 = () => {
    if (!root.isConnected || store.signal.aborted) return;
    root.classList.toggle("aw-dark", onDarkBackground(root));
    const style = getComputedStyle(root);
    const colour = (name) => style.getPropertyValue(`--aw-${name}`).trim();
    const theme = {
      ink: colour("ink"),
      faint: colour("faint"),
      line: colour("line"),
      paper: colour("paper"),
      accent: colour("accent"),
      font: style.fontFamily
    };
    if (!same(theme, store.state.theme)) store.update({ theme });
  };
  const readSoon = () => {
    for (const delay of [0, 400]) setTimeout(read2, delay);
  };
  const attributes = new MutationObserver(readSoon);
  for (const element of [document.documentElement, document.body]) {
    attributes.observe(element, { attributes: true });
  }
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", readSoon, store);
  const size = new ResizeObserver(([{ contentRect }]) => {
    read2();
    const narrow = contentRect.width < NARROW_PX;
    if (contentRect.width) requestAnimationFrame(() => root.classList.toggle("aw-narrow", narrow));
  });
  size.observe(fullWidth);
  store.onClose(() => {
    attributes.disconnect();
    size.disconnect();
  });
}

// src/view.ts
function mount(el, model, channel) {
  const closing = new AbortController();
  const store = new Store(model, closing.signal);
  const listener = new Listener(store, channel);
  const root = h("div.root", {
    "data-lm-suppress-shortcuts": "true",
    keydown: (event) => event.stopPropagation()
  });
  root.style.setProperty("--aw-left", `${LEFT}px`);
  root.style.setProperty("--aw-right", `${RIGHT}px`);
  root.style.setProperty("--aw-sound-rows", String(shared_default.sound_rows));
  const context = {
    root,
    store,
    channel,
    listener,
    selector: new Selector(store, listener)
  };
  const section = (name, ...parts) => h(`div.${name}`, {}, ...parts.map((part) => part(context)));
  const head = section("head", source, actions, settings, status);
  root.append(
    head,
    section("stage", overview2, plot),
    featureBars(context),
    toolbar(context),
    topClasses(context),
    sounds(context),
    spreads(context),
    section("deck", transport, quickSelect),
    section("result", readout, playOptions),
    section("foot", notes, drawers)
  );
  store.watch(["scene", "title", "method"], ({ scene, title, method }) => {
    root.classList.toggle("aw-by-sounds", scene?.snapshot ? scene.bySounds : method === "sounds");
    root.classList.toggle("aw-pane", Boolean(title));
  });
  el.classList.add("aw-host");
  el.append(root);
  followHost(store, root, head);
  followKeys(context);
  keepFocus(context);
  comeIntoView(context);
  joinPeers(context);
  const close = () => {
    closing.abort();
    root.remove();
  };
  store.watch(["status"], ({ status: status2 }) => status2.state === "closed" && close());
  return close;
}

// src/page.ts
function read(id) {
  return JSON.parse(document.getElementById(id)?.textContent ?? "null");
}
function levelsOf(scene, perturbed, selected) {
  const [levels, changed] = [scene.levels.slice(), bytes(perturbed)];
  for (const { index, columns } of scene.spectrogram.patches) {
    const chosen = selected.filter((id) => (patchOf(id) ?? index) === index).map(numberOf);
    for (let row = 0; chosen.length && row < scene.bands; row++) {
      for (let i = row * scene.frames + columns[0]; i < row * scene.frames + columns[1]; i++) {
        if (chosen.includes(scene.featureMap[i])) levels[i] = changed[i];
      }
    }
  }
  return { ...perturbed, data: new DataView(levels.buffer) };
}
function page(el) {
  const { traits, perturbed, blank } = read("data");
  const events = new EventTarget();
  const scene = new Scene(traits._spectrogram, traits._snapshot);
  const model = {
    get: (name) => traits[name],
    set(name, value) {
      traits[name] = value;
      events.dispatchEvent(new Event(`change:${name}`));
    },
    save_changes() {
      const selected = traits.selected;
      if (same(selected, traits._effect?.selected)) return;
      model.set("_effect", { ...blank, selected, levels: levelsOf(scene, perturbed, selected) });
    },
    on: (event, callback) => events.addEventListener(event, callback),
    off: (event, callback) => events.removeEventListener(event, callback),
    send() {
    }
  };
  model.save_changes();
  mount(el, model, new Channel(model, (key) => read(`part-${key}`)));
}

// src/index.ts
var src_default = () => {
  let channel;
  return {
    initialize({ model }) {
      channel = new Channel(model);
      return () => channel.clear();
    },
    render: ({ model, el }) => mount(el, model, channel)
  };
};
export {
  src_default as default,
  page
};
