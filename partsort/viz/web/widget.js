// A link to the kernel, for anywidget. A widget may be on show in several places at once.

import { Player } from "./player.js";

function render({ model, el }) {
  const view = Math.random().toString(36);
  let answer = null;
  const ask = (request) =>
    new Promise((resolve) => {
      answer = resolve;
      model.send({ ...request, view });
    });
  function hear(header, parts) {
    if (header.changed) player.refresh();
    if (header.view !== view) return;
    // Copied, since a part need not be aligned in its message.
    const own = parts.map((p) => p.buffer.slice(p.byteOffset, p.byteOffset + p.byteLength));
    const buffers = Object.fromEntries(header.buffers.map((name, i) => [name, own[i]]));
    answer({ header, buffers });
  }
  model.on("msg:custom", hear);
  const player = new Player(el, { ask, isLive: true });
  return () => {
    model.off("msg:custom", hear);
    player.close();
  };
}

export default { render };
