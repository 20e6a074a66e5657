// The drawer's section on unknown images: which ones, the score that rejects them, its threshold, and how each run does.

import { bold, notesOf, section, tableRow } from "./cards.js";
import { button, div, element, fill, offer, select, setAttributes, span } from "./dom.js";
import { lineKey, rocChart } from "./roc.js";
import { Slider } from "./slider.js";

/** @import { Scene, StageView } from "./protocol" */
/** @import { State } from "./state.js" */

const FOLDER = "/"; // the menu's value for it. It is no set's name.
const SCORES = {
  knn: "Reject by neighbour distance",
  norm: "Reject by short norm",
  confidence: "Reject by low confidence",
  off: "No threshold",
};
const SCORE_HEADINGS = { knn: "distance", norm: "norm", confidence: "confidence" };
const KEYS = [
  ["gv-accepted", "accepted"],
  ["", "× let in"],
  ["gv-rejected", "× rejected"],
  ["", "○ known, rejected"],
];
const ACCEPT = {
  name: "accept",
  label: "Accept %",
  help: "Each run's threshold is set to accept this share of the known test images.",
  stops: [0, 50, 80, 90, 95, 98, 99, 100],
  whole: false,
  auto: false,
  stepped: false,
};

/** @param {State} state */
export function toggleUnknowns(state) {
  const [unknown] = Object.keys(state.overviews[0].unknowns);
  // The forces would hide the crosses, and the region takes the place of the classes' own.
  if (state.showsUnknowns) state.setView({ unknown: "", score: "off", term: state.options.view.term });
  else state.setView({ unknown, score: "knn", term: "off", regions: true });
}

export class Unknowns {
  #choosingFolder = false;

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.images = select("Unknown images", (unknown) => this.#choose(unknown));
    this.path = element("input", { type: "text", placeholder: "Its path", ariaLabel: "Folder of unknown images" });
    const show = button("Show", () => {});
    show.type = "submit";
    this.folder = element("form", { className: "gv-line" }, this.path, show);
    this.folder.onsubmit = (event) => {
      event.preventDefault();
      if (this.path.value.trim()) state.setView({ unknown: this.path.value.trim() });
    };
    this.score = select("Score", (score) => state.setView({ score: /** @type {StageView["score"]} */ (score) }));
    const { accepts } = state.options;
    this.accept = new Slider(accepts.length ? { ...ACCEPT, stops: accepts, stepped: true } : ACCEPT, (percent) =>
      this.#slide(percent),
    );
    this.notes = div("gv-notices");
    this.results = div("gv-results");
    const parts = [this.images, this.folder, this.score, this.accept.node, this.notes, this.results];
    const heading = element("h2", {}, "Unknown images");
    this.node = section("Unknown images", "Hide the unknown images", () => toggleUnknowns(state), heading, ...parts);
  }

  update() {
    const { state } = this;
    const { view, overviews, pictures } = state;
    setAttributes(this.node, { hidden: !state.showsUnknowns });
    if (!state.showsUnknowns) return;

    const offered = {
      ...overviews[0].unknowns,
      ...(!state.isStored && { [FOLDER]: "A folder on this machine…", none: "None" }),
    };
    const isPath = !state.isStored && view.unknown !== "" && !(view.unknown in offered);
    const chosen = isPath || this.#choosingFolder ? FOLDER : view.unknown in offered ? view.unknown : "none";
    offer(this.images, Object.entries(offered), chosen);
    setAttributes(this.folder, { hidden: chosen !== FOLDER });
    if (isPath && !this.path.matches(":focus") && !this.path.value) this.path.value = view.unknown;
    offer(this.score, Object.entries(SCORES), view.score);
    this.accept.show(Number((100 * view.accept).toPrecision(4)), view.score === "off");

    const scenes = pictures.map((picture) => picture?.scene ?? null);
    const isLoading = pictures.some((picture) => picture && picture.view.unknown !== view.unknown);
    const notes = isLoading
      ? [state.isStored ? "Loading…" : "Running the networks…"]
      : notesOf(
          state,
          scenes.map((scene) => scene?.note ?? ""),
        );
    fill(this.notes, notes, () => notes.map((note) => element("p", { className: "gv-notice", role: "status" }, note)));
    const keys = pictures.map((picture) => picture?.key);
    fill(this.results, [keys, state.titles, scenes.map((scene) => scene?.note)], () => this.#results(scenes));
  }

  /** @param {string} unknown */
  #choose(unknown) {
    this.#choosingFolder = unknown === FOLDER;
    if (!this.#choosingFolder) return this.state.setView({ unknown });
    this.update();
    this.path.focus();
  }

  /** @param {number} percent */
  #slide(percent) {
    this.state.setView({ accept: Number((percent / 100).toPrecision(4)) }, "later");
    this.state.pushWhenAtRest();
  }

  /** @param {(Scene | null)[]} scenes */
  #results(scenes) {
    const { state } = this;
    const judged = scenes.flatMap((scene, place) => {
      const { threshold, aurocs } = scene?.unknowns ?? {};
      return threshold && aurocs ? { place, threshold, aurocs } : [];
    });
    if (!judged.length) return [];
    const name = (/** @type {number} */ place) => span("gv-name", lineKey(place), state.titleOf(place));
    const letIn = judged.map(({ place, threshold: { rule, let_in } }) =>
      tableRow("td", [name(place), rule, bold(`${(100 * let_in).toFixed(1)}%`)]),
    );
    const areas = judged.map(({ place, aurocs }) => {
      const cells = Object.keys(SCORE_HEADINGS).map((score) => aurocs[score]?.toFixed(2) ?? "–");
      return tableRow("td", [name(place), ...cells]);
    });
    const hasRegion = scenes.some((scene) => scene?.regions.length);
    const count = scenes[judged[0].place]?.unknowns?.count.toLocaleString("en");
    return [
      div("gv-keys", ...KEYS.slice(hasRegion ? 0 : 1).map(([className, text]) => span(className, text))),
      rocChart(scenes.map((scene) => scene?.unknowns?.threshold ?? null)),
      element("table", {}, tableRow("th", [`${count} images`, "threshold", "let in"]), ...letIn),
      element("table", {}, tableRow("th", ["AUROC", ...Object.values(SCORE_HEADINGS)]), ...areas),
    ];
  }
}
