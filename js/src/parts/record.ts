import type { Context } from "../context";
import { button, press } from "../dom";
import * as format from "../format";
import { send } from "./upload";

const LONGEST_RECORDING_S = 600;

async function microphone(): Promise<MediaStream> {
  // The browser's voice processing would remove the very sounds that are to be classified.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  try {
    return await navigator.mediaDevices.getUserMedia({ audio });
  } catch (error) {
    // An embedding host, such as VS Code, may withhold the microphone whatever the user allows.
    const { name } = error as Error;
    if (name === "NotFoundError") throw new Error("No microphone was found.");
    if (window !== top || !navigator.mediaDevices || !location.protocol.startsWith("http")) {
      throw new Error(
        "This host gives no microphone. Record with another program, then press Open.",
      );
    }
    throw new Error(
      `The microphone cannot be used (${name}). Allow it in the browser's settings for this site.`,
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
    if (store.signal.aborted) return;
    const unsaved = new File([data], `Recording ${++takes}`, { type: data.type });
    store.update({ unsaved });
    await send(context, unsaved);
    store.update({ unsaved: null });
  };

  const element = button("Record", async () => {
    if (stop) return stop();
    stop = () => {};
    await store.attempt(record);
    stop = null;
  });
  element.classList.add("aw-record");
  return element;
}
