// A panel's frame, ticks and axis titles, round its canvas.

import { fill, svgElement } from "./dom.js";

/** @import { Viewport } from "./viewport.js" */
/** @typedef {{left: number, right: number, top: number, bottom: number}} Margins */

const PIXELS_PER_TICK = 60;
const TICK_PIXELS = 4;

/** @param {string[]} titles @param {number} size of the font @returns {Margins} */
export function marginsFor(titles, size) {
  const room = (/** @type {number} */ ems, /** @type {string} */ title) => Math.round(size * (ems + (title ? 1.2 : 0)));
  return { left: room(2.7, titles[1]), right: 3, top: 2, bottom: room(1.5, titles[0]) };
}

export class Axes {
  node = svgElement("svg", { class: "gv-axes", "aria-hidden": "true" });

  /** @param {Viewport} viewport @param {Margins} margins @param {string[]} titles @param {number} size of the font */
  show(viewport, margins, titles, size) {
    const { range, width, height } = viewport;
    fill(this.node, [range, width, height, margins, titles], () => {
      const across = ticks(range[0], range[1], width).map(({ value, text }) => ({ at: viewport.toLeft(value), text }));
      const up = ticks(range[2], range[3], height).map(({ value, text }) => ({ at: viewport.toTop(value), text }));
      const marks = [
        ...across.map(({ at }) => `M${at},${height}v${TICK_PIXELS}`),
        ...up.map(({ at }) => `M0,${at}h${-TICK_PIXELS}`),
      ];
      const beside = `translate(${0.6 * size - margins.left},${height / 2}) rotate(-90)`;
      const whole = (/** @type {{at: number}} */ { at }) => at < width - size; // a label that the edge would not cut
      return [
        svgElement(
          "g",
          { transform: `translate(${margins.left},${margins.top})`, "font-size": 0.85 * size },
          svgElement("path", { d: `M-0.5,-0.5H${width + 0.5}V${height + 0.5}H-0.5Z${marks.join("")}` }),
          ...across.filter(whole).map(({ at, text }) => svgElement("text", { x: at, y: height + 0.85 * size }, text)),
          ...up.map(({ at, text }) => svgElement("text", { class: "gv-end", x: -6, y: Math.max(at, size / 3) }, text)),
          svgElement("text", { x: width / 2, y: height + 2 * size }, titles[0]),
          svgElement("text", { transform: beside }, titles[1]),
        ),
      ];
    });
  }
}

/** At multiples of 1, 2 or 5 times a power of ten. @param {number} low @param {number} high @param {number} pixels */
function ticks(low, high, pixels) {
  const roughGap = (high - low) / Math.max(4.5, pixels / PIXELS_PER_TICK);
  const power = 10 ** Math.floor(Math.log10(roughGap));
  const gap = power * ([1, 2, 5].find((multiple) => multiple * power >= roughGap) ?? 10);
  const first = Math.ceil(low / gap);
  return Array.from({ length: Math.floor(high / gap) - first + 1 }, (_, place) => {
    const value = Number(((first + place) * gap).toPrecision(12));
    const text = gap >= 1e4 || gap < 1e-4 ? value.toExponential().replace("+", "") : String(value);
    return { value, text: value ? text.replace("-", "−") : "0" };
  });
}
