// What a view must do for the things around it: the bqplot figure, and the notebook.

import type { Context } from "./context";

/** The whole Explorer, whose bqplot figure lies outside the view's own element. */
function explorerOf(root: Element): Element {
  return root.closest(".aw-explorer") ?? root;
}

export function onExplorer<Type extends keyof WindowEventMap>(
  { root, store }: Context,
  type: Type,
  act: (event: WindowEventMap[Type]) => void,
): void {
  const hear = (event: WindowEventMap[Type]) =>
    event.composedPath().includes(explorerOf(root)) && act(event);
  addEventListener(type, hear, { capture: true, signal: store.signal });
}

/** A click on something that cannot take the focus would leave the next key to the notebook. */
export function keepFocus(context: Context): void {
  const { root } = context;
  onExplorer(context, "click", () =>
    setTimeout(() => {
      // Clearing the selection disables the very button that did it.
      if (root.querySelector(":focus:not(:disabled)") || String(getSelection())) return;
      root.querySelector<HTMLElement>(".aw-plot")?.focus({ preventScroll: true });
    }),
  );
}

export function comeIntoView({ root, store }: Context): void {
  store.watch(["reveal"], ({ reveal }) => {
    // The host attaches a view, and bqplot its figure, a moment after it is built.
    if (reveal) setTimeout(() => explorerOf(root).scrollIntoView({ block: "nearest" }), 150);
  });
}
