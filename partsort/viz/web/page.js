// A link to the answers that are saved in the page: those of the frames, and then any from other
// sides of a cloud that stands still.

import { dot } from "./maths.js";
import { Player } from "./player.js";

const { document, requestAnimationFrame } = globalThis;

const setup = JSON.parse(document.getElementById("setup").textContent);
const answers = [...document.querySelectorAll("script.answer")].map((script) => ({
  header: JSON.parse(script.dataset.header),
  script,
}));

function decoded({ header, script }) {
  const parts = script.textContent.split(",").map((text) => {
    const letters = atob(text);
    const bytes = new Uint8Array(letters.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
    return bytes.buffer;
  });
  return Object.fromEntries(header.buffers.map((name, i) => [name, parts[i]]));
}

async function ask({ epoch, index, camera, has }) {
  await new Promise(requestAnimationFrame);
  if (epoch !== setup.epoch) index = setup.index;
  const alike = ({ header }) => dot(header.camera.forward, camera.forward);
  let saved = answers[index];
  for (const side of camera ? answers.slice(setup.frames) : [])
    if (alike(side) > alike(saved)) saved = side;
  const header = { ...saved.header, index, setup: epoch === setup.epoch ? null : setup };
  if (camera) {
    const degrees = Math.round((Math.acos(Math.min(alike(saved), 1)) * 180) / Math.PI);
    if (degrees)
      header.note = `This order was saved for a view ${degrees}° away. Double-click to go back.`;
    header.camera = camera;
  }
  const lacksCloud = has !== header.cloud && !header.buffers.includes("places");
  return { header, buffers: { ...(lacksCloud ? decoded(answers[0]) : {}), ...decoded(saved) } };
}

new Player(document.querySelector("main"), { ask, isLive: false });
