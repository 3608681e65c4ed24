import type { Channel } from "./channel";
import type { Selector } from "./selection";
import type { Listener } from "./sound/listener";
import type { Store } from "./store";

/** What every part of a view is built from. */
export interface Context {
  root: HTMLElement;
  store: Store;
  channel: Channel;
  listener: Listener;
  selector: Selector;
}
