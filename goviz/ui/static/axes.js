// A panel's Plotly layer: axes, zoom and lasso over a canvas that draws everything else.

import { element, loadPlotly, oneAtATime, sleep } from "./dom.js";

const CONFIG = { displayModeBar: false, scrollZoom: true, doubleClick: false, showTips: false };
// Plotly offers the lasso only where there is a trace to select from.
const UNSEEN_TRACE = { x: [0], y: [0], mode: "markers", marker: { opacity: 0 }, hoverinfo: "none" };

export class Axes {
  /** `events` has onZoom(range) and onLasso(xs, ys). */
  constructor(events) {
    this.node = element("div.gv-axes");
    // The wheel scrolls the page. With Ctrl, or as a pinch, it zooms.
    this.node.addEventListener("wheel", (event) => event.ctrlKey || event.stopPropagation(), {
      capture: true,
      passive: true,
    });
    this.redraw = oneAtATime(async () => {
      const Plotly = await loadPlotly();
      const wanted = JSON.stringify(this.layout);
      if (wanted === this.drawn || !this.node.isConnected) return;
      while (document.querySelector(".dragcover")) await sleep(50); // a redraw would break off the user's drag
      await Plotly.react(this.node, [{ ...UNSEEN_TRACE }], this.plotlyLayout(), CONFIG);
      if (!this.drawn) this.listen(events);
      this.drawn = wanted;
      await sleep(400); // axes cost more than a whole picture, so a fast scrub skips most of theirs
    });
  }

  show(layout) {
    this.layout = layout;
    this.redraw();
  }

  plotlyLayout() {
    const { width, height, margin, range, titles, equal, tool } = this.layout;
    const { ink, font, size } = this.layout.theme;
    const axis = (place) => ({
      range: range.slice(2 * place, 2 * place + 2),
      title: { text: titles[place], standoff: 4 },
      nticks: Math.max(4, Math.round((place ? height : width) / 80)),
      showgrid: false,
      zeroline: false,
      showline: true,
      mirror: true,
      linecolor: "rgba(128,128,128,0.4)",
      ticks: "outside",
      ticklen: 3,
      tickcolor: "rgba(128,128,128,0.6)",
    });
    return {
      width,
      height,
      margin: { ...margin, autoexpand: false },
      dragmode: tool,
      hovermode: false,
      selections: [],
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      font: { color: ink, family: font, size: size * (width < 320 ? 0.7 : 0.85) },
      xaxis: axis(0),
      yaxis: { ...axis(1), ...(equal && { scaleanchor: "x" }) },
    };
  }

  listen({ onZoom, onLasso }) {
    const zoomed = (change) => {
      const { xaxis, yaxis } = this.node.layout;
      const edges = [...xaxis.range, ...yaxis.range];
      const changed = ["xaxis.range[0]", "xaxis.range[1]", "yaxis.range[0]", "yaxis.range[1]"].map(
        (name) => change[name],
      );
      if (changed.some(Number.isFinite)) onZoom(changed.map((edge, place) => edge ?? edges[place]));
    };
    this.node.on("plotly_relayout", zoomed);
    this.node.on("plotly_relayouting", (change) => this.layout.tool === "pan" && zoomed(change));
    this.node.on("plotly_selected", (event) => {
      if (!event?.lassoPoints) return;
      this.drawn = "with an outline to clear";
      onLasso(event.lassoPoints.x, event.lassoPoints.y);
      this.redraw();
    });
  }

  remove() {
    window.Plotly?.purge(this.node);
  }
}
