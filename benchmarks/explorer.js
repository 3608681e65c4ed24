// Stopwatches that run inside the page, so that driving the browser is not part of any figure.
window.bench = {
  find: (selector) => document.querySelector(selector),
  frame: () => new Promise(requestAnimationFrame),

  /** Milliseconds from `act` to the first painted patch, and to the whole painted result. */
  async untilPainted(act) {
    const state = () => (this.find(".aw-spectrogram")?.dataset.painted ?? "0:0").split(":");
    const [before] = state();
    const start = performance.now();
    let first;
    act();
    for (;;) {
      // A task queued from a frame's callback runs once that frame has been drawn.
      await this.frame().then(() => new Promise((resolve) => setTimeout(resolve)));
      const [request, patches, finished] = state();
      const failure = this.find(".aw-failure")?.textContent;
      if (failure) throw new Error(failure);
      if (request === before || patches === "0") continue;
      first ??= performance.now() - start;
      if (finished === "true") return [first, performance.now() - start];
    }
  },

  change(label, value) {
    return this.untilPainted(() => {
      const control = this.find(`.aw-root [aria-label="${label}"]`);
      if (label === "Class") control.click();
      control.value = value;
      for (const type of ["input", "change"]) control.dispatchEvent(new Event(type));
      control.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    });
  },

  /** Milliseconds from now until the spectrogram is drawn and its sound has come. */
  async untilPlayable() {
    const start = performance.now();
    while (!this.find(".aw-spectrogram[data-painted]") || this.find(".aw-play").disabled) await this.frame();
    return performance.now() - start;
  },

  async runCell(code) {
    panel.content.widgets[0].model.sharedModel.setSource(code);
    panel.content.activeCellIndex = 0;
    const playable = this.untilPlayable();
    const [, total] = await this.untilPainted(() => jupyterapp.commands.execute("notebook:run-cell"));
    return [await playable, total];
  },

  /** Arm before a click: `sounded` becomes the time from its release to the first rendered sample. */
  timeClick() {
    this.sounded = new Promise((resolve) => {
      const wait = ({ timeStamp }) => {
        tap.onSound = () => resolve(performance.now() - timeStamp);
      };
      addEventListener("pointerup", wait, { once: true, capture: true });
    });
  },

  async framesPerSecond(gesture, frames = 90) {
    const plot = this.find(".aw-plot");
    const { left, top, width, height } = plot.getBoundingClientRect();
    const start = await this.frame();
    let now = start;
    for (let i = 0; i < frames; i++) {
      const across = gesture === "hover" ? 0.1 + (0.8 * i) / frames : 0.5;
      const at = { clientX: left + across * width, clientY: top + ((i * 7) % height), bubbles: true };
      const deltaY = i < frames / 2 ? -6 : 6;
      if (gesture === "hover") plot.dispatchEvent(new PointerEvent("pointermove", at));
      if (gesture === "zoom") plot.dispatchEvent(new WheelEvent("wheel", { ...at, ctrlKey: true, deltaY }));
      now = await this.frame();
    }
    return (1000 * frames) / (now - start);
  },
};
