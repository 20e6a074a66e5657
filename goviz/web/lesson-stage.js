// A lesson's stage, with any sliders that choose among its recorded runs.

import { Address } from "./address.js";
import { div } from "./dom.js";
import { Slider } from "./slider.js";
import { Stage } from "./stage.js";

/** @import { LessonStage as Options, Scene } from "./protocol" */
/** @import { Source } from "./wire.js" */

export class LessonStage {
  /**
   * @param {HTMLElement} parent @param {Source} source @param {Options} options @param {boolean} revealed
   * @param {(inForce: Scene["settings"][]) => void} onValues
   */
  constructor(parent, source, options, revealed, onValues) {
    this.options = options;
    this.view = revealed ? options.then : options.options.view;
    this.sliders = options.sliders.map((spec) => new Slider(spec, () => this.#slide()));
    const names = options.sliders.map(({ name }) => name);
    this.address = new Address(names, () => this.#show(this.#cellInAddress()));
    this.cell = this.#cellInAddress();

    const dials = div("gv-widget gv-dials", ...this.sliders.map(({ node }) => node));
    dials.onchange = dials.onkeyup = () => this.#keep();
    parent.append(dials);
    this.stage = new Stage(parent, source, this.#stageOptions());
    this.state = this.stage.state;
    this.state.subscribe(() => onValues(this.state.scenes.map(({ settings }) => settings)));
    this.#show(this.cell);
    if (!revealed && options.then.unknown && !this.state.isStored) this.#prepareUnknowns();
  }

  /** The app takes seconds to run the networks on them, which the class spends on its prediction. */
  #prepareUnknowns() {
    const shots = this.cell.runs.map((run) => ({ run, step: null, arrow_scale: null }));
    const view = { ...this.state.sceneView, unknown: this.options.then.unknown, score: this.options.then.score };
    this.state.source.call("show", { shots, known: [], view }).catch(() => {}); // the stage will say what is wrong
  }

  /** What the prediction changes becomes the page's default, and so stays out of the address. @param {boolean} revealed */
  reveal(revealed) {
    const [before, after] = [this.view, revealed ? this.options.then : this.options.options.view];
    const differs = (/** @type {[string, unknown]} */ [name, value]) => `${value}` !== `${Reflect.get(before, name)}`;
    const changes = Object.entries(after).filter(differs);
    this.view = after;
    this.stage.configure(this.#stageOptions());
    if (changes.length) this.state.setView(Object.fromEntries(changes), "replace");
  }

  /** Whether the picture itself gives the prediction's answer. */
  get answers() {
    return JSON.stringify(this.options.then) !== JSON.stringify(this.options.options.view);
  }

  remove() {
    this.address.close();
    this.stage.remove();
  }

  #stageOptions() {
    return { ...this.options.options, view: this.view, runs: this.cell.runs, titles: this.cell.titles };
  }

  /** Each value goes to its slider's nearest stop. */
  #cellInAddress() {
    const { sliders, cells } = this.options;
    const given = this.address.read();
    return this.#cellAt(
      sliders.map(({ name, stops }, place) => {
        const asked = Number.parseFloat(given[name][0]);
        const [nearest] = stops.toSorted((first, second) => Math.abs(first - asked) - Math.abs(second - asked));
        return Number.isFinite(asked) ? nearest : cells[0].values[place];
      }),
    );
  }

  /** @param {number[]} values */
  #cellAt(values) {
    return this.options.cells.find((cell) => String(cell.values) === String(values)) ?? this.options.cells[0];
  }

  #slide() {
    this.#show(this.#cellAt(this.sliders.map(({ value }) => value)));
  }

  /** @param {Options["cells"][number]} cell */
  #show(cell) {
    this.cell = cell;
    for (const [place, slider] of this.sliders.entries()) slider.show(cell.values[place]);
    this.stage.configure(this.#stageOptions());
  }

  /** In the address, once a gesture is over. */
  #keep() {
    const [start] = this.options.cells;
    const texts = this.cell.values.map((value, place) => (value === start.values[place] ? [] : [String(value)]));
    this.address.write(Object.fromEntries(this.address.names.map((name, place) => [name, texts[place]])), "push");
  }
}
