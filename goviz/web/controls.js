// The card that steers what is on the stage: pause and pace, the sliders, the formula, and what is wrong.

import { button, checkbox, div, element, fill, messageOf, offer, select, setAttributes, setText } from "./dom.js";
import { Formula } from "./formula.js";
import { AUTO, controlFor } from "./slider.js";

/** @import { Commands } from "./commands.js" */
/** @import { Action, LossCard, Overview } from "./protocol" */
/** @import { State } from "./state.js" */

/** @type {Record<string, string>} */
const LABELS = { fork: "Continue live", pause: "Pause", resume: "Resume" };

export class Controls {
  /** @type {ReturnType<typeof controlFor>[]} */
  #sliders = [];
  #wantedCard = "";
  #loss = ""; // of the card that is shown
  /** @type {Action} */
  #mainAction = "pause";

  /** @param {State} state @param {Commands} commands */
  constructor(state, commands) {
    this.state = state;
    this.commands = commands;
    this.heading = element("h2");
    this.target = select("Panel to steer", (panel) => state.setView({ panel: Number(panel) }));
    // The second click of a double click would undo the first, or fork again.
    this.main = button("", (event) => event.detail < 2 && commands.send(this.#mainAction));
    this.step = button("Step", () => commands.send("step"));
    this.stop = button("Stop", () => commands.send("stop"));
    this.makeWay = button("Queued: pause the other runs and start now", () => this.#makeWay());
    this.fullSpeed = checkbox(
      "Full speed",
      (on) => commands.send(on ? "full speed" : "pace"),
      "A run is slowed down so that you can watch and tune it. The result is the same.",
    );
    this.endless = checkbox(
      "Keep training",
      (on) => commands.send(on ? "keep training" : "finish"),
      "Go on past the last epoch, until this is switched off. It rests while nobody watches.",
    );
    this.transport = div("gv-buttons", this.main, this.step, this.stop);
    this.switches = div("gv-switches", this.fullSpeed.node, this.endless.node);
    this.sliders = div("gv-sliders");
    this.hint = element("p", { className: "gv-hint" });
    this.notices = div("gv-notices");
    this.formula = new Formula();
    this.about = div("gv-about");
    this.findings = div("gv-about");
    this.node = element(
      "section",
      { className: "gv-widget gv-controls", ariaLabel: "Steering", hidden: true },
      div("gv-heading", this.heading, this.switches),
      this.transport,
      this.makeWay,
      this.target,
      this.sliders,
      this.hint,
      this.formula.node,
      this.notices,
      this.about,
      this.findings,
    );
  }

  update() {
    const { overviews, steered, options } = this.state;
    const overview = overviews[steered];
    if (!overview?.steering) return;
    setText(this.heading, options.role === "compare" ? "These runs" : "This run");
    const choices = overviews.map((_, place) => [
      String(place + 1),
      `Steer ${place + 1}. ${this.state.titleOf(place)}`,
    ]);
    offer(this.target, choices, String(steered + 1));
    setAttributes(this.target, { hidden: overviews.length < 2 || !this.state.hasNetwork });
    this.#updateTransport();
    this.#updateSliders(overview, overview.steering);
    this.#updateNotices();
    fill(this.findings, overview.findings, () =>
      folded(overview.has_network ? "This run's images" : "What was found", overview.findings),
    );
  }

  #updateTransport() {
    const { overviews } = this.state;
    const steerable = overviews.filter(({ steering }) => !steering?.refusal);
    const unfinished = steerable.filter(({ state }) => state !== "finished" && state !== "recorded");
    const active = unfinished.some(({ active }) => active);
    this.#mainAction = active ? "pause" : unfinished.length ? "resume" : "fork";
    setText(this.main, LABELS[this.#mainAction]);
    setAttributes(this.transport, { hidden: !steerable.length });
    setAttributes(this.switches, { hidden: !steerable.length });
    setAttributes(this.step, { hidden: !unfinished.length });
    setAttributes(this.stop, {
      hidden: !unfinished.length,
      disabled: !active && !unfinished.some(({ state }) => state === "paused"),
    });
    setAttributes(this.makeWay, { hidden: !overviews.some(({ state }) => state === "queued") });

    const unpaced = unfinished.some(({ steering }) => !steering?.paced);
    const endless = unfinished.some(({ steering }) => steering?.endless);
    this.fullSpeed.input.checked = this.commands.switched("full speed", "pace", unpaced);
    this.endless.input.checked = this.commands.switched("keep training", "finish", endless);
    setAttributes(this.fullSpeed.input, { disabled: !unfinished.length });
  }

  /** @param {Overview} overview @param {NonNullable<Overview["steering"]>} steering */
  #updateSliders(overview, steering) {
    const { pictures, steered } = this.state;
    const picture = pictures[steered]?.shot.run === overview.id ? pictures[steered] : null;
    const inThePast = this.state.pastStep(steered) !== null;
    const settings = {
      ...(picture && inThePast ? picture.scene.settings : steering.settings),
      ...this.commands.values,
    };
    this.#requestCard(overview.id, String(settings.loss));
    if (this.#loss !== settings.loss) return;

    const scene = picture?.scene.settings.loss === settings.loss ? picture.scene : null;
    for (const slider of this.#sliders) {
      const { name } = slider.spec;
      const isAuto = settings[name] === AUTO;
      slider.show(Number(isAuto ? scene?.chosen[name] : settings[name]), Boolean(steering.refusal), isAuto);
    }
    this.formula.show(scene ? { ...scene.settings, ...scene.chosen } : settings);
    setText(this.hint, this.#sliders.length ? steering.refusal || hintFor(overview, steering.forks, inThePast) : "");
    setAttributes(this.node, { hidden: false });
  }

  /** @param {string} run @param {string} loss */
  async #requestCard(run, loss) {
    const wanted = JSON.stringify([run, loss]);
    if (wanted === this.#wantedCard) return;
    this.#wantedCard = wanted;
    try {
      const card = await this.state.source.call("describe", { run, loss });
      if (wanted !== this.#wantedCard) return;
      this.#loss = loss;
      this.#showCard(card);
      this.update();
    } catch (error) {
      this.#wantedCard = "";
      this.state.setProblem("feed", messageOf(error));
    }
  }

  /** The same card again leaves the sliders be, so that a drag goes on when it has made a fork. @param {LossCard} card */
  #showCard(card) {
    fill(this.sliders, card, () => {
      this.formula.setCard(card);
      this.about.replaceChildren(...folded(`About ${card.title}`, [card.explanation].filter(Boolean)));
      this.#sliders = card.sliders.map((spec) =>
        controlFor(spec, (value, drag) => this.commands.tune(spec.name, value, drag)),
      );
      return this.#sliders.map(({ node }) => node);
    });
  }

  #updateNotices() {
    const { overviews } = this.state;
    const isOfAll = (/** @type {string} */ text) =>
      overviews.every(({ notices }) => notices.some((each) => each.text === text));
    const named = overviews.flatMap(({ name, notices }) =>
      notices.map(({ level, text }) => ({
        level,
        text: overviews.length > 1 && !(level === "info" && isOfAll(text)) ? `${name}: ${text}` : text,
      })),
    );
    const notices = [...new Map(named.map((notice) => [notice.text, notice])).values()];
    fill(this.notices, notices, () => {
      const nodes = notices.map(({ level, text }) =>
        element("p", { className: `gv-notice gv-${level}`, role: level === "error" ? "alert" : "status" }, text),
      );
      const warnings = nodes.filter((_, place) => notices[place].level === "warning");
      if (warnings.length < 2) return nodes;
      const summary = element("summary", {}, `${warnings.length} runs have warnings`);
      return [...nodes.filter((node) => !warnings.includes(node)), element("details", {}, summary, ...warnings)];
    });
  }

  async #makeWay() {
    const { state } = this;
    const made = state.source.call("make_way", { runs: state.lineup.runs });
    state.setProblem("command", await made.then(() => "", messageOf));
  }
}

/** @param {Overview} overview @param {boolean} forks @param {boolean} inThePast */
function hintFor({ state, active }, forks, inThePast) {
  if (inThePast)
    return `These are the picture's values. A slider ${forks ? "trains a copy from" : "acts at"} the run's end.`;
  if (forks) return "A slider trains a copy. This run stays as it is.";
  if (state === "paused") return "While it is paused, a slider moves the arrows.";
  return active ? "A slider acts as you drag it." : "A slider starts it again.";
}

/** @param {string} title @param {string[]} paragraphs */
function folded(title, paragraphs) {
  if (!paragraphs.length) return [];
  return [element("details", {}, element("summary", {}, title), ...paragraphs.map((text) => element("p", {}, text)))];
}
