// A link to the kernel, for anywidget. A widget may be on show in several places at once.

import { withBuffers } from "./messages.js";
import { Sliders } from "./sliders.js";
import { Viewer } from "./viewer.js";

// Copies, since a part need not be aligned in its message.
const unpacked = (header, parts) =>
  withBuffers(
    header,
    parts.map((part) => new Uint8Array(part.buffer, part.byteOffset, part.byteLength).slice()),
  );

function withTextures({ scene, texturesAt, ...setup }, { buffer, byteOffset, byteLength }) {
  const whole = new Uint8Array(scene.length + byteLength);
  whole.set(scene.subarray(0, texturesAt));
  whole.set(new Uint8Array(buffer, byteOffset, byteLength), texturesAt);
  whole.set(scene.subarray(texturesAt), texturesAt + byteLength);
  return { ...setup, scene: whole };
}

function render({ model, el }) {
  const view = Math.random().toString(36);
  let asked = { number: 0, resolve() {} };
  const viewer = new Viewer(el, {
    ask: (request) =>
      new Promise((resolve) => {
        asked = { number: asked.number + 1, resolve };
        model.send({ ...request, view, number: asked.number });
      }),
    tell({ frame, camera }) {
      if (frame !== undefined) model.set("frame", frame);
      if (camera !== undefined) model.set("_lens", camera);
      model.save_changes();
    },
  });
  const send = (request) => model.send(request);
  const sliders = model.get("_sliders") && new Sliders(viewer.controls.root, send);
  const wantModel = () => viewer.want({ frame: model.get("frame"), camera: model.get("_lens") });
  const listeners = {
    "change:frame": wantModel,
    "change:_lens": wantModel,
    "change:_opening"() {
      const { header, parts } = model.get("_opening");
      const { setup, answer } = unpacked(header, parts);
      viewer.addSource(withTextures(setup, model.get("_textures")), sliders ? null : answer);
      asked.resolve(null); // a kernel that is busy making sources would not answer
    },
    "change:_sliders"() {
      sliders?.build(model.get("_sliders"));
      listeners["change:_tuning"]();
    },
    "change:_tuning": () => sliders?.update(model.get("_tuning")),
    "msg:custom"(header, parts) {
      if (header.view === view && header.number === asked.number)
        asked.resolve(unpacked(header, parts).answer);
    },
  };
  for (const [event, listener] of Object.entries(listeners)) model.on(event, listener);
  wantModel();
  listeners["change:_opening"]();
  listeners["change:_sliders"]();
  return () => {
    for (const [event, listener] of Object.entries(listeners)) model.off(event, listener);
    viewer.close();
  };
}

export default { render };
