import { same } from "../arrays";
import type { Context } from "../context";
import { button, download, fill, h, iconButton } from "../dom";
import { hasSelection } from "../selection";
import { currentEffect } from "../store";

const QUIET_MS = 100;
const PATIENCE_MS = 800;
const NO_ANSWER =
  "Waiting for the kernel. It may be busy with another cell; if it was restarted or stopped, run this cell again.";

/** Calls `tell` with whether the kernel leaves a question open while something waits for it. */
function watchKernel({ store, channel }: Context, tell: (silent: boolean) => void): void {
  let asking = false;
  const timer = setInterval(() => {
    const { state } = store;
    const unanswered = hasSelection(state) && !currentEffect(state);
    const sending = state.notice !== null && !state.notice.error;
    // Before the first picture the kernel may well be busy, with loading the model.
    const behind = state.snapshot !== null && (state.stale || state.status.state === "working");
    const waits = behind || unanswered || sending;
    tell(waits && asking);
    if (!waits || asking || !state.catalog.has_kernel) return;
    asking = true;
    channel.call({ type: "ping" }).then(() => {
      asking = false;
      tell(false);
    });
  }, PATIENCE_MS);
  store.onClose(() => clearInterval(timer));
}

/** The finding in one sentence or, in its place, what it waits for or why it failed. */
export function status(context: Context): HTMLElement {
  const { root, store } = context;
  const sentence = h("p.sentence", { role: "status" });
  const reason = h("span", { role: "alert" });
  const dismiss = iconButton("close", "Dismiss", () => store.update({ notice: null }));
  const failure = h("p.failure", {}, reason, dismiss);
  const keep = button("Download the recording", () => {
    const { unsaved } = store.state;
    const ending = /\/(\w+)/.exec(unsaved?.type ?? "")?.[1] ?? "webm";
    if (unsaved) download(unsaved, `${unsaved.name}.${ending}`);
  });
  const bar = h("span");
  const progress = h("div.progress", { role: "progressbar", "aria-label": "Explaining" }, bar);
  let silent = false;
  const show = () => {
    const { status, snapshot, notice, stale, unsaved, flip, selected } = store.state;
    const working = status.state === "working" || (stale && status.state === "ready");
    root.dataset.state = working ? "working" : status.state;
    root.dataset.request = String(status.request);
    const doing =
      notice && !notice.error ? notice.text : working && (status.message || "Explaining…");
    const busy = silent ? NO_ANSWER : doing;
    const error = notice?.error ? notice.text : status.state === "error" && status.message;
    const flipped =
      flip?.request === status.request && same(flip.selected, selected) && flip.message;
    sentence.textContent = sentence.title =
      busy || (!stale && (flipped || snapshot?.sentence)) || "";
    sentence.classList.toggle("aw-faint", Boolean(busy));
    sentence.hidden = !sentence.textContent && Boolean(error);
    reason.textContent = error || "";
    failure.hidden = !error;
    dismiss.hidden = !notice?.error;
    keep.hidden = !unsaved || (!silent && doing === notice?.text);
    progress.ariaValueNow = String(Math.round(100 * status.progress));
    bar.style.width = `${Math.max(3, status.state === "working" ? 100 * status.progress : 0)}%`;
  };
  let timer = 0;
  store.watch(
    ["status", "snapshot", "notice", "stale", "unsaved", "flip", "selected"],
    ({ status, snapshot, stale }) => {
      root.classList.toggle("aw-stale", stale && snapshot !== null);
      // A cached change is over before a sign of work could be read, which would only flicker.
      const begins = root.dataset.state === "ready" && stale && status.state !== "error";
      clearTimeout(timer);
      if (begins) timer = window.setTimeout(show, QUIET_MS);
      else show();
    },
  );
  let { request } = store.state.status;
  let shown = store.state.clip;
  store.watch(["status"], ({ status, notice, clip }) => {
    if (status.request === request) return;
    // The failure of one file among several outlasts the opening of the others.
    if (clip === shown && notice?.error) store.update({ notice: null });
    [request, shown] = [status.request, clip];
  });
  watchKernel(context, (now) => {
    if (now === silent) return;
    silent = now;
    show();
  });
  return h("div.status", {}, progress, failure, sentence, keep);
}

/** What the engine has to say about this explanation: one line, which opens. */
export function notes({ store }: Context): HTMLElement {
  const summary = h("summary");
  const element = h("details.notes", {}, summary);
  store.watch(["snapshot"], ({ snapshot }) => {
    const all = snapshot?.notes ?? [];
    element.hidden = !all.length;
    fill(summary, ...all.map((note) => h("span", {}, `${note} `)));
  });
  return element;
}
