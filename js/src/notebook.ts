// What a view must do for the things around it: the bqplot figure, and the notebook's own keys.

import type { Context } from "./context";

/** A click on a bqplot bar reaches the selection through the kernel; play it when it does. */
export function hearBars({ root, store, listener }: Context): void {
  let clicked = -Infinity;
  const note = ({ target }: Event) => {
    const figure = target instanceof Element ? target.closest(".aw-bars") : null;
    if (!figure?.closest(".aw-explorer")?.contains(root)) return;
    listener.prepare();
    clicked = performance.now();
  };
  addEventListener("click", note, { capture: true, signal: store.signal });
  store.watch(["selected"], ({ selected }) => {
    if (selected.length && performance.now() - clicked < 3000) listener.audition();
    clicked = -Infinity;
  });
}

/** A click on something that cannot take the focus would leave the next key to the notebook. */
export function keepFocus({ root, store }: Context): void {
  const focus = (event: Event) => {
    if (!event.composedPath().includes(root.closest(".aw-explorer") ?? root)) return;
    setTimeout(() => {
      // Clearing the selection disables the very button that did it.
      if (root.querySelector(":focus:not(:disabled)") || String(getSelection())) return;
      root.querySelector<HTMLElement>(".aw-plot")?.focus({ preventScroll: true });
    });
  };
  addEventListener("click", focus, { capture: true, signal: store.signal });
}
