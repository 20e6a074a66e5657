// Keeps the state's lineup, overviews and pictures up with its runs and its view, and with the training.

import { messageOf, oneAtATime, sleep } from "./dom.js";
import { hasImages } from "./points.js";

/** @import { Lineup, Overview, Pictures, Shot, StageView, View } from "./protocol" */
/** @import { Picture, State } from "./state.js" */

const RETRY_MS = 700;
// In a race, fetching pictures gets a fifth of the time at most, since the worker needs the same cores.
const RESTS_PER_RACE_UPDATE = 4;
const OTHER_IMAGES_REST_MS = 250; // likewise: for each picture, another process must run them through the network

export class Feed {
  #opened = ""; // the request that the lineup answers
  #stamp = "";
  #asked = 0;
  #answered = 0;
  #loadedAt = 0;
  #loadMs = 0;
  #failures = { ask: "", load: "" }; // each stands until that job works again
  #closed = false;
  #interrupt = () => {};

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    /** Brings the pictures in line with the state. It never rejects. */
    this.refresh = oneAtATime(() => this.#reporting(() => this.#open().then(() => this.#load())));
    state.subscribe(() => state.problems.feed || this.refresh());
    this.#follow();
  }

  /** Gets overviews that are no older than this call. */
  async catchUp() {
    await this.refresh();
    await this.#reporting(() => this.#ask(""));
  }

  close() {
    this.#closed = true;
  }

  async #follow() {
    const { state } = this;
    while (!this.#closed) {
      await this.refresh();
      const raceRest = state.overviews.length > 1 ? RESTS_PER_RACE_UPDATE * this.#loadMs : 0;
      const showsOthers = state.following && !["", "none"].includes(state.view.unknown);
      await sleep(Math.max(raceRest, showsOthers ? OTHER_IMAGES_REST_MS : 0));
      // Recorded and exported runs never change.
      const mayChange = state.steerable || state.options.role === "notebook";
      if (state.problems.feed || document.hidden || !mayChange) await sleep(RETRY_MS);
      if (document.hidden || !mayChange || !state.overviews.length) continue;
      const interrupted = new Promise((resolve) => {
        this.#interrupt = () => resolve(null);
      });
      await Promise.race([this.#reporting(() => this.#ask(this.#stamp), "ask"), interrupted]);
    }
  }

  /** @param {() => Promise<unknown>} job @param {"ask" | "load"} kind */
  async #reporting(job, kind = "load") {
    this.#failures[kind] = await job().then(() => "", messageOf);
    this.state.setProblem("feed", this.#failures.ask || this.#failures.load);
  }

  async #open() {
    const { state } = this;
    const request = () => ({
      runs: state.runs,
      fallback: state.options.runs,
      latest: state.wantsLatest,
      racing: state.options.role === "compare",
    });
    const key = () => JSON.stringify([state.runs.length ? state.runs : state.options.runs, state.wantsLatest]);
    const wanted = key();
    if (wanted === this.#opened) return;
    const lineup = await state.source.call("open", request());
    const { stamp, overviews } = await this.#watch(lineup, "");
    if (wanted !== key()) return;

    if (lineup.panels.length !== state.pictures.length) state.pictures = lineup.panels.map(() => null);
    state.lineup = lineup;
    state.overviews = overviews;
    state.recallSelection();
    if (state.wantsLatest) {
      const isFallback = String(lineup.runs) === String(state.options.runs);
      state.setRuns(isFallback ? [] : lineup.runs, {}, "replace");
    }
    this.#opened = key();
    this.#stamp = stamp;
    this.#failures.ask = "";
    this.#interrupt();
    state.notify();
  }

  /** @param {Lineup} lineup @param {string} after @param {Shot[]} shots */
  #watch(lineup, after, shots = []) {
    const runs = lineup.panels.map(({ run }) => run);
    const unseen = lineup.runs.filter((run) => !runs.includes(run));
    const show = { shots, known: [], view: this.state.sceneView };
    return this.state.source.call("watch", { runs, unseen, after, show });
  }

  /** @param {string} after */
  async #ask(after) {
    const { state } = this;
    const { lineup, sceneView: view } = state;
    const number = ++this.#asked;
    // A lone run's news is a new picture. In a race, most panels would have the one that they have already.
    const [shot, ...others] = this.#shots();
    const shots = after && shot?.step === null && !others.length ? [shot] : [];
    const news = await this.#watch(lineup, after, shots).catch((error) => {
      if (lineup !== state.lineup) return;
      this.#opened = ""; // a run may have been deleted, and the others must go on
      throw error;
    });
    if (!news || lineup !== state.lineup || number < this.#answered) return;
    this.#answered = number;
    this.#stamp = news.stamp;
    if (JSON.stringify(news.overviews) === JSON.stringify(state.overviews)) return;
    state.overviews = news.overviews;
    if (news.pictures && this.#keys(shots, view)[0] === this.#keys(this.#shots(), state.sceneView)[0])
      this.#install(shots, view, this.#keys(shots, view), news.pictures);
    await this.refresh();
    state.notify(); // only now, so that the page is laid out once for the news and its pictures
  }

  async #load() {
    const { state } = this;
    this.#keepToWhatTheRunsHave();
    const { lineup, sceneView: view } = state;
    const shots = this.#shots();
    const keys = this.#keys(shots, view);
    const isSettled = (/** @type {number} */ place) =>
      state.pictures[place]?.key === keys[place] && !this.#isDueAgain(state.pictures[place]);
    if (shots.every((shot, place) => (shot ? isSettled(place) : !state.pictures[place]))) return;

    const places = [...shots.keys()].filter((place) => shots[place]);
    const known = [...places.keys()].filter((index) => isSettled(places[index]));
    const request = { shots: shots.filter((shot) => shot !== null), known, view };
    const began = performance.now();
    const pictures = places.length ? await state.source.call("show", request) : { scenes: [], titles: [] };
    this.#loadMs = performance.now() - began;
    if (lineup === state.lineup) this.#install(shots, view, keys, pictures);
  }

  /** What tells each panel's picture from any other. @param {(Shot | null)[]} shots @param {View} view */
  #keys(shots, view) {
    const { overviews } = this.state;
    // The state too, since a run at rest is shown all of the other images, and one in training only a few.
    const newest = overviews.map(({ newest, state }) => [newest, view.unknown && state]);
    return shots.map((shot, place) => JSON.stringify([shot?.run, shot?.step ?? newest[place], view]));
  }

  /** @param {(Shot | null)[]} shots @param {View} view @param {string[]} keys @param {Pictures} pictures */
  #install(shots, view, keys, { scenes, titles }) {
    const { state } = this;
    const taken = shots.filter((shot) => shot !== null);
    state.pictures = shots.map((shot, place) => {
      const [scene, before] = [shot && scenes[taken.indexOf(shot)], state.pictures[place]];
      // Gliding to the same stand-in again and again would take a core from the UMAP that it waits for.
      if (!shot || !scene || (scene.pending && before?.key === keys[place])) return shot && before;
      return { shot, scene, view, key: keys[place] };
    });
    state.titles = taken.length === shots.length ? titles : [];
    this.#loadedAt = performance.now();
    state.notify();
  }

  /** @param {Picture | null} picture */
  #isDueAgain(picture) {
    return Boolean(picture?.scene.pending) && performance.now() > this.#loadedAt + RETRY_MS / 2;
  }

  /** Which frame of each run belongs to this moment. A run at rest waits for those still training. */
  #shots() {
    const { overviews, view } = this.state;
    const epochOf = (/** @type {Overview} */ { step, steps_per_epoch }) => step / steps_per_epoch;
    // A busy kernel sends only the newest pictures.
    const waitedFor = this.state.options.role === "notebook" ? [] : overviews.filter(({ active }) => active);
    const horizon = view.at ?? Math.min(...waitedFor.map(epochOf));
    const keepsUp = view.space !== "umap"; // UMAP takes seconds, so it shows the timeline's frames alone
    return overviews.map((overview, place) => {
      const { id, frames, steps_per_epoch, active } = overview;
      if (!frames.length) return null;
      const newest = view.at === null && keepsUp && (active || epochOf(overview) <= horizon);
      const step = newest ? null : (frames.findLast((step) => step / steps_per_epoch <= horizon) ?? frames[0]);
      return /** @type {Shot} */ ({ run: id, step, arrow_scale: newest ? this.#heldArrowScale(place) : null });
    });
  }

  /** While a paused run is tuned, its arrows keep their scale. @param {number} place */
  #heldArrowScale(place) {
    const { overviews, pictures, sceneView } = this.state;
    const [{ id, step, active }, picture] = [overviews[place], pictures[place]];
    const same = picture?.shot.run === id && picture.scene.step === step;
    if (active || !same || JSON.stringify(picture.view) !== JSON.stringify(sceneView)) return null;
    return picture.scene.arrows?.vectors.some((part) => Math.abs(part) > 0.01) ? picture.scene.arrows.scale : null;
  }

  /** A view may have been chosen for other runs. */
  #keepToWhatTheRunsHave() {
    const { overviews, pictures, view } = this.state;
    if (!overviews.length) return;
    const current = pictures.every((picture, place) => picture?.shot.run === overviews[place].id);
    const terms = current ? Math.max(...pictures.map((picture) => picture?.scene.terms.length ?? 0)) : Infinity;
    /** @type {Partial<StageView>} */
    const change = {};
    if (view.space === "umap" && (this.state.isStored || overviews.every(({ dimensions }) => dimensions === 2)))
      change.space = "plane";
    if (view.space === "sphere" && overviews.every(({ dimensions }) => dimensions !== 3)) change.space = "plane";
    if (view.split === "train" && overviews.every(({ training_points }) => training_points === "none"))
      change.split = "test";
    if (typeof view.term === "number" && terms && (view.term >= terms || terms === 1)) change.term = "all";
    if (view.images && overviews[0].frames.length && !hasImages(overviews[0], view.split)) change.images = false;
    if (view.probe && !this.state.hasNetwork) change.probe = false;
    if (view.panel > overviews.length) change.panel = 1;
    if (view.shared && overviews.length === 1) change.shared = false;
    if (Object.keys(change).length) this.state.setView(change, "replace");
  }
}
