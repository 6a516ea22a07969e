// A link to the messages that are saved in the page.

import { readSaved } from "./saved.js";
import { Viewer } from "./viewer.js";

const { document } = globalThis;

const { setup, frame, camera, ask } = await readSaved(document);
const viewer = new Viewer(document.querySelector("main"), { ask, tell() {} });
document.querySelector(".without-scripts").remove();
viewer.want({ frame, camera });
viewer.addSource(setup);
if (document.querySelector("main.plays")) viewer.playOrPause();
