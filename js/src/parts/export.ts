import type { Context } from "../context";
import { button, download, menu } from "../dom";
import { KEY } from "../draw/colours";
import { LEFT, RIGHT } from "../draw/surface";
import * as format from "../format";
import type { Range } from "../protocol";
import { wav } from "../sound/wav";
import { visible } from "../viewport";

type Pen = OffscreenCanvasRenderingContext2D;

function colourKey(pen: Pen, right: number, y: number): void {
  const end = right - pen.measureText("supports").width - 6;
  pen.textAlign = "right";
  pen.fillText("supports", right, y);
  pen.fillText("opposes", end - 116, y);
  const ramp = pen.createLinearGradient(end - 110, 0, end, 0);
  for (const [i, colour] of KEY.entries()) ramp.addColorStop(i / (KEY.length - 1), colour);
  pen.fillStyle = ramp;
  pen.fillRect(end - 110, y - 8, 110, 8);
}

/** The strips as they are on screen, under a title and above the colour key. */
function image({ root, store }: Context): Promise<Blob> {
  const { theme, spectrogram, snapshot, overlay } = store.state;
  const find = (name: string) => root.querySelector(`.aw-${name}`) as HTMLCanvasElement;
  const strips = ["spectrogram", "ruler", "probabilities"].map(find);
  const ratio = devicePixelRatio;
  const top = Math.round(52 * ratio);
  const height = strips.reduce((sum, strip) => sum + strip.height, top + 30 * ratio);
  const canvas = new OffscreenCanvas(strips[0].width, height);
  const pen = canvas.getContext("2d") as Pen;
  pen.fillStyle = theme.paper;
  pen.fillRect(0, 0, canvas.width, height);
  strips.reduce((y, strip) => {
    pen.drawImage(strip, 0, y);
    return y + strip.height;
  }, top);
  pen.drawImage(find("marks"), 0, top);
  pen.scale(ratio, ratio);
  const room = canvas.width / ratio - LEFT - RIGHT;
  const clip = `${spectrogram?.name}, ${format.times(...visible(store.state))}`;
  const title = [
    clip,
    snapshot && format.target(snapshot),
    snapshot?.method,
    snapshot?.perturbation,
  ];
  pen.fillStyle = theme.ink;
  pen.font = `600 14px ${theme.font}`;
  pen.fillText(title.join(" · "), LEFT, 22, room);
  pen.font = `12px ${theme.font}`;
  pen.fillText(snapshot?.sentence ?? "", LEFT, 41, room);
  if (overlay === "influence") colourKey(pen, LEFT + room, height / ratio - 10);
  return canvas.convertToBlob();
}

/** Each file's name says which seconds it holds. */
export function exporter(context: Context): HTMLElement {
  const { store, listener, channel } = context;
  const { state } = store;
  const item = (text: string, make: () => Promise<[Blob, Range, ending: string]>) => {
    const element = button(text, () =>
      store.attempt(async () => {
        const stem = `${state.spectrogram?.name.replace(/\.\w+$/, "")}-${state.snapshot?.label}`;
        const [file, range, ending] = await make();
        const seconds = range.map((time) => Number(time.toFixed(2))).join("-");
        download(file, `${stem.replace(/[^\p{L}\p{N}-]+/gu, "_")}-${seconds}s${ending}`);
      }),
    );
    store.watch(["stale", "snapshot"], ({ stale, snapshot }) => {
      element.disabled = stale || !snapshot?.finished;
      element.title = element.disabled ? "There is no finished explanation yet" : "";
    });
    return element;
  };
  const picture = item("Picture (PNG)", async () => [await image(context), visible(state), ".png"]);
  const sound = item("What you hear (WAV)", async () => {
    const mixed = listener.render();
    if (!mixed) throw new Error("The sound has not arrived yet. Play it once, then export it.");
    const { first, samples, sr } = mixed;
    return [wav(mixed), [first / sr, (first + samples.length) / sr], `-${listener.mode}.wav`];
  });
  const page = item("Interactive page (HTML)", async () => {
    const { scene } = state;
    const held =
      state.catalog.has_model && scene ? scene.times({ columns: [0, scene.frames] }) : null;
    const file = new Blob([await channel.call({ type: "html" })], { type: "text/html" });
    return [file, held ?? state.spectrogram?.limits ?? [0, 0], ".html"];
  });
  return menu("Export", store, picture, sound, state.catalog.has_kernel && page);
}
