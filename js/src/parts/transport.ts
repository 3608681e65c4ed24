import type { Context } from "../context";
import { button, fill, group, h, icon, iconButton, press, segments } from "../dom";
import * as format from "../format";
import { hasSelection } from "../selection";
import { type Mode, SELECTION, VIEW } from "../store";

const MODES: [Mode, string, string][] = [
  ["original", "Original", "The sound as it is (1)"],
  ["only", "Only selection", "The selection alone (2)"],
  ["perturbed", "Perturbed", "The sound with the selection perturbed, as it was scored (3)"],
];

const SPEEDS = [2, 1, 0.5, 0.25, 0.1, 0.05];

export function transport({ store, listener }: Context): HTMLElement {
  const toggle = iconButton("play", "Play", () => listener.toggle());
  toggle.classList.add("aw-play");
  const clock = h("span.clock");
  store.watch(["playback", "audio"], ({ playback, audio }) => {
    toggle.disabled = !audio;
    fill(toggle, icon(playback === "stopped" ? "play" : "pause"));
    toggle.title = toggle.ariaLabel = playback === "stopped" ? "Play" : "Pause";
  });
  store.watch(["playhead", "playback", "spectrogram"], ({ playhead, playback, spectrogram }) => {
    const text =
      playback === "waiting" ? "loading" : format.time(playhead ?? spectrogram?.start_s ?? 0, 1);
    if (clock.textContent !== text) clock.textContent = text;
  });

  const modes = MODES.map(([mode, text, title]) => button(text, () => listener.play(mode), title));
  store.watch(["mode", ...SELECTION], (state) => {
    for (const [i, [mode]] of MODES.entries()) {
      press(modes[i], listener.mode === mode);
      modes[i].disabled = mode !== "original" && !hasSelection(state);
    }
  });
  const loop = button("Loop", () => store.update({ loop: !store.state.loop }), "Repeat (L)");
  store.watch(["loop"], (state) => press(loop, state.loop));
  const speed = h(
    "select.input.speed",
    {
      "aria-label": "Speed",
      title: "Speed. Slower is also lower, which brings ultrasound within hearing.",
      change: () => store.update({ speed: Number(speed.value) }),
    },
    ...SPEEDS.map((value) => h("option", { value }, `${value}×`)),
  );
  store.watch(["speed", "audio"], () => {
    speed.value = String(listener.speed);
  });
  return h("div.transport", {}, toggle, clock, group("What to hear", ...modes), loop, speed);
}

/** How much around the selection is played, and how loud. */
export function playOptions({ store, listener, channel }: Context): HTMLElement {
  const scope = segments(
    store,
    "scope",
    "What to play",
    [
      ["patch", "Patch", "Play the patches of the selection"],
      ["clip", "Clip", "Play all that is explained"],
    ],
    (scope) => store.update({ scope }),
  );
  scope.classList.add("aw-scope");
  const boost = button(
    "Boost",
    () => store.update({ boost: !store.state.boost }),
    "Raise a quiet selection to the level of the clip. Otherwise all modes play at one gain.",
  );
  boost.classList.add("aw-boost");
  let pending = 0;
  const showBoost = () => {
    // Measuring the selection can wait until its sound has started.
    clearTimeout(pending);
    pending = window.setTimeout(() => {
      const db = listener.boostDb();
      boost.textContent = db ? `Boost +${db} dB` : "Boost";
    }, 30);
    press(boost, store.state.boost);
  };
  store.watch(["boost", ...SELECTION, "effect", "scene", "audio"], showBoost);
  channel.addEventListener("part", showBoost, store);

  return h("div.play-options", {}, scope, boost);
}

/** Shortcuts to the usual selections. */
export function quickSelect({ store, selector }: Context): HTMLElement {
  const leaning = (text: string, side: "supporting" | "opposing") => {
    const element = button(text, () => selector.choose(selector.leaning(side)));
    store.watch(["scene", ...VIEW], () => {
      element.disabled = !selector.leaning(side).length;
    });
    return element;
  };
  const clear = button("Clear", () => selector.clear(), "Clear the selection (Esc)");
  store.watch(SELECTION, (state) => {
    clear.disabled = !hasSelection(state);
  });
  return group(
    "Select",
    leaning("All supporting", "supporting"),
    leaning("All opposing", "opposing"),
    clear,
  );
}
