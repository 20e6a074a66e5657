// The points, stamped straight into the canvas's pixels, which is ten times as fast as 10,000 calls of arc().

import { clamp } from "./dom.js";
import { isRejected, isUnknown } from "./points.js";

/** @import { Drawing } from "./paint.js" */

const OPACITY = 0.8;
const FAINT_SHARE = 0.22; // of a dot's own colour, against the paper's, where others must stand out
const REJECTED_SHARE = 0.4; // likewise, of a rejected cross's
const BEHIND_SHARE = 0.45; // likewise, on the far side in three dimensions
const SMALLEST_RADIUS = 1.3;
const LARGEST_RADIUS = 3.6;
const MARK_RADII = [2.2, 4]; // a cross or a ring needs more room than a dot
const CHANNELS = 4;

/**
 * Unknown images are crosses, grey if they are rejected. Known ones that are rejected are rings.
 * @param {CanvasRenderingContext2D} context @param {Drawing} drawing
 */
export function paintDots(context, { scene, lefts, tops, rows, standsOut, viewport, ratio, theme }) {
  const pixels = context.getImageData(0, 0, context.canvas.width, context.canvas.height);
  const { data, width, height } = pixels;
  // More points get smaller dots, so that a cloud covers about as much of the panel.
  const dotRadius = clamp((0.17 * viewport.side) / rows.length ** 0.43, SMALLEST_RADIUS, LARGEST_RADIUS);
  const markRadius = ratio * clamp(1.4 * dotRadius, MARK_RADII[0], MARK_RADII[1]);
  const reach = Math.ceil(markRadius + 1);
  const pen = 0.6 * ratio; // half of a line's width
  const dot = stamp(reach, width, (right, down) => ratio * dotRadius - Math.hypot(right, down));
  const ring = stamp(reach, width, (right, down) => pen - Math.abs(markRadius - Math.hypot(right, down)));
  const cross = stamp(reach, width, (right, down) => {
    const [across, along] = [Math.abs(Math.abs(right) - Math.abs(down)) / Math.SQRT2, Math.hypot(right, down)];
    return Math.min(0.8 * pen - across, 1.2 * markRadius - along);
  });

  const [paper, ink] = [channelsOf(context, theme.paper), channelsOf(context, theme.ink)];
  const paled = (/** @type {number[]} */ color, share = FAINT_SHARE) =>
    color.map((part, k) => share * part + (1 - share) * paper[k]);
  const colors = scene.colors.map((color, label) => (label < scene.known ? channelsOf(context, color) : ink));
  const [faint, grey] = [colors.map((color) => paled(color)), paled(ink, REJECTED_SHARE)];
  const distant = colors.map((color) => paled(color, BEHIND_SHARE));

  /** @param {number} row */
  function layerOf(row) {
    if (!standsOut(row)) return "faint";
    if (isUnknown(scene, row)) return isRejected(scene, row) ? "rejected" : "let in";
    return scene.behind?.[row] ? "behind" : "known";
  }
  /** @type {Record<ReturnType<typeof layerOf>, number[]>} from the back */
  const layers = { faint: [], behind: [], rejected: [], known: [], "let in": [] };
  for (const row of rows) layers[layerOf(row)].push(row);
  for (const [layer, members] of Object.entries(layers)) {
    const palette = layer === "faint" ? faint : layer === "behind" ? distant : colors;
    for (const row of members) {
      const x = Math.round(lefts[row] * ratio);
      const y = Math.round(tops[row] * ratio);
      if (!(x >= reach && y >= reach && x < width - reach && y < height - reach)) continue;
      const [red, green, blue] = layer === "rejected" ? grey : palette[scene.labels[row]];
      const { offsets, opacities } = isUnknown(scene, row) ? cross : isRejected(scene, row) ? ring : dot;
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
 * The pixels of an antialiased mark: how far each lies from its middle in the canvas's bytes, and its opacity.
 * @param {number} reach @param {number} width of the canvas
 * @param {(right: number, down: number) => number} depthAt how far inside the mark a pixel's middle is
 */
function stamp(reach, width, depthAt) {
  const offsets = [];
  const opacities = [];
  for (let down = -reach; down <= reach; down++) {
    for (let right = -reach; right <= reach; right++) {
      const cover = Math.min(1, depthAt(right, down) + 0.5);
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
