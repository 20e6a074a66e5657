// The stage's switches. They change only what is shown, never a run.

import { element } from "./dom.js";

export class Toolbar {
  constructor(stage) {
    this.stage = stage;
    const choice = (name, label) =>
      element("select", {
        ariaLabel: label,
        title: label,
        onchange: (event) => stage.setView({ [name]: event.target.value }),
      });
    this.choices = { space: choice("space", "View"), split: choice("split", "Points"), term: choice("term", "Forces") };
    this.switches = {};
    const labels = Object.entries({ regions: "Regions", mistakes: "Mistakes only", shared: "Shared axes" }).map(
      ([name, label]) => {
        this.switches[name] = element("input", {
          type: "checkbox",
          onchange: (event) => stage.setView({ [name]: event.target.checked }),
        });
        return element("label", {}, this.switches[name], label);
      },
    );
    const tool = element("select", {
      ariaLabel: "Dragging",
      title: "What dragging does",
      onchange: () => stage.setTool(tool.value),
    });
    offer(tool, { zoom: "Zoom", pan: "Pan", lasso: "Lasso" }, stage.tool);
    const button = (text, title, onclick) => element("button", { title, ariaLabel: title, onclick }, text);
    const buttons = [
      button("+", "Zoom in", () => stage.zooms.scale(0.7)),
      button("Fit", "Fit the picture", () => stage.zooms.scale(null)),
    ];
    this.node = element(
      "div.gv-toolbar",
      {},
      ...Object.values(this.choices),
      ...labels,
      element("span.gv-gap"),
      tool,
      ...buttons,
    );
  }

  update() {
    const { view, panels, options, overviews } = this.stage;
    const names = panels.length === 1 ? (panels[0].scene?.terms ?? []) : ["first", "second"];
    const terms =
      names.length > 1 && !options.exported ? names.map((name, place) => [place, `Forces: ${name} term`]) : [];
    const flat = overviews.every(({ dimensions }) => dimensions === 2);
    offer(
      this.choices.space,
      flat ? { plane: "Plane", unrolled: "Unrolled" } : { plane: "PCA", umap: "UMAP", unrolled: "Angle and radius" },
      view.space,
    );
    offer(this.choices.split, { test: "Test points", train: "Training points" }, view.split);
    offer(this.choices.term, new Map([["all", "Forces: all terms"], ...terms, ["off", "Forces: off"]]), view.term);
    for (const [name, input] of Object.entries(this.switches)) input.checked = view[name];
    const projected = overviews.every(({ dimensions }) => dimensions > 2);
    this.choices.term.hidden = this.switches.regions.parentNode.hidden = projected;
    this.switches.shared.parentNode.hidden = panels.length < 2;
    this.choices.space.hidden = this.choices.split.hidden = Boolean(options.exported);
  }
}

function offer(select, choices, value) {
  const entries = choices instanceof Map ? [...choices] : Object.entries(choices);
  if (select.dataset.offered !== String(entries))
    select.replaceChildren(...entries.map(([name, text]) => new Option(text, name)));
  select.dataset.offered = entries;
  if (select.value !== value) select.value = value;
}
