// The images' file names. Each list is fetched when a card first needs it.

/** @import { StoredImage } from "./protocol" */
/** @import { Source } from "./wire.js" */

export class FileNames {
  /** @type {Map<string, string[]>} by run and kind of image */
  #lists = new Map();
  /** Counts the lists that have come, so that a card can tell when to be drawn again. */
  arrived = 0;

  /** @param {Source} source @param {() => void} onArrival */
  constructor(source, onArrival) {
    this.source = source;
    this.onArrival = onArrival;
  }

  /** Empty until it is known, and if the image has no file. @param {string} run @param {StoredImage} image */
  of(run, { images, id }) {
    const key = `${run} ${images}`;
    if (!this.#lists.has(key)) {
      this.#lists.set(key, []);
      this.source.call("files", { run, images }).then(
        ({ names }) => {
          this.#lists.set(key, names);
          if (!names.length) return;
          this.arrived++;
          this.onArrival();
        },
        () => this.#lists.delete(key),
      );
    }
    return this.#lists.get(key)?.[id] ?? "";
  }
}
