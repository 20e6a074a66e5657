// One run's picture, with its title and its axes.

import { Axes, marginsFor } from "./axes.js";
import { button, div, element, setAttributes, setText, span, themeOf } from "./dom.js";
import { Gestures } from "./gestures.js";
import { Glide } from "./glide.js";
import { paint } from "./paint.js";
import { isMistake, isRejected, isUnknown, storedImage } from "./points.js";
import { Thumbnails } from "./thumbnails.js";
import { Viewport } from "./viewport.js";

/** @import { Drawing } from "./paint.js" */
/** @import { Framing, Overview, Place } from "./protocol" */
/** @import { Picture, State } from "./state.js" */
/** @import { Range } from "./view.js" */

const SMALL_PIXELS = 320; // a narrower panel has smaller ticks, and no axis titles
const TINY_PIXELS = 140; // and one narrower than this has no ticks
const WIDE_PIXELS = 640; // a narrower one has a shorter caption
const LONG_TITLE = 22; // letters. Beside a longer one, a narrow panel has no room for its caption.
const LONGEST_TRAIL = 600; // of live frames
// While a run trains, the axes stand still for as long as they are between these multiples of what it needs.
const STEADY_SLACK = [0.97, 1.4];

export class Panel {
  /** @type {Picture | null} */
  picture = null;
  /** @type {Glide | null} */
  glide = null;
  /** @type {Drawing | null} as last painted */
  drawing = null;
  #size = [0, 0];
  #box = [1, 1];
  #margins = marginsFor(["", ""], 0);
  /** @type {unknown[]} all that the last painting depended on */
  #painted = [];
  #paintRequest = 0;
  /** @type {Place[]} where the pinned point has been in live frames, which are not stored */
  #liveTrail = [];

  /**
   * @param {State} state @param {number} place
   * @param {(id: number | null, event: PointerEvent | null) => void} onHover
   */
  constructor(state, place, onHover) {
    this.state = state;
    this.place = place;
    this.onHover = onHover;
    this.steer = button(String(place + 1), () => state.setView({ panel: place + 1 }), `Steer panel ${place + 1}`);
    this.title = element("a");
    this.badge = span("gv-badge");
    this.caption = span("gv-caption");
    this.canvas = element("canvas", { role: "img", tabIndex: 0 });
    // Its pixels are read back at every painting, so it is kept off the GPU.
    const settings = { alpha: false, willReadFrequently: true };
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d", settings));
    this.axes = new Axes();
    this.note = div("gv-note");
    this.thumbnails = new Thumbnails(() => this.#requestPaint());
    this.area = div("gv-area", this.canvas, new Gestures(this).node);
    this.plot = div("gv-plot", this.axes.node, this.area, this.note);
    const heading = element("figcaption", {}, this.steer, this.title, this.badge, this.caption);
    this.node = element("figure", { className: "gv-panel" }, heading, this.plot);
    this.node.dataset.testid = "stage";
    this.theme = themeOf(this.node);
    this.resizing = new ResizeObserver(() => this.restyle());
    this.resizing.observe(this.plot);
  }

  /** @param {Range | null} sharedRange @param {number} glideMs @param {boolean} dated whether to say its epoch */
  update(sharedRange, glideMs, dated) {
    const { overviews, pictures, view, selected, hovered, marked } = this.state;
    const picture = pictures[this.place];
    if (picture && (picture !== this.picture || String(sharedRange) !== String(this.sharedRange)))
      this.#glideTo(picture, sharedRange, glideMs);
    if (!picture) this.glide = this.drawing = null;
    this.picture = picture;
    this.sharedRange = sharedRange;
    this.dated = dated;
    this.#describe(overviews[this.place]);

    const { regions, mistakes, images, zoom } = view;
    const looks = [this.glide, regions, mistakes, images, zoom, selected, hovered, marked, dated, this.#probe()];
    if (looks.some((each, k) => each !== this.#painted[k])) this.#requestPaint();
    this.#painted = looks;
  }

  /** Reading sizes and styles forces a layout of the page, so a mere new scene does without. */
  restyle() {
    this.#size = [this.plot.clientWidth, this.plot.clientHeight];
    this.theme = themeOf(this.node);
    this.#paint();
  }

  /** Where the picture is now, or with `settled`, where it is going. */
  viewport(settled = false) {
    const zoom = this.picture?.view.space === this.state.view.space ? this.state.zoomOf(this.place) : undefined;
    const range = zoom ?? (settled ? this.glide?.target : this.glide?.range) ?? [-1, 1, -1, 1];
    return new Viewport(range, this.picture?.scene.axes.equal ?? true, this.#box[0], this.#box[1]);
  }

  /** What this panel knows of an image, if it shows it. @param {number | null} id */
  verdict(id) {
    const row = this.glide?.rowOf(id) ?? null;
    if (!this.picture || row === null) return null;
    const { scene, view } = this.picture;
    const [unknown, rejected] = [isUnknown(scene, row), isRejected(scene, row)];
    return {
      label: scene.names[scene.labels[row]],
      prediction: scene.names[scene.predictions[row]],
      fate: rejected ? "rejected" : unknown && scene.unknowns?.threshold ? "let in" : "",
      unknown,
      wrong: isMistake(scene, row),
      image: storedImage(scene, view.split, scene.ids[row]),
    };
  }

  /** For an export. @returns {Framing | null} */
  framing() {
    if (!this.picture || !this.drawing) return null;
    const { shot, scene } = this.picture;
    const { range, width, height, side } = this.viewport(true);
    const { thumbnails, probe } = this.drawing;
    return {
      shot: { ...shot, arrow_scale: scene.arrows?.scale ?? null },
      range,
      aspect: width / height,
      pictured: thumbnails.map(({ row }) => row),
      image_side: (thumbnails[0]?.side ?? 0) / side,
      probe: probe && {
        png: probe.png,
        caption: [`predicted ${probe.prediction}`, probe.amount].filter(Boolean).join(", "),
        at: probe.at,
        path: [...probe.path],
        arrows: [...(probe.arrows?.vectors ?? [])],
      },
    };
  }

  remove() {
    this.resizing.disconnect();
    cancelAnimationFrame(this.#paintRequest);
    this.node.remove();
  }

  #probe() {
    const landing = this.state.landings[this.place];
    return landing && landing.run === this.picture?.shot.run && landing.axis === this.picture.scene.axes.titles[0]
      ? landing
      : null;
  }

  /** @param {Overview} overview */
  #describe({ id, state, active, frames }) {
    const { options, overviews, steered } = this.state;
    const title = this.state.titleOf(this.place);
    const isLinked = this.state.isInTheApp && options.role !== "live";
    const isSteerable = this.state.steerable && overviews.length > 1;
    setText(this.title, title);
    setAttributes(this.title, { title, href: isLinked && `/?run=${encodeURIComponent(id)}` });
    setAttributes(this.canvas, { "aria-label": `Features under ${title}. The arrow keys step through the points.` });
    setAttributes(this.steer, { hidden: !isSteerable, "aria-pressed": String(steered === this.place) });
    const isUsual = ["finished", "running", "recorded"].includes(state);
    setText(this.badge, overviews.length === 1 || !isUsual ? state : "");
    setAttributes(this.node, { "data-state": state, "data-steered": isSteerable && steered === this.place });
    setText(this.note, frames.length ? "" : active ? "Waiting for the first picture…" : "This run has no picture yet.");
    if (!this.picture) setAttributes(this.node, { "data-run": id, "data-step": false, "data-settings": false });
  }

  /** @param {Picture} picture @param {Range | null} sharedRange @param {number} milliseconds */
  #glideTo(picture, sharedRange, milliseconds) {
    const { scene, view, shot } = picture;
    const before = this.picture;
    const comparable =
      before?.view.split === view.split &&
      before.view.space === view.space &&
      before.scene.axes.titles[0] === scene.axes.titles[0];
    const needed = sharedRange ?? scene.axes.range;
    const standing =
      comparable && before.shot.run === shot.run && (this.state.following || before.scene.step === scene.step);
    const slack = standing && this.glide && !sharedRange === !this.sharedRange ? this.glide.target[3] / needed[3] : 0;
    const range = this.glide && slack >= STEADY_SLACK[0] && slack < STEADY_SLACK[1] ? this.glide.target : needed;
    this.glide = new Glide(
      scene,
      range,
      before?.scene.step === scene.step && before.shot.run === shot.run ? 0 : milliseconds,
      comparable ? this.glide : null,
    );

    if (!comparable || before.view.focus !== view.focus || String(before.view.turn) !== String(view.turn))
      this.#liveTrail = [];
    const keepsItsImage = view.split === "test" || this.state.overviews[this.place].training_points === "images";
    if (scene.focus && shot.step === null && keepsItsImage) {
      const [x, y] = scene.xy.subarray(2 * scene.focus.row);
      this.#liveTrail = [...this.#liveTrail.slice(-LONGEST_TRAIL), { step: scene.step, at: [x, y] }];
    }
  }

  #requestPaint() {
    this.#paintRequest ||= requestAnimationFrame(() => {
      this.#paintRequest = 0;
      this.#paint();
    });
  }

  #paint() {
    const { picture, glide } = this;
    const [width, height] = this.#size;
    setAttributes(this.plot, { "data-empty": !picture });
    if (!picture) setText(this.caption, "");
    if (!picture || !glide || width < 60 || height < 60) return;
    const { scene, shot } = picture;
    const titles = width < SMALL_PIXELS ? ["", ""] : scene.axes.titles;
    const tickSize = this.theme.size * (width < TINY_PIXELS ? 0 : width < SMALL_PIXELS ? 0.78 : 1);
    const ratio = this.#fitCanvas(titles, tickSize);

    glide.advance();
    this.drawing = this.#drawingOf(picture, glide, ratio);
    paint(this.context, this.drawing);
    this.axes.show(this.drawing.viewport, this.#margins, titles, tickSize);
    const epoch = this.dated ? `epoch ${Number(scene.epoch.toFixed(1))}` : "";
    const facts = [epoch, width < WIDE_PIXELS ? scene.accuracy : scene.caption, width >= TINY_PIXELS && scene.scale];
    setText(this.caption, facts.filter(Boolean).join(" · "));
    setAttributes(this.node, {
      "data-long-title": this.title.text.length > LONG_TITLE,
      "data-run": shot.run,
      "data-step": scene.step,
      "data-settings": JSON.stringify(scene.settings),
      "data-points": this.drawing.rows.length,
      "data-images": this.drawing.thumbnails.length,
      "data-unknowns": scene.unknowns?.count ?? false,
      "data-probe": this.drawing.probe ? String(this.drawing.probe.at) : false,
      "data-trail": this.drawing.trail.length,
      "data-range": String(this.viewport(true).range.map((edge) => edge.toPrecision(5))),
    });
    if (!glide.done) this.#requestPaint();
  }

  /** Returns its pixels to a CSS pixel. @param {string[]} titles @param {number} tickSize */
  #fitCanvas(titles, tickSize) {
    this.#margins = marginsFor(titles, tickSize);
    const { left, right, top, bottom } = this.#margins;
    this.#box = [this.#size[0] - left - right, this.#size[1] - top - bottom];
    const ratio = Math.min(2, devicePixelRatio);
    const [width, height] = this.#box;
    setAttributes(this.area, { style: `left:${left}px;top:${top}px;width:${width}px;height:${height}px` });
    setAttributes(this.canvas, { width: Math.round(width * ratio), height: Math.round(height * ratio) });
    return ratio;
  }

  /** @param {Picture} picture @param {Glide} glide @param {number} ratio @returns {Drawing} */
  #drawingOf({ scene, shot, view: { split } }, glide, ratio) {
    const { view, selected, hovered, marked, source, options } = this.state;
    const markedRow = glide.rowOf(marked?.id ?? null);
    const viewport = this.viewport();
    const rows = [];
    const [lefts, tops] = [new Float32Array(scene.ids.length), new Float32Array(scene.ids.length)];
    for (let row = 0; row < scene.ids.length; row++) {
      lefts[row] = viewport.toLeft(glide.xy[2 * row]);
      tops[row] = viewport.toTop(glide.xy[2 * row + 1]);
      if (!view.mistakes || isMistake(scene, row)) rows.push(row);
    }
    const picked = new Set(scene.picked);
    const isChosen = (/** @type {number} */ row) =>
      selected.size ? selected.has(scene.ids[row]) : picked.has(scene.labels[row]) || isUnknown(scene, row);
    /** @param {number} id @returns {[string, () => string | Promise<string>]} */
    const imageOf = (id) => {
      const image = storedImage(scene, split, id);
      return [`${shot.run} ${image.images} ${image.id}`, () => source.image(shot.run, image)];
    };
    const places = [...(scene.focus?.trail ?? []), ...this.#liveTrail].filter(({ step }) => step < scene.step);
    return {
      scene,
      view,
      viewport,
      theme: this.theme,
      ratio,
      lefts,
      tops,
      rows,
      standsOut: view.images ? () => false : isChosen,
      tags: glide.tags,
      thumbnails: view.images ? this.thumbnails.choose(scene, rows.filter(isChosen), this.viewport(true), imageOf) : [],
      trail: scene.focus ? places.sort((first, second) => first.step - second.step).map(({ at }) => at) : [],
      ringed: [hovered, view.focus].map((id) => glide.rowOf(id)).filter((row) => row !== null),
      probe: this.#probe(),
      marked:
        marked && markedRow !== null
          ? { ...marked, at: [...glide.xy.subarray(2 * markedRow, 2 * markedRow + 2)] }
          : null,
      forceColors: options.force_colors,
    };
  }
}
