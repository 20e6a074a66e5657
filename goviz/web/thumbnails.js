// Images in place of dots: as many as fit without overlapping.

import { clamp, image as imageAt } from "./dom.js";

/** @import { Scene } from "./protocol" */
/** @import { Viewport } from "./viewport.js" */
/** @typedef {{row: number, image: HTMLImageElement, side: number}} Thumbnail */

const MOST_KEPT = 4000;

export class Thumbnails {
  /** @type {Map<string, HTMLImageElement>} by name */
  #images = new Map();
  /** @type {Set<number>} ids that had a place last time. They come first, so that the images do not flicker. */
  #placed = new Set();

  /** @param {() => void} onLoad */
  constructor(onLoad) {
    this.onLoad = onLoad;
  }

  /**
   * @param {Scene} scene @param {number[]} rows @param {Viewport} viewport
   * @param {(id: number) => [string, () => string | Promise<string>]} imageOf what names an image, and its address
   * @returns {Thumbnail[]}
   */
  choose(scene, rows, viewport, imageOf) {
    const side = Math.round(clamp(viewport.side / 17, 18, 44));
    /** @type {Map<number, number[]>} by cell of a grid, the middle of the one image that can have its middle there */
    const middles = new Map();
    const columns = Math.ceil(viewport.width / side) + 2;
    const neighbours = [-1, 0, 1].flatMap((down) => [-1, 0, 1].map((right) => down * columns + right));
    const chosen = [];
    for (const row of [...rows.filter((row) => this.#placed.has(scene.ids[row])), ...rows]) {
      const [left, top] = [viewport.toLeft(scene.xy[2 * row]), viewport.toTop(scene.xy[2 * row + 1])];
      if (!(left > 0 && top > 0 && left < viewport.width && top < viewport.height)) continue;
      const cell = Math.floor(top / side) * columns + Math.floor(left / side);
      const overlaps = neighbours.some((offset) => {
        const other = middles.get(cell + offset);
        return other && Math.abs(other[0] - left) < side && Math.abs(other[1] - top) < side;
      });
      if (overlaps) continue;
      middles.set(cell, [left, top]);
      chosen.push(row);
    }
    this.#placed = new Set(chosen.map((row) => scene.ids[row]));
    if (this.#images.size > MOST_KEPT) this.#images.clear();
    return chosen.map((row) => ({ row, side, image: this.#image(...imageOf(scene.ids[row])) }));
  }

  /** Only the app's source has an address at once. @param {string} name @param {() => string | Promise<string>} address */
  #image(name, address) {
    const image = this.#images.get(name) ?? imageAt(address(), { onload: this.onLoad });
    this.#images.set(name, image);
    return image;
  }
}
