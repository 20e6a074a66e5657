// What the stage says about single images: under the pointer, clicked, or inside the lasso.

import { element } from "./dom.js";

const LISTED = 100;
const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));

export class Inspector {
  constructor(stage) {
    Object.assign(this, { stage, hovered: null, details: element("div") });
    const close = element("button.gv-close", { ariaLabel: "Clear the selection", onclick: () => this.clear() }, "×");
    this.drawer = element("aside.gv-drawer", { hidden: true }, close, this.details);
    this.tooltip = element("div.gv-card.gv-tooltip", { hidden: true, role: "tooltip" });
  }

  /** The selection that this tab last had on the stage's runs, so that a refresh keeps it. */
  recall() {
    this.key = `goviz selection ${this.stage.options.runs}`;
    this.selected = new Set(JSON.parse(sessionStorage.getItem(this.key)));
  }

  select(ids) {
    this.selected = new Set(ids);
    sessionStorage.setItem(this.key, JSON.stringify([...this.selected]));
    this.stage.restyle();
    this.update();
  }

  clear() {
    this.select([]);
    this.stage.setView({ focus: null });
  }

  update() {
    const cards = [...focusCards(this.stage), ...selectionCards(this.stage, this.selected)];
    const text = cards.map((card) => card.outerHTML).join("");
    if (text !== this.shown) this.details.replaceChildren(...cards);
    this.shown = text;
    this.drawer.hidden = !cards.length;
  }

  hover(id, panel, event) {
    const { stage, tooltip } = this;
    tooltip.hidden = id === null;
    if (id !== null) {
      if (id !== this.hovered) tooltip.replaceChildren(...hoverCard(stage, panel, id));
      const { left, top, width } = stage.node.getBoundingClientRect();
      const x = Math.min(event.clientX - left + 18, width - tooltip.offsetWidth);
      tooltip.style.translate = `${x}px ${event.clientY - top + 18}px`;
    }
    if (id === this.hovered) return;
    this.hovered = id;
    stage.repaint();
  }
}

function picture(stage, id) {
  const src = stage.source.image(stage.panels[0].run, stage.view.split, id);
  // A run whose cached images are gone has none to show.
  return src ? element("img", { src, alt: `Image ${id}`, onerror: ({ target }) => target.remove() }) : "";
}

function prediction(verdict) {
  if (!verdict) return "–";
  return element(verdict.wrong ? "b.gv-wrong" : "b", {}, verdict.prediction + (verdict.wrong ? " ✗" : ""));
}

function hoverCard(stage, panel, id) {
  const verdict = panel.verdict(id);
  const lines = [
    element("div", {}, "label ", element("b", {}, verdict.label)),
    element("div", {}, "predicted ", prediction(verdict)),
  ];
  return [picture(stage, id), element("div", {}, ...lines)];
}

function focusCards(stage) {
  const { radial, tangential } = stage.options.forceColors;
  const head = [
    "−∂loss/∂x",
    element("span", { style: `color:${tangential}` }, "tangential"),
    element("span", { style: `color:${radial}` }, "radial"),
  ];
  const focused = stage.panels.filter((panel) => panel.scene?.focus && panel.verdict(stage.view.focus));
  if (!focused.length) return [];
  const tables = focused.flatMap(({ scene: { focus }, title }) => [
    element("p", {}, element("b", {}, stage.panels.length > 1 ? `${title.textContent}: ` : ""), focus.place),
    element("table", {}, row("th", head), ...focus.table.map((cells) => row("td", cells))),
  ]);
  return [element("div.gv-card", {}, ...hoverCard(stage, focused[0], stage.view.focus)), ...tables];
}

function selectionCards(stage, selected) {
  const { panels } = stage;
  if (!selected.size) return [];
  // Images that a panel gets wrong are the ones worth a look.
  const verdicts = [...selected]
    .map((id) => [id, panels.map((panel) => panel.verdict(id))])
    .filter(([, all]) => all.some(Boolean));
  const wrong = (all) => all.filter((verdict) => verdict?.wrong).length;
  verdicts.sort(([, first], [, second]) => wrong(second) - wrong(first));
  const rows = verdicts
    .slice(0, LISTED)
    .map(([id, all]) => row("td", [picture(stage, id), all.find(Boolean).label, ...all.map(prediction)]));
  const count = `${selected.size.toLocaleString("en")} selected${verdicts.length > LISTED ? `; the ${LISTED} most often wrong` : ""}`;
  return [
    element("p", {}, element("b", {}, count)),
    element(
      "table.gv-selection",
      {},
      row("th", ["", "label", ...panels.map(({ title }) => title.textContent)]),
      ...rows,
    ),
  ];
}
