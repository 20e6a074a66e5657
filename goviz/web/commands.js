// Commands on their way to the service: in order, one at a time, and with a slider's values merged while they wait.

import { messageOf, oneAtATime, sleep } from "./dom.js";

/** @import { Feed } from "./feed.js" */
/** @import { Action } from "./protocol" */
/** @import { State } from "./state.js" */
/** @typedef {{action: Action, values: Record<string, number | string>, drag: string, place: number | null}} Command */

const BETWEEN_VALUES_MS = 40;
const SETTLE_MS = 150;

export class Commands {
  /** @type {Command[]} */
  #queue = [];
  /** @type {Command[]} all that the overviews may not tell of yet */
  #unconfirmed = [];
  #settling = 0;

  /** @param {State} state @param {Feed} feed */
  constructor(state, feed) {
    this.state = state;
    this.feed = feed;
    this.flush = oneAtATime(() => this.#flush());
  }

  /** To every run on the stage. @param {Action} action */
  send(action) {
    this.#add({ action, values: {}, drag: "", place: null });
  }

  /** To every seed of the steered panel. @param {string} name @param {number | string} value @param {string} drag */
  tune(name, value, drag) {
    if (this.#queue.at(-1)?.drag === drag) this.#queue.pop();
    this.#add({ action: "tune", values: { [name]: value }, drag, place: this.state.steered });
  }

  /** The steered panel's values that are still on their way. */
  get values() {
    const own = this.#unconfirmed.filter(({ place }) => place === this.state.steered);
    return Object.fromEntries(own.flatMap(({ values }) => Object.entries(values)));
  }

  /** What a switch has last been told, or else `stored`. @param {Action} on @param {Action} off @param {boolean} stored */
  switched(on, off, stored) {
    const last = this.#unconfirmed.findLast(({ action }) => action === on || action === off);
    return last ? last.action === on : stored;
  }

  /** @param {Command} command */
  #add(command) {
    this.#queue.push(command);
    this.#unconfirmed.push(command);
    if (this.state.view.at !== null && command.action !== "pace" && command.action !== "full speed") {
      this.state.replaying = false;
      this.state.setView({ at: null }); // what a command does shows at the timeline's end
    }
    this.flush();
  }

  async #flush() {
    clearTimeout(this.#settling);
    for (let command = this.#queue.shift(); command; command = this.#queue.shift()) {
      const rest = sleep(command.action === "tune" ? BETWEEN_VALUES_MS : 0);
      this.state.setProblem("command", await this.#carryOut(command).then(() => "", messageOf));
      await rest;
    }
    this.#settling = setTimeout(() => this.#confirm(), SETTLE_MS);
  }

  /** Once the commands have ceased, the overviews take over from them. */
  async #confirm() {
    const sent = new Set(this.#unconfirmed);
    await this.feed.catchUp();
    this.#unconfirmed = this.#unconfirmed.filter((command) => !sent.has(command));
    this.state.notify();
  }

  /** @param {Command} command */
  async #carryOut({ action, values, drag, place }) {
    const { state } = this;
    const { lineup } = state;
    const runs = place === null ? lineup.runs : lineup.panels[place].seeds;
    const steered = await state.source.call("steer", { runs, action, values, drag, beside: lineup.runs });
    if (String(steered.runs) === String(runs) || lineup !== state.lineup) return;
    const successors = lineup.runs.map((run) => steered.runs[runs.indexOf(run)] ?? run);
    state.setRuns(successors, {});
    await this.feed.refresh(); // so that the rest of the drag goes to the forks
  }
}
