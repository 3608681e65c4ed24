import { clamp } from "../arrays";
import { fill, h, uniqueId } from "../dom";
import * as format from "../format";
import type { State, Store } from "../store";

const MOST_LISTED = 100;

const AUTOMATIC = "Top class of each clip";

export function labelOf({ catalog }: State, given: string | number | null): string | null {
  return typeof given === "number" ? catalog.labels[given] : given;
}

/** The label that is asked for or, when that is left open, the one that was explained. */
export function chosenLabel(state: State): string {
  return labelOf(state, state.coi) ?? state.snapshot?.label ?? "";
}

/** Explain a class, or with null the top one. A class cannot be set against itself. */
export function explainClass(store: Store, coi: string | null): void {
  const clash = coi === null || coi === labelOf(store.state, store.state.rather_than);
  store.set({ coi, ...(clash && { rather_than: null }) });
}

/** Every class with its probability, the likeliest first. */
export function ranked({ catalog, snapshot }: State): { label: string; p: number }[] {
  return catalog.labels
    .map((label, i) => ({ label, p: snapshot?.probabilities[i] ?? 0 }))
    .sort((a, b) => b.p - a.p);
}

/** A combobox that searches the labels. */
export function classPicker(store: Store): HTMLElement {
  const id = uniqueId();
  const list = h("ul.options", {
    id,
    role: "listbox",
    "aria-label": "Classes",
    hidden: true,
    tabindex: -1,
  });
  const input = h("input.input", {
    type: "text",
    role: "combobox",
    autocomplete: "off",
    spellcheck: "false",
    placeholder: "Search classes",
    "aria-autocomplete": "list",
    "aria-controls": id,
    "aria-expanded": false,
  });
  let [matches, active] = [[] as (string | null)[], 0];

  const activate = (index: number) => {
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
  const choose = (coi: string | null | undefined) => {
    if (coi !== undefined) explainClass(store, coi);
    close();
  };
  const open = (query: string) => {
    const text = query.trim().toLowerCase();
    const closeness = (label: string) =>
      Number(label.toLowerCase() === text) + Number(label.toLowerCase().startsWith(text));
    const found = ranked(store.state)
      .filter(({ label }) => text.split(/\s+/).every((word) => label.toLowerCase().includes(word)))
      .sort((a, b) => closeness(b.label) - closeness(a.label));
    const shown: { label: string | null; p?: number }[] = found.slice(0, MOST_LISTED);
    const more = found.length - shown.length;
    if (!text && store.state.coi !== null) shown.unshift({ label: null });
    matches = shown.map(({ label }) => label);
    const options = shown.map(({ label, p }, i) =>
      h(
        "li",
        { id: `${id}-${i}`, role: "option", click: () => choose(label) },
        h("span.name", {}, label ?? AUTOMATIC),
        p !== undefined && store.state.snapshot && h("span.faint", {}, format.probability(p)),
      ),
    );
    const remark = more ? `Type to search ${more} more` : !found.length && "No class matches";
    const last = { id: `${id}-${shown.length}`, role: "option", "aria-disabled": true };
    fill(list, ...options, remark && h("li.faint", last, remark));
    list.hidden = false;
    input.setAttribute("aria-expanded", "true");
    activate(text ? 0 : matches.indexOf(chosenLabel(store.state)));
  };

  // The box shows the class until a search begins, and a search always begins empty.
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
  // Keeps the focus in the input, whose blur would close the list before the click lands.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  store.watch(["coi", "snapshot", "catalog"], (state) => {
    input.disabled = !state.catalog.has_model;
    if (list.hidden && input.value !== chosenLabel(state)) input.value = chosenLabel(state);
  });
  return h("div.picker", {}, input, list);
}
