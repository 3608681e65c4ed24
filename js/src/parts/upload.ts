import type { Context } from "../context";
import { button, h, uniqueId } from "../dom";
import * as format from "../format";

// A message of about 10 MB closes the websocket.
const CHUNK_BYTES = 1 << 20;

export async function send({ store, channel }: Context, file: File): Promise<void> {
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
  return context.store.attempt(async () => {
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
