// What the stage says about single images: under the pointer, pinned, or inside the lasso.

import { bold, fileName, neighbours, neighboursHint, numbers, section, tableRow, thumbnail } from "./cards.js";
import { button, div, element, fill, setAttributes } from "./dom.js";
import { downloader } from "./exporting.js";

/** @import { Panel } from "./panel.js" */
/** @import { StoredImage } from "./protocol" */
/** @import { State } from "./state.js" */
/** @typedef {NonNullable<ReturnType<Panel["verdict"]>>} Verdict */

const MOST_LISTED = 100;
const TOOLTIP_GAP = 18;

export class Inspector {
  /** @param {State} state @param {() => Panel[]} panels @param {(image: StoredImage) => void} onProbe */
  constructor(state, panels, onProbe) {
    this.state = state;
    this.panels = panels;
    this.onProbe = onProbe;
    this.pinnedImage = element("div", { className: "gv-card", ariaLive: "polite" });
    this.pinned = div("gv-pinned");
    this.selection = div("gv-selected");
    this.saving = downloader("Download as CSV", () => {
      const shots = this.panels().flatMap((panel) => panel.picture?.shot ?? []);
      return state.source.call("selection", { shots, view: state.sceneView, ids: [...state.selected] });
    });
    /** @type {Verdict | null} under the pointer */
    this.hovered = null;
    const parts = [this.pinnedImage, this.pinned, this.selection];
    this.node = section("Chosen images", "Clear the selection", () => this.clear(), ...parts);
    this.tooltip = element("div", { className: "gv-card gv-tooltip", hidden: true, role: "tooltip" });
  }

  clear() {
    if (this.state.selected.size) this.state.select([]);
    this.state.setView({ focus: null });
  }

  update() {
    const { view, selected } = this.state;
    setAttributes(this.node, { hidden: view.focus === null && !selected.size });
    this.#updatePinned();
    this.#updateSelection();
    this.#updateTooltip();
  }

  /** @param {number | null} id @param {Panel} panel @param {PointerEvent | null} event */
  hover(id, panel, event) {
    const { state, tooltip } = this;
    const verdict = panel.verdict(id);
    setAttributes(tooltip, { hidden: !verdict });
    if (verdict && event) {
      this.hovered = verdict;
      this.#updateTooltip();
      const left = Math.min(event.clientX + TOOLTIP_GAP, innerWidth - tooltip.offsetWidth);
      const top = Math.min(event.clientY + TOOLTIP_GAP, innerHeight - tooltip.offsetHeight);
      // In a notebook, what is fixed is fixed to the cell.
      tooltip.style.translate = "";
      const origin = tooltip.getBoundingClientRect();
      tooltip.style.translate = `${left - origin.left}px ${top - origin.top}px`;
    }
    if (id === state.hovered) return;
    state.hovered = id;
    state.notify();
  }

  #updateTooltip() {
    const { state, hovered } = this;
    if (!hovered) return;
    fill(this.tooltip, [hovered, state.files.arrived], () => [
      thumbnail(state, hovered.image),
      div("", label(hovered), div("", "predicted ", prediction(hovered)), fileName(state, hovered.image)),
    ]);
  }

  #updatePinned() {
    const { state } = this;
    const { focus } = state.view;
    const panels = focus === null ? [] : this.panels();
    const first = panels.map((panel) => panel.verdict(focus)).find(Boolean);
    fill(this.pinnedImage, [focus, first?.image, first?.label, state.lineup.runs, state.files.arrived], () => {
      if (focus === null) return [];
      if (!first) return [`Image ${focus} is not among this picture's points.`];
      const probing = button("Probe it", () => this.onProbe(first.image));
      probing.hidden = !state.hasNetwork;
      const name =
        state.fileOf(first.image) || `${state.overviews[0].has_images ? "image" : "point"} ${first.image.id}`;
      return [thumbnail(state, first.image), div("", div("", name), label(first), probing)];
    });
    const cards = panels.flatMap((panel) => {
      const verdict = panel.verdict(focus);
      // An exported page has no numbers for single points.
      const reading = panel.picture?.view.focus === focus ? panel.picture.scene.focus?.reading : null;
      const title = panels.length > 1 ? `${panel.title.textContent}: ` : "";
      return verdict ? { title, verdict, reading } : [];
    });
    fill(this.pinned, [cards, state.files.arrived], () =>
      cards.map(({ title, verdict, reading }) =>
        element(
          "section",
          {},
          element("p", {}, bold(title), "predicted ", prediction(verdict)),
          ...(reading
            ? [...numbers(state, reading), neighbours(state, reading), neighboursHint("These are its", reading)]
            : []),
        ),
      ),
    );
  }

  #updateSelection() {
    const { state } = this;
    const { selected } = state;
    const panels = this.panels();
    const timesWrong = (/** @type {(Verdict | null)[]} */ verdicts) => verdicts.filter((each) => each?.wrong).length;
    // Images that a panel gets wrong are the ones worth a look.
    const shown = [...selected]
      .map((id) => panels.map((panel) => panel.verdict(id)))
      .filter((verdicts) => verdicts.some(Boolean))
      .sort((first, second) => timesWrong(second) - timesWrong(first));
    const listed = shown.slice(0, MOST_LISTED);
    const titles = panels.map(({ title }) => title.textContent ?? "");
    fill(this.selection, selected.size && [selected.size, listed, titles, state.files.arrived], () => {
      if (!selected.size) return [];
      const count = `${selected.size.toLocaleString("en")} selected`;
      const rows = listed.map((verdicts) => {
        const { image, label } = /** @type {Verdict} */ (verdicts.find(Boolean));
        return tableRow("td", [
          thumbnail(state, image),
          div("", label, fileName(state, image)),
          ...verdicts.map(prediction),
        ]);
      });
      return [
        element("p", {}, bold(shown.length > MOST_LISTED ? `${count}; the ${MOST_LISTED} most often wrong` : count)),
        state.isStored ? "" : this.saving,
        element("table", { className: "gv-selection" }, tableRow("th", ["", "label", ...titles]), ...rows),
      ];
    });
  }
}

/** @param {Verdict} verdict */
const label = ({ unknown, label }) => div("", unknown ? "unknown: " : "label ", bold(label));

/** @param {Verdict | null} verdict */
function prediction(verdict) {
  if (!verdict) return "–";
  const text = [verdict.prediction, verdict.fate].filter(Boolean).join(", ");
  return verdict.wrong ? element("b", { className: "gv-wrong" }, `${text} ✗`) : bold(text);
}
