import { Channel } from "./channel";
import type { Model } from "./protocol";
import { mount } from "./view";

export { page } from "./page";

/** anywidget calls this once for each model, and `render` once for each view of it. */
export default () => {
  let channel: Channel;
  return {
    initialize({ model }: { model: Model }) {
      channel = new Channel(model);
      return () => channel.clear();
    },
    render: ({ model, el }: { model: Model; el: HTMLElement }) => mount(el, model, channel),
  };
};
