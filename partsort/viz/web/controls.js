// The viewer's elements, and what the user's gestures mean. Names from files are only ever text.

import { orbited, panned, zoomed } from "./camera.js";
import { clamp } from "./maths.js";

const { document } = globalThis;

const HELP = "Drag to orbit, right-drag to pan, scroll to zoom, double-click to go back.";

export function make(tag, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function makeButton(parent, className, name) {
  return make("button", parent, { className, title: name, ariaLabel: name });
}

function makeSwitch(parent, text, title) {
  const label = make("label", parent, { title });
  const box = make("input", label, { type: "checkbox" });
  label.append(text);
  return box;
}

export class Controls {
  // `on` has a function for each thing that the user can do.
  constructor(parent, on) {
    const root = (this.root = make("div", parent, { className: "partsort", ariaBusy: "true" }));
    const stage = (this.stage = make("div", root, { className: "stage" }));
    this.canvas = make("canvas", stage, { title: HELP });
    this.captions = make("div", stage, { className: "captions" });
    this.message = make("div", stage, { className: "message", role: "status" });

    const bar = make("div", root, { className: "bar" });
    this.timeline = make("div", bar, { className: "timeline", hidden: true });
    this.play = makeButton(this.timeline, "play", "Play");
    this.scrub = make("input", this.timeline, { type: "range", min: 0, ariaLabel: "frame" });
    this.label = make("span", this.timeline, { className: "label" });
    this.legend = make("div", bar, { className: "legend", hidden: true });
    const tools = make("div", bar, { className: "tools" });
    this.tremble = makeSwitch(tools, "tremble", "Shake the camera by less than a pixel");
    this.pops = makeSwitch(tools, "show pops", "Light the pixels that the new order changed");
    const fullScreen = makeButton(tools, "full-screen", "Full screen");
    fullScreen.hidden = !document.fullscreenEnabled;

    fullScreen.onclick = () =>
      root.matches(":fullscreen") ? document.exitFullscreen() : root.requestFullscreen();
    this.play.onclick = on.playOrPause;
    this.scrub.oninput = () => on.scrub(this.scrub.valueAsNumber);
    this.tremble.onchange = on.tremble;
    this.pops.onchange = on.showPops;
    this.canvas.ondblclick = on.goBack;
    this.listenForMoves(on.moveCamera);
  }

  listenForMoves(moveCamera) {
    const { canvas } = this;
    let last;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      last = event;
    };
    canvas.onpointermove = (event) => {
      if (!canvas.hasPointerCapture(event.pointerId) || event.pointerId !== last.pointerId) return;
      const across = (event.clientX - last.clientX) / canvas.clientHeight;
      const down = (event.clientY - last.clientY) / canvas.clientHeight;
      last = event;
      const pans = event.shiftKey || event.buttons > 1;
      moveCamera((camera) => (pans ? panned : orbited)(camera, across, down));
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      moveCamera((camera) => zoomed(camera, Math.exp(clamp(event.deltaY, -200, 200) / 800)));
    };
    canvas.oncontextmenu = (event) => {
      event.preventDefault();
      event.stopPropagation(); // or JupyterLab opens its own
    };
  }

  setSource({ panes, legend }, frameCount) {
    this.scrub.max = frameCount - 1;
    this.timeline.hidden = frameCount < 2;
    this.root.style.setProperty("--panes", panes.length);
    this.captions.replaceChildren();
    this.figures = panes.map(({ name }) => {
      const caption = make("div", this.captions);
      make("b", caption, { textContent: name });
      return make("span", caption);
    });
    this.legend.replaceChildren();
    this.legend.hidden = !legend;
    if (!legend) return;
    make("b", this.legend, { textContent: legend.column });
    make("span", this.legend, { textContent: legend.low });
    make("div", this.legend).style.background = `linear-gradient(to right, ${legend.colors})`;
    make("span", this.legend, { textContent: legend.high });
  }

  setFrame(index, number) {
    this.scrub.value = index;
    this.label.textContent = `frame ${Number(number.toPrecision(10))}`;
  }

  setPlaying(isPlaying) {
    this.play.className = isPlaying ? "pause" : "play";
    this.play.title = this.play.ariaLabel = isPlaying ? "Pause" : "Play";
  }

  setFigures(pane, facts, error) {
    this.figures[pane].className = error ? "error" : "";
    this.figures[pane].textContent = error ?? facts.join(" · ");
  }

  say(text) {
    this.message.textContent = text;
  }

  // Gives the canvas the pixels that it covers, and returns the size of one pane.
  fitCanvas() {
    const { canvas, stage } = this;
    const count = this.figures.length;
    const scale = Math.min(globalThis.devicePixelRatio, 2);
    const width = Math.max(Math.round((stage.clientWidth * scale) / count), 16);
    const height = Math.max(Math.round(stage.clientHeight * scale), 16);
    if (canvas.width !== width * count) canvas.width = width * count;
    if (canvas.height !== height) canvas.height = height;
    return [width, height];
  }
}
