import { same } from "../arrays";
import type { Context } from "../context";
import { button, field, fill, h, iconButton } from "../dom";
import { type Store, settled } from "../store";
import { classPicker, labelOf } from "./class-picker";

export function chooser(store: Store, key: "method" | "perturbation"): HTMLElement {
  const select = h("select.input", { change: () => store.set({ [key]: select.value }) });
  const choices = () => store.state.catalog[`${key}s`];
  store.watch(["catalog"], ({ catalog }) => {
    const options = choices().map(({ name, title, summary, unavailable }) =>
      h(
        "option",
        { value: name, title: unavailable ?? summary, disabled: unavailable !== null },
        unavailable ? `${title}: ${unavailable}` : title,
      ),
    );
    fill(select, ...options);
    select.disabled = !catalog.has_model;
  });
  store.watch(["catalog", key, "snapshot"], (state) => {
    const value = state[key] ?? state.snapshot?.[key] ?? "";
    if (select.value !== value) select.value = value;
    select.title = choices().find(({ name }) => name === value)?.summary ?? "";
  });
  return select;
}

/** The second class of a contrast, while there is one. */
function contrast(store: Store): HTMLElement {
  const name = h("strong.name");
  const drop = iconButton("close", "Explain the class by itself", () =>
    store.set({ rather_than: null }),
  );
  const element = h("span.contrast", {}, h("span.caption", {}, "rather than"), name, drop);
  store.watch(["rather_than", "catalog"], (state) => {
    element.hidden = state.rather_than === null;
    drop.hidden = !state.catalog.has_model;
    name.textContent = labelOf(state, state.rather_than) ?? "";
  });
  return element;
}

/** Asks for the least to take out so that the answer changes, and plays what is left. */
function flip({ store, channel, listener, selector }: Context): HTMLElement {
  let asked = false;
  const element = button(
    "What would change its mind?",
    () => {
      asked = true;
      listener.prepare();
      selector.clear();
      channel.tell({ type: "flip" });
    },
    "Find the least sound to take out so that another class wins",
  );
  element.classList.add("aw-flip");
  store.watch(["status", "stale", "snapshot"], ({ catalog, snapshot }) => {
    element.hidden =
      !catalog.has_model || !snapshot?.by_sounds || snapshot.perturbation !== "remove";
    element.disabled = !settled(store.state);
  });
  store.watch(["flip", "selected"], ({ flip: found, selected }) => {
    if (!asked || !found?.selected.length || !same(found.selected, selected)) return;
    asked = false;
    listener.playRest();
  });
  return element;
}

/** The controls that change what is computed. */
export function settings(context: Context): HTMLElement {
  const { store } = context;
  const most = h("input.slider", {
    type: "range",
    min: 2,
    max: store.state.catalog.most_features,
    title: "The most sounds, or the most features in a patch",
    input: () => store.set({ max_features: most.valueAsNumber }),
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
    flip(context),
  );
}
