import type { Context } from "../context";
import { button, h, uniqueId } from "../dom";
import * as format from "../format";
import { onExplorer } from "../notebook";

// A message of about 10 MB closes the websocket.
const CHUNK_BYTES = 1 << 20;

export async function send({ store, channel }: Context, file: File): Promise<void> {
  const { name, size } = file;
  const id = uniqueId();
  let offset = 0;
  do {
    const text = `Sending ${name}: ${format.percent(size ? offset / size : 0)}`;
    store.update({ notice: { text, error: false } });
    const chunk = await file.slice(offset, offset + CHUNK_BYTES).arrayBuffer();
    await channel.call({ type: "chunk", file: id, name, size, offset }, [chunk]);
    offset += CHUNK_BYTES;
  } while (offset < size);
}

/** A file that cannot be read does not keep the others from opening. */
function sendAll(context: Context, files: File[]): Promise<void> {
  return context.store.attempt(async () => {
    const failures: string[] = [];
    for (const file of files)
      await send(context, file).catch(({ message }) => failures.push(message));
    if (failures.length) throw new Error(failures.join("\n"));
  });
}

/** The Open button. Files dropped anywhere on the Explorer go the same way. */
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
    onExplorer(context, type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      // Left to the browser, the file would open in a tab.
      event.preventDefault();
      event.stopPropagation();
      const { catalog, title } = store.state;
      const refusal = title
        ? "Panes show one clip together. To change it, call load() on the Comparison."
        : !catalog.has_model && "There is no model here to explain another clip.";
      root.classList.toggle("aw-dropping", type === "dragover" && !refusal);
      if (type !== "drop") return;
      if (refusal) store.update({ notice: { text: refusal, error: true } });
      else sendAll(context, [...event.dataTransfer.files]);
    });
  }
  return [button("Open", () => input.click(), "Open audio files, or drop them here"), input];
}
