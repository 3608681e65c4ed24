import type { Context } from "./context";
import type { Range } from "./protocol";

const EVENT = "aebano-peer";

interface News {
  from: HTMLElement;
  group: string;
  started?: boolean;
  view_range?: Range;
  playhead?: number | null;
}

/** One Explorer on a page plays at a time, and those of a group share their view and playhead. */
export function joinPeers({ root, store, listener }: Context): void {
  let heard = store.state.playhead;
  const tell = (news: Partial<News>) => {
    const detail = { from: root, group: store.state.group, ...news };
    dispatchEvent(new CustomEvent(EVENT, { detail }));
  };
  const hear = (event: Event) => {
    const { from, group, started, view_range, playhead } = (event as CustomEvent<News>).detail;
    if (from === root) return;
    if (started) listener.pause();
    if (!group || group !== store.state.group) return;
    if (view_range) store.slide({ view_range });
    if (playhead === undefined) return;
    heard = playhead;
    // A pane that is playing follows a seek in another.
    if (playhead !== null && store.state.playback === "playing") listener.seek(playhead);
    else store.update({ playhead });
  };
  addEventListener(EVENT, hear, store);
  store.onMove = (view_range) => tell({ view_range });
  store.watch(["playback", "playhead"], ({ playback, playhead }) => {
    const moved = playhead !== heard;
    heard = playhead;
    if (playback === "playing" || moved) tell({ started: playback === "playing", playhead });
  });
}
