// The stage's view, to and from query parameters. Only what differs from the page's defaults is written.

import { parseNumber } from "./address.js";
import { messageOf } from "./dom.js";

/** @import { Parameters } from "./address.js" */
/** @import { StageView } from "./protocol" */
/** @typedef {StageView["zoom"][string]} Range left, right, bottom, top */

const MOST = 10 ** 8;
export const MOST_COLOURED = 10;

/** @template {string} Choice @param {Choice[]} choices @returns {(name: string, texts: string[]) => Choice} */
const oneOf =
  (...choices) =>
  (name, [text]) => {
    const choice = choices.find((each) => each === text.toLowerCase());
    if (choice) return choice;
    throw new Error(`${name} must be one of ${choices.join(", ")}; not '${text.slice(0, 40)}'.`);
  };

/** @param {string} name @param {string[]} texts */
const onOrOff = (name, [text]) => Boolean(parseNumber(name, text, 0, 1, true));

/** @param {string} text such as plane.1:-1,1,-1,1 @returns {[string, Range]} */
function parseZoom(text) {
  const [key, edges = ""] = text.split(":");
  const [left, right, bottom, top] = edges.split(",").map(Number);
  if (left < right && bottom < top && Number.isFinite(right - left + top - bottom))
    return [key, [left, right, bottom, top]];
  throw new Error(`zoom must be like plane.1:left,right,bottom,top; not '${text.slice(0, 40)}'.`);
}

/** @type {{[Name in keyof StageView]: (name: string, texts: string[]) => StageView[Name]}} */
const PARSERS = {
  space: oneOf("plane", "sphere", "unrolled", "umap"),
  turn(name, [text]) {
    const [azimuth, elevation = ""] = text.split(",");
    return [parseNumber(name, azimuth, -360, 360), parseNumber(name, elevation, -90, 90)];
  },
  split: oneOf("test", "train"),
  term: (name, texts) => (/^\d$/.test(texts[0]) ? Number(texts[0]) : oneOf("all", "off")(name, texts)),
  focus: (name, [text]) => parseNumber(name, text, -MOST, MOST, true),
  classes: (name, [text]) =>
    text
      .split(",", MOST_COLOURED)
      .filter(Boolean)
      .map((label) => parseNumber(name, label, 0, MOST, true)),
  unknown: (_, [text]) => text,
  score: oneOf("off", "knn", "norm", "confidence"),
  accept: (name, [text]) => parseNumber(name, text, 0, 1),
  probe: onOrOff,
  regions: onOrOff,
  mistakes: onOrOff,
  images: onOrOff,
  shared: onOrOff,
  at: (name, [text]) => parseNumber(name, text, 0, MOST),
  panel: (name, [text]) => parseNumber(name, text, 1, 16, true),
  zoom: (_, texts) => Object.fromEntries(texts.map(parseZoom)),
};

export const VIEW_NAMES = /** @type {(keyof StageView)[]} */ (Object.keys(PARSERS));

/** Each value that is wrong is named, and left out. @param {Parameters} parameters @param {StageView} defaults */
export function parseView(parameters, defaults) {
  let view = defaults;
  const problems = [];
  for (const name of VIEW_NAMES.filter((name) => parameters[name].length)) {
    try {
      view = { ...view, [name]: PARSERS[name](name, parameters[name]) };
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  return { view, problems };
}

/** @param {StageView} view @param {StageView} defaults @returns {Parameters} */
export function viewParameters(view, defaults) {
  const changed = VIEW_NAMES.filter((name) => JSON.stringify(view[name]) !== JSON.stringify(defaults[name]));
  const texts = (/** @type {keyof StageView} */ name) => {
    if (name === "zoom") return Object.entries(view.zoom).map(([key, range]) => `${key}:${range}`);
    return [String(typeof view[name] === "boolean" ? Number(view[name]) : view[name])];
  };
  return Object.fromEntries(changed.map((name) => [name, texts(name)]));
}
