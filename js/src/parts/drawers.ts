import type { Context } from "../context";
import { button, h } from "../dom";
import { faithfulness } from "./faithfulness";
import { help } from "./help";
import { robustness } from "./robustness";
import { table } from "./table";

/** What is looked at now and then, one at a time. A drawer hears "toggle" when it is opened. */
export function drawers(context: Context): HTMLElement {
  const { has_kernel, has_model } = context.store.state.catalog;
  const offered: [string, (context: Context) => HTMLElement, boolean][] = [
    ["Feature table", table, true],
    ["Does it survive the real world?", robustness, has_model],
    ["Is this map faithful?", faithfulness, has_kernel],
    ["What the scores mean, and the keys", help, true],
  ];
  const all = offered
    .filter(([, , shown]) => shown)
    .map(([title, part]) => {
      const body = part(context);
      const tab = button(title, () => open(body.hidden ? body : null));
      return { tab, body };
    });
  const open = (chosen: HTMLElement | null) => {
    for (const { tab, body } of all) {
      body.hidden = body !== chosen;
      tab.setAttribute("aria-expanded", String(body === chosen));
    }
    chosen?.dispatchEvent(new Event("toggle"));
  };
  open(null);
  const tabs = h("div.tabs", {}, ...all.map(({ tab }) => tab));
  return h("div.drawers", {}, tabs, ...all.map(({ body }) => body));
}
