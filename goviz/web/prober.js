// Keeps the state's landings up with the probe's image, with how it is altered, and with the panels' pictures.

import { element, messageOf, oneAtATime } from "./dom.js";
import { pictureOf } from "./handwriting.js";

/** @import { Landings, Overview, Prepare, Probing } from "./protocol" */
/** @import { State } from "./state.js" */
/** @import { Stroke } from "./pad.js" */
/** @typedef {Omit<Prepare, "run"> & {strokes: Stroke[]}} Subject what the image is made from */
/** @typedef {Pick<Probing, "alteration" | "place" | "target" | "other" | "label">} Question */

// Following the training takes time from it, so it is done seldom. What the user does is answered at once.
const RESTS_PER_LIVE_UPDATE = 10;
const SHORTEST_REST_MS = 500;

/** @param {string} png in base64 */
export async function decoded(png) {
  const image = element("img", { src: `data:image/png;base64,${png}`, alt: "The probe, as the network gets it" });
  await image.decode();
  return image;
}

export class Prober {
  /** @type {Question} */
  question = { alteration: "none", place: 0, target: null, other: null, label: null };
  /** @type {Landings | null} */
  answer = null;
  problem = "";
  /** @type {Subject | null} */
  #subject = null;
  /** @type {{subject: Subject | null, run: string, png: string}} */
  #prepared = { subject: null, run: "", png: "" };
  #asked = { question: "", pictures: "" };
  #restsUntil = 0;

  /** @param {State} state @param {(png: string) => void} onPicture told of an image that was not drawn */
  constructor(state, onPicture) {
    this.state = state;
    this.onPicture = onPicture;
    this.refresh = oneAtATime(() => this.#ask().catch((error) => this.#settle(null, [], messageOf(error))));
  }

  get hasSubject() {
    return this.#subject !== null;
  }

  /** @param {Partial<Subject> | null} subject */
  setSubject(subject) {
    this.#subject = subject && { strokes: [], file: null, point: null, ...subject };
    this.change({ alteration: "none", place: 0 });
  }

  /** @param {Partial<Question>} change */
  change(change) {
    this.question = { ...this.question, ...change };
    this.refresh();
    this.state.notify();
  }

  async #ask() {
    const { state } = this;
    const { sceneView: view, source } = state;
    const pictures = state.view.probe ? state.pictures : [];
    const places = [...pictures.keys()].filter((place) => pictures[place]);
    const shots = pictures.flatMap((picture) => picture?.shot ?? []);
    // A run's first picture comes a moment before its first weights.
    const run = state.overviews.find(({ has_network, step, active }) => has_network && (step || !active));
    if (!run || !shots.length) {
      this.#asked = { question: "", pictures: "" };
      return state.landings.length ? this.#settle(null, [], "") : undefined;
    }
    const subject = this.#subject;
    if (subject !== this.#prepared.subject || run.id !== this.#prepared.run) await this.#prepare(subject, run);
    const { png } = this.#prepared;
    if (subject && !png) return; // it was refused, and the reason stands

    const request = { shots, view, png, ...this.question };
    const moments = pictures.map((picture, place) => [
      picture?.key,
      picture?.scene.pending,
      state.overviews[place].state,
    ]);
    const asked = { question: JSON.stringify(request), pictures: png && JSON.stringify(moments) };
    const isDue = asked.pictures !== this.#asked.pictures && !(state.following && performance.now() < this.#restsUntil);
    if (asked.question === this.#asked.question && !isDue) return;
    this.#asked = asked;
    if (!png) this.#settle(null, [], "");

    const began = performance.now();
    const answer = await source.call("probe", request);
    this.#restsUntil =
      performance.now() + Math.max(SHORTEST_REST_MS, RESTS_PER_LIVE_UPDATE * (performance.now() - began));
    const images = await Promise.all(answer.landings.map((landing) => landing && decoded(landing.png)));
    const landings = pictures.map((_, place) => {
      const index = places.indexOf(place);
      const [landing, image] = [answer.landings[index], images[index]];
      if (landing && image) return { ...landing, image, run: shots[index].run };
      return png && !answer.notes[index] ? (state.landings[place] ?? null) : null; // its weights are on their way
    });
    const notes = pictures.map((_, place) => answer.notes[places.indexOf(place)] ?? "");
    this.#settle({ ...answer, notes }, landings, "");
  }

  /** @param {Subject | null} subject @param {Overview} overview */
  async #prepare(subject, { id: run, drawing_side }) {
    this.#prepared = { subject, run, png: "" };
    if (this.problem) this.#asked.question = ""; // so that its answer takes the problem's place
    if (!subject) return;
    const { strokes, point } = subject;
    const file = strokes.length ? { name: "The drawing", content: pictureOf(strokes, drawing_side) } : subject.file;
    const { png } = await this.state.source.call("prepare", { run, file, point });
    this.#prepared.png = png;
    if (!strokes.length && subject === this.#subject) this.onPicture(png);
  }

  /** @param {Landings | null} answer @param {State["landings"]} landings @param {string} problem */
  #settle(answer, landings, problem) {
    this.answer = answer;
    this.problem = problem;
    this.state.landings = landings;
    this.state.notify();
  }
}
