import type { Context } from "../context";
import { fill, h } from "../dom";
import type { Choice } from "../protocol";
import { KEY_HELP } from "./keys";
import { MEANINGS } from "./scores";

const POINTER_HELP = [
  ["Click", "Select a sound or feature and hear it; with Shift or Ctrl, add or remove"],
  ["Double-click", "Select the whole patch"],
  ["Drag", "Score and hear any box; with Alt, pan"],
  ["Ctrl + scroll", "Zoom; with Shift instead, pan"],
  ["vs", "Beside a top class, or Shift-click it: why the class rather than that one?"],
  ["Time axis", "Click to seek"],
];

function glossary(title: string, entries: string[][]): HTMLElement {
  const pairs = entries.flatMap(([term, meaning]) => [h("dt", {}, term), h("dd", {}, meaning)]);
  return h("div", {}, h("div.caption", {}, title), h("dl", {}, ...pairs));
}

export function help({ store }: Context): HTMLElement {
  const body = h("div.help");
  const describe = (choices: Choice[]) =>
    choices.map(({ title, summary, unavailable }) => [
      title,
      unavailable ? `Unavailable. ${unavailable}` : summary,
    ]);
  store.watch(["catalog"], ({ catalog }) =>
    fill(
      body,
      glossary("Scores", Object.entries(MEANINGS)),
      glossary(
        "Methods and perturbations",
        describe([...catalog.methods, ...catalog.perturbations]),
      ),
      glossary("Pointer", POINTER_HELP),
      glossary("Keys", KEY_HELP),
    ),
  );
  return body;
}
