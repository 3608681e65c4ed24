import type { Channel } from "./channel";
import type { Context } from "./context";
import { h } from "./dom";
import { LEFT, RIGHT } from "./draw/surface";
import { comeIntoView, keepFocus } from "./notebook";
import { featureBars } from "./parts/bars";
import { drawers } from "./parts/drawers";
import { followKeys } from "./parts/keys";
import { overview } from "./parts/overview";
import { plot } from "./parts/plot";
import { readout } from "./parts/readout";
import { settings } from "./parts/settings";
import { spreads, topClasses } from "./parts/side";
import { sounds } from "./parts/sounds";
import { actions, source } from "./parts/source";
import { notes, status } from "./parts/status";
import { toolbar } from "./parts/toolbar";
import { playOptions, quickSelect, transport } from "./parts/transport";
import { joinPeers } from "./peers";
import { type Model, SHARED } from "./protocol";
import { Selector } from "./selection";
import { Listener } from "./sound/listener";
import { Store } from "./store";
import { followHost } from "./theme";

/** Build one Explorer in `el`. Returns the function that takes it down. */
export function mount(el: HTMLElement, model: Model, channel: Channel): () => void {
  const closing = new AbortController();
  const store = new Store(model, closing.signal);
  const listener = new Listener(store, channel);
  // The attribute and the handler keep the notebook's own shortcuts from firing.
  const root = h("div.root", {
    "data-lm-suppress-shortcuts": "true",
    keydown: (event: Event) => event.stopPropagation(),
  });
  root.style.setProperty("--aw-left", `${LEFT}px`);
  root.style.setProperty("--aw-right", `${RIGHT}px`);
  root.style.setProperty("--aw-sound-rows", String(SHARED.sound_rows));
  const context: Context = {
    root,
    store,
    channel,
    listener,
    selector: new Selector(store, listener),
  };
  const section = (name: string, ...parts: ((context: Context) => HTMLElement)[]) =>
    h(`div.${name}`, {}, ...parts.map((part) => part(context)));

  const head = section("head", source, actions, settings, status);
  root.append(
    head,
    section("stage", overview, plot),
    featureBars(context),
    toolbar(context),
    topClasses(context),
    sounds(context),
    spreads(context),
    section("deck", transport, quickSelect),
    section("result", readout, playOptions),
    section("foot", notes, drawers),
  );
  store.watch(["scene", "title", "method"], ({ scene, title, method }) => {
    root.classList.toggle("aw-by-sounds", scene?.snapshot ? scene.bySounds : method === "sounds");
    root.classList.toggle("aw-pane", Boolean(title));
  });
  el.classList.add("aw-host");
  el.append(root);
  followHost(store, root, head);
  followKeys(context);
  keepFocus(context);
  comeIntoView(context);
  joinPeers(context);

  const close = () => {
    closing.abort();
    root.remove();
  };
  store.watch(["status"], ({ status }) => status.state === "closed" && close());
  return close;
}
