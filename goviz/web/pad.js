// The pad that a probe is drawn on, with a mouse, a pen or a finger.

import { clamp, element } from "./dom.js";

/** @typedef {[number, number][]} Stroke in the pad's own pixels */

const SIDE = 336;
const PEN = 22;

export class Pad {
  /** @type {Stroke[]} */
  strokes = [];
  /** @type {number | null} a second finger, or a palm, does not draw */
  #pointer = null;

  /** @param {(isDone: boolean) => void} onDraw called as a stroke grows, and when it ends */
  constructor(onDraw) {
    this.onDraw = onDraw;
    this.node = element("canvas", {
      className: "gv-pad",
      width: SIDE,
      height: SIDE,
      role: "img",
      ariaLabel: "Drawing pad",
    });
    this.context = /** @type {CanvasRenderingContext2D} */ (this.node.getContext("2d"));
    this.node.onpointerdown = (event) => this.#press(event);
    this.node.onpointermove = (event) => this.#draw(event);
    this.node.onpointerup = this.node.onpointercancel = (event) => this.#lift(event);
    this.clear();
  }

  clear() {
    this.strokes = [];
    this.context.clearRect(0, 0, SIDE, SIDE);
  }

  /** In place of a drawing. @param {HTMLImageElement} image */
  show(image) {
    this.clear();
    this.context.imageSmoothingEnabled = false;
    this.context.drawImage(image, 0, 0, SIDE, SIDE);
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (event.button || this.#pointer !== null) return;
    if (!this.strokes.length) this.clear();
    this.#pointer = event.pointerId;
    this.node.setPointerCapture(event.pointerId);
    this.strokes.push([]);
    this.#draw(event);
  }

  /** @param {PointerEvent} event */
  #draw({ pointerId, clientX, clientY }) {
    const stroke = this.strokes.at(-1);
    if (pointerId !== this.#pointer || !stroke) return;
    const { left, top, width } = this.node.getBoundingClientRect();
    const [x, y] = [clientX - left, clientY - top].map((pixels) => clamp((pixels * SIDE) / width, 0, SIDE));
    const { context } = this;
    context.beginPath();
    context.moveTo(...(stroke.at(-1) ?? [x - 0.1, y]));
    context.lineTo(x, y);
    context.strokeStyle = "white";
    context.lineWidth = PEN;
    context.lineCap = "round";
    context.stroke();
    stroke.push([x, y]);
    this.onDraw(false);
  }

  /** @param {PointerEvent} event */
  #lift({ pointerId }) {
    if (pointerId !== this.#pointer) return;
    this.#pointer = null;
    this.onDraw(true);
  }
}
