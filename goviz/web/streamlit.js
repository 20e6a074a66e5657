// The widgets, as Streamlit components. It calls `render` again at every redraw of the page.

import { Address } from "./address.js";
import { Chart } from "./chart.js";
import { div } from "./dom.js";
import { downloader } from "./exporting.js";
import { Lesson } from "./lesson.js";
import { RunsTable } from "./runs.js";
import { Stage } from "./stage.js";
import { SocketSource } from "./wire.js";

/** @import { Forms, LessonOptions, ModelOptions, Shown } from "./protocol" */
/** @typedef {{configure(options: any): void, remove(): void}} Widget */
/**
 * @typedef {object} Component
 * @property {HTMLElement} parentElement
 * @property {{widget: string, options: any, redraw: number}} data
 * @property {(name: string, value: unknown) => void} setStateValue
 * @property {(name: string, value: unknown) => void} setTriggerValue
 */

const STEP_TOLD_MS = 2000;

const source = new SocketSource();
/** @type {Map<HTMLElement, Widget>} by the element that each lives in */
const widgets = new Map();
/** @type {WeakMap<HTMLElement, number>} likewise */
const latestRedraws = new WeakMap();
/** @type {Stage | null} */
let stage = null;
// The stage's controls stand in another column. Either may be put on the page first.
const controlsSlot = div("gv-slot");
const phone = matchMedia("(width < 640px)"); // as in stage.css
let lastOpening = "";

/** @type {Record<string, (component: Component) => Widget>} */
const MAKERS = {
  stage: makeStage,
  controls: ({ parentElement }) => fixed(parentElement, controlsSlot),
  model: ({ parentElement, data }) => fixed(parentElement, modelButton(data.options)),
  forms: ({ data }) => new FormsMirror(data.options),
  chart: ({ parentElement, data }) => new Chart(parentElement, data.options, () => stage),
  lesson: makeLesson,
  runs: ({ parentElement, data }) => new RunsTable(parentElement, source, data.options),
};

/**
 * Redraws that came while the scripts were loading arrive here in any order.
 * @param {Component} component
 */
export function render(component) {
  const { parentElement, data } = component;
  if (!parentElement.isConnected || data.redraw < (latestRedraws.get(parentElement) ?? 0)) return;
  latestRedraws.set(parentElement, data.redraw);
  const widget = widgets.get(parentElement);
  if (widget) widget.configure(data.options);
  else widgets.set(parentElement, MAKERS[data.widget](component));
}

/**
 * Streamlit also calls this for a redraw that a later one has overtaken, and that widget must stay.
 * @param {Component} component
 */
export function remove({ parentElement }) {
  if (parentElement.isConnected) return;
  const widget = widgets.get(parentElement);
  widgets.delete(parentElement);
  widget?.remove();
  if (widget === stage) stage = null;
}

/** @param {Component} component */
function makeStage({ parentElement, data, setStateValue }) {
  const made = new Stage(parentElement, source, data.options);
  const { state, controls } = made;
  if (state.steerable) keepFormsTold(made, (shown) => setStateValue("shown", shown));
  state.subscribe(() => {
    for (const widget of widgets.values()) if (widget instanceof Chart) widget.redraw();
  });
  // On a phone the other column is a screen away, and a slider is no use without its picture.
  phone.onchange = () => controls && (phone.matches ? made.node : controlsSlot).append(controls.node);
  phone.dispatchEvent(new Event("change"));
  stage = made;
  return made;
}

/**
 * Telling them redraws the page, which would hold up a scrub. So a new step waits a while, or until the user turns
 * to something else.
 * @param {Stage} stage @param {(shown: Shown) => void} send
 */
function keepFormsTold({ state, node, signal }, send) {
  /** @type {Shown} */
  let last = { runs: [], steered: "", step: null, unknown: "" };
  /** @param {boolean} ofTheStep */
  function tell(ofTheStep) {
    if (!state.overviews.length) return;
    const { runs } = state.lineup;
    const steered = state.overviews[state.steered].id;
    const step = state.view.at === null ? null : state.pastStep(state.steered);
    const { unknown } = state.view;
    const isAsTold = String(runs) === String(last.runs) && steered === last.steered && unknown === last.unknown;
    if (isAsTold && (step === last.step || !ofTheStep)) return;
    last = { runs, steered, step, unknown };
    send(last);
  }
  state.subscribe(() => tell(false));
  const timer = setInterval(() => state.replaying || tell(true), STEP_TOLD_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  for (const kind of ["pointerdown", "keydown"])
    addEventListener(kind, ({ target }) => node.contains(/** @type {Node} */ (target)) || tell(true), {
      signal,
      capture: true,
    });
}

/** Keeps the forms' values in the address, and puts the runs that a form starts on the stage. */
class FormsMirror {
  /** @param {Forms} forms */
  constructor(forms) {
    this.forms = forms;
    // Back does not undo a form, so the address gets its values again.
    this.address = new Address(Object.keys(forms.parameters), () => setTimeout(() => this.configure(this.forms)));
    this.configure(forms);
  }

  /** @param {Forms} forms */
  configure(forms) {
    this.forms = forms;
    this.address.write(forms.parameters, "replace");
    if (forms.opened.length && forms.opening !== lastOpening) stage?.state.open(forms.opened, forms.panel);
    lastOpening = forms.opening;
  }

  remove() {
    this.address.close();
  }
}

/** @param {HTMLElement} parent @param {HTMLElement} node @returns {Widget} */
function fixed(parent, node) {
  parent.append(node);
  return { configure() {}, remove: () => parent.contains(node) && node.remove() };
}

/** @param {ModelOptions} options */
function modelButton({ run, label }) {
  const fetchFile = () => source.call("export", { ending: ".onnx", runs: [run], screen: null });
  return div("gv-widget gv-model", downloader(label, fetchFile));
}

/** @param {Component} component @returns {Widget} */
function makeLesson({ parentElement, data, setTriggerValue }) {
  /** @type {LessonOptions} */
  const { html, widgets } = data.options;
  parentElement.insertAdjacentHTML("beforeend", html); // lessons/rendering.py has escaped all text in it
  const node = /** @type {HTMLElement} */ (parentElement.lastElementChild);
  const lesson = new Lesson(node, source, widgets, {
    isPublic: false,
    go: (name, presenting) => setTriggerValue("go", { name, presenting }),
  });
  return { configure() {}, remove: () => lesson.remove() };
}
