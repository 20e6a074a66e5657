// One slider over the kept frames of every run on the stage. Its right end follows the training.

import { button, div, element, fill, setAttributes, setText, sleep, span } from "./dom.js";

/** @import { Feed } from "./feed.js" */
/** @import { State } from "./state.js" */

export const REPLAY_STOP_MS = 550;
const MOST_TICKS = 12;

export class Timeline {
  /** @type {number[]} epochs */
  #stops = [];
  #replays = 0;

  /** @param {State} state @param {Feed} feed */
  constructor(state, feed) {
    this.state = state;
    this.feed = feed;
    this.play = button("", () => (state.replaying ? this.#hold() : this.replay()));
    this.play.className = "gv-play";
    this.slider = element("input", { type: "range", min: "0", max: "0", ariaLabel: "Timeline" });
    this.slider.oninput = () => {
      state.replaying = false;
      state.setView({ at: this.#epochAt(this.slider.valueAsNumber) }, "later");
    };
    this.slider.onchange = this.slider.onpointerup = () => state.setView({});
    this.marks = div("gv-marks");
    this.label = span("gv-when");
    this.node = div("gv-timeline", this.play, div("gv-track", this.marks, this.slider), this.label);
  }

  get hasFocus() {
    return this.slider.matches(":focus");
  }

  update() {
    const { overviews, scenes, view, replaying } = this.state;
    const kept = overviews.flatMap(({ frames, steps_per_epoch }) => frames.map((step) => step / steps_per_epoch));
    const newest = Math.max(0, ...overviews.map(({ step, steps_per_epoch }) => step / steps_per_epoch));
    this.#stops = [...new Set([...kept, newest])].sort((first, second) => first - second);
    const disabled = this.#stops.length < 2;
    const label = replaying ? "Hold the replay" : "Replay";
    setAttributes(this.play, { disabled, title: label, "aria-label": label, "data-playing": replaying });
    setAttributes(this.slider, { disabled, max: this.#stops.length - 1 });
    const index = this.#indexAt(view.at ?? Infinity);
    if (this.slider.valueAsNumber !== index) this.slider.valueAsNumber = index;

    const latest = scenes.toSorted((first, second) => second.epoch - first.epoch)[0];
    const when = latest ? `epoch ${Number(latest.epoch.toFixed(2))} · step ${latest.step}` : "";
    setText(this.label, when);
    setAttributes(this.slider, { "aria-valuetext": when });
    this.#updateMarks(newest);
  }

  async replay() {
    const { state } = this;
    const number = ++this.#replays; // so that a held replay stays held when another begins
    state.replaying = true;
    let index = state.view.at === null ? 0 : this.#indexAt(state.view.at) + 1;
    while (state.replaying && number === this.#replays) {
      const rest = sleep(REPLAY_STOP_MS);
      state.setView({ at: this.#epochAt(index++) }, "replace");
      await this.feed.refresh();
      if (state.view.at === null) this.#hold();
      await rest;
    }
  }

  #hold() {
    this.state.replaying = false;
    this.state.notify();
  }

  /** Null is the newest picture. @param {number} index */
  #epochAt(index) {
    return index >= this.#stops.length - 1 ? null : this.#stops[index];
  }

  /** @param {number} epoch */
  #indexAt(epoch) {
    return Math.max(
      0,
      this.#stops.findLastIndex((stop) => stop <= epoch),
    );
  }

  /** @param {number} newest */
  #updateMarks(newest) {
    const { overviews } = this.state;
    const every = 2 ** Math.max(0, Math.ceil(Math.log2(newest / MOST_TICKS)));
    const ticks = this.#stops
      .filter((epoch) => this.#stops.length > 1 && epoch % every === 0)
      .map((epoch) => ({ left: this.#percentAt(epoch), text: String(epoch) }));
    const changes = overviews.flatMap(({ name, marks }) =>
      marks.map(({ epoch, text }) => ({
        left: this.#percentAt(epoch),
        text: overviews.length > 1 ? `${name}: ${text}` : text,
      })),
    );
    const placed = (/** @type {HTMLElement} */ node, /** @type {string} */ left) => {
      node.style.left = left;
      return node;
    };
    fill(this.marks, [ticks, changes], () => [
      ...ticks.map(({ left, text }) => placed(span("gv-tick", text), left)),
      ...changes.map(({ left, text }) =>
        placed(element("span", { className: "gv-change", title: text, ariaLabel: text, role: "img" }), left),
      ),
    ]);
  }

  /** The stops are evenly spaced, which stretches the busy start of training. @param {number} epoch */
  #percentAt(epoch) {
    const index = this.#indexAt(epoch);
    const [here, next = Infinity] = this.#stops.slice(index);
    const place = index + (epoch - here) / (next - here);
    return `${((100 * place) / Math.max(1, this.#stops.length - 1)).toFixed(1)}%`;
  }
}
