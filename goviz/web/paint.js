// Draws a scene on a canvas, from the back to the front. Lengths are in CSS pixels.

import { clamp } from "./dom.js";
import { paintDots } from "./dots.js";
import { isMistake } from "./points.js";
import { paintTags, shortened } from "./tags.js";

/** @import { Theme } from "./dom.js" */
/** @import { Arrows, Scene, Shape, StageView, Tag } from "./protocol" */
/** @import { Landed } from "./state.js" */
/** @import { Thumbnail } from "./thumbnails.js" */
/** @import { Viewport } from "./viewport.js" */

/**
 * @typedef {object} Drawing a scene at one instant of its glide, with all else that decides how it looks
 * @property {Scene} scene
 * @property {StageView} view
 * @property {Viewport} viewport
 * @property {Theme} theme
 * @property {number} ratio the canvas's pixels to a CSS pixel
 * @property {Float32Array} lefts by row
 * @property {Float32Array} tops by row
 * @property {number[]} rows those that are shown
 * @property {(row: number) => boolean} standsOut
 * @property {Tag[]} tags
 * @property {Thumbnail[]} thumbnails
 * @property {number[][]} trail where the pinned point has been
 * @property {number[]} ringed rows
 * @property {Landed | null} probe
 * @property {{at: number[], image: HTMLImageElement, label: string} | null} marked
 * @property {Record<string, string>} forceColors
 */

/** @type {Partial<Record<Shape["style"], number[]>>} */
const DASHES = { ray: [2, 5], ring: [7, 4] };
/** @type {Partial<Record<Shape["style"], number>>} */
const FILL_OPACITIES = { region: 0.075, band: 0.17, accepted: 0.16 };
const FORCE_PARTS = ["radial", "tangential"]; // in the order of an arrow's vectors
const ACCEPTED = "#4353d8"; // as in stage.css and palette.py
const RING_RADIUS = 7;
const SHORTEST_ARROW = 2;
const PROBE_SIDES = [26, 48]; // of its image

/** @param {CanvasRenderingContext2D} context @param {Drawing} drawing */
export function paint(context, drawing) {
  const { scene, view, viewport, theme, ratio } = drawing;
  const isOnTop = (/** @type {Shape} */ { style }) => ["center", "ring", "boundary", "wire"].includes(style);
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.lineJoin = "round";
  context.fillStyle = theme.paper;
  context.fillRect(0, 0, viewport.width + 1, viewport.height + 1);

  const shapes = [...(view.regions ? scene.regions : []), ...scene.shapes];
  for (const shape of shapes) if (!isOnTop(shape)) paintShape(context, shape, drawing);
  paintDots(context, drawing);
  for (const shape of shapes) if (isOnTop(shape)) paintShape(context, shape, drawing);
  if (scene.arrows && !scene.focus && !drawing.probe && view.term !== "off")
    paintArrows(context, scene.arrows, viewport.side < 300 ? 1 : 1.6, drawing);
  paintThumbnails(context, drawing);
  paintTags(context, drawing);
  if (scene.focus) paintTrail(context, scene.focus.row, drawing);
  if (scene.arrows && scene.focus) paintArrows(context, scene.arrows, 4, drawing);
  for (const row of drawing.ringed) paintRing(context, row, drawing);
  const { marked, probe } = drawing;
  if (marked) paintProbe(context, { ...marked, prediction: marked.label, path: [], arrows: null }, drawing);
  if (probe) paintProbe(context, probe, drawing);
}

/** @param {CanvasRenderingContext2D} context @param {Shape} shape @param {Drawing} drawing */
function paintShape(context, { style, label, path }, { scene, viewport, theme }) {
  if (style === "center") {
    const radius = clamp(viewport.side / 60, 3.5, 7);
    return paintDiamond(context, viewport.toLeft(path[0]), viewport.toTop(path[1]), radius, theme);
  }
  context.save();
  context.beginPath();
  let penIsUp = true;
  for (let k = 0; k < path.length; k += 2) {
    const [left, top] = [viewport.toLeft(path[k]), viewport.toTop(path[k + 1])];
    if (penIsUp) context.moveTo(left, top);
    else context.lineTo(left, top);
    penIsUp = Number.isNaN(left);
  }
  context.fillStyle = context.strokeStyle =
    style === "accepted" ? ACCEPTED : label === null ? theme.ink : scene.colors[label];
  context.globalAlpha = FILL_OPACITIES[style] ?? (style === "wire" ? 0.4 : 0.85);
  context.lineWidth = style === "wire" ? 1 : 1.5;
  context.setLineDash(DASHES[style] ?? []);
  if (style in FILL_OPACITIES) context.fill("evenodd");
  else context.stroke();
  context.restore();
}

/** @param {CanvasRenderingContext2D} context @param {number} left @param {number} top @param {number} radius @param {Theme} theme */
function paintDiamond(context, left, top, radius, theme) {
  context.beginPath();
  context.moveTo(left, top - radius);
  context.lineTo(left + radius, top);
  context.lineTo(left, top + radius);
  context.lineTo(left - radius, top);
  context.closePath();
  context.fillStyle = theme.paper;
  context.fill();
  stroke(context, theme.ink, radius / 3.5);
}

/** @param {CanvasRenderingContext2D} context @param {Drawing} drawing */
function paintThumbnails(context, { scene, lefts, tops, thumbnails }) {
  for (const { row, image, side } of thumbnails) {
    if (!image.naturalWidth) continue; // it is still on its way
    const [left, top] = [lefts[row] - side / 2, tops[row] - side / 2];
    context.fillStyle = scene.colors[scene.labels[row]];
    context.fillRect(left, top, side, side);
    context.drawImage(image, left + 2, top + 2, side - 4, side - 4);
  }
}

/** @param {CanvasRenderingContext2D} context @param {Arrows} arrows @param {number} width @param {Drawing} drawing */
function paintArrows(context, { rows, vectors }, width, { scene, view, lefts, tops, viewport, theme, forceColors }) {
  for (const [part, name] of FORCE_PARTS.entries()) {
    context.beginPath();
    for (const [place, row] of rows.entries()) {
      if (view.mistakes && !scene.focus && !isMistake(scene, row)) continue;
      const [right, up] = vectors.subarray(2 * (place * FORCE_PARTS.length + part));
      traceArrow(context, [lefts[row], tops[row]], [right * viewport.side, -up * viewport.side], 3.5 * width);
    }
    if (scene.focus) strokeWithHalo(context, forceColors[name], width, theme);
    else stroke(context, forceColors[name], width);
  }
}

/** @param {CanvasRenderingContext2D} context @param {number[]} start @param {number[]} vector @param {number} head */
function traceArrow(context, [left, top], [right, down], head) {
  const length = Math.hypot(right, down);
  if (length < SHORTEST_ARROW) return;
  const [tipLeft, tipTop] = [left + right, top + down];
  const headShare = Math.min(head / length, 0.6);
  const [backRight, backDown] = [-right * headShare, -down * headShare];
  context.moveTo(left, top);
  context.lineTo(tipLeft, tipTop);
  context.moveTo(tipLeft + backRight + backDown / 2, tipTop + backDown - backRight / 2);
  context.lineTo(tipLeft, tipTop);
  context.lineTo(tipLeft + backRight - backDown / 2, tipTop + backDown + backRight / 2);
}

/** Unrolled, a path leaves at one side and comes back at the other. @param {Scene} scene @param {number} from @param {number} to */
const wraps = (scene, from, to) => !scene.axes.equal && Math.abs(to - from) > 180;

/** It fades towards the past. @param {CanvasRenderingContext2D} context @param {number} row @param {Drawing} drawing */
function paintTrail(context, row, { scene, trail, lefts, tops, viewport, theme }) {
  const places = [...trail.map(([x, y]) => [viewport.toLeft(x), viewport.toTop(y)]), [lefts[row], tops[row]]];
  const xs = [...trail.map(([x]) => x), scene.xy[2 * row]];
  for (let k = 1; k < places.length; k++) {
    if (wraps(scene, xs[k - 1], xs[k])) continue;
    context.globalAlpha = 0.2 + (0.65 * k) / places.length;
    context.beginPath();
    context.moveTo(places[k - 1][0], places[k - 1][1]);
    context.lineTo(places[k][0], places[k][1]);
    stroke(context, theme.ink, 1.5);
  }
  context.globalAlpha = 1;
}

/** @param {CanvasRenderingContext2D} context @param {number} row @param {Drawing} drawing */
function paintRing(context, row, { lefts, tops, theme }) {
  context.beginPath();
  context.arc(lefts[row], tops[row], RING_RADIUS, 0, 2 * Math.PI);
  stroke(context, theme.ink, 2.5);
}

/**
 * Its image and its prediction hang beside its ring. If it is out of view, they wait at the nearest edge without one.
 * @param {CanvasRenderingContext2D} context
 * @param {Pick<Landed, "arrows" | "image" | "prediction"> & {at: number[], path: ArrayLike<number>}} probe
 * @param {Drawing} drawing
 */
function paintProbe(context, { at, path, arrows, image, prediction }, { scene, viewport, theme, forceColors }) {
  const [left, top] = [viewport.toLeft(at[0]), viewport.toTop(at[1])];
  context.beginPath();
  for (let k = 0; k < path.length; k += 2)
    context[wraps(scene, path[k - 2], path[k]) ? "moveTo" : "lineTo"](
      viewport.toLeft(path[k]),
      viewport.toTop(path[k + 1]),
    );
  strokeWithHalo(context, theme.ink, 1.5, theme);
  for (const [part, name] of arrows ? FORCE_PARTS.entries() : []) {
    const [right, up] = arrows?.vectors.subarray(2 * part) ?? [];
    context.beginPath();
    traceArrow(context, [left, top], [right * viewport.side, -up * viewport.side], 12);
    strokeWithHalo(context, forceColors[name], 3.5, theme);
  }
  context.beginPath();
  context.arc(left, top, RING_RADIUS, 0, 2 * Math.PI);
  strokeWithHalo(context, theme.ink, 3, theme);

  const side = clamp(viewport.side / 10, PROBE_SIDES[0], PROBE_SIDES[1]);
  const isInView = left >= 0 && top >= 0 && left <= viewport.width && top <= viewport.height;
  context.font = `700 ${0.55 * side}px ${theme.font}`;
  const text = shortened(context, prediction, viewport.width / 5) + (isInView ? "" : ", out of view");
  const width = 1.4 * side + context.measureText(text).width;
  // Away from the arrows, which it would hide.
  const [pullRight, pullUp] = [0, 1].map((axis) => (arrows ? arrows.vectors[axis] + arrows.vectors[2 + axis] : -1));
  const x = clamp(pullRight > 0 ? left - RING_RADIUS - width : left + RING_RADIUS, 1, viewport.width - width - 1);
  const y = clamp(pullUp > 0 ? top + RING_RADIUS : top - RING_RADIUS - side, 1, viewport.height - side - 1);
  context.beginPath();
  context.rect(x, y, width, side);
  context.fillStyle = theme.paper;
  context.fill();
  context.drawImage(image, x, y, side, side);
  stroke(context, theme.ink, 1.5);
  context.fillStyle = theme.ink;
  context.textAlign = "left";
  context.textBaseline = "middle";
  context.fillText(text, x + 1.2 * side, y + 0.54 * side);
}

/** @param {CanvasRenderingContext2D} context @param {string} color @param {number} width @param {Theme} theme */
function strokeWithHalo(context, color, width, theme) {
  stroke(context, theme.paper, width + 3);
  stroke(context, color, width);
}

/** @param {CanvasRenderingContext2D} context @param {string} color @param {number} width */
function stroke(context, color, width) {
  context.strokeStyle = color;
  context.lineWidth = width;
  context.stroke();
}
