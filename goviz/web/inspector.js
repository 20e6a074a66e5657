// What the stage says about single images: under the pointer, pinned, or inside the lasso.

import { button, div, element, fill, setAttributes } from "./dom.js";

/** @import { Panel } from "./panel.js" */
/** @import { State } from "./state.js" */
/** @typedef {ReturnType<Panel["verdict"]>} Verdict */

const MOST_LISTED = 100;
const TOOLTIP_GAP = 18;

export class Inspector {
  /** @param {State} state @param {() => Panel[]} panels */
  constructor(state, panels) {
    this.state = state;
    this.panels = panels;
    this.pinnedImage = div("gv-card");
    this.pinned = div("gv-pinned");
    this.selection = div("gv-selected");
    const close = button("×", () => this.clear(), "Clear the selection");
    close.className = "gv-close";
    this.drawer = element(
      "aside",
      { className: "gv-drawer", hidden: true },
      close,
      this.pinnedImage,
      this.pinned,
      this.selection,
    );
    this.pinnedImage.ariaLive = "polite";
    this.tooltip = element("div", { className: "gv-card gv-tooltip", hidden: true, role: "tooltip" });
  }

  clear() {
    if (this.state.selected.size) this.state.select([]);
    this.state.setView({ focus: null });
  }

  update() {
    const { view, selected } = this.state;
    setAttributes(this.drawer, { hidden: view.focus === null && !selected.size });
    this.#updatePinned();
    this.#updateSelection();
  }

  /** @param {number | null} id @param {Panel} panel @param {PointerEvent | null} event */
  hover(id, panel, event) {
    const { state, tooltip } = this;
    const verdict = panel.verdict(id);
    setAttributes(tooltip, { hidden: !verdict });
    if (id !== null && verdict && event) {
      const lines = () => div("", div("", "label ", bold(verdict.label)), div("", "predicted ", prediction(verdict)));
      fill(tooltip, [id, verdict], () => [this.#image(id), lines()]);
      const left = Math.min(event.clientX + TOOLTIP_GAP, innerWidth - tooltip.offsetWidth);
      const top = Math.min(event.clientY + TOOLTIP_GAP, innerHeight - tooltip.offsetHeight);
      tooltip.style.translate = `${left}px ${top}px`;
    }
    if (id === state.hovered) return;
    state.hovered = id;
    state.notify();
  }

  #updatePinned() {
    const { focus, split } = this.state.view;
    const panels = focus === null ? [] : this.panels();
    const label = panels.map((panel) => panel.verdict(focus)).find(Boolean)?.label;
    fill(this.pinnedImage, [focus, split, label, this.state.lineup.runs], () => {
      if (focus === null) return [];
      if (label === undefined) return [`Image ${focus} is not among this picture's points.`];
      return [this.#image(focus), div("", div("", `image ${focus}`), div("", "label ", bold(label)))];
    });
    const cards = panels.flatMap((panel) => {
      const verdict = panel.verdict(focus);
      // An exported page has no numbers for single points.
      const numbers = panel.picture?.view.focus === focus ? panel.picture.scene.focus : null;
      const title = panels.length > 1 ? `${panel.title.textContent}: ` : "";
      return verdict ? { title, verdict, facts: numbers?.facts ?? [], forces: numbers?.forces ?? [] } : [];
    });
    fill(this.pinned, cards, () =>
      cards.map(({ title, verdict, facts, forces }) =>
        element(
          "section",
          {},
          element("p", {}, bold(title), "predicted ", prediction(verdict)),
          div("gv-numbers", ...facts.map((fact) => element("span", {}, fact))),
          element(
            "table",
            { hidden: !forces.length },
            this.#forceHeadings(),
            ...forces.map((cells) => row("td", cells)),
          ),
        ),
      ),
    );
  }

  #forceHeadings() {
    const parts = ["tangential", "radial"].map((name) => {
      const heading = element("span", {}, name);
      heading.style.color = this.state.options.force_colors[name];
      return heading;
    });
    return row("th", ["−∂loss/∂x", ...parts]);
  }

  #updateSelection() {
    const { selected } = this.state;
    const panels = this.panels();
    const timesWrong = (/** @type {Verdict[]} */ verdicts) => verdicts.filter((verdict) => verdict?.wrong).length;
    // Images that a panel gets wrong are the ones worth a look.
    const shown = [...selected]
      .map((id) => ({ id, verdicts: panels.map((panel) => panel.verdict(id)) }))
      .filter(({ verdicts }) => verdicts.some(Boolean))
      .sort((first, second) => timesWrong(second.verdicts) - timesWrong(first.verdicts));
    const listed = shown.slice(0, MOST_LISTED);
    const titles = panels.map(({ title }) => title.textContent ?? "");
    fill(this.selection, selected.size && [selected.size, listed, titles], () => {
      if (!selected.size) return [];
      const count = `${selected.size.toLocaleString("en")} selected`;
      const rows = listed.map(({ id, verdicts }) =>
        row("td", [this.#image(id), verdicts.find(Boolean)?.label ?? "", ...verdicts.map(prediction)]),
      );
      return [
        element("p", {}, bold(shown.length > MOST_LISTED ? `${count}; the ${MOST_LISTED} most often wrong` : count)),
        element("table", { className: "gv-selection" }, row("th", ["", "label", ...titles]), ...rows),
      ];
    });
  }

  /** A run whose cached images are gone has none to show. @param {number} id */
  #image(id) {
    const { source, overviews, view } = this.state;
    if (!overviews[0].has_images) return "";
    return element("img", { src: source.image(overviews[0].id, view.split, id), alt: `Image ${id}` });
  }
}

/** @param {"td" | "th"} tag @param {(Node | string)[]} cells */
const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));

/** @param {string} text */
const bold = (text) => element("b", {}, text);

/** @param {Verdict} verdict */
function prediction(verdict) {
  if (!verdict) return "–";
  return verdict.wrong ? element("b", { className: "gv-wrong" }, `${verdict.prediction} ✗`) : bold(verdict.prediction);
}
