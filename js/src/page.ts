import { bytes, same } from "./arrays";
import { Channel } from "./channel";
import type { Effect, FeatureId, Model, Packed, Part, Sheet, Snapshot } from "./protocol";
import { Scene } from "./scene";
import { includes } from "./selection";
import { mount } from "./view";

interface PageData {
  traits: Record<string, unknown> & { _sheet: Sheet; _snapshot: Snapshot };
  /** Each cell's level when its own feature is perturbed. */
  perturbed: Packed;
}

function read(id: string): unknown {
  return JSON.parse(document.getElementById(id)?.textContent ?? "null");
}

/** What a kernel would say about a selection, short of the scores, which need the model. */
function effectOf(scene: Scene, perturbed: Packed, selected: FeatureId[]): Effect {
  const [levels, changed] = [scene.levels.slice(), bytes(perturbed)];
  for (const { index, columns } of scene.sheet.patches) {
    const chosen = selected.filter(([patch]) => patch === index);
    for (let row = 0; chosen.length && row < scene.bands; row++) {
      for (let i = row * scene.frames + columns[0]; i < row * scene.frames + columns[1]; i++) {
        if (includes(chosen, [index, scene.featureMap[i]])) levels[i] = changed[i];
      }
    }
  }
  return {
    request: scene.snapshot?.request ?? 0,
    selected,
    box: null,
    top: null,
    patches: [],
    mean: null,
    cells: null,
    p_kept: null,
    column: 0,
    levels: { ...perturbed, data: new DataView(levels.buffer) },
    part: null,
    message: "",
  };
}

/** The Explorer in an exported page, where a plain object stands in for the kernel. */
export function page(el: HTMLElement): void {
  const { traits, perturbed } = read("data") as PageData;
  const events = new EventTarget();
  const scene = new Scene(traits._sheet, traits._snapshot);
  const model: Model = {
    get: (name) => traits[name],
    set(name, value) {
      traits[name] = value;
      events.dispatchEvent(new Event(`change:${name}`));
    },
    save_changes() {
      const selected = traits.selected as FeatureId[];
      if (same(selected, (traits._effect as Effect | null)?.selected)) return;
      model.set("_effect", effectOf(scene, perturbed, selected));
    },
    on: (event, callback) => events.addEventListener(event, callback as () => void),
    off: (event, callback) => events.removeEventListener(event, callback as () => void),
    send() {},
  };
  model.save_changes();
  mount(el, model, new Channel(model, (key) => read(`part-${key}`) as Part | null));
}
