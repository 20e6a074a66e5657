// The stage's one state. Everything on the stage draws itself from this, and the address mirrors `runs` and `view`.

import { Address } from "./address.js";
import { FileNames } from "./files.js";
import { parseView, VIEW_NAMES, viewParameters } from "./view.js";

/** @import { Landing, Lineup, Overview, Scene, Shot, StageOptions, StageView, StoredImage, View } from "./protocol" */
/** @import { Range } from "./view.js" */
/** @import { Source } from "./wire.js" */
/** @typedef {{shot: Shot, scene: Scene, key: string, view: View}} Picture what one panel shows */
/** @typedef {Landing & {image: HTMLImageElement, run: string}} Landed */
/** @typedef {"push" | "replace" | "later"} Entry how a change goes into the browser's history */

const GESTURE_RESTS_MS = 300;

export class State {
  /** @type {string[]} the runs that were asked for; with none, the page's own are shown */
  runs = [];
  /** @type {Lineup} */
  lineup = { runs: [], panels: [], problems: [] };
  /** @type {Overview[]} one for each of the lineup's panels */
  overviews = [];
  /** @type {(Picture | null)[]} likewise */
  pictures = [];
  /** @type {(Landed | null)[]} likewise, the probe */
  landings = [];
  /** @type {string[]} by the values in force in the pictures, if every panel has one */
  titles = [];
  /** @type {Set<number>} ids, from the lasso or the confusion matrix */
  selected = new Set();
  /** @type {number | null} */
  hovered = null;
  /** @type {{id: number, image: HTMLImageElement, label: string} | null} a point that a lesson follows */
  marked = null;
  /** What the user has chosen that dragging does, if anything. */
  chosenTool = "";
  replaying = false;
  /** By what last went wrong. Each goes once that works again. */
  problems = { address: "", feed: "", command: "" };
  /** Whether the address is empty, which asks for the user's latest run. */
  wantsLatest = false;

  /** @type {Set<() => void>} */
  #listeners = new Set();
  #notifying = false;
  #restTimer = 0;
  /** @type {Address | null} */
  #address = null;

  /** @param {Source} source @param {StageOptions} options */
  constructor(source, options) {
    this.source = source;
    this.options = options;
    this.files = new FileNames(source, () => this.notify());
    this.view = options.view;
    if (options.role === "exported" || options.role === "notebook") return; // the address is not theirs
    this.#address = new Address([...(this.steerable ? ["run"] : []), ...VIEW_NAMES], () => this.#readAddress());
    this.#readAddress();
  }

  get steerable() {
    return this.options.role === "live" || this.options.role === "compare";
  }

  get isInTheApp() {
    return !this.isStored && this.options.role !== "notebook";
  }

  /** Whether it has only what was stored for it, with no Python to ask. */
  get isStored() {
    return this.options.role === "exported" || this.options.role === "site";
  }

  /** Whether the pictures are of three dimensions, and can be seen from another side. */
  get canTurn() {
    return !this.isStored && this.pictures.some((picture) => picture?.scene.behind);
  }

  get tool() {
    const usual = this.canTurn ? "turn" : "zoom";
    return this.chosenTool && (this.chosenTool !== "turn" || this.canTurn) ? this.chosenTool : usual;
  }

  get hasNetwork() {
    return this.overviews.some(({ has_network }) => has_network);
  }

  get scenes() {
    return this.pictures.flatMap((picture) => picture?.scene ?? []);
  }

  get training() {
    return this.overviews.some(({ active }) => active);
  }

  get following() {
    return this.view.at === null && this.training;
  }

  get showsUnknowns() {
    return this.view.unknown !== "" || this.view.score !== "off";
  }

  /** The place of the panel that the controls steer. */
  get steered() {
    return this.view.panel <= this.overviews.length ? this.view.panel - 1 : 0;
  }

  /** @returns {View} */
  get sceneView() {
    const { space, turn, split, term, focus, classes, unknown, score, accept } = this.view;
    return { space, turn, split, term, focus, classes, unknown, score, accept };
  }

  /** The step of a panel's picture, if its run has gone on since. @param {number} place */
  pastStep(place) {
    const shot = this.pictures[place]?.shot;
    const { id, step } = this.overviews[place];
    return shot?.run === id && shot.step !== null && shot.step < step ? shot.step : null;
  }

  /** @param {number} place */
  titleOf(place) {
    const { id, name } = this.overviews[place];
    const picture = this.pictures[place];
    const lags = picture?.shot.run === id && (picture.shot.step !== null || this.overviews[place].active);
    return this.options.titles[place] ?? (lags ? this.titles[place] : undefined) ?? name;
  }

  /** @param {StoredImage} image */
  fileOf(image) {
    return this.files.of(this.overviews[0].id, image);
  }

  /** @param {() => void} listener */
  subscribe(listener) {
    this.#listeners.add(listener);
  }

  /** Tells the listeners, once for all that changes in one go. */
  notify() {
    if (this.#notifying) return;
    this.#notifying = true;
    queueMicrotask(() => {
      this.#notifying = false;
      for (const listener of this.#listeners) listener();
    });
  }

  /** @param {Partial<StageView>} change @param {Entry} entry */
  setView(change, entry = "push") {
    if (change.split && change.split !== this.view.split) {
      this.view = { ...this.view, focus: null }; // ids belong to a split
      this.select([]);
    }
    if (change.unknown !== undefined && change.unknown !== this.view.unknown) this.#forgetUnknownPoints();
    this.view = { ...this.view, ...change };
    if (entry === "push") this.problems.address = "";
    this.#writeAddress(entry);
    this.notify();
  }

  /** For a gesture that has no event at its end: its changes go into the history once it rests. */
  pushWhenAtRest() {
    clearTimeout(this.#restTimer);
    this.#restTimer = setTimeout(() => this.setView({}), GESTURE_RESTS_MS);
  }

  /** Other runs, seen afresh. @param {string[]} runs @param {number} panel */
  open(runs, panel) {
    this.replaying = false;
    this.setRuns(runs, { at: null, focus: null, panel, zoom: {} });
  }

  /** @param {string[]} runs @param {Partial<StageView>} change @param {Entry} entry */
  setRuns(runs, change, entry = "push") {
    this.runs = runs;
    this.wantsLatest = false;
    this.setView(change, entry);
  }

  /** @param {number} place @returns {Range | undefined} */
  zoomOf(place) {
    return this.view.zoom[this.#zoomKey(place)];
  }

  /** Null fits the picture again. @param {number} place @param {Range | null} range @param {Entry} entry */
  setZoom(place, range, entry) {
    const { [this.#zoomKey(place)]: _, ...zoom } = this.view.zoom;
    if (range) {
      const [left, right, bottom, top] = range.map((edge) => Number(edge.toPrecision(6)));
      if (!(left < right && bottom < top)) return;
      zoom[this.#zoomKey(place)] = [left, right, bottom, top];
    }
    this.setView({ zoom }, entry);
  }

  /** A selection is too long for the address, so the tab keeps it over a refresh. @param {Iterable<number>} ids */
  select(ids) {
    this.selected = new Set(ids);
    sessionStorage.setItem(this.#selectionKey(), JSON.stringify([...this.selected]));
    this.notify();
  }

  /** @param {State["marked"]} point */
  mark(point) {
    this.marked = point;
    this.notify();
  }

  recallSelection() {
    this.selected = new Set(JSON.parse(sessionStorage.getItem(this.#selectionKey()) ?? "[]"));
  }

  /** @param {keyof State["problems"]} kind @param {string} text */
  setProblem(kind, text) {
    if (this.problems[kind] === text) return;
    this.problems[kind] = text;
    this.notify();
  }

  close() {
    this.replaying = false;
    this.#address?.close();
    this.#listeners.clear();
  }

  /** Their ids are about to mean other images. */
  #forgetUnknownPoints() {
    if ((this.view.focus ?? 0) < 0) this.view = { ...this.view, focus: null };
    this.select([...this.selected].filter((id) => id >= 0));
  }

  #readAddress() {
    if (!this.#address) return;
    const parameters = this.#address.read();
    const { view, problems } = parseView(parameters, this.options.view);
    this.runs = (parameters.run ?? []).slice(0, this.options.role === "live" ? 1 : undefined);
    this.wantsLatest = this.options.role === "live" && !location.search;
    this.view = view;
    this.replaying = false;
    this.problems = { address: problems.join(" "), feed: "", command: "" };
    this.recallSelection();
    this.notify();
  }

  /** @param {Entry} entry */
  #writeAddress(entry) {
    if (entry === "later") return; // a gesture is under way, and browsers limit how often the address may change
    this.#address?.write({ run: this.runs, ...viewParameters(this.view, this.options.view) }, entry);
  }

  /** @param {number} place */
  #zoomKey(place) {
    return `${this.view.space}.${this.view.shared ? "all" : place + 1}`;
  }

  #selectionKey() {
    return `goviz selection ${this.view.split} ${this.lineup.runs}`;
  }
}
