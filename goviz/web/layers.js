// One digit's way through the network, from its pixels to its two numbers. The stage marks its dot.

import { bold } from "./cards.js";
import { button, div, element, span } from "./dom.js";

/** @import { Passage } from "./protocol" */
/** @import { State } from "./state.js" */

/** @param {string} png @param {string} alt */
const picture = (png, alt) => element("img", { src: `data:image/png;base64,${png}`, alt });

export class Layers {
  /** @type {boolean | null} */
  #revealed = null;

  /** @param {HTMLElement} parent @param {Passage[]} passages @param {() => State | undefined} stageState */
  constructor(parent, passages, stageState) {
    this.passages = passages;
    this.stageState = stageState;
    this.choices = passages.map(({ png, label }, place) => {
      const choice = button("", () => this.#show(place));
      choice.append(picture(png, `Follow this ${label}`));
      return choice;
    });
    this.way = element("ol", { className: "gv-way" });
    parent.append(div("gv-layers", div("gv-digits", ...this.choices), this.way));
  }

  /** The prediction is about the second digit. Until it is made, only the first can be followed. @param {boolean} revealed */
  reveal(revealed) {
    if (revealed === this.#revealed) return;
    this.#revealed = revealed;
    for (const [place, choice] of this.choices.entries()) {
      choice.hidden = !revealed && place > 1;
      choice.disabled = !revealed && place === 1;
    }
    this.#show(Number(revealed));
  }

  /** @param {number} place */
  #show(place) {
    const { id, label, png, layers, at } = this.passages[place];
    for (const choice of this.choices) choice.ariaPressed = String(choice === this.choices[place]);
    const image = picture(png, `A handwritten ${label}`);
    const step = (/** @type {(Node | string)[]} */ ...parts) => element("li", {}, ...parts);
    this.way.replaceChildren(
      step(span("", "The image: 28 × 28 pixels"), image),
      ...layers.map(([maps, size], depth) => step(span("", `Layer ${depth + 1}: ${size}`), picture(maps, ""))),
      step(bold(`x = (${at.map((part) => part.toFixed(2).replace("-", "−")).join(", ")})`)),
    );
    image.onload = () => this.stageState()?.mark({ id, image, label });
  }
}
