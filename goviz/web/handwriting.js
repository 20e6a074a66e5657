// A drawing, laid out as MNIST's digits were: light on black, scaled into 20 parts of 28, and centred by mass.

import { clamp, element } from "./dom.js";

/** @import { Stroke } from "./pad.js" */

const BOX_SHARE = 20 / 28;
const PEN_SHARE = 2.6 / 20; // of the box: MNIST's median stroke

/**
 * The pen is as wide as the drawing's size asks, wherever and however small it was drawn.
 * @param {Stroke[]} strokes @param {number} side in pixels
 * @returns {string} a PNG, in base64
 */
export function pictureOf(strokes, side) {
  const [across, down] = [0, 1].map((axis) => strokes.flat().map((place) => place[axis]));
  const corner = [Math.min(...across), Math.min(...down)];
  const spans = [Math.max(...across) - corner[0], Math.max(...down) - corner[1]];
  if (!(Math.max(...spans) > 0)) throw new Error("The drawing is empty. Draw a line, not only a dot.");
  const box = BOX_SHARE * side;
  const pen = PEN_SHARE * box;
  const scale = (box - pen) / Math.max(...spans);

  const canvas = element("canvas", { width: side, height: side });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
  /** @param {number} left @param {number} top */
  function drawAt(left, top) {
    context.fillRect(0, 0, side, side);
    context.beginPath();
    for (const stroke of strokes) {
      const places = stroke.map(([x, y]) => [left + scale * (x - corner[0]), top + scale * (y - corner[1])]);
      context.moveTo(places[0][0] - 0.01, places[0][1]); // or a lone dot would leave no mark
      for (const [x, y] of places) context.lineTo(x, y);
    }
    Object.assign(context, { strokeStyle: "white", lineWidth: pen, lineCap: "round", lineJoin: "round" }).stroke();
  }

  drawAt(pen / 2, pen / 2);
  // By whole pixels, as in MNIST, whose centres of mass lie about pixel 14.
  const [left, top] = centreOfMass(context.getImageData(0, 0, side, side)).map((centre, axis) =>
    clamp(Math.round(side / 2 - centre), 0, Math.floor(side - pen - scale * spans[axis])),
  );
  drawAt(left + pen / 2, top + pen / 2);
  return canvas.toDataURL().split(",")[1];
}

/** Across and down. @param {ImageData} image */
function centreOfMass({ data, width }) {
  let [mass, across, down] = [0, 0, 0];
  for (let pixel = 0; 4 * pixel < data.length; pixel++) {
    const ink = data[4 * pixel];
    mass += ink;
    across += ink * (pixel % width);
    down += ink * Math.floor(pixel / width);
  }
  return [across / mass, down / mass];
}
