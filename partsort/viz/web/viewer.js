// Decides what to show next. It works on one picture at a time, and always on the newest frame and
// camera, so a slow order has no queue. feed.py describes setups and answers.

import { aimed, trembled } from "./camera.js";
import { Controls } from "./controls.js";
import { Painter } from "./painter.js";
import WORKER_URL from "./worker.js?url";

const { requestAnimationFrame, ResizeObserver, Worker } = globalThis;

const RECENT_POPS = 24;
const MOST_KEPT_BYTES = 500e6; // of clouds that have been seen, and of sources that wait their turn

function bytesIn(value) {
  if (ArrayBuffer.isView(value)) return value.byteLength;
  const parts = typeof value === "object" && value ? Object.values(value) : [];
  return parts.reduce((sum, part) => sum + bytesIn(part), 0);
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const keyOf = (index, { eye, forward, up, fov_y_deg, ortho_height, shift }) =>
  JSON.stringify([index, eye, forward, up, fov_y_deg, ortho_height, shift]);

export class Viewer {
  // `link.ask(request)` promises an answer, or null if the source has changed meanwhile.
  // `link.tell(changes)` hears of the frame and camera that the user chooses.
  constructor(parent, link) {
    this.link = link;
    this.wanted = { frame: 0, camera: null }; // with no camera, the source's own is used
    this.waitingSources = [];
    this.controls = new Controls(parent, {
      scrub: (index) => this.choose({ frame: this.numbers[index] }),
      moveCamera: (move) => this.setup && this.choose({ camera: move(this.wantedCamera()) }),
      goBack: () => this.choose({ camera: null }),
      playOrPause: () => this.playOrPause(),
      tremble: () => this.refresh(),
      showPops: () => this.draw(),
    });
    const { canvas, stage } = this.controls;
    this.gl = canvas.getContext("webgl2", { antialias: false, preserveDrawingBuffer: true });
    if (!this.gl || !globalThis.WebAssembly) {
      const lacked = this.gl ? "WebAssembly" : "WebGL2";
      this.controls.say(`This browser has no ${lacked}, which the viewer needs.`);
      this.isClosed = true;
      return;
    }
    this.worker = new Worker(WORKER_URL, { type: "module" });
    this.resizes = new ResizeObserver(() => requestAnimationFrame(() => this.draw()));
    this.resizes.observe(stage);
    this.outliveLostContexts(canvas);
  }

  outliveLostContexts(canvas) {
    canvas.addEventListener("webglcontextlost", (event) => {
      if (this.isClosed) return;
      event.preventDefault(); // or it would never come back
      this.painter = null;
      this.controls.say("The browser took the WebGL context. If it is not back, show this again.");
    });
    canvas.addEventListener("webglcontextrestored", () => this.draw());
  }

  // ---- What is wanted ----

  // Each source is shown once, at the frame and camera of its `answer`, however fast they come.
  // One with no answer is shown as is wanted, and takes the place of those that wait.
  addSource(setup, answer) {
    if (!answer) this.waitingSources = [];
    const waiting = this.waitingSources;
    waiting.push({ setup, answer });
    while (waiting.length > 1 && bytesIn(waiting) > MOST_KEPT_BYTES) waiting.shift();
    this.refresh();
  }

  want(changes) {
    Object.assign(this.wanted, changes);
    this.refresh();
  }

  choose(changes) {
    this.want(changes);
    this.link.tell(changes);
  }

  wantedIndex() {
    return Math.max(this.numbers.indexOf(this.wanted.frame), 0);
  }

  wantedCamera() {
    const { cameras } = this.setup;
    return aimed(this.wanted.camera ?? cameras[this.wantedIndex()] ?? cameras[0], this.setup);
  }

  playOrPause() {
    this.isPlaying = !this.isPlaying;
    this.controls.setPlaying(this.isPlaying);
    this.refresh();
  }

  // ---- Getting it ----

  async refresh() {
    this.isStale = true;
    if (this.isBusy || this.isClosed) return;
    this.isBusy = true;
    this.controls.root.ariaBusy = "true";
    clearTimeout(this.timer);
    const start = performance.now();
    while ((this.isStale || this.waitingSources.length) && !this.isClosed) {
      try {
        await (this.waitingSources.length ? this.openNextSource() : this.showWhatIsWanted());
      } catch (error) {
        this.shown = null;
        this.controls.say(error.message);
      }
    }
    if (this.shown) this.planNextFrame(performance.now() - start);
    this.isBusy = false;
    this.controls.root.ariaBusy = "false";
  }

  // Every frame is shown, however late, since a pop is a change between neighbours.
  planNextFrame(spentMs) {
    if (!this.isPlaying && !this.controls.tremble.checked) return;
    const next = () => this.numbers[(this.wantedIndex() + 1) % this.numbers.length];
    const step = () => (this.isPlaying ? this.choose({ frame: next() }) : this.refresh());
    this.timer = setTimeout(step, 1000 / this.setup.fps - spentMs);
  }

  callWorker(name, request) {
    return new Promise((resolve, reject) => {
      this.worker.onmessage = ({ data }) =>
        data.result ? resolve(data.result) : reject(new Error(data.error));
      this.worker.onerror = () => reject(new Error("This page may not start the viewer's worker."));
      this.worker.postMessage([name, request]);
    });
  }

  async openNextSource() {
    const { setup, answer } = this.waitingSources.shift();
    this.setup = null; // if this one fails, the worker has lost the last one too
    const mostSide = this.gl.getParameter(this.gl.MAX_TEXTURE_SIZE) ?? 2048; // null if it is lost
    const { scene, panes } = setup;
    const looks = await this.callWorker("open", { scene, panes, mostSide });
    this.setup = setup;
    this.style = { ...looks, background: setup.background };
    this.numbers = new Float64Array(setup.numbers.buffer);
    this.keptClouds = new Map();
    this.keptBytes = 0;
    this.recentPops ??= setup.panes.map(() => []);
    this.shown = null;
    this.controls.setSource(setup, this.numbers.length);
    this.isStale = true;
    if (answer) await this.show(answer.index, answer.camera, answer);
    else await this.showWhatIsWanted();
    // The browser must show this source before the next one is drawn over it.
    if (this.waitingSources.length) await new Promise(requestAnimationFrame);
  }

  cloudIndex(index) {
    return this.setup.isStill ? 0 : index;
  }

  async showWhatIsWanted() {
    this.isStale = false;
    if (!this.setup) return;
    const index = this.wantedIndex();
    const steady = this.wantedCamera();
    const camera = this.controls.tremble.checked ? trembled(steady) : steady;
    if (this.shown?.key === keyOf(index, camera)) return;

    const hasFunction = this.setup.panes.some(({ order }) => !order);
    const isOnShow = this.shown?.cloudIndex === this.cloudIndex(index);
    // A function sorts the kernel's table, which a source may make anew for each call.
    const kept = hasFunction ? null : this.keptClouds.get(this.cloudIndex(index));
    const needsCloud = !this.setup.times && !isOnShow && !kept;
    let answer = { cloud: kept };
    if (needsCloud || hasFunction) {
      const slow = setTimeout(() => this.controls.say("Waiting for the kernel…"), 2000);
      answer = await this.link.ask({ serial: this.setup.serial, index, camera, needsCloud });
      clearTimeout(slow);
    }
    if (answer) await this.show(index, camera, answer);
  }

  keepCloud(cloudIndex, cloud) {
    if (this.keptClouds.has(cloudIndex) || this.keptBytes > MOST_KEPT_BYTES) return;
    this.keptClouds.set(cloudIndex, cloud);
    this.keptBytes += bytesIn(cloud);
  }

  async show(index, camera, answer) {
    if (!this.isStale || !this.shown) this.controls.setFrame(index, this.numbers[index]);
    if (answer.error) throw new Error(answer.error);
    const cloudIndex = this.cloudIndex(index);
    const isNew = cloudIndex !== this.shown?.cloudIndex;
    const request = { camera, given: answer.orders ?? [] };
    if (isNew && this.setup.times) {
      request.timeUs = new BigInt64Array(this.setup.times.buffer)[index];
    } else if (isNew) {
      request.newCloud = { ...answer.cloud, shapes: null };
      this.keepCloud(cloudIndex, answer.cloud);
    }
    const { sprites, count, panes } = await this.callWorker("show", request);
    const newCloud = sprites ? { sprites, origin: [0, 0, 0] } : answer.cloud;
    const cloud = isNew ? newCloud : this.shown.cloud;
    const note = count ? (answer.note ?? "") : "There are no particles in this frame.";
    this.shown = { key: keyOf(index, camera), cloudIndex, cloud, camera, count, panes, note };
    this.draw(true);
  }

  // ---- Drawing it ----

  draw(isNewOrder = false) {
    if (!this.shown || this.gl.isContextLost()) return;
    const { controls, recentPops } = this;
    const { camera, cloud, count, panes, note } = this.shown;
    this.painter ??= new Painter(this.gl);
    controls.pops.parentNode.hidden = !this.painter.measuresPops;
    const view = { camera, cloud, style: this.style, size: controls.fitCanvas() };
    panes.forEach((pane, i) => {
      const pop = this.painter.paint(i * view.size[0], view, pane, controls.pops.checked);
      if (isNewOrder) recentPops[i] = [pop ?? 0, ...recentPops[i]].slice(0, RECENT_POPS);
      const drawCount = pane.order.length / 3;
      const facts = [counted(count, "particle")];
      if (drawCount !== count) facts.push(counted(drawCount, "draw"));
      facts.push(`sort ${pane.ms?.toFixed(1)} ms`);
      if (pop !== null) facts.push(`pop ${pop}, lately ${Math.max(pop, ...recentPops[i])}`);
      controls.setFigures(i, facts, pane.error);
    });
    controls.say(note);
  }

  close() {
    this.isClosed = true;
    clearTimeout(this.timer);
    this.resizes?.disconnect();
    this.worker?.terminate();
    this.gl?.getExtension("WEBGL_lose_context")?.loseContext(); // which frees all that it holds
    this.painter = this.shown = this.keptClouds = null;
    this.controls.root.remove();
  }
}
