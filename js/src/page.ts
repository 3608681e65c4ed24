import { bytes, same } from "./arrays";
import { Channel } from "./channel";
import type { Effect, FeatureId, Model, Packed, Part, Snapshot, Spectrogram } from "./protocol";
import { numberOf, patchOf, Scene } from "./scene";
import { mount } from "./view";

interface PageData {
  traits: Record<string, unknown> & { _spectrogram: Spectrogram; _snapshot: Snapshot };
  /** Each cell's level when its own feature is perturbed. */
  perturbed: Packed;
  /** An answer that says nothing, to fill in. */
  blank: Effect;
}

function read(id: string): unknown {
  return JSON.parse(document.getElementById(id)?.textContent ?? "null");
}

/** The spectrogram with some features perturbed. */
function levelsOf(scene: Scene, perturbed: Packed, selected: FeatureId[]): Packed {
  const [levels, changed] = [scene.levels.slice(), bytes(perturbed)];
  for (const { index, columns } of scene.spectrogram.patches) {
    const chosen = selected.filter((id) => (patchOf(id) ?? index) === index).map(numberOf);
    for (let row = 0; chosen.length && row < scene.bands; row++) {
      for (let i = row * scene.frames + columns[0]; i < row * scene.frames + columns[1]; i++) {
        if (chosen.includes(scene.featureMap[i])) levels[i] = changed[i];
      }
    }
  }
  return { ...perturbed, data: new DataView(levels.buffer) };
}

/** The Explorer in an exported page, where a plain object stands in for the kernel. */
export function page(el: HTMLElement): void {
  const { traits, perturbed, blank } = read("data") as PageData;
  const events = new EventTarget();
  const scene = new Scene(traits._spectrogram, traits._snapshot);
  const model: Model = {
    get: (name) => traits[name],
    set(name, value) {
      traits[name] = value;
      events.dispatchEvent(new Event(`change:${name}`));
    },
    save_changes() {
      const selected = traits.selected as FeatureId[];
      if (same(selected, (traits._effect as Effect | null)?.selected)) return;
      model.set("_effect", { ...blank, selected, levels: levelsOf(scene, perturbed, selected) });
    },
    on: (event, callback) => events.addEventListener(event, callback as () => void),
    off: (event, callback) => events.removeEventListener(event, callback as () => void),
    send() {},
  };
  model.save_changes();
  mount(el, model, new Channel(model, (key) => read(`part-${key}`) as Part | null));
}
