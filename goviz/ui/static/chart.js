// A Plotly chart that keeps up with the stage, and costs nothing while it is off screen.

import { element, loadPlotly, oneAtATime, sleep, theme } from "./dom.js";
import { address, get } from "./source.js";

const REST_MS = 700;
const BY_FRAME = ["angles", "radii", "confusion"];

export class Chart {
  /** `options` holds a finished `figure`, or the `kind` and `runs` of one to ask the server for. */
  constructor(parent, currentStage) {
    this.node = element("div.gv-chart");
    parent.append(this.node);
    this.redraw = oneAtATime(() => this.draw(currentStage()).catch(() => {})); // the stage shows what is wrong
    this.watchers = [
      new IntersectionObserver((entries) => {
        this.onScreen = entries.at(-1).isIntersecting;
        this.redraw();
      }),
      new ResizeObserver(() => this.redraw()),
    ];
    for (const watcher of this.watchers) watcher.observe(this.node);
  }

  configure(options) {
    this.options = options;
    this.node.style.height = options.height;
    requestAnimationFrame(() => this.redraw());
  }

  async draw(stage) {
    const { figure, kind, runs } = this.options;
    if (!this.onScreen || !(figure || stage?.overviews.length)) return;
    const place = stage?.options.runs.indexOf(runs?.[0]);
    const frame = BY_FRAME.includes(kind)
      ? stage.framesAt(stage.view.at)[place]
      : { newest: stage?.overviews.map(({ epoch }) => epoch).join() };
    if (!frame) return;
    const url =
      !figure && address("chart", { kind, run: runs, ...frame, split: stage.view.split, classes: stage.view.classes });
    const { ink, font, size, paper } = theme(this.node);
    const wanted = JSON.stringify([url || figure, ink, size, this.node.clientWidth]);
    if (wanted === this.drawn) return;
    const [Plotly, { data, layout }] = await Promise.all([
      loadPlotly(),
      figure ?? get(url).then((response) => response.json()),
    ]);
    const axis = { gridcolor: "rgba(128,128,128,0.18)", zerolinecolor: "rgba(128,128,128,0.5)", automargin: true };
    const template = {
      data: { heatmap: [{ textfont: { color: ink } }] },
      layout: {
        font: { color: ink, family: font, size: size * 0.9 },
        title: {
          x: 0,
          xanchor: "left",
          y: 0.98,
          yanchor: "top",
          pad: { l: 2 },
          font: { size: size * 1.05, weight: 600 },
        },
        margin: { l: 45, r: 10, t: size * 2.4, b: 40 },
        legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
        hoverlabel: { bgcolor: paper },
        paper_bgcolor: "rgba(0,0,0,0)",
        plot_bgcolor: "rgba(0,0,0,0)",
        xaxis: axis,
        yaxis: axis,
      },
    };
    const box = { width: this.node.clientWidth, height: this.node.clientHeight };
    await Plotly.react(
      this.node,
      data,
      { ...layout, ...box, template, uirevision: `${kind} ${runs}` },
      { displayModeBar: false },
    );
    this.node.removeAllListeners("plotly_click");
    if (kind === "confusion")
      this.node.on(
        "plotly_click",
        ({
          points: [
            {
              x,
              y,
              data: { meta: classes },
            },
          ],
        }) => {
          const { ids, labels, predictions } = stage.panels[place].scene;
          stage.inspector.select(ids.filter((_, row) => labels[row] === classes[y] && predictions[row] === classes[x]));
          stage.node.scrollIntoView({ behavior: "smooth", block: "end" });
        },
      );
    this.drawn = wanted;
    await sleep(stage?.following ? REST_MS : 50);
  }

  remove() {
    for (const watcher of this.watchers) watcher.disconnect();
    window.Plotly?.purge(this.node);
    this.node.remove();
  }
}
