// Reads the messages that are saved in a page. After the setup come the answers for its frames, if
// it needs any, and then those from other sides of a cloud that stands still.

import { dot } from "./maths.js";
import { withBuffers } from "./messages.js";

async function unzipped(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function unpacked({ header, script }) {
  const parts = script.textContent.split(",").filter(Boolean);
  return withBuffers(header, await Promise.all(parts.map(unzipped)));
}

// The opening message, with an `ask` that gives the viewer its answers.
export async function readSaved(document) {
  const [first, ...answers] = [...document.querySelectorAll("script.message")].map((script) => ({
    header: JSON.parse(script.dataset.header),
    script,
  }));
  const opening = await unpacked(first);
  const { setup, sceneStrides } = opening;
  for (const stride of sceneStrides)
    for (let i = stride; i < setup.scene.length; i++) setup.scene[i] += setup.scene[i - stride];

  async function ask({ index, camera, needsCloud }) {
    const alike = ({ header }) => dot(header.camera.forward, camera.forward);
    let saved = answers[index] ?? answers[0];
    for (const side of answers.slice(setup.numbers.length / 8))
      if (alike(side) > alike(saved)) saved = side;
    const answer = await unpacked(saved);
    if (needsCloud) answer.cloud ??= (await unpacked(answers[0])).cloud;
    const degrees = Math.round((Math.acos(Math.min(alike(saved), 1)) * 180) / Math.PI);
    if (degrees && answer.orders.some(Boolean))
      answer.note = `Your function's order was saved for a view ${degrees}° away.`;
    return answer;
  }

  return { ...opening, ask };
}
