// What the pointer, the wheel and the keyboard do on a panel.

import { clamp, setAttributes, svgElement } from "./dom.js";

/** @import { Panel } from "./panel.js" */
/** @import { Viewport } from "./viewport.js" */

const REACH_PIXELS = { mouse: 14, touch: 24 }; // within which a point is meant
const CLICK_PIXELS = 5; // a pointer that moves less has clicked
const WHEEL_PIXELS_PER_DOUBLING = 250;
const DEGREES_PER_PIXEL = 0.5;
/** @type {Record<string, number[]>} with Shift, as if dragged by so many pixels */
const TURNING_KEYS = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] };

export class Gestures {
  /** @type {{path: number[][], viewport: Viewport, turn: number[], moved: boolean} | null} */
  #drag = null;

  /** @param {Panel} panel */
  constructor(panel) {
    this.panel = panel;
    this.state = panel.state;
    this.outline = svgElement("path");
    this.node = svgElement("svg", { class: "gv-outline", "aria-hidden": "true" }, this.outline);
    const { canvas } = panel;
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = (event) => this.#release(event);
    canvas.onpointercancel = () => this.#endDrag();
    canvas.onpointerleave = () => panel.onHover(null, null);
    canvas.ondblclick = () => this.state.setZoom(panel.place, null, "push");
    canvas.onkeydown = (event) => this.#stepThroughPoints(event);
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (event.button || !this.panel.drawing) return;
    this.#drag = {
      path: [pixelOf(event)],
      viewport: this.panel.drawing.viewport,
      turn: this.state.view.turn,
      moved: false,
    };
    this.panel.canvas.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const drag = this.#drag;
    const [left, top] = pixelOf(event);
    this.panel.onHover(drag || event.pointerType === "touch" ? null : this.#nearest(event), event);
    if (!drag) return;
    const [startLeft, startTop] = drag.path[0];
    drag.path.push([left, top]);
    drag.moved ||= Math.hypot(left - startLeft, top - startTop) > CLICK_PIXELS;
    if (!drag.moved) return;
    if (this.state.tool === "pan")
      this.state.setZoom(this.panel.place, drag.viewport.moved(left - startLeft, top - startTop), "later");
    else if (this.state.tool === "turn") this.#turn(drag.turn, left - startLeft, top - startTop);
    else if (this.state.tool === "lasso") setAttributes(this.outline, { d: `M${drag.path.join("L")}Z` });
    else setAttributes(this.outline, { d: `M${startLeft},${startTop}H${left}V${top}H${startLeft}Z` });
  }

  /** @param {PointerEvent} event */
  #release(event) {
    const { state, panel } = this;
    const drag = this.#drag;
    this.#endDrag();
    if (!drag || !panel.drawing) return;
    if (!drag.moved) {
      const id = this.#nearest(event);
      if (id !== null) state.setView({ focus: id });
    } else if (state.tool === "pan" || state.tool === "turn") state.setView({});
    else if (state.tool === "lasso") state.select(this.#inside(drag.path));
    else state.setZoom(panel.place, panel.drawing.viewport.between(drag.path[0], pixelOf(event)), "push");
  }

  /** The near side follows the pointer. @param {number[]} from @param {number} right @param {number} down */
  #turn([azimuth, elevation], right, down) {
    const [across, up] = [azimuth - right * DEGREES_PER_PIXEL, elevation + down * DEGREES_PER_PIXEL].map(Math.round);
    this.state.setView({ turn: [across % 360, clamp(up, -90, 90)] }, "later");
  }

  #endDrag() {
    this.#drag = null;
    setAttributes(this.outline, { d: false });
  }

  /** The wheel scrolls the page. With Ctrl, or as a touchpad's pinch, it zooms. @param {WheelEvent} event */
  #wheel(event) {
    if (!event.ctrlKey || !this.panel.drawing) return;
    event.preventDefault();
    const factor = 2 ** (event.deltaY / WHEEL_PIXELS_PER_DOUBLING);
    this.state.setZoom(this.panel.place, this.panel.viewport().scaled(factor, pixelOf(event)), "later");
    this.state.pushWhenAtRest();
  }

  /** Left and right go through a class's points, and up and down through the classes. @param {KeyboardEvent} event */
  #stepThroughPoints(event) {
    if (!event.key.startsWith("Arrow") || !this.panel.drawing?.rows.length) return;
    event.preventDefault();
    if (event.shiftKey && this.state.canTurn) {
      const [right, down] = TURNING_KEYS[event.key];
      this.#turn(this.state.view.turn, right, down);
      return this.state.pushWhenAtRest();
    }
    const { scene, rows } = this.panel.drawing;
    const forwards = event.key === "ArrowRight" || event.key === "ArrowDown";
    const byClass = rows.toSorted((first, second) => scene.labels[first] - scene.labels[second]);
    if (!forwards) byClass.reverse();
    const place = byClass.findIndex((row) => scene.ids[row] === this.state.view.focus);
    const leavesClass = place >= 0 && (event.key === "ArrowUp" || event.key === "ArrowDown");
    const next = byClass
      .slice(place + 1)
      .find((row) => !leavesClass || scene.labels[row] !== scene.labels[byClass[place]]);
    this.state.setView({ focus: scene.ids[next ?? byClass[0]] }, place < 0 ? "push" : "replace");
  }

  /** The id of the point under the pointer. An image lies on top of the dots. @param {PointerEvent} event */
  #nearest(event) {
    if (!this.panel.drawing) return null;
    const { scene, rows, lefts, tops, thumbnails } = this.panel.drawing;
    const [left, top] = pixelOf(event);
    const pictured = thumbnails.find(
      ({ row, side }) => Math.max(Math.abs(lefts[row] - left), Math.abs(tops[row] - top)) < side / 2,
    );
    if (pictured) return scene.ids[pictured.row];
    let nearest = null;
    let least = REACH_PIXELS[event.pointerType === "touch" ? "touch" : "mouse"];
    for (const row of rows) {
      const distance = Math.hypot(lefts[row] - left, tops[row] - top);
      if (distance < least) [nearest, least] = [scene.ids[row], distance];
    }
    return nearest;
  }

  /** @param {number[][]} path */
  #inside(path) {
    if (!this.panel.drawing) return [];
    const { scene, rows, lefts, tops, ratio } = this.panel.drawing;
    const lasso = new Path2D(`M${path.join("L")}Z`);
    const within = rows.filter((row) => this.panel.context.isPointInPath(lasso, lefts[row] * ratio, tops[row] * ratio));
    return within.map((row) => scene.ids[row]);
  }
}

/** @param {MouseEvent} event */
function pixelOf({ clientX, clientY, currentTarget }) {
  const { left, top } = /** @type {Element} */ (currentTarget).getBoundingClientRect();
  return [clientX - left, clientY - top];
}
