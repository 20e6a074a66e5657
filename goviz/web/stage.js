// The stage: panels that share one timeline, one view and one selection. It lives as long as its page does.

import { inColor } from "./cards.js";
import { Commands } from "./commands.js";
import { Controls } from "./controls.js";
import { div, element, onThemeChange, setAttributes, setText, span } from "./dom.js";
import { exportMenu } from "./exporting.js";
import { Feed } from "./feed.js";
import { Inspector } from "./inspector.js";
import { Panel } from "./panel.js";
import { Probe } from "./probe.js";
import { State } from "./state.js";
import { REPLAY_STOP_MS, Timeline } from "./timeline.js";
import { Toolbar } from "./toolbar.js";
import { Unknowns } from "./unknowns.js";
import { around } from "./viewport.js";

/** @import { StageOptions } from "./protocol" */
/** @import { Range } from "./view.js" */
/** @import { Source } from "./wire.js" */

const GLIDE_MS = { live: 100, scrub: 90, other: 300 };
const CORES_FOR_LIVE_GLIDES = 6; // with fewer, the pictures between live frames would come out of the training's time
const CAPTION_PIXELS = 20;

export class Stage {
  /** @type {Panel[]} */
  panels = [];
  #closing = new AbortController();
  /** Ends listeners when the stage goes. */
  signal = this.#closing.signal;
  #autoplay;

  /** @param {HTMLElement | ShadowRoot} parent @param {Source} source @param {StageOptions} options */
  constructor(parent, source, options) {
    const state = new State(source, options);
    this.state = state;
    this.#autoplay = options.autoplay;
    this.feed = new Feed(state);
    this.controls = state.steerable ? new Controls(state, new Commands(state, this.feed)) : null;
    this.toolbar = new Toolbar(state, (factor) => this.#zoom(factor));
    this.timeline = new Timeline(state, this.feed);
    const pinned = () => this.panels.map((panel) => panel.verdict(state.view.focus)).find(Boolean)?.image;
    this.probe = new Probe(state, pinned);
    this.unknowns = new Unknowns(state);
    this.inspector = new Inspector(
      state,
      () => this.panels,
      (image) => this.probe.takePoint(image),
    );
    this.drawer = element("aside", { className: "gv-drawer" });
    this.timeline.node.append(this.toolbar.besideTimeline);
    const unfit = () => (state.overviews[state.steered]?.has_network ? [] : [".onnx"]);
    if (Object.keys(options.formats).length)
      this.timeline.node.append(exportMenu(source, options.formats, () => this.#onScreen(), unfit).node);

    this.problem = element("p", { className: "gv-notice gv-error gv-problem", role: "alert" });
    this.grid = div("gv-grid");
    this.notices = element("p", { className: "gv-hint" }); // where there are no controls to give them
    this.progress = element("progress", { ariaLabel: "Progress", hidden: true });
    this.facts = span("gv-facts");
    const keys = ["tangential", "radial"].map((name) => inColor(options.force_colors[name], `→ ${name}`));
    this.legend = span("gv-legend", "−∂loss/∂x", ...keys);
    this.crossKey = span("gv-legend", "× unknown");
    this.node = div(
      "gv-widget gv-stage",
      this.toolbar.node,
      this.problem,
      div("gv-middle", this.grid, this.drawer),
      this.timeline.node,
      div("gv-footer", this.progress, this.facts, this.crossKey, this.legend),
      this.notices,
      this.inspector.tooltip,
    );
    parent.append(this.node);

    const { signal } = this;
    addEventListener("keydown", (event) => event.key === "Escape" && this.inspector.clear(), { signal });
    this.#takeDroppedPictures();
    onThemeChange(this.node, () => this.#restyle());
    // A notebook's cell that is out of sight has no transitions.
    if (options.role === "notebook") new IntersectionObserver(() => this.#restyle()).observe(this.node);
    new ResizeObserver(() => this.#arrange()).observe(this.grid);
    state.subscribe(() => this.#update());
    this.configure(options);
  }

  /** A host calls this again whenever it redraws its page. @param {StageOptions} options */
  configure(options) {
    this.state.options = options;
    this.node.style.setProperty("--height", options.height);
    this.node.classList.toggle("gv-bare", options.bare);
    this.state.notify();
  }

  remove() {
    this.#closing.abort();
    this.state.close();
    this.feed.close();
    for (const panel of this.panels) panel.remove();
    this.controls?.node.remove();
    this.node.remove();
  }

  #update() {
    const { overviews, scenes, lineup, problems, view, tool } = this.state;
    setText(this.problem, [...lineup.problems, ...Object.values(problems)].filter(Boolean).join(" "));
    setAttributes(this.node, { "data-tool": tool, "data-loading": !overviews.length });
    if (!overviews.length) return;
    this.#matchPanels(overviews.length);

    const epochs = scenes.map(({ epoch }) => epoch);
    const dated = Math.max(...epochs) - Math.min(...epochs) >= 1;
    const sharedRange = view.shared && scenes.length ? holding(scenes.map(({ axes }) => axes.range)) : null;
    for (const panel of this.panels) panel.update(sharedRange, this.#glideMs(), dated);
    this.toolbar.update();
    this.timeline.update();
    this.#updateDrawer();
    this.controls?.update();

    const byProgress = overviews.toSorted((first, second) => first.progress - second.progress);
    const slowest = byProgress.find(({ active }) => active) ?? overviews[this.state.steered];
    setAttributes(this.progress, { hidden: slowest.progress >= 1, value: slowest.progress.toFixed(2) });
    setText(this.facts, ["lesson", "site"].includes(this.state.options.role) ? "" : slowest.facts);
    const notices = this.state.options.role === "notebook" ? overviews.flatMap(({ notices }) => notices) : [];
    setText(this.notices, [...new Set(notices.map(({ text }) => text))].join(" "));
    const hasArrows = scenes.some(({ arrows, focus }) => arrows && (focus || view.term !== "off"));
    setAttributes(this.legend, { hidden: !hasArrows && !this.state.landings.some((landing) => landing?.arrows) });
    setAttributes(this.crossKey, { hidden: !scenes.some(({ unknowns }) => unknowns && !unknowns.threshold) });

    if (this.#autoplay && view.at === null) this.timeline.replay();
    this.#autoplay = false;
  }

  /** It holds only the open sections, and scrolls to one that has just opened. */
  #updateDrawer() {
    /** @type {{node: HTMLElement, update(): void}[]} */
    const sections = [this.inspector, this.probe, this.unknowns];
    for (const section of sections) section.update();
    for (const { node } of sections) if (node.hidden) node.remove();
    const open = sections.filter(({ node }) => !node.hidden);
    const opened = open.find(({ node }) => !node.parentNode);
    if (!opened) return;
    // One that is in its place already stays there, and so keeps the focus.
    for (const [place, { node }] of open.entries())
      if (!node.parentNode) this.drawer.insertBefore(node, this.drawer.children[place] ?? null);
    this.drawer.scrollTop = opened.node.offsetTop;
    // On a phone its button is a screen below.
    if (opened !== this.inspector && this.grid.getBoundingClientRect().top < 0) this.grid.scrollIntoView();
  }

  #takeDroppedPictures() {
    const { state, node, probe, signal } = this;
    node.ondragover = (event) => {
      if (state.hasNetwork && event.dataTransfer?.types.includes("Files")) event.preventDefault();
    };
    node.ondrop = (event) => {
      event.preventDefault();
      probe.takeFile(event.dataTransfer?.files[0]);
    };
    addEventListener("paste", ({ clipboardData }) => state.view.probe && probe.takeFile(clipboardData?.files[0]), {
      signal,
    });
  }

  /** Panels are reused, so that a slider over stored runs glides from one to the next. @param {number} count */
  #matchPanels(count) {
    if (count === this.panels.length) return;
    for (const panel of this.panels.splice(count)) panel.remove();
    while (this.panels.length < count) {
      /** @type {Panel} */
      const panel = new Panel(this.state, this.panels.length, (id, event) => this.inspector.hover(id, panel, event));
      this.panels.push(panel);
      this.grid.append(panel.node);
    }
    this.#arrange();
  }

  #glideMs() {
    if (this.state.replaying) return REPLAY_STOP_MS;
    if (this.state.following) return navigator.hardwareConcurrency >= CORES_FOR_LIVE_GLIDES ? GLIDE_MS.live : 0;
    return this.timeline.hasFocus ? GLIDE_MS.scrub : GLIDE_MS.other;
  }

  /** Every panel, about its pinned point or its middle. @param {number | null} factor */
  #zoom(factor) {
    for (const panel of this.panels.slice(0, this.state.view.shared ? 1 : undefined)) {
      const [left, right, bottom, top] = panel.viewport(true).range;
      const { focus, xy } = panel.picture?.scene ?? {};
      const middle =
        focus && xy ? [...xy.subarray(2 * focus.row, 2 * focus.row + 2)] : [(left + right) / 2, (bottom + top) / 2];
      this.state.setZoom(
        panel.place,
        factor ? around(middle, factor * (right - left), factor * (top - bottom)) : null,
        "later",
      );
    }
    this.state.setView({});
  }

  #onScreen() {
    const panels = this.panels.flatMap((panel) => panel.framing() ?? []);
    return {
      runs: this.state.lineup.runs,
      screen: panels.length ? { view: this.state.view, panels, size: null, titles: [] } : null,
    };
  }

  #restyle() {
    for (const panel of this.panels) panel.restyle();
  }

  /** Unless the panels are a table, as many columns as make their pictures largest. */
  #arrange() {
    const { clientWidth, clientHeight } = this.grid;
    const count = this.panels.length;
    const sideWith = (/** @type {number} */ columns) =>
      Math.min(clientWidth / columns, clientHeight / Math.ceil(count / columns) - CAPTION_PIXELS);
    let best = 1;
    for (let columns = 2; columns <= count; columns++) if (sideWith(columns) > sideWith(best)) best = columns;
    const fixed = this.state.options.columns;
    this.grid.style.setProperty("--columns", String(fixed || best));
    this.grid.style.setProperty("--narrow-columns", String(fixed || (count > 2 ? 2 : 1)));
  }
}

/** @param {Range[]} ranges @returns {Range} */
function holding(ranges) {
  const edges = (/** @type {number} */ side) => ranges.map((range) => range[side]);
  return [Math.min(...edges(0)), Math.max(...edges(1)), Math.min(...edges(2)), Math.max(...edges(3))];
}
