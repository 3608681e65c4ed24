import type { Context } from "../context";
import { fill, h } from "../dom";
import * as format from "../format";
import type { Feature, FeatureId } from "../protocol";
import { numberOf, patchOf } from "../scene";
import { adds, includes } from "../selection";
import { VIEW } from "../store";
import { inView } from "../viewport";
import { MEANINGS, swatch } from "./scores";

type Row = Feature & { area: number };

function column<Key extends number | string>(
  name: string,
  key: (row: Row) => Key,
  text: (key: Key, row: Row) => string = String,
) {
  return { name, key, text: (row: Row) => text(key(row), row) };
}

const SCORES = [
  column("nPIR", ({ npir }) => npir, format.signed),
  column("nPIRP", ({ npirp }) => npirp, format.signed),
  column(
    "p",
    ({ p_perturbed }) => p_perturbed,
    (p, row) => format.change(row.p_original, p),
  ),
];
const PLACE = [
  column(
    "Time",
    ({ box }) => box[0],
    (start, { box }) => format.times(start, box[1]),
  ),
  column(
    "Frequency",
    ({ box }) => box[2],
    (low, { box }) => format.frequencies(low, box[3]),
  ),
  column("Area", ({ area }) => area, format.percent),
];
const OF_PATCHES = [
  column("Patch", ({ id }) => patchOf(id) ?? 0),
  column("Feature", ({ id }) => numberOf(id)),
  ...SCORES,
  column("Log-odds drop", ({ log_odds_drop }) => log_odds_drop, format.signed),
  ...PLACE,
];
const OF_SOUNDS = [
  column("Sound", ({ id }) => numberOf(id)),
  column("Kind", ({ sound }) => sound?.kind ?? ""),
  column("Share", ({ sound }) => sound?.share ?? 0, format.signed),
  column("Alone", ({ sound }) => sound?.p_alone ?? 0, format.probability),
  ...SCORES,
  ...PLACE,
];
type Column = (typeof OF_SOUNDS)[number];

/** The features in view, sortable. It is filled only while it is open. */
export function table({ store, selector }: Context): HTMLElement {
  let columns: Column[] = [];
  let [sorted, descending] = [OF_SOUNDS[2], true];
  let shown: [FeatureId, HTMLElement][] = [];
  const [head, body] = [h("tr"), h("tbody")];
  const grid = h(
    "table",
    { role: "grid", "aria-label": "Features", "aria-multiselectable": true },
    h("thead", {}, head),
    body,
  );
  const element = h("div.table", { toggle: () => build(), hidden: true }, grid);

  const header = (one: Column) => {
    const click = () => {
      [sorted, descending] = [one, one === sorted ? !descending : one.name in MEANINGS];
      build();
    };
    const title = MEANINGS[one.name as keyof typeof MEANINGS] ?? false;
    const order = one !== sorted ? "none" : descending ? "descending" : "ascending";
    const sorter = h("button", { type: "button", click, title, "data-key": one.name }, one.name);
    return h("th", { scope: "col", "aria-sort": order }, sorter);
  };

  const line = (row: Row, i: number) => {
    const cells = columns.map(({ text }) => h("td", {}, text(row)));
    cells[2].prepend(swatch(row.tint.auto));
    const keydown = (event: KeyboardEvent) => {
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
    const order = (a: Row, b: Row) =>
      Number(sorted.key(a) > sorted.key(b)) - Number(sorted.key(a) < sorted.key(b));
    const rows = scene
      .features(inView(store.state))
      .map((row) => ({ ...row, area: scene.shape(row.id)?.area ?? 0 }))
      .sort((a, b) => (descending ? order(b, a) : order(a, b)));
    shown = rows.map((row, i) => [row.id, line(row, i)]);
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
