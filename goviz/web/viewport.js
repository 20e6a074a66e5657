// Which part of a scene's plane a panel shows, and where that puts each point, in CSS pixels.

/** @import { Range } from "./view.js" */

export class Viewport {
  /**
   * @param {Range} range what must be in view
   * @param {boolean} equal whether to widen it, so that a unit is as long on both axes
   * @param {number} width @param {number} height
   */
  constructor(range, equal, width, height) {
    const [left, right, bottom, top] = range;
    const unit = Math.max((right - left) / width, (top - bottom) / height);
    /** @type {Range} */
    this.range = equal ? around([(left + right) / 2, (bottom + top) / 2], unit * width, unit * height) : range;
    this.width = width;
    this.height = height;
    this.side = Math.min(width, height);
    this.pixelsPerX = width / (this.range[1] - this.range[0]);
    this.pixelsPerY = height / (this.range[3] - this.range[2]);
  }

  /** @param {number} x */
  toLeft(x) {
    return (x - this.range[0]) * this.pixelsPerX;
  }

  /** @param {number} y */
  toTop(y) {
    return (this.range[3] - y) * this.pixelsPerY;
  }

  /** The range between two corners, given in pixels. @param {number[]} from @param {number[]} to @returns {Range} */
  between(from, to) {
    const xs = [from[0], to[0]].map((left) => this.range[0] + left / this.pixelsPerX);
    const ys = [from[1], to[1]].map((top) => this.range[3] - top / this.pixelsPerY);
    return [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
  }

  /** The range, moved by some pixels. @param {number} right @param {number} down */
  moved(right, down) {
    return this.between([-right, -down], [this.width - right, this.height - down]);
  }

  /** The range, scaled about a pixel that stays where it is. @param {number} factor @param {number[]} pixel */
  scaled(factor, [left, top]) {
    const corner = [left * (1 - factor), top * (1 - factor)];
    return this.between(corner, [corner[0] + this.width * factor, corner[1] + this.height * factor]);
  }
}

/** @param {number[]} middle @param {number} across @param {number} up @returns {Range} */
export function around([x, y], across, up) {
  return [x - across / 2, x + across / 2, y - up / 2, y + up / 2];
}
