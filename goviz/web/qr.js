// QR codes, by ISO/IEC 18004: bytes, error correction L, mask 0, and versions 1 to 9.
// Only the browser knows a site's address, and a site fetches nothing, so no library can do this for it.
// A test holds the codes equal to those of the qrcodegen package.

import { svgElement } from "./dom.js";

// By version: its blocks, and each one's bytes of data and of correction.
const VERSIONS = [
  [1, 19, 7],
  [1, 34, 10],
  [1, 55, 15],
  [1, 80, 20],
  [1, 108, 26],
  [2, 68, 18],
  [2, 78, 20],
  [2, 97, 24],
  [2, 116, 30],
];
/** @type {Record<number, number>} a large code states its version, with check bits */
const VERSION_BITS = { 7: 0x07c94, 8: 0x085bc, 9: 0x09a99 };
const FORMAT_BITS = 0x77c4; // level L and mask 0, likewise
const FIELD_POLYNOMIAL = 0x11d;
const PADDING = [0xec, 0x11];
const QUIET_MODULES = 4;

/** Null if the text is too long. @param {string} text */
export function qrCode(text) {
  const modules = modulesOf(text);
  if (!modules) return null;
  const side = modules.length + 2 * QUIET_MODULES;
  const squares = modules.flatMap((line, y) => line.map((isDark, x) => (isDark ? `M${x},${y}h1v1h-1z` : "")));
  const viewBox = `${-QUIET_MODULES} ${-QUIET_MODULES} ${side} ${side}`;
  const label = "QR code of this address";
  return svgElement("svg", { viewBox, role: "img", "aria-label": label }, svgElement("path", { d: squares.join("") }));
}

/** Line by line, whether each is dark. @param {string} text @returns {boolean[][] | null} */
export function modulesOf(text) {
  const bytes = [...new TextEncoder().encode(text)];
  const version = 1 + VERSIONS.findIndex(([blocks, data]) => bytes.length + 2 <= blocks * data);
  if (!version) return null;
  const modules = patternsOf(version);
  const bits = codewordsOf(bytes, version).flatMap((byte) => [7, 6, 5, 4, 3, 2, 1, 0].map((bit) => (byte >> bit) & 1));
  // Up and down in pairs of columns from the right, past the timing pattern's column.
  for (let pair = 0, size = modules.length; 2 * pair < size - 1; pair++) {
    const right = size - 1 - 2 * pair - Number(size - 1 - 2 * pair <= 6);
    for (let step = 0; step < size; step++) {
      const y = pair % 2 ? step : size - 1 - step;
      for (const x of [right, right - 1]) modules[y][x] ??= Boolean(bits.shift()) !== ((x + y) % 2 === 0);
    }
  }
  return modules;
}

/** @param {number[]} bytes @param {number} version */
function codewordsOf(bytes, version) {
  const [count, dataBytes, correctionBytes] = VERSIONS[version - 1];
  // Four bits name the mode and four end the data, so all between is shifted by half a byte.
  const whole = [0b0100, bytes.length, ...bytes];
  const shifted = whole.map((byte, place) => ((byte & 0xf) << 4) | ((whole[place + 1] ?? 0) >> 4));
  const data = Array.from({ length: count * dataBytes }, (_, k) => shifted[k] ?? PADDING[(k - shifted.length) % 2]);
  const blocks = Array.from({ length: count }, (_, block) => data.slice(block * dataBytes, (block + 1) * dataBytes));
  const interleaved = (/** @type {number[][]} */ rows) => rows[0].flatMap((_, k) => rows.map((row) => row[k]));
  return [...interleaved(blocks), ...interleaved(blocks.map((block) => reedSolomon(block, correctionBytes)))];
}

/** @param {number[]} data @param {number} count of correction bytes */
function reedSolomon(data, count) {
  let generator = [1];
  for (let root = 1; generator.length <= count; root = product(root, 2)) {
    const before = generator;
    generator = [...before, 0].map((coefficient, k) => coefficient ^ product(before[k - 1] ?? 0, root));
  }
  let remainder = Array(count).fill(0);
  for (const byte of data) {
    const [first, ...rest] = remainder;
    remainder = [...rest, 0].map((each, k) => each ^ product(generator[k + 1], byte ^ first));
  }
  return remainder;
}

/** In the field of 256 elements. @param {number} first @param {number} second */
function product(first, second) {
  let result = 0;
  for (let bit = 7; bit >= 0; bit--)
    result = (result << 1) ^ ((result >> 7) * FIELD_POLYNOMIAL) ^ (((second >> bit) & 1) * first);
  return result;
}

/** All that is not data, with gaps for that. @param {number} version @returns {boolean[][]} */
function patternsOf(version) {
  const size = 17 + 4 * version;
  const modules = Array.from({ length: size }, () => Array(size));
  /** @param {number} x @param {number} y @param {boolean[]} rings from the middle outwards */
  function target(x, y, rings) {
    for (let line = 0; line < size; line++)
      for (let column = 0; column < size; column++) {
        const ring = Math.max(Math.abs(column - x), Math.abs(line - y));
        if (ring < rings.length) modules[line][column] = rings[ring];
      }
  }

  for (let k = 0; k < size; k++) modules[6][k] = modules[k][6] = k % 2 === 0; // timing
  const places = version >= 7 ? [6, (size - 1) / 2, size - 7] : version > 1 ? [6, size - 7] : [];
  const isInAFinder = (/** @type {number} */ x, /** @type {number} */ y) =>
    [12, size - 1].includes(x + y) && Math.min(x, y) === 6;
  for (const x of places) for (const y of places) if (!isInAFinder(x, y)) target(x, y, [true, false, true]);
  const finder = [true, true, false, true, false];
  target(3, 3, finder);
  target(size - 4, 3, finder);
  target(3, size - 4, finder);

  const formatLines = [0, 1, 2, 3, 4, 5, 7, 8, ...[7, 6, 5, 4, 3, 2, 1].map((back) => size - back)];
  const formatColumns = [...[1, 2, 3, 4, 5, 6, 7, 8].map((back) => size - back), 7, 5, 4, 3, 2, 1, 0];
  for (let bit = 0; bit < 15; bit++)
    modules[formatLines[bit]][8] = modules[8][formatColumns[bit]] = Boolean((FORMAT_BITS >> bit) & 1);
  modules[size - 8][8] = true;
  for (let bit = 0; version in VERSION_BITS && bit < 18; bit++) {
    const [far, near] = [size - 11 + (bit % 3), Math.floor(bit / 3)];
    modules[far][near] = modules[near][far] = Boolean((VERSION_BITS[version] >> bit) & 1);
  }
  return modules;
}
