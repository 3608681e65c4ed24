import { uniqueId } from "../channel";
import type { Context } from "../context";
import { button, h, press } from "../dom";
import * as format from "../format";
import type { Store } from "../store";

// A message of about 10 MB closes the websocket.
const CHUNK_BYTES = 1 << 20;
const LONGEST_RECORDING_S = 600;

/** Run something that the user asked for, and show its failure in the widget. */
export async function attempt(store: Store, action: () => Promise<void>): Promise<void> {
  try {
    await action();
    store.update({ notice: null });
  } catch (error) {
    store.update({ notice: { text: (error as Error).message, error: true } });
  }
}

async function send({ store, channel }: Context, file: File): Promise<void> {
  const { name, size } = file;
  const id = uniqueId();
  let offset = 0;
  do {
    const text = `Sending ${name}: ${format.percent(size ? offset / size : 1)}`;
    store.update({ notice: { text, error: false } });
    const chunk = await file.slice(offset, offset + CHUNK_BYTES).arrayBuffer();
    await channel.call({ type: "chunk", id, name, size, offset }, [chunk]);
    offset += CHUNK_BYTES;
  } while (offset < size);
}

function sendAll(context: Context, files: File[]): Promise<void> {
  return attempt(context.store, async () => {
    for (const file of files) await send(context, file);
  });
}

/** The Open button. Files dropped anywhere on the widget go the same way. */
export function opener(context: Context): HTMLElement[] {
  const { root, store } = context;
  const input = h("input", {
    type: "file",
    multiple: true,
    hidden: true,
    "aria-label": "Audio files",
  });
  input.addEventListener("change", () => {
    sendAll(context, [...(input.files ?? [])]);
    input.value = "";
  });
  for (const type of ["dragover", "dragleave", "drop"] as const) {
    root.addEventListener(type, (event) => {
      const { catalog, title } = store.state;
      if (!catalog.has_model || title || !event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      root.classList.toggle("aw-dropping", type === "dragover");
      if (type === "drop") sendAll(context, [...event.dataTransfer.files]);
    });
  }
  return [button("Open", () => input.click(), "Open audio files, or drop them here"), input];
}

async function microphone(): Promise<MediaStream> {
  // The browser's voice processing would remove the very sounds that are to be classified.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  try {
    return await navigator.mediaDevices.getUserMedia({ audio });
  } catch (error) {
    throw new Error(
      `The microphone cannot be used (${(error as Error).message}). ` +
        "Allow it for this page, which must be served from localhost or over https.",
    );
  }
}

export function recorder(context: Context): HTMLElement {
  const { store, listener } = context;
  let stop: (() => void) | null = null;
  let takes = 0;

  const record = async () => {
    listener.pause();
    const stream = await microphone();
    const media = new MediaRecorder(stream, { audioBitsPerSecond: 256000 });
    const recorded = new Promise<Blob>((resolve) => {
      media.ondataavailable = ({ data }) => resolve(data);
    });
    const began = performance.now();
    const tick = () => {
      const seconds = (performance.now() - began) / 1000;
      element.textContent = `Stop ${format.time(seconds, 0, true)}`;
      if (seconds >= LONGEST_RECORDING_S || store.signal.aborted) media.stop();
    };
    const timer = setInterval(tick, 200);
    stop = () => media.stop();
    media.start();
    tick();
    press(element, true);
    const data = await recorded;
    clearInterval(timer);
    for (const track of stream.getTracks()) track.stop();
    element.textContent = "Record";
    press(element, false);
    if (!store.signal.aborted) await send(context, new File([data], `Recording ${++takes}`));
  };

  const element = button("Record", async () => {
    if (stop) return stop();
    stop = () => {};
    await attempt(store, record);
    stop = null;
  });
  element.classList.add("aw-record");
  return element;
}
