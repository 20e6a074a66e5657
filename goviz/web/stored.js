// A source with no Python behind it: it answers from the files that figures/storing.py wrote.

import { element } from "./dom.js";
import { unpack } from "./wire.js";

/** @import { Calls, Levels, Pins, Scene, Shot, StoredRun, StoredScene, View } from "./protocol" */
/** @import { Source } from "./wire.js" */
/** @typedef {{[Name in keyof Calls]?: (request: Calls[Name]["request"]) => Promise<Calls[Name]["reply"]>}} Answers */

export const AT_THE_END = "Move the timeline to its end: only the last epoch's network is here.";

/** Its content, uncompressed. @param {string} address */
export async function fetched(address) {
  const response = await fetch(address).catch(() => null);
  if (!response?.ok || !response.body) throw new Error("A part of this page did not load. Check the connection.");
  return new Response(response.body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

/** @implements {Source} */
export class StoredSource {
  /** @type {Map<string, Promise<any>>} by path */
  #loading = new Map();
  /** @type {Map<string, Scene>} likewise, those that have come */
  #seen = new Map();

  /**
   * @param {Record<string, StoredRun>} runs
   * @param {(path: string) => string | undefined} addressOf a file, if the page has it
   * @param {Answers} more
   */
  constructor(runs, addressOf, more = {}) {
    this.runs = runs;
    this.addressOf = addressOf;
    /** @type {Answers} */
    this.answers = {
      open: async ({ fallback }) => ({
        runs: fallback,
        panels: fallback.map((run) => ({ run, seeds: [run] })),
        problems: [],
      }),
      watch: async (request) => ({ stamp: "", overviews: request.runs.map((id) => runs[id].overview), pictures: null }),
      files: async ({ run, images }) => (await this.#message(runs[run].file_names[images])) ?? { names: [] },
      show: async ({ shots, view }) => ({
        scenes: await Promise.all(shots.map((shot) => this.#scene(shot, view))),
        titles: [],
      }),
      ...more,
    };
  }

  /** @type {Source["call"]} */
  call(name, request) {
    return this.answers[name]?.(request) ?? Promise.reject(new Error("This needs the goviz app."));
  }

  /** @type {Source["image"]} */
  async image(run, { images, id }) {
    const { folder, ids, columns, width, height } = this.runs[run].sprites[images];
    const place = ids.length ? ids.indexOf(id) : id;
    const sheet = await this.#once(`${folder}/${Math.floor(place / columns ** 2)}.webp`, async (src) => {
      const image = element("img", { src });
      await image.decode();
      return image;
    });
    const [column, line] = [place % columns, Math.floor(place / columns) % columns];
    const canvas = element("canvas", { width, height });
    canvas.getContext("2d")?.drawImage(sheet, -column * width, -line * height);
    return canvas.toDataURL();
  }

  /** @param {Shot} shot @param {View} view @returns {Promise<Scene>} */
  async #scene({ run, step: asked }, view) {
    const { overview } = this.runs[run];
    const step = asked ?? overview.step;
    const isLast = step === overview.step;
    const unknown = isLast && view.unknown in overview.unknowns ? view.unknown : "";
    const stem = stemOf(run, step, view.space, unknown);
    /** @type {StoredScene} */
    const { scene: plain, arrows } = await this.#message(`${stem}.bin`);
    this.#seen.set(stemOf(run, step, view.space), plain);

    const scene = { ...plain, arrows: view.term === "off" ? null : ofTerm(arrows, view.term) };
    if (!isLast && (view.unknown || view.score !== "off")) scene.note = AT_THE_END;
    if (isLast && scene.unknowns && view.score !== "off")
      Object.assign(scene, thresholded(scene, await this.#message(`${stem}-${view.score}.bin`), view.accept));
    if (view.focus !== null && scene.ids.includes(view.focus))
      Object.assign(scene, await this.#pinned(run, scene, view));
    return scene;
  }

  /** @param {string} run @param {Scene} scene @param {View} view @returns {Promise<Partial<Scene>>} */
  async #pinned(run, scene, { focus, space, term }) {
    /** @type {Pins | undefined} */
    const pins = await this.#message(`runs/${run}/${scene.step}-pins.bin`);
    if (!pins) return {};
    const row = scene.ids.indexOf(Number(focus));
    const known = row - (scene.unknowns?.count ?? 0); // the unknown points come first, and have no forces
    const reading = { facts: [], forces: [], neighbours: [], among: 0 };
    if (known < 0) return { arrows: null, focus: { row, reading, trail: [] } };

    const facts = pins.facts.map(([name, values, unit]) => [name, values[known], unit]);
    const forces = pins.forces.map(([name, across, along]) => [name, across[known], along[known]]);
    const vectors = ofTerm(pins.vectors[space], term === "off" ? "all" : term)?.subarray(4 * known, 4 * known + 4);
    return {
      arrows: vectors ? { rows: Int32Array.of(row), vectors, scale: 1 } : null,
      focus: { row, reading: Object.assign(reading, { facts, forces }), trail: this.#trail(run, space, Number(focus)) },
    };
  }

  /** Through the frames that have been shown, so that a click does not fetch them all. @param {string} run @param {string} space @param {number} id */
  #trail(run, space, id) {
    const { frames, dimensions } = this.runs[run].overview;
    return (dimensions === 2 ? frames : []).flatMap((step) => {
      const scene = this.#seen.get(stemOf(run, step, space));
      const row = scene?.ids.indexOf(id) ?? -1;
      /** @type {[number, number] | null} */
      const at = scene && row >= 0 ? [scene.xy[2 * row], scene.xy[2 * row + 1]] : null;
      return at ? { step, at } : [];
    });
  }

  /** @param {string | undefined} path */
  #message(path) {
    return this.#once(path ?? "", async (address) => unpack(await fetched(address)));
  }

  /** A failure is not kept, so that the next try fetches again. @param {string} path @param {(address: string) => Promise<any>} load */
  #once(path, load) {
    const address = path && this.addressOf(path);
    if (address && !this.#loading.has(path)) {
      const loading = load(address);
      this.#loading.set(path, loading);
      loading.catch(() => this.#loading.delete(path));
    }
    return this.#loading.get(path);
  }
}

/** @param {string} run @param {number} step @param {string} space */
const stemOf = (run, step, space, unknown = "") => `runs/${run}/${step}-${space}${unknown && `-${unknown}`}`;

/** A loss of one term has it as "all". @template Item @param {Record<string, Item>} byTerm @param {View["term"]} term */
const ofTerm = (byTerm, term) => byTerm[term] ?? (term === 0 ? byTerm.all : null) ?? null;

/** At the nearest stored level. @param {Scene} scene @param {Levels} stored @param {number} accept @returns {Partial<Scene>} */
function thresholded({ unknowns }, { aurocs, levels }, accept) {
  const [level] = levels.toSorted(
    (first, second) => Math.abs(first.accept - accept) - Math.abs(second.accept - accept),
  );
  if (!level || !unknowns) return { note: "Its loss gives no confidence." };
  return { regions: level.regions, unknowns: { ...unknowns, aurocs, threshold: level.threshold } };
}
