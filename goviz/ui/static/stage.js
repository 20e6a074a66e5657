// The stage: panels that share one timeline, one view and one selection. It lives as long as its page does.

import { element, oneAtATime, setText, sleep } from "./dom.js";
import { Inspector } from "./inspector.js";
import { Panel } from "./panel.js";
import { Timeline } from "./timeline.js";
import { Toolbar } from "./toolbar.js";
import { Zooms } from "./zooms.js";

const POLL_MS = { training: 50, resting: 600 };
const GLIDE_MS = { live: 300, replay: 550, scrub: 90 };
// Painting competes with the worker for the same cores.
const LIVE_PAINT_MS = 50;
const REDRAW_PATIENCE_MS = 5000; // a redraw that changes nothing is never reported back

export class Stage extends EventTarget {
  /** `page` has onView(), to keep the view in the address, and onMilestone(), to redraw the widgets. */
  constructor(parent, source, options, page = {}) {
    super();
    Object.assign(this, { source, options, page, view: { ...options.view }, panels: [], overviews: [], tool: "zoom" });
    this.toolbar = new Toolbar(this);
    this.timeline = new Timeline({
      onSeek: (epoch) => this.seek(epoch),
      onSettle: () => page.onView?.(),
      onPlay: () => (this.replaying ? this.hold() : this.replay()),
    });
    this.grid = element("div.gv-grid");
    this.inspector = new Inspector(this);
    this.progress = element("progress", { ariaLabel: "Progress" });
    this.facts = element("span.gv-facts");
    this.problem = element("div.gv-problem", { role: "alert" });
    const key = (name) => element("b", { style: `color:${options.forceColors[name]}` }, `→ ${name}`);
    this.legend = element("span.gv-legend", {}, "−∂loss/∂x", key("tangential"), key("radial"));
    const footer = element("div.gv-footer", {}, this.progress, this.facts, element("span.gv-gap"), this.legend);
    const middle = element("div.gv-middle", {}, this.grid, this.inspector.drawer);
    this.node = element(
      "div.gv-stage",
      {},
      this.toolbar.node,
      this.problem,
      middle,
      this.timeline.node,
      footer,
      this.inspector.tooltip,
    );
    this.node.addEventListener("keydown", (event) => event.key === "Escape" && this.inspector.clear());
    parent.append(this.node);

    this.refresh = oneAtATime(() => this.load().catch((error) => setText(this.problem, error.message)));
    this.poll = oneAtATime(() => this.ask().catch((error) => setText(this.problem, error.message)));
    new ResizeObserver(() => this.arrange()).observe(this.grid);
    this.configure(options);
    this.keepPolling();
  }

  /** Called again whenever the page is redrawn. Only a change of runs starts afresh. */
  configure(options) {
    Object.assign(this, { options, nextRedrawAt: 0 });
    this.node.style.height = options.height;
    this.node.classList.toggle("gv-bare", Boolean(options.bare));
    this.view.classes = options.view.classes;
    if (options.view.at === null && this.addressedAt !== null && !this.replaying) this.view.at = null; // as after tuning
    this.addressedAt = options.view.at;
    if (String(options.runs) !== String(this.panels.map(({ run }) => run))) {
      this.replaying = false;
      this.timeline.showPlaying(false);
      // Panels are reused, so that a slider over stored runs glides from one to the next.
      for (const panel of this.panels.splice(options.runs.length)) panel.remove();
      this.panels = options.runs.map((run, place) => this.panels[place] ?? new Panel(this, run));
      for (const [place, panel] of this.panels.entries()) panel.run = options.runs[place];
      this.grid.append(...this.panels.map(({ node }) => node).filter((node) => !node.isConnected));
      Object.assign(this, { zooms: new Zooms(this), overviews: [], autoplay: options.autoplay });
      this.inspector.recall();
      this.view = { ...options.view };
      this.arrange();
    }
    requestAnimationFrame(() => this.restyle()); // by then a new theme is in force
    this.poll().then(() => this.refresh());
  }

  async keepPolling() {
    let stamp;
    while (this.node.isConnected && !this.options.exported) {
      const began = performance.now();
      const news = this.training && !document.hidden && this.source.news(this.options.runs, stamp).catch(() => "");
      if (!document.hidden) await this.poll();
      // An answer costs the server more with each run, and a large race must leave the worker its cores.
      const period = this.training ? POLL_MS.training * Math.max(1, this.panels.length / 4) : POLL_MS.resting;
      [stamp] = await Promise.all([news, sleep(began + period - performance.now())]);
    }
  }

  get training() {
    return this.overviews.some(({ active }) => active);
  }

  get following() {
    return this.view.at === null && this.training;
  }

  async ask() {
    const { runs } = this.options;
    const overviews = await this.source.state(runs);
    if (String(runs) !== String(this.options.runs)) return;
    const outdated = String(overviews.map(({ milestone }) => milestone)) !== String(this.options.milestones);
    if (outdated && performance.now() >= this.nextRedrawAt) {
      this.nextRedrawAt = performance.now() + REDRAW_PATIENCE_MS;
      this.page.onMilestone?.();
    }
    if (JSON.stringify(overviews) === JSON.stringify(this.overviews) && !this.problem.textContent && !this.pending)
      return;
    this.overviews = overviews;
    for (const [place, overview] of overviews.entries())
      this.panels[place].describe(
        { ...overview, name: this.options.titles?.[place] ?? overview.name },
        runs.length === 1,
      );
    const slowest = overviews.reduce((least, next) =>
      next.active > least.active || (next.active && next.progress < least.progress) ? next : least,
    );
    this.progress.value = slowest.progress;
    this.progress.hidden = slowest.progress >= 1;
    setText(this.facts, slowest.facts);
    this.timeline.setRuns(overviews);
    if (this.autoplay && this.view.at === null) this.replay();
    else this.refresh();
    this.autoplay = false;
  }

  /** Which frame of each run belongs to this moment. A run at rest waits for those still training. */
  framesAt(at) {
    const horizon = at ?? Math.min(...this.overviews.filter(({ active }) => active).map(({ epoch }) => epoch));
    return this.overviews.map(({ frames, newest, active, epoch }) => {
      if (!newest) return null;
      const keepsUp = this.view.space !== "umap"; // UMAP takes seconds, so it shows the timeline's frames alone
      if (at === null && keepsUp && (active || epoch <= horizon)) return { newest };
      return { step: (frames.findLast((frame) => frame.epoch <= horizon) ?? frames[0]).step };
    });
  }

  fetchScenes(at) {
    const { space, split, term, focus, classes } = this.view;
    return this.framesAt(at).map((frame, place) => {
      const panel = this.panels[place];
      const request = [panel.run, frame, { space, split, term, focus, classes }];
      const key = JSON.stringify(request);
      if (key === panel.scene?.key && !panel.scene.pending) return panel.scene;
      // Gliding to the same stand-in again and again would take a core from the UMAP that it waits for.
      const fresh = (scene) =>
        scene.pending && key === panel.scene?.key ? panel.scene : Object.assign(scene, { key });
      return frame && this.source.scene(...request).then(fresh);
    });
  }

  async load() {
    const { overviews } = this;
    const scenes = await Promise.all(this.fetchScenes(this.view.at));
    if (String(overviews.map(({ id }) => id)) !== String(this.options.runs)) return;
    setText(this.problem, "");
    const ranges = scenes.filter(Boolean).map(({ range }) => range);
    const shared = [Math.min, Math.max, Math.min, Math.max].map((extreme, edge) =>
      extreme(...ranges.map((range) => range[edge])),
    );
    const glide = this.following
      ? GLIDE_MS.live * Math.min(4, this.panels.length)
      : GLIDE_MS[this.scrubbed ? "scrub" : "replay"];
    const epochs = scenes.filter(Boolean).map(({ epoch }) => epoch);
    const wereUneven = this.uneven;
    this.uneven = Math.max(...epochs) - Math.min(...epochs) >= 1; // the captions then say which epoch each one shows
    const changed = scenes.some((scene, place) => scene && scene !== this.panels[place].scene);
    for (const [place, panel] of this.panels.entries()) {
      const scene = scenes[place];
      if (!scene) panel.clear();
      else if (scene !== panel.scene || this.view.shared || this.wasShared || this.uneven !== wereUneven)
        panel.show(scene, this.view.shared ? shared : scene.range, glide);
    }
    Object.assign(this, {
      scrubbed: false,
      wasShared: this.view.shared,
      pending: scenes.some((scene) => scene?.pending),
    });
    this.timeline.showPosition(
      this.view.at,
      scenes.filter(Boolean).reduce((a, b) => (b.epoch > a.epoch ? b : a), scenes.find(Boolean)),
    );
    this.toolbar.update();
    this.legend.hidden = this.view.term === "off" || !scenes.some((scene) => scene?.arrows.length);
    if (changed) this.inspector.update();
    this.dispatchEvent(new Event("change"));
  }

  seek(at) {
    this.hold();
    this.view.at = at;
    this.scrubbed = true;
    const index = this.timeline.slider.valueAsNumber;
    const neighbours = [index - 1, index + 1].filter((near) => near >= 0 && near < this.timeline.stops.length - 1);
    this.refresh().then(() =>
      Promise.allSettled(neighbours.flatMap((near) => this.fetchScenes(this.timeline.stops[near]))),
    );
  }

  async replay() {
    const token = {}; // so that a held replay stays held when another begins
    this.replaying = token;
    this.timeline.showPlaying(true);
    let index = this.view.at === null ? 0 : this.timeline.stops.findLastIndex((stop) => stop <= this.view.at) + 1;
    while (this.replaying === token && this.node.isConnected) {
      this.view.at = this.timeline.epochAt(index);
      await this.refresh();
      if (this.view.at === null) return this.hold();
      await Promise.allSettled([sleep(GLIDE_MS.replay - 10), ...this.fetchScenes(this.timeline.epochAt(++index))]);
    }
  }

  hold() {
    if (this.replaying) this.page.onView?.();
    this.replaying = false;
    this.timeline.showPlaying(false);
  }

  setView(change) {
    if (change.split) {
      this.view.focus = null; // ids belong to a split
      this.inspector.select([]);
    }
    if (change.space || "shared" in change) this.zooms.scale(null);
    Object.assign(this.view, change);
    this.page.onView?.();
    this.refresh().then(() => this.restyle());
  }

  setTool(tool) {
    this.tool = tool;
    this.restyle();
  }

  repaint() {
    this.stale = true;
    this.animate();
  }

  restyle() {
    for (const panel of this.panels) panel.restyle();
  }

  animate() {
    this.animation ??= requestAnimationFrame(() => {
      this.animation = null;
      const now = performance.now();
      const due = this.panels.filter((panel) => panel.scene && (this.stale || panel.share < 1));
      if (!(this.following && now - this.paintedAt < LIVE_PAINT_MS * Math.sqrt(this.panels.length))) {
        for (const panel of due) panel.paint(now);
        Object.assign(this, { paintedAt: now, stale: false });
      }
      if (due.length) this.animate();
    });
  }

  /** As many columns as make the panels' pictures largest. */
  arrange() {
    const count = this.panels.length;
    const side = (columns) =>
      Math.min(this.grid.clientWidth / columns, this.grid.clientHeight / Math.ceil(count / columns) - 20);
    const columns = this.panels
      .map((_, place) => place + 1)
      .reduce((best, next) => (side(next) > side(best) ? next : best), 1);
    this.grid.style.gridTemplateColumns = `repeat(${columns}, minmax(0, 1fr))`;
  }

  remove() {
    for (const panel of this.panels) panel.remove();
    this.node.remove();
  }
}
