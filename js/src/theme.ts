import { same } from "./arrays";
import type { Store } from "./store";

const NARROW_PX = 760;

function parentOf(element: Element): Element | null {
  return element.parentElement ?? (element.getRootNode() as ShadowRoot).host ?? null;
}

/** Hosts name their themes in different ways, but all of them paint a background. */
function onDarkBackground(root: Element): boolean {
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

/** Keep the root's classes and the canvases' colours in step with the host's theme and width. */
export function followHost(store: Store, root: HTMLElement, fullWidth: HTMLElement): void {
  const read = () => {
    if (!root.isConnected || store.signal.aborted) return;
    root.classList.toggle("aw-dark", onDarkBackground(root));
    const style = getComputedStyle(root);
    const colour = (name: string) => style.getPropertyValue(`--aw-${name}`).trim();
    const theme = {
      ink: colour("ink"),
      faint: colour("faint"),
      line: colour("line"),
      paper: colour("paper"),
      accent: colour("accent"),
      font: style.fontFamily,
    };
    if (!same(theme, store.state.theme)) store.update({ theme });
  };
  // A theme's style sheet may load a little after the attribute that announces it.
  const readSoon = () => {
    for (const delay of [0, 400]) setTimeout(read, delay);
  };
  const attributes = new MutationObserver(readSoon);
  for (const element of [document.documentElement, document.body]) {
    attributes.observe(element, { attributes: true });
  }
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", readSoon, store);
  const size = new ResizeObserver(([{ contentRect }]) => {
    read();
    // Changing the layout inside the observer would be reported as a loop.
    const narrow = contentRect.width < NARROW_PX;
    if (contentRect.width) requestAnimationFrame(() => root.classList.toggle("aw-narrow", narrow));
  });
  size.observe(fullWidth);
  store.onClose(() => {
    attributes.disconnect();
    size.disconnect();
  });
}
