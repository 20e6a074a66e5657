// The stage in a notebook's cell, fed through the widget's model.

import { sleep } from "./dom.js";
import { Stage } from "./stage.js";
import { unpack } from "./wire.js";

/** @import { Answer, Bulletin, Calls, Show } from "./protocol" */
/** @import { Source } from "./wire.js" */
/**
 * @typedef {object} Model anywidget's
 * @property {(name: string) => any} get
 * @property {(name: string, value: unknown) => void} set
 * @property {() => void} save_changes
 * @property {(message: object) => void} send
 * @property {(event: string, listener: (...words: any[]) => void) => void} on
 */

const LONGEST_WAIT_MS = 500;
const PATIENCE_MS = 1200;
const BUSY =
  "While a cell runs, the kernel can only send the newest picture of this view. Others must wait for its end.";

/** @param {DataView} view */
const unpacked = ({ buffer, byteOffset, byteLength }) =>
  unpack(/** @type {ArrayBuffer} */ (buffer.slice(byteOffset, byteOffset + byteLength)));

/**
 * A kernel that is training may answer no call, but it can still send. So all that following the training takes is
 * answered from its latest bulletin.
 * @implements {Source}
 */
class KernelSource {
  /** @type {Map<number, (answer: Answer) => void>} */
  #waiting = new Map();
  /** @type {Map<string, Promise<any>>} calls under way, which are not sent again */
  #sent = new Map();
  #calls = Math.floor(Math.random() * 2 ** 40); // the answers reach every view of the model
  #onBulletin = () => {};
  #unheard = 0; // calls that the kernel has not yet begun on

  /** @param {Model} model @param {(isBusy: boolean) => void} onKernel */
  constructor(model, onKernel) {
    this.model = model;
    this.onKernel = onKernel;
    /** @type {Bulletin} */
    this.bulletin = unpacked(model.get("_bulletin"));
    model.on("change:_bulletin", () => {
      this.bulletin = unpacked(model.get("_bulletin"));
      this.#onBulletin();
    });
    model.on("msg:custom", (_, [buffer]) => {
      this.#unheard = 0;
      onKernel(false);
      if (!buffer) return;
      const answer = unpacked(buffer);
      this.#waiting.get(answer.id)?.(answer);
      this.#waiting.delete(answer.id);
    });
  }

  /** @type {Source["call"]} */
  async call(name, request) {
    if (name === "open") return /** @type {any} */ (this.bulletin.lineup);
    if (name === "watch") return /** @type {any} */ (this.#news(/** @type {Calls["watch"]["request"]} */ (request)));
    if (name !== "show") return this.#ask(name, request);
    if (this.#hasPictures(/** @type {Show} */ (request))) return /** @type {any} */ (this.bulletin.pictures);
    const answered = this.#ask(name, request);
    await Promise.race([answered, sleep(PATIENCE_MS)]);
    if (!this.#unheard) return answered;
    this.onKernel(true);
    throw new Error(""); // the stage has been told why
  }

  /** @type {Source["image"]} */
  async image(run, image, sharp = false) {
    const { png } = await this.call("image", { run, image, sharp });
    return `data:image/png;base64,${png}`;
  }

  /** @param {Calls["watch"]["request"]} request */
  async #news({ after }) {
    if (after === this.bulletin.stamp)
      await new Promise((resolve) => {
        this.#onBulletin = () => resolve(null);
        setTimeout(resolve, LONGEST_WAIT_MS);
      });
    const { stamp, overviews } = this.bulletin;
    return { stamp, overviews, pictures: null };
  }

  /** @param {Show} request */
  #hasPictures({ shots, view }) {
    const { pictures, view: told } = this.bulletin;
    const isAsTold = Object.entries(told).every(([name, value]) => String(value) === String(Reflect.get(view, name)));
    const isSettled = pictures.scenes.every((scene) => !scene?.pending);
    return isAsTold && isSettled && shots.length === pictures.scenes.length && shots.every(({ step }) => step === null);
  }

  /** @param {string} name @param {unknown} request */
  #ask(name, request) {
    const key = JSON.stringify([name, request]);
    const answered = this.#sent.get(key) ?? this.#send(name, request).finally(() => this.#sent.delete(key));
    this.#sent.set(key, answered);
    return answered;
  }

  /** @param {string} name @param {unknown} request */
  async #send(name, request) {
    const id = ++this.#calls;
    this.#unheard++;
    /** @type {Answer} */
    const answer = await new Promise((resolve) => {
      this.#waiting.set(id, resolve);
      this.model.send({ call: JSON.stringify({ id, name, request }) });
    });
    if (answer.error) throw new Error(answer.error);
    return answer.reply;
  }
}

/** Returns what removes it. @param {Model} model @param {HTMLElement} parent */
export function render(model, parent) {
  parent.classList.add("gv-notebook");
  parent.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take the arrow keys
  const source = new KernelSource(model, (isBusy) => {
    state.setProblem("command", isBusy ? BUSY : "");
    if (isBusy) state.setView({ ...source.bulletin.view, at: null }); // or the picture would stand still
  });
  const stage = new Stage(parent, source, model.get("_options"));
  const { state } = stage;
  let told = state.selected;
  state.subscribe(() => {
    const shots = state.pictures.flatMap((picture) => picture?.shot ?? []);
    const view = state.pictures.find(Boolean)?.view;
    if (told === state.selected || !view) return;
    told = state.selected;
    model.set("_chosen", { shots, view, ids: [...told] });
    model.save_changes();
  });
  return () => stage.remove();
}
