// Records every sample that reaches a speaker, and keeps the audio contexts for inspection.
(() => {
  const processor = `registerProcessor("tap", class extends AudioWorkletProcessor {
    process([[samples]]) { this.port.postMessage(samples ?? new Float32Array(128)); return true; }
  });`;
  const tap = { blocks: [], contexts: [], onSound: null };
  window.tap = tap;
  const connect = AudioNode.prototype.connect;
  window.AudioContext = class extends AudioContext {
    constructor(options) {
      super(options);
      tap.contexts.push(this);
      this.bus = this.createGain();
      // Chromium stops pulling a node whose sources have all ended, so give it one that never does.
      const silence = new ConstantSourceNode(this, { offset: 0 });
      connect.call(silence, this.bus);
      silence.start();
      this.audioWorklet.addModule(`data:text/javascript,${encodeURIComponent(processor)}`).then(() => {
        const node = new AudioWorkletNode(this, "tap", { numberOfOutputs: 0 });
        node.port.onmessage = ({ data }) => {
          if (this === tap.contexts.at(-1)) tap.blocks.push(data);
          if (data.some(Boolean)) tap.onSound?.();
        };
        connect.call(this.bus, node);
        this.tapped = true;
      }, () => {});
    }

    close() {
      this.tapped = false;
      return super.close();
    }
  };
  AudioNode.prototype.connect = function (target, ...rest) {
    if (target instanceof AudioDestinationNode) connect.call(this, this.context.bus);
    return connect.call(this, target, ...rest);
  };
})();
