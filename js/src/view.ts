import type { Channel } from "./channel";
import type { Context } from "./context";
import { h } from "./dom";
import { LEFT, RIGHT } from "./draw/surface";
import { hearBars, keepFocus } from "./notebook";
import { faithfulness } from "./parts/faithfulness";
import { help } from "./parts/help";
import { overview } from "./parts/overview";
import { canvasBars, plot } from "./parts/plot";
import { readout } from "./parts/readout";
import { settings } from "./parts/settings";
import { spreads, topClasses } from "./parts/side";
import { source } from "./parts/source";
import { notes, status } from "./parts/status";
import { table } from "./parts/table";
import { legend, toolbar } from "./parts/toolbar";
import { quickSelect, transport } from "./parts/transport";
import { joinPeers } from "./peers";
import type { Model } from "./protocol";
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
  const context: Context = {
    root,
    store,
    channel,
    listener,
    selector: new Selector(store, listener),
  };
  const section = (name: string, ...parts: ((context: Context) => HTMLElement)[]) =>
    h(`div.${name}`, {}, ...parts.map((part) => part(context)));

  const head = section("head", source, settings, status);
  root.append(
    head,
    section("stage", toolbar, overview, plot, legend),
    canvasBars(context),
    h("div.listen", {}, section("deck", transport, quickSelect), readout(context)),
    section("side", topClasses, spreads),
    section("foot", notes, table, faithfulness, help),
  );
  el.classList.add("aw-host");
  el.append(root);
  followHost(store, root, head);
  hearBars(context);
  keepFocus(context);
  joinPeers(context);

  const close = () => {
    closing.abort();
    root.remove();
  };
  store.watch(["status"], ({ status }) => status.state === "closed" && close());
  return close;
}
