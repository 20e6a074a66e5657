// The parts that the drawer's sections are made of.

import { button, div, element, image as imageAt, span } from "./dom.js";
import { hasImages } from "./points.js";

/** @import { Reading, StoredImage } from "./protocol" */
/** @import { State } from "./state.js" */

const LARGEST_PIXELATED = 64; // a larger image is smoothed, as a photo
const SMALLEST_DECIMAL_FORCE = 5e-4;
const SMALLEST_SHOWN_FORCE = 5e-6; // less is rounding, and too little for an arrow

/** @param {string} text */
export const bold = (text) => element("b", {}, text);

/** @param {"td" | "th"} tag @param {(Node | string)[]} cells */
export const tableRow = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));

/** @param {string} title @param {string} closing the label of its button @param {() => void} onClose @param {(Node | string)[]} children */
export function section(title, closing, onClose, ...children) {
  const close = button("×", onClose, closing);
  close.className = "gv-close";
  return element("section", { className: "gv-section", ariaLabel: title, hidden: true }, close, ...children);
}

/** A run whose cached images are gone has none to show. @param {State} state @param {StoredImage} image */
export function thumbnail({ source, overviews }, image) {
  const isOwn = ["test", "train", "unknown"].includes(image.images);
  if (isOwn && !hasImages(overviews[0], image.images)) return "";
  const made = imageAt(source.image(overviews[0].id, image, true), { alt: `Image ${image.id}`, loading: "lazy" });
  made.onload = () => made.classList.toggle("gv-photo", made.naturalWidth > LARGEST_PIXELATED);
  return made;
}

/** @param {State} state @param {StoredImage} image */
export const fileName = (state, image) => span("gv-file", state.fileOf(image));

/** @param {State} state @param {Reading} reading */
export function neighbours(state, { neighbours, among }) {
  const nameOf = (/** @type {number} */ id) => state.fileOf({ images: "train", id }) || `Training image ${id}`;
  if (!neighbours.length) return "";
  const figures = neighbours.map(({ id, label, distance }) =>
    element(
      "figure",
      { title: `${nameOf(id)}, labelled ${label}, at a distance of ${distance}` },
      thumbnail(state, { images: "train", id }),
      element("figcaption", {}, label),
    ),
  );
  const ariaLabel = `The nearest of ${among.toLocaleString("en")} training images`;
  return element("div", { className: "gv-neighbours", role: "group", ariaLabel }, ...figures);
}

/** @param {State} state @param {Reading} reading */
export function numbers(state, { facts, forces }) {
  const headings = ["tangential", "radial"].map((name) => inColor(state.options.force_colors[name], name));
  const rows = forces.map(([term, ...parts]) => tableRow("td", [term, ...parts.map(forceText)]));
  const texts = facts.map(([name, value, unit]) => `${name} = ${value.toFixed(unit ? 1 : 3)}${unit}`);
  return [
    div("gv-numbers", ...texts.map((text) => span("", text))),
    element("table", { hidden: !forces.length }, tableRow("th", ["−∂loss/∂x", ...headings]), ...rows),
  ];
}

/** @param {number} part */
function forceText(part) {
  if (Math.abs(part) < SMALLEST_SHOWN_FORCE) return "0";
  return (part > 0 ? "+" : "") + (Math.abs(part) >= SMALLEST_DECIMAL_FORCE ? part.toFixed(3) : part.toExponential(0));
}

/** Words in an arrow's colour, shaded so that they can be read. @param {string} color @param {string} text */
export function inColor(color, text) {
  const made = bold(text);
  made.style.color = `color-mix(in srgb, ${color} 78%, currentColor)`;
  return made;
}

/** @param {string} opening @param {Reading} reading */
export function neighboursHint(opening, { neighbours, among }) {
  if (!neighbours.length) return "";
  return element("p", { className: "gv-hint" }, `${opening} nearest of ${among.toLocaleString("en")} training images.`);
}

/** Each once, and with its panel's title unless they all say it. @param {State} state @param {string[]} notes by panel */
export function notesOf(state, notes) {
  if (new Set(notes).size === 1) return notes.slice(0, 1).filter(Boolean);
  return notes.flatMap((note, place) => (note ? `${state.titleOf(place)}: ${note}` : []));
}
