// The geometry sandbox: drag x and w, and see which way each loss would move x.

import { Address, parseNumber } from "./address.js";
import { inColor } from "./cards.js";
import { button, clamp, div, element, messageOf, setText, svgElement } from "./dom.js";
import { descent, EDGE, length, metricsOf, split, times } from "./forces.js";
import { Slider } from "./slider.js";

/** @import { Metric } from "./forces.js" */
/** @import { SandboxOptions, SandboxSetup as Setup, Scene } from "./protocol" */

/** @type {Record<string, number[]>} */
const KEY_MOVES = { ArrowLeft: [-0.1, 0], ArrowRight: [0.1, 0], ArrowUp: [0, 0.1], ArrowDown: [0, -0.1] };
const HANDLES = /** @type {const} */ ([
  ["w", "The class weight w"],
  ["x", "The feature x"],
]);
const FORCE_PARTS = /** @type {const} */ (["tangential", "radial"]);
const DESCENT_MS = 3000;
const ARROW_HEAD = 0.16;
const LONGEST_ARROW = 1.7;
const PLAIN_SCALE = 0.6; // an arrow's length per unit of force
const HALF_FORCE = 14; // of GO, whose arrow is half of the longest

export class Sandbox {
  /** @type {Figure[]} */
  #figures = [];

  /** @param {HTMLElement} parent @param {SandboxOptions} options @param {(inForce: Scene["settings"][]) => void} onValues */
  constructor(parent, options, onValues) {
    this.onValues = onValues;
    this.options = options;
    this.setup = options.start;
    this.problem = element("p", { className: "gv-notice gv-error", role: "alert" });
    this.row = div("gv-row");
    this.sliders = options.sliders.map((spec) => new Slider(spec, (value) => this.change({ [spec.name]: value })));
    const descend = button("Let x descend", () => this.#draw(true));
    descend.className = "gv-primary";
    const controls = div("gv-sandbox-controls", descend, ...this.sliders.map(({ node }) => node));
    controls.onchange = controls.onkeyup = () => this.keep();
    this.node = div("gv-widget gv-sandbox", this.problem, this.row, controls);
    parent.append(this.node);
    this.address = new Address(Object.keys(numbersOf(options.start)), () => this.#readAddress());
    this.#readAddress();
  }

  /** @param {Partial<Setup>} change */
  change(change) {
    this.setup = { ...this.setup, ...change };
    setText(this.problem, "");
    this.#draw(false);
  }

  /** @param {"x" | "w"} name @param {number[]} position */
  move(name, position) {
    const limit = EDGE - 0.1;
    this.change({ [name]: position.map((part) => Number(clamp(part, -limit, limit).toFixed(2))) });
  }

  /** In the address, once a gesture is over. */
  keep() {
    const start = numbersOf(this.options.start);
    const changed = Object.entries(numbersOf(this.setup)).filter(([name, value]) => value !== start[name]);
    this.address.write(Object.fromEntries(changed.map(([name, value]) => [name, [String(value)]])), "push");
  }

  remove() {
    this.address.close();
    this.node.remove();
  }

  #readAddress() {
    const { start, sliders } = this.options;
    const numbers = numbersOf(start);
    const problems = [];
    for (const [name, [text]] of Object.entries(this.address.read())) {
      const stops = sliders.find((spec) => spec.name === name)?.stops ?? [-EDGE, EDGE];
      try {
        if (text !== undefined) numbers[name] = parseNumber(name, text, stops[0], stops[stops.length - 1]);
      } catch (error) {
        problems.push(messageOf(error));
      }
    }
    const { x1, x2, w1, w2, alpha, lam } = numbers;
    this.change({ x: [x1, x2], w: [w1, w2], alpha, lam });
    setText(this.problem, problems.join(" "));
    for (const slider of this.sliders) slider.show(numbers[slider.spec.name]);
  }

  /** @param {boolean} descends */
  #draw(descends) {
    const { setup } = this;
    for (const [place, metric] of metricsOf(setup).entries()) {
      this.#figures[place] ??= new Figure(this);
      this.#figures[place].draw(metric, setup, descends);
    }
    this.onValues([{ loss: "go", alpha: setup.alpha, lam: setup.lam }]);
  }
}

/** By their names in the address. @param {Setup} setup @returns {Record<string, number>} */
const numbersOf = ({ x, w, alpha, lam }) => ({ x1: x[0], x2: x[1], w1: w[0], w2: w[1], alpha, lam });

/** One loss's picture. */
class Figure {
  /** @param {Sandbox} sandbox */
  constructor(sandbox) {
    this.sandbox = sandbox;
    this.drawing = svgElement("g");
    this.handles = HANDLES.map(([name, label]) => ({ name, node: this.#handle(name, label) }));
    const viewBox = `${-EDGE} ${-EDGE} ${2 * EDGE} ${2 * EDGE}`;
    const svg = svgElement("svg", { viewBox }, this.drawing, ...this.handles.map(({ node }) => node));
    this.title = element("b");
    this.numbers = FORCE_PARTS.map((name) => inColor(sandbox.options.force_colors[name], ""));
    sandbox.row.append(element("figure", {}, this.title, svg, element("figcaption", {}, ...this.numbers)));
  }

  /** @param {Metric} metric @param {Setup} setup @param {boolean} descends */
  draw(metric, setup, descends) {
    const { cap, force_colors } = this.sandbox.options;
    const { x, w } = setup;
    const total = metric.force(x);
    const parts = split(total, x);
    // GO's forces span a factor of a thousand. Each is squeezed by itself, so α cannot move λ's arrow.
    const drawn = (/** @type {number[]} */ force) =>
      metric.rivals.length
        ? times(LONGEST_ARROW / (length(force) + HALF_FORCE), force)
        : times(Math.min(PLAIN_SCALE, LONGEST_ARROW / length(total)), force);
    setText(this.title, metric.title);
    for (const [place, name] of FORCE_PARTS.entries())
      setText(this.numbers[place], `${name} ${parts[name].size < 0 ? "" : "+"}${parts[name].size.toFixed(2)}`);
    const path = line("gv-path");
    this.drawing.replaceChildren(
      line("gv-guide", [-EDGE, 0], [EDGE, 0]),
      line("gv-guide", [0, -EDGE], [0, EDGE]),
      svgElement("circle", { class: "gv-guide gv-dashed", r: Math.hypot(...w) }),
      line("gv-guide gv-dashed", [0, 0], x),
      ...metric.rivals.map(([cx, cy]) => svgElement("circle", { class: "gv-rival", cx, cy: -cy, r: 0.05 })),
      line("gv-weight", [0, 0], w),
      path,
      arrow("total", x, drawn(total), "currentColor"),
      ...FORCE_PARTS.map((name) => arrow(name, x, drawn(parts[name].vector), force_colors[name])),
    );
    for (const { name, node } of this.handles) node.setAttribute("transform", `translate(${at(setup[name])})`);
    if (descends) this.#walk(path, descent(x, metric, cap));
  }

  /** @param {SVGElement} path @param {number[][]} places */
  #walk(path, places) {
    const walker = this.drawing.appendChild(svgElement("circle", { class: "gv-walker", r: 0.09 }));
    const began = performance.now();
    const step = () => {
      const walked = places.slice(0, 1 + ((performance.now() - began) / DESCENT_MS) * places.length);
      path.setAttribute("points", walked.map(at).join(" "));
      walker.setAttribute("transform", `translate(${at(walked[walked.length - 1])})`);
      if (path.isConnected && walked.length < places.length) requestAnimationFrame(step);
    };
    step();
  }

  /** @param {"x" | "w"} name @param {string} label */
  #handle(name, label) {
    const { sandbox } = this;
    const attributes = { tabindex: 0, role: "button", "aria-label": `${label}: drag it, or use the arrow keys` };
    const handle = svgElement(
      "g",
      { class: `gv-handle gv-${name}`, ...attributes },
      svgElement("circle", { class: "gv-reach", r: 0.36 }), // for a finger
      svgElement("circle", { r: 0.16 }),
      svgElement("text", { transform: "scale(0.015)", y: 4 }, name),
    );
    handle.onpointerdown = (event) => handle.setPointerCapture(event.pointerId);
    // Browsers ignore touch-action on the parts of an SVG, and the rest of the picture must still scroll.
    handle.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });
    handle.onpointermove = (event) => {
      if (!handle.hasPointerCapture(event.pointerId)) return;
      const toPlane = handle.ownerSVGElement?.getScreenCTM()?.inverse();
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toPlane);
      sandbox.move(name, [x, -y]);
    };
    handle.onkeydown = (event) => {
      if (!KEY_MOVES[event.key]) return;
      event.preventDefault();
      const [[x, y], [right, up]] = [sandbox.setup[name], KEY_MOVES[event.key]];
      sandbox.move(name, [x + right, y + up]);
    };
    handle.onpointerup = handle.onkeyup = () => sandbox.keep();
    return handle;
  }
}

/** @param {number[]} point */
const at = ([x, y]) => `${x},${-y}`;

/** @param {string} kind @param {number[][]} points */
const line = (kind, ...points) => svgElement("polyline", { class: kind, points: points.map(at).join(" ") });

/** @param {string} name @param {number[]} start @param {number[]} vector @param {string} color */
function arrow(name, [x, y], [right, up], color) {
  const headShare = Math.min(ARROW_HEAD / (Math.hypot(right, up) || 1), 0.5);
  const [backX, backY] = [-right * headShare, -up * headShare];
  const tip = [x + right, y + up];
  const barb = (/** @type {number} */ side) => [
    tip[0] + backX + (side * backY) / 2,
    tip[1] + backY - (side * backX) / 2,
  ];
  const made = line(`gv-arrow gv-${name}`, [x, y], tip, barb(1), tip, barb(-1));
  made.style.stroke = color;
  return made;
}
