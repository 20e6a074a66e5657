// A site's probe: the runs' ONNX models, in onnxruntime-web. Nothing of that is fetched until the pad is out.

import { element } from "./dom.js";
import { decoded } from "./prober.js";
import { AT_THE_END, fetched } from "./stored.js";

/** @import { Landing, Landings, Probing, Shot, StoredRun } from "./protocol" */

const WHITE = 255;
const IN_THE_PLANE = "Choose the view Plane to see it.";

export class Networks {
  /** @type {Promise<any> | undefined} the library has no types here */
  #runtime;
  /** @type {Map<string, Promise<any>>} by run */
  #sessions = new Map();

  /** @param {Record<string, StoredRun>} runs @param {(path: string) => string} addressOf */
  constructor(runs, addressOf) {
    this.runs = runs;
    this.addressOf = addressOf;
  }

  /** @param {Probing} request @returns {Promise<Landings>} */
  async probe({ shots, view, png }) {
    const sessions = await Promise.all(shots.map(({ run }) => this.#session(run)));
    const isLast = (/** @type {Shot} */ { run, step }) => step === null || step === this.runs[run].overview.step;
    const notes = shots.map((shot) => (!isLast(shot) ? AT_THE_END : view.space !== "plane" ? IN_THE_PLANE : ""));
    const landings = [];
    for (const [place, { run }] of png ? shots.entries() : [])
      landings.push(notes[place] ? null : await this.#landing(sessions[place], this.runs[run].class_names, png));
    return { landings, notes, places: 1, other: null };
  }

  /** @param {string} run */
  #session(run) {
    this.#runtime ??= this.#loadRuntime();
    if (!this.#sessions.has(run)) {
      const loading = Promise.all([this.#runtime, fetched(this.addressOf(`runs/${run}/model.bin`))]);
      this.#sessions.set(
        run,
        loading.then(([runtime, model]) => runtime.InferenceSession.create(model)),
      );
    }
    return this.#sessions.get(run)?.catch((error) => {
      this.#runtime = undefined; // so that the next stroke tries again
      this.#sessions.delete(run);
      throw error;
    });
  }

  async #loadRuntime() {
    const [script, binary] = ["script.js", "wasm.bin"].map((name) => this.addressOf(`runtime/${name}`));
    const [runtime, wasmBinary] = await Promise.all([import(script), fetched(binary)]);
    Object.assign(runtime.env.wasm, { wasmBinary, numThreads: 1 }); // threads need headers that a plain host lacks
    runtime.env.logLevel = "error";
    return runtime;
  }

  /** @param {any} session @param {string[]} names @param {string} png @returns {Promise<Landing>} */
  async #landing(session, names, png) {
    const { Tensor } = await this.#runtime;
    const { data, width, height } = pixelsOf(await decoded(png));
    const greys = Float32Array.from({ length: width * height }, (_, pixel) => data[4 * pixel] / WHITE);
    const { features, logits } = await session.run({ images: new Tensor("float32", greys, [1, 1, height, width]) });
    /** @type {number[][]} */
    const [[x, y], scores] = [[...features.data], [...logits.data]];
    const best = Math.max(...scores);
    const probability = 1 / scores.reduce((sum, score) => sum + Math.exp(score - best), 0);
    const prediction = names[scores.indexOf(best)];
    return {
      png,
      axis: "",
      at: [x, y],
      path: Float32Array.of(x, y),
      prediction,
      remarks: [probability > 0.999 ? "p > 0.999" : `p = ${probability.toFixed(3)}`],
      label: prediction,
      amount: "",
      arrows: null,
      reading: { facts: [], forces: [], neighbours: [], among: 0 },
    };
  }
}

/** @param {HTMLImageElement} image */
function pixelsOf(image) {
  const { naturalWidth: width, naturalHeight: height } = image;
  const context = /** @type {CanvasRenderingContext2D} */ (element("canvas", { width, height }).getContext("2d"));
  context.drawImage(image, 0, 0);
  return context.getImageData(0, 0, width, height);
}
