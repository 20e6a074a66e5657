// A loss's formula, with the values in force written into it.

import { div, setText } from "./dom.js";

/** @import { LossCard, MathElement, Scene } from "./protocol" */

export class Formula {
  node = div("gv-formula");
  /** @type {[string, Element][]} */
  #places = [];

  /** @type {LossCard | null} */
  #card = null;
  /** @type {MathElement | null} */
  #math = null;

  /** @param {LossCard} card */
  setCard(card) {
    this.#card = card;
  }

  /** @param {Scene["settings"]} settings */
  show(settings) {
    const switched = Object.entries(this.#card?.switched_formulas ?? {}).find(([name]) => settings[name]);
    const math = switched?.[1] ?? this.#card?.formula ?? null;
    if (math !== this.#math) {
      this.#math = math;
      this.#places = [];
      this.node.replaceChildren(...(math ? [this.#build(math)] : []));
    }
    for (const [name, place] of this.#places) setText(place, String(settings[name]));
  }

  /** @param {MathElement} math @returns {Element} */
  #build({ tag, attributes, text, setting, children }) {
    const made = document.createElementNS("http://www.w3.org/1998/Math/MathML", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(text, ...children.map((child) => this.#build(child)));
    // Only a single letter is a variable. stage.css sets those in italics, which needs no font for mathematics.
    if (text.length > 1) made.setAttribute("data-word", "");
    if (setting) {
      made.setAttribute("data-setting", setting);
      this.#places.push([setting, made]);
    }
    return made;
  }
}
