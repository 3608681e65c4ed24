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
    await store.attempt(record);
    stop = null;
  });
  element.classList.add("aw-record");
  return element;
}
