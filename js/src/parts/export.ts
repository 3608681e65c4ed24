import type { Context } from "../context";
import { button, h, uniqueId } from "../dom";
import { LEFT, RIGHT } from "../draw/surface";
import { wav } from "../sound/wav";

/** The strips as they are on screen, under a title. */
function image({ root, store }: Context): Promise<Blob> {
  const { theme, sheet, snapshot } = store.state;
  const find = (name: string) => root.querySelector(`.aw-${name}`) as HTMLCanvasElement;
  const strips = ["spectrogram", "ruler", "probabilities"].map(find);
  const ratio = devicePixelRatio;
  const top = Math.round(52 * ratio);
  const height = strips.reduce((sum, strip) => sum + strip.height, top + 10 * ratio);
  const canvas = new OffscreenCanvas(strips[0].width, height);
  const pen = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
  pen.fillStyle = theme.paper;
  pen.fillRect(0, 0, canvas.width, height);
  strips.reduce((y, strip) => {
    pen.drawImage(strip, 0, y);
    return y + strip.height;
  }, top);
  pen.drawImage(find("marks"), 0, top);
  pen.scale(ratio, ratio);
  const room = canvas.width / ratio - LEFT - RIGHT;
  const title = [sheet?.name, snapshot?.label, snapshot?.method, snapshot?.perturbation];
  pen.fillStyle = theme.ink;
  pen.font = `600 14px ${theme.font}`;
  pen.fillText(title.join(" · "), LEFT, 22, room);
  pen.font = `12px ${theme.font}`;
  pen.fillText(snapshot?.sentence ?? "", LEFT, 41, room);
  return canvas.convertToBlob();
}

export function exporter(context: Context): HTMLElement {
  const { store, listener, channel } = context;
  const item = (text: string, ending: () => string, make: () => Promise<Blob>) =>
    button(text, () => {
      menu.open = false;
      summary.focus();
      store.attempt(async () => {
        const { sheet, snapshot } = store.state;
        const stem = `${sheet?.name.replace(/\.\w+$/, "")}-${snapshot?.label}`;
        const href = URL.createObjectURL(await make());
        h("a", { href, download: stem.replace(/[^\p{L}\p{N}-]+/gu, "_") + ending() }).click();
        setTimeout(() => URL.revokeObjectURL(href), 60000);
      });
    });
  const sound = async () => {
    const mixed = listener.render();
    if (!mixed) throw new Error("The sound has not arrived yet. Play it once, then export it.");
    return wav(mixed);
  };
  const page = async () =>
    new Blob([await channel.call({ type: "html", id: uniqueId() })], { type: "text/html" });

  const summary = h("summary.button", {}, "Export");
  const items = h(
    "div.options",
    {},
    item(
      "Picture (PNG)",
      () => ".png",
      () => image(context),
    ),
    item("What you hear (WAV)", () => `-${listener.mode}.wav`, sound),
    store.state.catalog.has_kernel && item("Interactive page (HTML)", () => ".html", page),
  );
  const menu = h("details.menu", {}, summary, items);
  const dismiss = (event: Event) => {
    const escaped = event instanceof KeyboardEvent && event.key === "Escape";
    if (escaped || !event.composedPath().includes(menu)) menu.open = false;
    if (escaped) summary.focus();
  };
  menu.addEventListener("keydown", dismiss);
  for (const type of ["pointerdown", "focusin"]) {
    addEventListener(type, dismiss, { capture: true, signal: store.signal });
  }
  return menu;
}
