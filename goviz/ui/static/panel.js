// One run's picture. It glides from whatever is on screen to each new scene.

import { Axes } from "./axes.js";
import { element, setText, theme } from "./dom.js";
import { paintArrows, paintPoints, paintRing, paintShapes, paintTags } from "./paint.js";

const HOVER_PIXELS = 14;
const mix = (from, to, share) => from.map((value, place) => value + (to[place] - value) * share);

export class Panel {
  constructor(stage, run) {
    Object.assign(this, { stage, run, scene: null, share: 1, size: [0, 0] });
    this.title = element("a");
    this.badge = element("span.gv-badge");
    this.caption = element("span.gv-caption");
    this.canvas = element("canvas", { role: "img" });
    this.note = element("div.gv-note");
    this.axes = new Axes({
      onZoom: (range) => stage.zooms.set(this, range),
      onLasso: (xs, ys) => stage.inspector.select(this.inside(xs, ys)),
    });
    this.plot = element("div.gv-plot", {}, this.canvas, this.axes.node, this.note);
    this.node = element(
      "figure.gv-panel",
      {},
      element("figcaption", {}, this.title, this.badge, this.caption),
      this.plot,
    );
    Object.assign(this.node.dataset, { testid: "stage" });
    this.context = this.canvas.getContext("2d", { willReadFrequently: true }); // keeps the canvas off the GPU

    this.plot.onpointermove = (event) => stage.inspector.hover(event.buttons ? null : this.nearest(event), this, event);
    this.plot.onpointerleave = () => stage.inspector.hover(null);
    this.plot.onpointerdown = (down) => {
      const clicked = (up) => {
        if (Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) > 4) return;
        if (down.timeStamp - this.clickedAt < 350) stage.zooms.set(this, null);
        else stage.setView({ focus: this.nearest(up) });
        this.clickedAt = down.timeStamp;
      };
      window.addEventListener("pointerup", clicked, { once: true }); // Plotly covers the page while a button is down
    };
    this.resizing = new ResizeObserver(() => this.restyle());
    this.resizing.observe(this.plot);
  }

  describe(overview, alone) {
    setText(this.title, overview.name);
    if (!this.stage.options.exported) this.title.href = `/?run=${encodeURIComponent(overview.id)}`;
    this.title.title = this.canvas.ariaLabel = `Features under ${overview.name}`;
    setText(this.badge, alone || !["finished", "running"].includes(overview.state) ? overview.state : "");
    this.badge.dataset.state = this.node.dataset.state = overview.state;
    setText(
      this.note,
      overview.newest ? "" : overview.active ? "Waiting for the first picture…" : "This run has no picture yet.",
    );
  }

  /** `range` is what the axes must hold: [left, right, bottom, top]. */
  show(scene, range, milliseconds) {
    this.node.dataset.run = this.run; // only now: until its first scene, a reused panel shows the run before
    const before = this.scene;
    const comparable = before && before.titles[0] === scene.titles[0] && this.split === this.stage.view.split;
    if (scene !== before) {
      const from = scene.xy.slice();
      const rows = new Int32Array(scene.ids.at(-1) + 1).fill(-1); // by id, and the ids ascend
      for (let row = 0; row < scene.ids.length; row++) {
        rows[scene.ids[row]] = row;
        const was = comparable ? this.rows[scene.ids[row]] : -1;
        if (!(was >= 0)) continue;
        from[2 * row] = this.xy[2 * was];
        from[2 * row + 1] = this.xy[2 * was + 1];
      }
      this.rows = rows;
      this.from = { xy: from, range: comparable ? this.range : range, tags: comparable ? this.tags : [] };
      Object.assign(this, {
        scene,
        split: this.stage.view.split,
        xy: from.slice(),
        began: performance.now(),
        milliseconds,
        share: 0,
      });
    }
    // Axes that followed every frame would never stand still.
    const slack = comparable && this.stage.following && this.target[3] / range[3];
    if (!(slack >= 0.97 && slack < 1.4) || this.stage.view.shared) this.target = range;
    this.present();
  }

  clear() {
    this.node.dataset.run = this.run;
    Object.assign(this, { scene: null, picture: null, rows: null });
    this.context.clearRect(0, 0, this.canvas.width, this.canvas.height);
    setText(this.caption, "");
    delete this.node.dataset.step;
  }

  /** Reading sizes and styles forces a layout of the page, so a mere new scene does without. */
  restyle() {
    Object.assign(this, { size: [this.plot.clientWidth, this.plot.clientHeight], theme: theme(this.node) });
    this.present();
  }

  present() {
    const [width, height] = this.size;
    if (!this.scene || width < 80 || height < 60) return;
    const { scene, canvas, stage } = this;
    const small = width < 320;
    const titles = small ? ["", ""] : scene.titles;
    const room = (ems, title) => Math.round(this.theme.size * (ems + (title ? 1.3 : 0)));
    const margin = { l: room(small ? 1.9 : 2.7, titles[1]), r: 4, t: 2, b: room(small ? 1.4 : 1.5, titles[0]) };
    this.box = { width: width - margin.l - margin.r, height: height - margin.t - margin.b };
    this.ratio = Math.min(2, devicePixelRatio);
    const [across, down] = [this.box.width, this.box.height].map((length) => Math.round(length * this.ratio));
    if (canvas.width !== across || canvas.height !== down || !this.pixels) {
      Object.assign(canvas, { width: across, height: down });
      this.pixels = new ImageData(across, down);
    }
    canvas.style.cssText = `left:${margin.l}px;top:${margin.t}px;width:${this.box.width}px;height:${this.box.height}px`;
    this.visible = scene.ids.map((_, row) => row);
    if (stage.view.mistakes) this.visible = this.visible.filter((row) => this.shows(row));
    this.paint(performance.now());
    const range = this.fitted(stage.zooms.of(this) ?? this.target);
    this.axes.show({ width, height, margin, range, titles, equal: scene.equal, tool: stage.tool, theme: this.theme });
    const facts = [
      stage.uneven && `epoch ${+scene.epoch.toFixed(1)}`,
      width < 640 ? scene.accuracy : scene.caption,
      scene.scale,
    ];
    setText(this.caption, facts.filter(Boolean).join(" · "));
    Object.assign(this.node.dataset, {
      step: scene.step,
      points: this.visible.length,
      range: range.map((edge) => edge.toPrecision(5)),
    });
    stage.animate();
  }

  shows(row) {
    return !this.stage.view.mistakes || this.scene.labels[row] !== this.scene.predictions[row];
  }

  /** The range, widened where needed so that a unit is as long on both axes. */
  fitted([left, right, bottom, top]) {
    if (!this.scene.equal) return [left, right, bottom, top];
    const unit = Math.max((right - left) / this.box.width, (top - bottom) / this.box.height);
    const [x, y, across, up] = [left + right, bottom + top, unit * this.box.width, unit * this.box.height].map(
      (sum) => sum / 2,
    );
    return [x - across, x + across, y - up, y + up];
  }

  paint(now) {
    if (!this.pixels) return;
    const { scene, stage, context, xy, from } = this;
    const share = Math.min(1, Math.max(0, now - this.began) / this.milliseconds);
    for (let k = 0; k < xy.length; k++) xy[k] = from.xy[k] + (scene.xy[k] - from.xy[k]) * share;
    this.range = mix(from.range, this.target, share);
    this.tags = scene.tags.map((tag) => ({
      ...tag,
      at: mix(from.tags.find((was) => was.class === tag.class)?.at ?? tag.at, tag.at, share),
    }));
    const [left, right, bottom, top] = this.fitted(stage.zooms.of(this) ?? this.range);
    const [perX, perY] = [this.box.width / (right - left), this.box.height / (top - bottom)];
    const picture = {
      ...this.theme,
      scene,
      xy,
      toX: (x) => (x - left) * perX,
      toY: (y) => (top - y) * perY,
      side: Math.min(this.box.width, this.box.height),
      box: this.box,
      ratio: this.ratio,
      visible: this.visible,
      shows: (row) => this.shows(row),
      selected: stage.inspector.selected,
      forceColors: stage.options.forceColors,
    };
    Object.assign(this, { share, picture });
    paintPoints(context, this.pixels, picture);
    context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    const onTop = (shape) => shape.style === "center" || shape.style === "ring";
    context.globalCompositeOperation = "destination-over";
    paintShapes(
      context,
      [...scene.shapes.filter((shape) => !onTop(shape)), ...(stage.view.regions ? scene.regions : [])],
      picture,
    );
    context.globalCompositeOperation = "source-over";
    paintShapes(context, scene.shapes.filter(onTop), picture);
    if (stage.view.term !== "off" && !scene.focus)
      paintArrows(context, scene.arrowed, scene.arrows, picture.side < 300 ? 1 : 1.6, picture);
    paintTags(context, this.tags, picture);
    if (scene.focus?.arrows.length) paintArrows(context, [scene.focus.row], scene.focus.arrows, 4, picture);
    for (const id of [stage.inspector.hovered, stage.view.focus])
      if (this.rows[id] >= 0) paintRing(context, this.rows[id], picture);
  }

  /** The id of the point under the pointer, or null. */
  nearest({ clientX, clientY }) {
    if (!this.picture) return null;
    const { left, top } = this.canvas.getBoundingClientRect();
    const { toX, toY, xy } = this.picture;
    let [best, least] = [null, HOVER_PIXELS ** 2];
    for (const row of this.visible) {
      const distance = (toX(xy[2 * row]) + left - clientX) ** 2 + (toY(xy[2 * row + 1]) + top - clientY) ** 2;
      if (distance < least) [best, least] = [this.scene.ids[row], distance];
    }
    return best;
  }

  inside(xs, ys) {
    const { toX, toY, xy } = this.picture;
    const lasso = new Path2D();
    for (const [place, x] of xs.entries()) lasso.lineTo(toX(x), toY(ys[place]));
    const within = (row) =>
      this.context.isPointInPath(lasso, toX(xy[2 * row]) * this.ratio, toY(xy[2 * row + 1]) * this.ratio);
    return Array.from(this.visible.filter(within), (row) => this.scene.ids[row]);
  }

  /** What this panel knows of an image, if it shows it. */
  verdict(id) {
    const row = this.rows?.[id];
    if (!(row >= 0)) return null;
    const { names, labels, predictions } = this.scene;
    return { label: names[labels[row]], prediction: names[predictions[row]], wrong: labels[row] !== predictions[row] };
  }

  remove() {
    this.resizing.disconnect();
    this.axes.remove();
    this.node.remove();
  }
}
