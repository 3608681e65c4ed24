import type { Context } from "./context";
import type { State } from "./store";

const EVENT = "aebano-peer";

interface News {
  from: HTMLElement;
  group: string;
  started?: boolean;
  shared?: Partial<State>;
}

/** One Explorer on a page plays at a time, and those of a group share their view and playhead. */
export function joinPeers({ root, store, listener }: Context): void {
  let heard: Partial<State> = {};
  const tell = (news: Partial<News>) =>
    dispatchEvent(
      new CustomEvent(EVENT, { detail: { from: root, group: store.state.group, ...news } }),
    );
  const hear = (event: Event) => {
    const { from, group, started, shared } = (event as CustomEvent<News>).detail;
    if (from === root) return;
    if (started) listener.pause();
    if (!shared || group !== store.state.group) return;
    heard = { ...heard, ...shared };
    if (shared.view_range === undefined) store.update(shared);
    else store.slide({ view_range: shared.view_range });
  };
  addEventListener(EVENT, hear, store);
  store.watch(["playback"], ({ playback }) => playback === "playing" && tell({ started: true }));
  for (const key of ["view_range", "playhead"] as const) {
    heard[key] = store.state[key] as never;
    store.watch([key], (state) => {
      if (state.group && state[key] !== heard[key]) tell({ shared: { [key]: state[key] } });
      delete heard[key];
    });
  }
}
