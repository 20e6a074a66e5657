// The geometry sandbox: drag x and w, and the server says which way each loss would move x.

import { element, oneAtATime, setText } from "./dom.js";
import { address, get } from "./source.js";

const KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const DESCENT_MS = 3000;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const at = ([x, y]) => `${x},${-y}`;
const line = (kind, ...points) => shape("polyline", { class: kind, points: points.map(at).join(" ") });

function arrow(kind, [x, y], [right, up], color) {
  const length = Math.hypot(right, up) || 1;
  const [backX, backY] = [right, up].map((part) => (-part / length) * Math.min(0.16, length / 2));
  const tip = [x + right, y + up];
  const barb = (side) => [tip[0] + backX + (side * backY) / 2, tip[1] + backY - (side * backX) / 2];
  return Object.assign(line(kind, [x, y], tip, barb(1), tip, barb(-1)), { style: `stroke:${color}` });
}

export class Sandbox {
  constructor(parent, onMoved) {
    Object.assign(this, { onMoved, panels: [] });
    this.row = element("div.gv-row");
    const descend = element("button", { onclick: () => this.update({ descend: 1 }) }, "Let x descend");
    this.node = element("div.gv-sandbox", {}, this.row, descend);
    parent.append(this.node);
    this.redraw = oneAtATime(async () => {
      const { x, w, alpha, lam, descend } = this.state;
      const { panels } = await (await get(address("sandbox", { x, w, alpha, lam, descend }))).json();
      for (const [place, panel] of panels.entries()) {
        this.panels[place] ??= this.addPanel();
        this.draw(this.panels[place], panel, x, w);
      }
    });
  }

  configure(options) {
    this.options = options;
    const { x, w, alpha, lam } = options;
    if (alpha !== this.state?.alpha || lam !== this.state.lam)
      this.update({ x, w, descend: 0, ...this.state, alpha, lam });
  }

  update(change) {
    this.state = { ...this.state, ...change };
    this.redraw();
  }

  move(name, position) {
    const limit = this.options.edge - 0.1;
    this.update({ [name]: position.map((part) => +Math.max(-limit, Math.min(limit, part)).toFixed(2)), descend: 0 });
  }

  addPanel() {
    const { edge, forceColors } = this.options;
    const drawing = shape("g", {});
    const svg = shape("svg", { viewBox: `${-edge} ${-edge} ${2 * edge} ${2 * edge}` }, drawing);
    const handles = {};
    for (const [name, label] of [
      ["w", "The class weight w"],
      ["x", "The feature x"],
    ]) {
      const attributes = {
        class: `gv-handle gv-${name}`,
        tabindex: 0,
        role: "button",
        "aria-label": `${label}: drag it, or use the arrow keys`,
      };
      const handle = shape(
        "g",
        attributes,
        shape("circle", { r: 0.16 }),
        shape("text", { transform: "scale(0.015)", y: 4 }, name),
      );
      handle.onpointerdown = (event) => handle.setPointerCapture(event.pointerId);
      handle.onpointermove = (event) => {
        const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
        if (handle.hasPointerCapture(event.pointerId)) this.move(name, [x, -y]);
      };
      handle.onkeydown = (event) => {
        if (!KEYS[event.key]) return;
        event.preventDefault();
        this.move(
          name,
          this.state[name].map((part, axis) => part + 0.1 * KEYS[event.key][axis]),
        );
      };
      handle.onpointerup = handle.onkeyup = () => this.onMoved({ x: this.state.x, w: this.state.w });
      handles[name] = svg.appendChild(handle);
    }
    const title = element("b");
    const numbers = Object.fromEntries(
      ["tangential", "radial"].map((name) => [name, element("b", { style: `color:${forceColors[name]}` })]),
    );
    this.row.append(element("figure", {}, title, svg, element("figcaption", {}, ...Object.values(numbers))));
    return { title, drawing, handles, numbers };
  }

  draw({ title, drawing, handles, numbers }, panel, x, w) {
    const { edge, forceColors } = this.options;
    setText(title, panel.title);
    for (const name in numbers) setText(numbers[name], `${name} ${panel.numbers[name]}`);
    const path = line("gv-path", ...panel.path);
    drawing.replaceChildren(
      line("gv-guide", [-edge, 0], [edge, 0]),
      line("gv-guide", [0, -edge], [0, edge]),
      shape("circle", { class: "gv-guide gv-dashed", r: Math.hypot(...w) }),
      line("gv-guide gv-dashed", [0, 0], x),
      ...panel.rivals.map(([cx, cy]) => shape("circle", { class: "gv-rival", cx, cy: -cy, r: 0.05 })),
      line("gv-weight", [0, 0], w),
      path,
      arrow("gv-arrow gv-total", x, panel.arrows.total, "currentColor"),
      ...["tangential", "radial"].map((name) => arrow("gv-arrow", x, panel.arrows[name], forceColors[name])),
    );
    handles.x.setAttribute("transform", `translate(${at(x)})`);
    handles.w.setAttribute("transform", `translate(${at(w)})`);
    if (!panel.path.length) return;
    const walker = drawing.appendChild(shape("circle", { class: "gv-walker", r: 0.09 }));
    const began = performance.now();
    const walk = (now) => {
      const walked = panel.path.slice(0, 1 + Math.max(0, ((now - began) / DESCENT_MS) * panel.path.length));
      path.setAttribute("points", walked.map(at).join(" "));
      walker.setAttribute("transform", `translate(${at(walked.at(-1))})`);
      if (path.isConnected && walked.length < panel.path.length) requestAnimationFrame(walk);
    };
    walk(began);
  }

  remove() {
    this.node.remove();
  }
}
