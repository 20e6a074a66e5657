// What the stage says about single images: under the pointer, clicked, or inside the lasso.

import { element } from "./dom.js";

const LISTED = 100;
const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));

function picture(stage, id) {
  return element("img", { src: stage.source.image(stage.panels[0].run, stage.view.split, id), alt: `Image ${id}` });
}

function prediction(verdict) {
  if (!verdict) return "–";
  return element(verdict.wrong ? "b.gv-wrong" : "b", {}, verdict.prediction + (verdict.wrong ? " ✗" : ""));
}

export function hoverCard(stage, panel, id) {
  const verdict = panel.verdict(id);
  const lines = [
    element("div", {}, "label ", element("b", {}, verdict.label)),
    element("div", {}, "predicted ", prediction(verdict)),
  ];
  return [picture(stage, id), element("div", {}, ...lines)];
}

export function focusCards(stage) {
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

export function selectionCards(stage) {
  const { selected, panels } = stage;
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
