// A link to `partsort view --watch`, which has new messages whenever the scene's files change.

import { readSaved } from "./saved.js";
import { Viewer } from "./viewer.js";

const { document, DOMParser } = globalThis;

const POLL_MS = 150;

let saved;
// Stands in for a camera that the scene lacks, whose default would move with the particles.
let heldCamera;

const viewer = new Viewer(document.querySelector("main"), {
  ask: (request) => (request.serial === saved.setup.serial ? saved.ask(request) : null),
  tell() {},
});
document.querySelector(".without-scripts").remove();
const mistake = Object.assign(document.createElement("pre"), { className: "mistake", role: "alert" });
viewer.controls.stage.append(mistake);

function say(text) {
  if (mistake.textContent !== text) mistake.textContent = text; // or a selection would be lost
}

function show(next) {
  const wanted = saved ? viewer.wanted.frame : next.frame;
  const nearer = (a, b) => (Math.abs(b - wanted) < Math.abs(a - wanted) ? b : a);
  const frame = new Float64Array(next.setup.numbers.buffer).reduce(nearer);
  let { camera } = viewer.wanted;
  if (next.hasCamera && camera === heldCamera) camera = null;
  if (!next.hasCamera && !camera && viewer.setup) camera = heldCamera = viewer.wantedCamera();
  saved = next;
  viewer.addSource(next.setup);
  viewer.want({ frame, camera });
}

for (let shownVersion = 0; ; await new Promise((resolve) => setTimeout(resolve, POLL_MS))) {
  let state, messages;
  try {
    state = await (await fetch("/state")).json();
    if (state.version !== shownVersion) messages = await (await fetch("/messages")).text();
  } catch {
    say("partsort has stopped, so this page no longer follows the file.");
    break;
  }
  if (messages) show(await readSaved(new DOMParser().parseFromString(messages, "text/html")));
  shownVersion = state.version;
  say(state.mistake);
}
