// A Plotly chart that keeps up with the stage, and costs nothing while it is off screen.

import { div, element, oneAtATime, onThemeChange, setText, sleep, themeOf } from "./dom.js";

/** @import { Theme } from "./dom.js" */
/** @import { ChartOptions, Figure, Plot } from "./protocol" */
/** @import { Stage } from "./stage.js" */

const LIVE_REST_MS = 700;
const LARGEST_FONT_PIXELS = 16; // or a presentation's ticks would leave a small chart no room
const OF_ONE_FRAME = ["angles", "radii", "confusion"];

/** @type {Promise<any> | undefined} Plotly has no types here */
let plotly;

const besideThisFile = async () => new URL("plotly.min.js", import.meta.url).href;

/** @param {() => Promise<string>} addressOfPlotly */
function loadPlotly(addressOfPlotly) {
  plotly ??= addressOfPlotly().then(
    (src) =>
      new Promise((resolve) => {
        document.head.append(element("script", { src, onload: () => resolve(/** @type {any} */ (window).Plotly) }));
      }),
  );
  return plotly;
}

export class Chart {
  #onScreen = false;
  #drawn = "";

  /** @param {HTMLElement | ShadowRoot} parent @param {ChartOptions} options @param {() => Stage | null} stage */
  constructor(parent, options, stage, addressOfPlotly = besideThisFile) {
    this.addressOfPlotly = addressOfPlotly;
    this.options = options;
    this.stage = stage;
    // Not Plotly's own title, which cannot wrap.
    this.title = element("figcaption");
    this.plot = div("gv-plotly");
    this.node = element("figure", { className: "gv-widget gv-chart" }, this.title, this.plot);
    parent.append(this.node);
    this.redraw = oneAtATime(() => this.#draw().catch(() => {})); // the stage shows what is wrong
    const onVisible = (/** @type {IntersectionObserverEntry[]} */ entries) => {
      this.#onScreen = entries[entries.length - 1].isIntersecting;
      this.redraw();
    };
    this.watchers = [new IntersectionObserver(onVisible), new ResizeObserver(() => this.redraw())];
    for (const watcher of this.watchers) watcher.observe(this.plot);
    onThemeChange(this.node, this.redraw);
    this.configure(options);
  }

  /** @param {ChartOptions} options */
  configure(options) {
    this.options = options;
    this.node.style.height = options.height;
    this.redraw();
  }

  remove() {
    for (const watcher of this.watchers) watcher.disconnect();
    plotly?.then((Plotly) => Plotly.purge(this.plot));
    this.node.remove();
  }

  async #draw() {
    if (!this.#onScreen) return;
    const { figure, kind } = this.options;
    const state = this.stage()?.state;
    const request = figure ? null : this.#request();
    const theme = themeOf(this.node);
    const progress = request && state?.overviews.map(({ newest, name }) => [newest, name]);
    const wanted = JSON.stringify([figure, request, progress, theme, this.plot.clientWidth, this.plot.clientHeight]);
    if (wanted === this.#drawn) return;
    const pending = figure ?? (request && state?.source.call("plot", request));
    if (!pending) return;

    const [Plotly, { title, data, layout }] = await Promise.all([loadPlotly(this.addressOfPlotly), pending]);
    setText(this.title, title);
    const size = { width: this.plot.clientWidth, height: this.plot.clientHeight };
    const styled = { ...layout, ...size, template: templateFor(theme), uirevision: `${kind} ${request?.runs}` };
    // A swipe over a chart must scroll the page.
    const config = { displayModeBar: false, staticPlot: kind !== "confusion" && matchMedia("(hover: none)").matches };
    await Plotly.react(this.plot, data, styled, config);
    if (kind === "confusion") this.#selectOnClick(data);
    this.#drawn = wanted;
    await sleep(state?.following ? LIVE_REST_MS : 0);
  }

  /** @returns {Plot | null} */
  #request() {
    const state = this.stage()?.state;
    const shot = state?.pictures[state.steered]?.shot;
    if (!state || !shot) return null;
    const { kind, of_all_runs } = this.options;
    const runs = of_all_runs ? state.lineup.runs : [shot.run];
    // No chart depends on the threshold or the turn, so those must not have them drawn again.
    return {
      kind,
      runs,
      step: OF_ONE_FRAME.includes(kind) ? shot.step : null,
      view: { ...state.sceneView, accept: 0, turn: [0, 0] },
    };
  }

  /** @param {Figure["data"]} data */
  #selectOnClick(data) {
    const plot = /** @type {any} */ (this.plot);
    const classes = /** @type {number[]} */ (data[0].meta);
    plot.removeAllListeners("plotly_click");
    plot.on("plotly_click", (/** @type {{points: {x: number, y: number}[]}} */ { points: [{ x, y }] }) => {
      const stage = this.stage();
      const scene = stage?.state.pictures[stage.state.steered]?.scene;
      if (!stage || !scene) return;
      const { ids, labels, predictions } = scene;
      stage.state.select(ids.filter((_, row) => labels[row] === classes[y] && predictions[row] === classes[x]));
      stage.node.scrollIntoView({ behavior: "smooth", block: "end" });
    });
  }
}

/** @param {Theme} theme */
function templateFor({ ink, paper, font, size }) {
  const axis = { gridcolor: "rgba(128,128,128,0.18)", zerolinecolor: "rgba(128,128,128,0.5)", automargin: true };
  return {
    data: { heatmap: [{ textfont: { color: ink } }] },
    layout: {
      font: { color: ink, family: font, size: Math.min(size * 0.9, LARGEST_FONT_PIXELS) },
      margin: { l: 20, r: 4, t: 8, b: 30 },
      legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
      hoverlabel: { bgcolor: paper },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      xaxis: axis,
      yaxis: axis,
    },
  };
}
