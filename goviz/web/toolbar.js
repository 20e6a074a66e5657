// The stage's switches. They change only what is shown, never a run.

import { button, checkbox, div, element, fill, offer, popover, select, setAttributes, span } from "./dom.js";
import { hasImages } from "./points.js";
import { toggleUnknowns } from "./unknowns.js";
import { MOST_COLOURED } from "./view.js";

/** @import { Scene, StageView } from "./protocol" */
/** @import { State } from "./state.js" */

const FLAT_SPACES = { plane: "Plane", unrolled: "Unrolled" };
const DEEP_SPACES = { plane: "PCA", umap: "UMAP", unrolled: "Angle and radius" };
const SOLID_SPACES = { plane: "3-D", sphere: "Unit sphere", umap: "UMAP", unrolled: "Angle and radius" };
const SPLITS = { test: "Test points", train: "Training points" };
const TOOLS = { zoom: "Zoom", pan: "Pan", lasso: "Lasso" };
const SWITCHES = /** @type {const} */ ([
  ["regions", "Regions"],
  ["mistakes", "Mistakes only"],
  ["images", "Images"],
  ["shared", "Shared axes"],
]);
const ZOOM_FACTOR = 0.7;

export class Toolbar {
  /** @param {State} state @param {(factor: number | null) => void} onZoom null fits the pictures again */
  constructor(state, onZoom) {
    this.state = state;
    this.space = select("View", (space) => state.setView({ space: /** @type {StageView["space"]} */ (space) }));
    this.split = select("Points", (split) => state.setView({ split: /** @type {StageView["split"]} */ (split) }));
    this.term = select("Forces", (term) =>
      state.setView({ term: term === "all" || term === "off" ? term : Number(term) }),
    );
    this.showForces = button("Show forces", () => state.setView(viewWithForces(state)));
    this.switches = SWITCHES.map(([name, text]) => ({
      name,
      ...checkbox(text, (on) => state.setView({ [name]: on })),
    }));
    this.classes = new ClassPicker(state);
    this.unknowns = button("Unknowns", () => toggleUnknowns(state));
    this.probe = button("Probe", () => state.setView({ probe: !state.view.probe }));
    this.tool = select("Dragging", (tool) => {
      state.chosenTool = tool;
      state.notify();
    });
    this.node = div(
      "gv-toolbar",
      this.space,
      this.split,
      this.term,
      this.showForces,
      ...this.switches.map(({ node }) => node),
      this.classes.node,
    );
    const questions = span("gv-tools", this.unknowns, this.probe);
    const zooming = span(
      "gv-tools",
      this.tool,
      button("+", () => onZoom(ZOOM_FACTOR), "Zoom in"),
      button("Fit", () => onZoom(null), "Fit the picture"),
    );
    // There is room for one of the two. A presented lesson has no toolbar, and needs the questions more.
    this.node.append(state.steerable ? questions : zooming);
    this.besideTimeline = state.steerable ? zooming : questions;
  }

  update() {
    const { view, overviews, scenes, options, tool } = this.state;
    const everyRunHas = (/** @type {number} */ count) => overviews.every(({ dimensions }) => dimensions === count);
    const spaces = everyRunHas(2) ? FLAT_SPACES : everyRunHas(3) ? SOLID_SPACES : DEEP_SPACES;
    const ofBatches = overviews.every(({ training_points }) => training_points === "batches");
    const hasNoTraining = overviews.every(({ training_points }) => training_points === "none");
    const hasForces = scenes.some(({ terms }) => terms.length);
    offer(
      this.space,
      Object.entries(spaces).filter(([space]) => space !== "umap" || !this.state.isStored),
      view.space,
    );
    offer(this.split, Object.entries({ ...SPLITS, ...(ofBatches && { train: "Training batches" }) }), view.split);
    offer(this.term, termChoices(scenes, view.term), String(view.term));
    offer(this.tool, Object.entries({ ...(this.state.canTurn && { turn: "Turn" }), ...TOOLS }), tool);
    setAttributes(this.space, { hidden: options.role === "exported" });
    setAttributes(this.split, { hidden: hasNoTraining });
    setAttributes(this.term, { hidden: !hasForces });
    const isElsewhere = Object.entries(viewWithForces(this.state)).some(
      ([name, value]) => Reflect.get(view, name) !== value && name !== "term",
    );
    setAttributes(this.showForces, { hidden: hasNoTraining || hasForces || !isElsewhere });
    const offered = {
      regions: scenes.some(({ regions, unknowns }) => regions.length || (unknowns?.threshold && everyRunHas(2))),
      mistakes: true,
      images: hasImages(overviews[0], view.split),
      shared: overviews.length > 1,
    };
    for (const { name, input, node } of this.switches) {
      input.checked = view[name];
      setAttributes(node, { hidden: !offered[name] });
    }
    const hasUnknowns = Object.keys(overviews[0].unknowns).length > 0;
    setAttributes(this.unknowns, { hidden: !hasUnknowns, "aria-pressed": String(this.state.showsUnknowns) });
    setAttributes(this.probe, { hidden: !this.state.hasNetwork, "aria-pressed": String(view.probe) });
    this.classes.update(this.state.isStored ? undefined : scenes[0]);
  }
}

/** The nearest view that has any. @param {State} state @returns {Partial<StageView>} */
function viewWithForces({ overviews: [{ dimensions, training_points }], view }) {
  const isProjection = dimensions > 3 || view.space === "umap";
  return {
    space: isProjection ? "unrolled" : view.space,
    split: training_points === "batches" ? "train" : view.split,
    term: "all",
  };
}

/** @param {Scene[]} scenes @param {StageView["term"]} chosen */
function termChoices(scenes, chosen) {
  // The chosen one stays on offer until there are scenes to tell whether the runs have it.
  const count = Math.max(
    typeof chosen === "number" ? Math.max(2, chosen + 1) : 0,
    ...scenes.map(({ terms }) => terms.length),
  );
  const names = scenes.length === 1 ? scenes[0].terms : ["first", "second", "third"];
  const terms = Array.from({ length: count > 1 ? count : 0 }, (_, place) => [
    String(place),
    names[place] ? `Forces: ${names[place]} term` : `Forces: term ${place + 1}`,
  ]);
  return [["all", "Forces: all terms"], ...terms, ["off", "Forces: off"]];
}

/** Of more classes than there are colours, which get one. */
class ClassPicker {
  /** @type {ReturnType<typeof checkbox>[]} */
  #boxes = [];

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.filter = element("input", { type: "search", placeholder: "Find a class", ariaLabel: "Find a class" });
    this.filter.oninput = () => state.notify();
    this.list = div("gv-classes");
    const hint = element("p", { className: "gv-hint" }, `Up to ${MOST_COLOURED}. With none, the first ones.`);
    this.node = popover("Classes in colour", div("", this.filter, hint, this.list)).node;
  }

  /** @param {Scene | undefined} scene */
  update(scene) {
    const names = scene && scene.known > MOST_COLOURED ? scene.names.slice(0, scene.known) : [];
    setAttributes(this.node, { hidden: !names.length });
    fill(this.list, names, () => {
      this.#boxes = names.map((name, label) => checkbox(name, (on) => this.#choose(label, on)));
      return this.#boxes.map(({ node }) => node);
    });
    const { classes } = this.state.view;
    for (const [label, { input, node }] of this.#boxes.entries()) {
      input.checked = classes.includes(label);
      setAttributes(input, { disabled: !input.checked && classes.length >= MOST_COLOURED });
      setAttributes(node, { hidden: !names[label].toLowerCase().includes(this.filter.value.toLowerCase()) });
    }
  }

  /** @param {number} label @param {boolean} on */
  #choose(label, on) {
    const others = this.state.view.classes.filter((each) => each !== label);
    this.state.setView({ classes: on ? [...others, label] : others });
  }
}
