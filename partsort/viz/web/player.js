// The controls. It asks a link for one answer at a time, and always for the newest state, so a slow
// kernel has no queue. _feed.py describes the answers.

import { aimed, orbited, panned, zoomed } from "./camera.js";
import { clamp } from "./maths.js";
import { Painter } from "./painter.js";

const { document, requestAnimationFrame, ResizeObserver } = globalThis;

const MAX_PANE_WIDTH = 640;
const RECENT_POPS = 24;
const NO_DRAWS = { list: new Uint32Array(0), words: 1 };

function make(tag, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// The draws whose rows are in `rows`, under their numbers there. A missing one is -1.
function renumbered({ list, words }, rows) {
  const kept = new Uint32Array(list.length);
  let length = 0;
  for (let i = 0; i < list.length; i += words) {
    if (rows[list[i]] < 0) continue;
    kept[length++] = rows[list[i]];
    for (let word = 1; word < words; word++) kept[length++] = list[i + word];
  }
  return { list: kept.subarray(0, length), words };
}

export class Player {
  // `link.ask(request)` promises {header, buffers}. `link.isLive` is whether a kernel answers.
  constructor(parent, link) {
    this.link = link;
    this.wanted = { epoch: -1, index: 0, camera: null };
    this.build(parent);
    this.gl = this.canvas.getContext("webgl2", { antialias: false, preserveDrawingBuffer: true });
    if (!this.gl) {
      this.say("This browser has no WebGL2, which the viewer needs. viz.render draws without it.");
      return;
    }
    this.listen();
    this.resizes = new ResizeObserver(() => requestAnimationFrame(() => this.resize()));
    this.resizes.observe(this.root);
    this.refresh();
  }

  build(parent) {
    const root = (this.root = make("div", parent, { className: "partsort" }));
    const stage = make("div", root, { className: "stage" });
    this.canvas = make("canvas", stage, { width: 480, height: 360 });
    this.canvas.title = "Drag to orbit, or with Shift to pan. Double-click to go back.";
    this.message = make("div", stage, { className: "message", role: "status" });
    this.captions = make("div", root, { className: "captions" });
    const bar = make("div", root, { className: "bar" });
    this.play = make("button", bar, { textContent: "Play" });
    this.scrub = make("input", bar, { type: "range", min: 0, value: 0, ariaLabel: "frame" });
    this.label = make("span", bar, { className: "label" });
    [this.tremble, this.pops] = ["tremble", "show pops"].map((text) => {
      const label = make("label", bar);
      const box = make("input", label, { type: "checkbox" });
      label.append(text);
      return box;
    });
    this.tremble.parentNode.hidden = !this.link.isLive;
  }

  listen() {
    const { canvas } = this;
    const move = (change) => {
      const camera = this.wanted.camera ?? this.shown?.untrembled ?? this.shown?.camera;
      if (camera) this.want({ camera: change(aimed(camera, this.setup)) });
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.pointer = event;
    };
    canvas.onpointermove = (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) return;
      const [across, down] = ["clientX", "clientY"].map(
        (axis) => (event[axis] - this.pointer[axis]) / canvas.clientHeight,
      );
      this.pointer = event;
      move((own) => (event.shiftKey ? panned : orbited)(own, across, down));
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      move((own) => zoomed(own, Math.exp(clamp(event.deltaY, -200, 200) / 800)));
    };
    canvas.ondblclick = () => this.want({ camera: null });
    this.scrub.oninput = () => this.want({ index: this.scrub.valueAsNumber });
    this.pops.onchange = () => this.draw();
    this.tremble.onchange = () => this.want({});
    this.play.onclick = () => {
      this.isPlaying = !this.isPlaying;
      this.play.textContent = this.isPlaying ? "Pause" : "Play";
      this.want({});
    };
    canvas.addEventListener("webglcontextlost", (event) => {
      if (this.isClosed) return;
      event.preventDefault(); // or it would never come back
      this.painter = this.shown = null;
      this.say("The browser took the WebGL context away. If it does not return, show this again.");
    });
    canvas.addEventListener("webglcontextrestored", () => this.refresh());
  }

  say(text) {
    this.message.textContent = text;
  }

  want(changes) {
    Object.assign(this.wanted, changes);
    this.refresh();
  }

  async refresh() {
    this.isStale = true;
    if (this.isBusy || !this.gl) return;
    this.isBusy = true;
    this.root.ariaBusy = "true";
    clearTimeout(this.timer);
    const start = performance.now();
    try {
      while (this.isStale && !this.gl.isContextLost()) await this.fetch();
      if (this.isPlaying || this.tremble.checked) {
        // Every frame is shown, however late, since a pop is a change between neighbours.
        const wait = 1000 / this.setup.fps - (performance.now() - start);
        const next = () => (this.wanted.index + (this.isPlaying ? 1 : 0)) % this.setup.frames;
        if (this.shown) this.timer = setTimeout(() => this.want({ index: next() }), wait);
      }
    } catch (error) {
      this.say(error.message);
    }
    this.isBusy = false;
    this.root.ariaBusy = "false";
  }

  async fetch() {
    this.isStale = false;
    const request = { ...this.wanted, tremble: this.tremble.checked, has: this.shown?.cloud };
    const slow = setTimeout(() => this.say("Waiting for the kernel…"), 2000);
    const { header, buffers } = await this.link.ask(request);
    clearTimeout(slow);
    if (this.gl.isContextLost()) return;
    if (header.setup) this.adopt(header.setup);
    if (header.error) {
      this.shown = null;
      this.say(header.error);
    } else if (header.cloud === this.shown?.cloud || buffers.places) this.take(header, buffers);
    else this.isStale = true; // the context was lost meanwhile, and the cloud with it
  }

  adopt(setup) {
    this.setup = setup;
    this.wanted = { epoch: setup.epoch, index: setup.index, camera: setup.camera };
    this.scrub.max = setup.frames - 1;
    for (const control of [this.play, this.scrub, this.label]) control.hidden = setup.frames < 2;
    this.captions.replaceChildren();
    this.panes = setup.panes.map((name) => {
      const caption = make("div", this.captions);
      make("b", caption, { textContent: name });
      return { line: make("span", caption), pops: [] };
    });
    this.fit();
  }

  take(header, buffers) {
    const last = this.shown;
    this.painter ??= new Painter(this.gl);
    if (header.cloud !== last?.cloud) this.painter.setCloud(buffers);
    // Where the last cloud's rows are now, and which of the new rows are among them.
    const rows = last && header.follows === last.cloud ? new Int32Array(buffers.rows) : null;
    const survivors = rows && new Int32Array(header.count).fill(-1);
    rows?.forEach((row) => row >= 0 && (survivors[row] = row));
    const orders = header.panes.map(({ words, error }, i) => {
      const order = error ? NO_DRAWS : { list: new Uint32Array(buffers[`order ${i}`]), words };
      const before = error || last?.panes[i]?.error ? null : last?.orders[i]?.order;
      if (!before || header.cloud === last.cloud) return { order, before };
      return rows
        ? { order, shared: renumbered(order, survivors), before: renumbered(before, rows) }
        : { order };
    });
    this.shown = { ...header, orders };
    if (!this.isStale) this.scrub.value = header.index;
    this.label.textContent = `frame ${header.frame}`;
    this.say(header.count ? (header.note ?? "") : "There are no particles in this frame.");
    this.draw(true);
  }

  // Returns whether the canvas changed its size.
  fit() {
    const count = this.panes.length;
    const width = clamp(Math.floor(this.root.clientWidth / count) || 320, 64, MAX_PANE_WIDTH);
    const scale = Math.min(globalThis.devicePixelRatio, 2);
    const size = [Math.round(width * scale), Math.round(width * scale * 0.75)];
    this.root.style.setProperty("--width", `${width * count}px`);
    if (this.canvas.width === size[0] * count && this.size?.[0] === size[0]) return false;
    [this.canvas.width, this.canvas.height, this.size] = [size[0] * count, size[1], size];
    return true;
  }

  resize() {
    if (this.panes && this.fit()) this.draw();
  }

  draw(isNew = false) {
    if (!this.shown) return;
    const { camera, count, orders, origin } = this.shown;
    const view = { camera, origin, background: this.setup.background, size: this.size };
    this.shown.panes.forEach(({ ms, error }, i) => {
      const pop = this.painter.paint(i * this.size[0], view, orders[i], this.pops.checked);
      const pane = this.panes[i];
      if (isNew) pane.pops = pop === null ? [] : [pop, ...pane.pops].slice(0, RECENT_POPS);
      const { list, words } = orders[i].order;
      const facts = [`${count.toLocaleString("en")} particle${count === 1 ? "" : "s"}`];
      if (list.length !== count * words)
        facts.push(`${(list.length / words).toLocaleString("en")} draws`);
      facts.push(`sort ${ms.toFixed(2)} ms`);
      if (pop !== null) facts.push(`pop ${pop}, lately ${Math.max(...pane.pops)}`);
      pane.line.className = error ? "error" : "";
      pane.line.textContent = error ?? facts.join(" · ");
    });
  }

  close() {
    this.isClosed = true;
    clearTimeout(this.timer);
    this.resizes?.disconnect();
    this.gl?.getExtension("WEBGL_lose_context")?.loseContext(); // which frees all that it holds
    this.painter = this.shown = null;
    this.root.remove();
  }
}
