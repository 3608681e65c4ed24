import type { Context } from "../context";
import { fill, h } from "../dom";

const QUIET_MS = 100;

/** The finding in one sentence or, in its place, progress or a failure. */
export function status({ root, store }: Context): HTMLElement {
  const sentence = h("p.sentence", { role: "status" });
  const failure = h("p.failure", { role: "alert" });
  const bar = h("span");
  const progress = h("div.progress", { role: "progressbar", "aria-label": "Explaining" }, bar);
  const show = () => {
    const { status, snapshot, notice } = store.state;
    root.dataset.state = status.state;
    root.dataset.request = String(status.request);
    root.classList.toggle("aw-stale", snapshot?.request !== status.request);
    const working = status.state === "working";
    const busy = notice && !notice.error ? notice.text : working && status.message;
    const error = notice?.error ? notice.text : status.state === "error" && status.message;
    const current = snapshot?.request === status.request && snapshot.sentence;
    sentence.textContent = busy || current || "";
    sentence.classList.toggle("aw-faint", Boolean(busy));
    sentence.hidden = !sentence.textContent && Boolean(error);
    failure.textContent = error || "";
    failure.hidden = !error;
    progress.ariaValueNow = String(Math.round(100 * status.progress));
    bar.style.width = `${Math.max(3, 100 * status.progress)}%`;
  };
  let timer = 0;
  store.watch(["status", "snapshot", "notice"], ({ status }) => {
    // A cached change is over before a sign of work could be read, which would only flicker.
    const begins = root.dataset.state === "ready" && status.state === "working" && !status.progress;
    clearTimeout(timer);
    if (begins) timer = window.setTimeout(show, QUIET_MS);
    else show();
  });
  let request = store.state.status.request;
  store.watch(["status"], ({ status, notice }) => {
    if (status.request !== request && notice?.error) store.update({ notice: null });
    request = status.request;
  });
  return h("div.status", {}, progress, failure, sentence);
}

/** What the engine has to say about this explanation. */
export function notes({ store }: Context): HTMLElement {
  const element = h("div.notes");
  store.watch(["snapshot"], ({ snapshot }) =>
    fill(element, ...(snapshot?.notes ?? []).map((note) => h("p.flag", {}, note))),
  );
  return element;
}
