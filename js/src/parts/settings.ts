import type { Context } from "../context";
import { field, fill, h } from "../dom";
import type { Store } from "../store";
import { classPicker } from "./class-picker";

function chooser(store: Store, key: "method" | "perturbation"): HTMLElement {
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

/** The controls that change what is computed. */
export function settings({ store }: Context): HTMLElement {
  const most = h("input.slider", {
    type: "range",
    min: 2,
    max: store.state.catalog.most_features,
    title:
      "Each patch is cut into 2 up to this many features; the cut with the widest spread is kept",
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
    field("Method", chooser(store, "method")),
    field("Perturbation", chooser(store, "perturbation")),
    field("Max features", most, count),
  );
}
