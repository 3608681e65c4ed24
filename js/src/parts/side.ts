import { novelty } from "../arrays";
import type { Context } from "../context";
import { button, fill, h } from "../dom";
import * as format from "../format";
import type { PatchScores } from "../protocol";
import { patchOf } from "../scene";
import { switchedOff, touched } from "../selection";
import { currentEffect, SELECTION, type State, type Store, VIEW } from "../store";
import { inView } from "../viewport";
import { chosenLabel, explainClass, labelOf, ranked } from "./class-picker";

function meter(name: string, side: "width" | "height", share: number): HTMLElement {
  const bar = h("span");
  bar.style[side] = `${100 * share}%`;
  return h(`span.${name}`, {}, bar);
}

/** The likeliest classes. A click explains one; with sounds switched off, the scores follow. */
export function topClasses({ store }: Context): HTMLElement {
  const [heading, list] = [h("div.caption"), h("div.classes")];
  const next = h(
    "div.caption.sounds-caption",
    {},
    h("span", {}, "Sounds"),
    h("span", {}, "share of the score"),
  );
  const differs = novelty();
  store.watch(
    ["scene", "coi", "rather_than", "catalog", "title", "effect", "mode", ...SELECTION],
    (state) => {
      const { scene, catalog } = state;
      const without = state.mode === "perturbed" ? currentEffect(state)?.probabilities : undefined;
      const after = (label: string) => without?.[catalog.labels.indexOf(label)];
      const [chosen, other] = [chosenLabel(state), labelOf(state, state.rather_than)];
      const all = state.snapshot ? ranked(state) : [];
      const top = all.slice(0, state.title ? 2 : 5);
      const winner = without?.length && catalog.labels[without.indexOf(Math.max(...without))];
      if (winner && !top.some(({ label }) => label === winner)) {
        top.splice(-1, 1, ...all.filter(({ label }) => label === winner));
      }
      const what =
        switchedOff(state).length && scene?.bySounds ? " with sounds off" : " when perturbed";
      heading.textContent = `Top classes${winner ? what : scene?.partial ? " in view" : ""}`;
      if (!differs([top, chosen, other, without])) return;
      const rows = top.map(({ label, p }) => {
        const now = after(label);
        const oppose = () =>
          store.set({ coi: state.coi ?? chosen, rather_than: label === other ? null : label });
        const shared = { type: "button", disabled: !catalog.has_model };
        const explain = h(
          "button.class",
          {
            ...shared,
            title: label,
            "data-key": label,
            "aria-pressed": label === chosen,
            click: ({ shiftKey }: MouseEvent) =>
              shiftKey && label !== chosen ? oppose() : explainClass(store, label),
          },
          h("span.name", {}, label),
          h("span.number", {}, now === undefined ? format.probability(p) : format.change(p, now)),
          meter("meter", "width", now ?? p),
        );
        const question = `Why ${chosen} rather than ${label}?`;
        const versus = {
          ...shared,
          title: question,
          "aria-label": question,
          "aria-pressed": label === other,
          "data-key": `vs ${label}`,
          click: oppose,
        };
        return h(
          "div.class-row",
          {},
          explain,
          catalog.has_model && label !== chosen && h("button.versus", versus, "vs"),
        );
      });
      fill(list, ...rows);
    },
  );
  return h("div.top", { role: "group", "aria-label": "Top classes" }, heading, list, next);
}

/** The patch of the latest selection or, without one, the one in view where the class is likeliest. */
function focused(state: State): PatchScores | undefined {
  const { scene, selected } = state;
  const index = patchOf(selected.at(-1) ?? 0) ?? touched(state)[0]?.index;
  const shown = inView(state).flatMap((span) => scene?.results.get(span.index) ?? []);
  return scene?.results.get(index) ?? shown.sort((a, b) => b.p_original - a.p_original)[0];
}

function pins({ k, spectrogram }: State): Record<string, number> {
  if (typeof k !== "number") return { ...k };
  return Object.fromEntries((spectrogram?.patches ?? []).map(({ index }) => [index, k]));
}

function pin(store: Store, patch: number, k: number | null): void {
  const pinned = pins(store.state);
  if (k === null) delete pinned[patch];
  else pinned[patch] = k;
  store.set({ k: Object.keys(pinned).length ? pinned : null });
}

/** One patch's spread of nPIR for every k; a click pins that k. */
export function spreads({ store }: Context): HTMLElement {
  const element = h("div.by-k", { role: "group", "aria-label": "Spread for each k" });
  const differs = novelty();
  let last = -1;
  store.watch(["scene", ...SELECTION, "k", ...VIEW], (state) => {
    // Pinning drops the selection that led here, and the panel should stay on its patch.
    const stay = !touched(state).length && last in pins(state);
    const patch = (stay && state.scene?.results.get(last)) || focused(state);
    const pinned = patch !== undefined && patch.index in pins(state);
    if (!differs([patch?.index, patch?.k, patch?.spreads, pinned])) return;
    if (!patch?.spreads.length) return fill(element);
    last = patch.index;
    const widest = Math.max(...patch.spreads.map(([, spread]) => spread), 1e-9);
    const every = Math.ceil(patch.spreads.length / 11);
    const columns = patch.spreads.map(([k, spread], i) => {
      const text = `k = ${k}, spread ${spread.toFixed(2)}`;
      return h(
        "button.spread",
        {
          type: "button",
          title: text,
          disabled: !state.catalog.has_model,
          "data-key": k,
          "aria-label": text,
          "aria-pressed": k === patch.k,
          click: () => pin(store, patch.index, pinned && k === patch.k ? null : k),
        },
        meter("column", "height", spread / widest),
        h("span", {}, i % every ? "" : String(k)),
      );
    });
    const spread = patch.spreads.find(([k]) => k === patch.k)?.[1] ?? 0;
    const unpin =
      pinned && state.catalog.has_model && button("Unpin", () => pin(store, patch.index, null));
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
        unpin,
      ),
    );
  });
  return element;
}
