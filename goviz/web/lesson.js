// Brings a lesson's HTML to life: its predictions, its widgets, and Present. The app and a site both use it.

import { Address } from "./address.js";
import { Chart } from "./chart.js";
import { button, setAttributes } from "./dom.js";
import { Formula } from "./formula.js";
import { Layers } from "./layers.js";
import { LessonStage } from "./lesson-stage.js";
import { linkButton } from "./link.js";
import { Sandbox } from "./sandbox.js";

/** @import { Scene, Widgets } from "./protocol" */
/** @import { Source } from "./wire.js" */
/**
 * @typedef {object} Host
 * @property {boolean} isPublic whether others can open its address
 * @property {(lesson: string, presenting: boolean) => void} [go] in place of following Back or Next as a link
 * @property {() => Promise<string>} [addressOfPlotly]
 */

export class Lesson {
  /** How many predictions have been made. */
  #revealed = 0;
  #presenting = false;
  /** @type {Map<HTMLElement, {remove?(): void}>} by its element, once that has been in view */
  #made = new Map();
  /** @type {LessonStage | null} */
  #stage = null;
  /** @type {Layers | null} */
  #layers = null;
  /** @type {[Formula, Scene["settings"]][]} */
  #formulas = [];
  /** @type {Scene["settings"][]} in force in the picture */
  #inForce = [];

  /** @param {HTMLElement} node @param {Source} source @param {Widgets} widgets @param {Host} host */
  constructor(node, source, widgets, host) {
    this.node = node;
    this.source = source;
    this.widgets = widgets;
    this.host = host;
    this.predictions = this.#all(".gv-predict");
    for (const [place, prediction] of this.predictions.entries())
      for (const choice of prediction.querySelectorAll("button")) choice.onclick = () => this.#choose(place, choice);

    this.present = button("Present", () => this.#change(this.#revealed, !this.#presenting, "replace"));
    node.querySelector("nav")?.append(linkButton(host.isPublic), this.present);
    for (const link of this.#all("[data-lesson]"))
      link.onclick = (event) => {
        if (!host.go || event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        host.go(link.dataset.lesson ?? "", this.#presenting);
      };
    this.address = new Address(["revealed", "present"], () => this.#readAddress());
    this.#readAddress();
    // A link to a view of a picture that the prediction hides must show that picture.
    const hasView = [...new URLSearchParams(location.search).keys()].some((name) => name !== "present");
    if (hasView && !this.#revealed && node.querySelector('.gv-picture > [data-after="1"]'))
      this.#change(1, this.#presenting, "replace");
  }

  remove() {
    this.address.close();
    for (const widget of this.#made.values()) widget.remove?.();
    this.node.remove();
  }

  /** @param {string} selector @returns {HTMLElement[]} */
  #all(selector) {
    return [.../** @type {NodeListOf<HTMLElement>} */ (this.node.querySelectorAll(selector))];
  }

  /** @param {number} place the prediction's @param {HTMLElement} choice */
  #choose(place, choice) {
    if (place !== this.#revealed) return;
    if (!choice.matches(".gv-skip")) choice.ariaPressed = "true";
    this.#change(place + 1, this.#presenting, "push");
    const prediction = this.predictions[place];
    prediction.tabIndex = -1;
    prediction.focus({ preventScroll: true }); // its buttons have gone, and reading goes on from here
    const words = /** @type {HTMLElement} */ (prediction.closest(".gv-words, .gv-below"));
    if (words.offsetHeight) words.scrollTo({ top: prediction.offsetTop, behavior: "smooth" });
    else if (place === 0 && this.#stage?.answers) this.#stage.stage.node.scrollIntoView(); // in one column, it is above
  }

  /** @param {number} revealed @param {boolean} presenting @param {"push" | "replace"} entry */
  #change(revealed, presenting, entry) {
    this.address.write({ revealed: revealed ? [String(revealed)] : [], present: presenting ? ["1"] : [] }, entry);
    this.#readAddress();
  }

  #readAddress() {
    const { revealed, present } = this.address.read();
    this.#revealed = Math.max(0, Math.trunc(Number(revealed[0])) || 0);
    this.#presenting = present[0] === "1";
    this.node.classList.toggle("gv-presenting", this.#presenting);
    this.present.ariaPressed = String(this.#presenting);
    for (const link of /** @type {HTMLAnchorElement[]} */ (this.#all("[data-lesson]")))
      link.search = this.#presenting ? "present=1" : "";

    for (const part of this.#all("[data-after]")) part.hidden = Number(part.dataset.after) > this.#revealed;
    for (const [place, prediction] of this.predictions.entries()) {
      setAttributes(prediction, { "data-made": place < this.#revealed });
      if (place >= this.#revealed) prediction.querySelector("[aria-pressed]")?.removeAttribute("aria-pressed");
    }
    for (const slot of this.#all("[data-after]:not([hidden]) [data-widget]"))
      if (!this.#made.has(slot)) this.#made.set(slot, this.#make(slot));
    this.#stage?.reveal(this.#revealed > 0);
    this.#layers?.reveal(this.#revealed > 0 || !this.predictions.length);
    this.#showValues(this.#inForce);
    const words = this.#all(".gv-words")[0];
    setAttributes(words, { tabindex: this.#all(".gv-picture > :not([hidden])").length ? 0 : false }); // it scrolls
  }

  /** @param {HTMLElement} slot @returns {{remove?(): void}} */
  #make(slot) {
    const { widgets } = this;
    const number = Number(slot.dataset.number);
    const onValues = this.#showValues.bind(this);
    switch (slot.dataset.widget) {
      case "stage":
        this.#stage = new LessonStage(slot, this.source, widgets.stage[number], this.#revealed > 0, onValues);
        return this.#stage;
      case "layers":
        this.#layers = new Layers(slot, widgets.layers[number], () => this.#stage?.state);
        return {};
      case "sandbox":
        return new Sandbox(slot, widgets.sandbox[number], onValues);
      case "chart":
        return new Chart(slot, widgets.chart[number], () => null, this.host.addressOfPlotly);
      default: {
        const formula = new Formula();
        formula.setCard(widgets.formula[number].card);
        formula.node.tabIndex = 0; // it may scroll
        slot.append(formula.node);
        this.#formulas.push([formula, widgets.formula[number].settings]);
        return {};
      }
    }
  }

  /** @param {Scene["settings"][]} inForce */
  #showValues(inForce) {
    this.#inForce = inForce;
    for (const [formula, usual] of this.#formulas)
      formula.show({ ...usual, ...inForce.find(({ loss }) => loss === usual.loss) });
  }
}
