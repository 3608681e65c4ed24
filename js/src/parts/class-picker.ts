import { clamp } from "../arrays";
import { fill, h, uniqueId } from "../dom";
import * as format from "../format";
import type { State, Store } from "../store";

const MOST_LISTED = 100;

/** The label that is asked for or, when that is left open, the one that was explained. */
export function chosenLabel({ coi, catalog, snapshot }: State): string {
  return (typeof coi === "number" ? catalog.labels[coi] : coi) ?? snapshot?.label ?? "";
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
  let [matches, active] = [[] as string[], 0];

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
  const choose = (coi: string | undefined) => {
    if (coi !== undefined) store.set({ coi });
    close();
    input.select();
  };
  const open = (query: string) => {
    const text = query.trim().toLowerCase();
    const closeness = (label: string) =>
      Number(label.toLowerCase() === text) + Number(label.toLowerCase().startsWith(text));
    const found = ranked(store.state)
      .filter(({ label }) => text.split(/\s+/).every((word) => label.toLowerCase().includes(word)))
      .sort((a, b) => closeness(b.label) - closeness(a.label));
    const shown = found.slice(0, MOST_LISTED);
    matches = shown.map(({ label }) => label);
    const options = shown.map(({ label, p }, i) =>
      h(
        "li",
        { id: `${id}-${i}`, role: "option", click: () => choose(label) },
        h("span.name", {}, label),
        h("span.faint", {}, format.probability(p)),
      ),
    );
    const more = found.length - shown.length;
    const remark = more ? `Type to search ${more} more` : !found.length && "No class matches";
    const last = { id: `${id}-${shown.length}`, role: "option", "aria-disabled": true };
    fill(list, ...options, remark && h("li.faint", last, remark));
    list.hidden = false;
    input.setAttribute("aria-expanded", "true");
    activate(text ? 0 : matches.indexOf(chosenLabel(store.state)));
  };

  input.addEventListener("click", () => {
    if (!list.hidden) return;
    input.select();
    open("");
  });
  input.addEventListener("input", () => open(input.value));
  input.addEventListener("blur", close);
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && list.hidden) open("");
    else if (step) activate(active + step);
    else if (event.key === "Enter" && !list.hidden) choose(matches[active]);
    else if (event.key === "Escape") close();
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
