// The points, stamped straight into the canvas's pixels, which is ten times as fast as 10,000 calls of arc().

import { clamp } from "./dom.js";

/** @import { Drawing } from "./paint.js" */

const OPACITY = 0.8;
const FAINT_SHARE = 0.22; // of a dot's own colour, against the paper's, where others must stand out
const SMALLEST_RADIUS = 1.3;
const LARGEST_RADIUS = 3.6;
const CHANNELS = 4;

/** @param {CanvasRenderingContext2D} context @param {Drawing} drawing */
export function paintDots(context, { scene, lefts, tops, rows, standsOut, viewport, ratio, theme }) {
  const pixels = context.getImageData(0, 0, context.canvas.width, context.canvas.height);
  const { data, width, height } = pixels;
  // More points get smaller dots, so that a cloud covers about as much of the panel.
  const radius = ratio * clamp((0.17 * viewport.side) / rows.length ** 0.43, SMALLEST_RADIUS, LARGEST_RADIUS);
  const reach = Math.ceil(radius);
  const { offsets, opacities } = disc(radius, width);
  const paper = channelsOf(context, theme.paper);
  const colors = scene.colors.map((color) => channelsOf(context, color));
  const faint = colors.map((color) => color.map((part, k) => FAINT_SHARE * part + (1 - FAINT_SHARE) * paper[k]));

  for (const inFront of [false, true]) {
    for (const row of rows) {
      if (standsOut(row) !== inFront) continue;
      const x = Math.round(lefts[row] * ratio);
      const y = Math.round(tops[row] * ratio);
      if (!(x >= reach && y >= reach && x < width - reach && y < height - reach)) continue;
      const [red, green, blue] = (inFront ? colors : faint)[scene.labels[row]];
      for (let k = 0; k < offsets.length; k++) {
        const at = CHANNELS * (y * width + x) + offsets[k];
        data[at] += (red - data[at]) * opacities[k];
        data[at + 1] += (green - data[at + 1]) * opacities[k];
        data[at + 2] += (blue - data[at + 2]) * opacities[k];
      }
    }
  }
  context.putImageData(pixels, 0, 0);
}

/**
 * The pixels of an antialiased disc: how far each lies from its middle in the canvas's bytes, and its opacity.
 * @param {number} radius @param {number} width of the canvas
 */
function disc(radius, width) {
  const reach = Math.ceil(radius);
  const offsets = [];
  const opacities = [];
  for (let down = -reach; down <= reach; down++) {
    for (let right = -reach; right <= reach; right++) {
      const cover = Math.min(1, radius + 0.5 - Math.hypot(right, down));
      if (cover <= 0) continue;
      offsets.push(CHANNELS * (down * width + right));
      opacities.push(OPACITY * cover);
    }
  }
  return { offsets, opacities };
}

/** Red, green and blue. A canvas gives any opaque colour back as #rrggbb. @param {CanvasRenderingContext2D} context @param {string} color */
function channelsOf(context, color) {
  context.fillStyle = color;
  const hex = String(context.fillStyle);
  return [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));
}
