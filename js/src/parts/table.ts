import type { Context } from "../context";
import { fill, h } from "../dom";
import * as format from "../format";
import type { Box, FeatureId } from "../protocol";
import type { Scene } from "../scene";
import { adds, includes } from "../selection";
import { VIEW } from "../store";
import { inView } from "../viewport";
import { MEANINGS, swatch } from "./scores";

type Row = ReturnType<Scene["features"]>[number] & { box: Box; area: number };

const column = (
  name: string,
  key: (row: Row) => number,
  text = (row: Row) => format.signed(key(row)),
) => ({
  name,
  key,
  text,
});
const COLUMNS = [
  column(
    "Patch",
    ({ id }) => id[0],
    ({ id }) => String(id[0]),
  ),
  column(
    "Feature",
    ({ id }) => id[1],
    ({ id }) => String(id[1]),
  ),
  column("nPIR", ({ scores }) => scores.npir),
  column("nPIRP", ({ scores }) => scores.npirp),
  column(
    "p",
    ({ scores }) => scores.p_perturbed,
    (row) => format.change(row.patch.p_original, row.scores.p_perturbed),
  ),
  column("Log-odds drop", ({ scores }) => scores.log_odds_drop),
  column(
    "Time",
    ({ box }) => box[0],
    ({ box }) => format.times(box[0], box[1]),
  ),
  column(
    "Frequency",
    ({ box }) => box[2],
    ({ box }) => format.frequencies(box[2], box[3]),
  ),
  column(
    "Area",
    ({ area }) => area,
    ({ area }) => format.percent(area),
  ),
];

/** The features in view, sortable. It is filled only while it is open. */
export function table({ store, selector }: Context): HTMLElement {
  let [sorted, descending] = [COLUMNS[2], true];
  let shown: [FeatureId, HTMLElement][] = [];
  const [head, body] = [h("tr"), h("tbody")];
  const grid = h(
    "table",
    { role: "grid", "aria-label": "Features", "aria-multiselectable": true },
    h("thead", {}, head),
    body,
  );
  const element = h(
    "details.fold",
    { toggle: () => build() },
    h("summary", {}, "Feature table"),
    h("div.table", {}, grid),
  );

  const header = (one: (typeof COLUMNS)[number]) => {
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
    const cells = COLUMNS.map(({ text }) => h("td", {}, text(row)));
    cells[2].prepend(swatch(row.scores.npir));
    const point = () => store.update({ hover: row.id });
    const leave = () => store.update({ hover: null });
    const keydown = (event: KeyboardEvent) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step) shown[i + step]?.[1].focus();
      else if (event.key === "Enter" || event.key === " ") selector.choose([row.id], adds(event));
      else return;
      event.preventDefault();
    };
    const click = (event: MouseEvent) => selector.choose([row.id], adds(event));
    const events = {
      click,
      keydown,
      pointerenter: point,
      focus: point,
      pointerleave: leave,
      blur: leave,
    };
    return h("tr", { tabindex: i ? -1 : 0, "data-key": String(row.id), ...events }, ...cells);
  };

  const mark = () => {
    for (const [id, tr] of shown) tr.ariaSelected = String(includes(store.state.selected, id));
  };
  const build = () => {
    const { scene } = store.state;
    if (!element.open || !scene) return;
    const rows = scene
      .features(inView(store.state))
      .map((row) => ({
        ...row,
        box: format.bounds(scene, row.id),
        area: scene.shape(row.id)?.area ?? 0,
      }))
      .sort((a, b) => (sorted.key(a) - sorted.key(b)) * (descending ? -1 : 1));
    shown = rows.map((row, i) => [row.id, line(row, i)]);
    fill(head, ...COLUMNS.map(header));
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
