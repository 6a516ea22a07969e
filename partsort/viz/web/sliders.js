// The panel of sliders that `tune` adds to a viewer. One request is on its way at a time, and the
// moves that are made meanwhile are merged into the next. So a slow kernel has no queue.

import { make } from "./controls.js";

const MOST_IN_OPEN_GROUPS = 12;

export class Sliders {
  // `send` takes a request, whose reply comes to `update`.
  constructor(root, send) {
    this.send = send;
    this.next = { moves: {}, saves: false };
    root.classList.add("tuned");
    const panel = make("div", root, { className: "sliders" });
    this.list = make("div", panel, { className: "list" });
    const foot = make("div", panel, { className: "foot" });
    this.note = make("span", foot, { role: "status" });
    const title = "Write the scene as tuned to a new file";
    make("button", foot, { textContent: "Save scene", title }).onclick = () => {
      this.next.saves = true;
      this.sendNext();
    };
  }

  build(sliders) {
    this.list.replaceChildren();
    this.inputs = new Map();
    this.next.moves = {};
    const groups = new Map();
    const isOneGroup = sliders.every(({ group }) => group === sliders[0].group);
    for (const slider of sliders) {
      if (!groups.has(slider.group)) {
        const open = sliders.length <= MOST_IN_OPEN_GROUPS || isOneGroup;
        groups.set(slider.group, make("details", this.list, { open }));
        make("summary", groups.get(slider.group), { textContent: slider.group });
      }
      this.addRow(groups.get(slider.group), slider);
    }
  }

  addRow(group, { name, label, meaning, start, min, max, step }) {
    const row = make("div", group);
    make("span", row, { textContent: label, title: `${name}: ${meaning}` });
    const title = `Double-click to go back to ${start}`;
    const range = make("input", row, { type: "range", min, max, step, title, ariaLabel: name });
    const box = make("input", row, { type: "number", step: "any", ariaLabel: `value of ${name}` });
    const move = (setting) => {
      if (!Number.isFinite(setting)) return;
      range.value = box.value = this.next.moves[name] = setting;
      this.sendNext();
    };
    range.oninput = () => move(range.valueAsNumber);
    range.ondblclick = () => move(start);
    box.onchange = () => move(box.valueAsNumber);
    this.inputs.set(name, [range, box]);
  }

  sendNext() {
    if (this.awaited || !(this.next.saves || Object.keys(this.next.moves).length)) return;
    this.awaited = Math.random().toString(36);
    this.send({ ...this.next, request: this.awaited });
    this.sentMoves = this.next.moves;
    this.next = { moves: {}, saves: false };
  }

  // A refused setting stays beside its reason, until another move succeeds.
  update({ settings, request, note = "", isError }) {
    if (request === this.awaited) this.awaited = this.sentMoves = null;
    Object.assign(this.note, { textContent: note, className: isError ? "error" : "" });
    const unanswered = { ...this.sentMoves, ...this.next.moves };
    for (const [name, inputs] of this.inputs) {
      if (name in unanswered || (isError && inputs[1].value)) continue;
      for (const input of inputs) input.value = settings[name];
    }
    this.sendNext();
  }
}
