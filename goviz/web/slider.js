// A hyperparameter's slider. It is continuous, with its stops evenly spaced, and it acts while it is dragged.

import { checkbox, clamp, element, setAttributes, setText } from "./dom.js";

/** @import { Slider as Spec } from "./protocol" */
/** @typedef {(value: number, drag: string) => void} OnInput `drag` is the same throughout one gesture */

export const AUTO = "auto"; // in place of a number: the loss chooses the value
const POSITIONS = 1000;
const SNAP = 0.008; // of the slider's length: so near a stop, it takes the stop's round value
const FEWEST_KEY_STOPS = 20; // for a slider that has only its two ends
const KEY_GESTURE_MS = 1000; // keys pressed closer together than this are one gesture
/** @type {Record<string, number>} */
const KEY_DIRECTIONS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };

const newDrag = () => Math.random().toString(36).slice(2);

/** @param {Spec} spec @param {(value: number | string, drag: string) => void} onInput */
export function controlFor(spec, onInput) {
  if (spec.auto) return new AutoSlider(spec, onInput);
  return spec.whole && String(spec.stops) === "0,1" ? new Switch(spec, onInput) : new Slider(spec, onInput);
}

export class Slider {
  #value = Number.NaN;
  #given = Number.NaN; // the value to show, once the user has let go
  #drag = "";
  #held = false;
  #movedAt = -Infinity;

  /** @param {Spec} spec @param {OnInput} onInput */
  constructor(spec, onInput) {
    this.spec = spec;
    this.onInput = onInput;
    this.input = element("input", { type: "range", min: "0", max: String(POSITIONS), ariaLabel: spec.label });
    this.output = element("b", { ariaHidden: "true" });
    const name = element("span", { ariaHidden: "true" }, spec.label);
    this.node = element("div", { className: "gv-slider", title: spec.help }, name, this.input, this.output);

    this.input.oninput = () => {
      this.#move(this.#valueAt(this.input.valueAsNumber / POSITIONS));
      if (spec.stepped) this.input.valueAsNumber = POSITIONS * this.#shareOf(this.#value);
    };
    this.input.onkeydown = (event) => this.#stepByKey(event);
    this.input.onpointerdown = () => {
      this.#held = true;
      this.#drag = newDrag();
    };
    this.input.onpointerup = this.input.onpointercancel = this.input.onblur = () => this.#release();
  }

  /** @param {number} value */
  show(value, disabled = false) {
    setAttributes(this.input, { disabled });
    this.#given = value;
    if (this.#held || value === this.#value) return;
    this.#setValue(value);
    this.input.valueAsNumber = POSITIONS * this.#shareOf(value);
  }

  get value() {
    return this.#value;
  }

  #release() {
    this.#held = false;
    this.#movedAt = -Infinity;
    this.show(this.#given, this.input.disabled); // it differs if the drag's value was refused
  }

  /** @param {number} value */
  #move(value) {
    if (value === this.#value) return;
    if (!this.#held && performance.now() - this.#movedAt > KEY_GESTURE_MS) this.#drag = newDrag();
    this.#movedAt = performance.now();
    this.#given = value;
    this.#setValue(value);
    this.onInput(value, this.#drag);
  }

  /** @param {number} value */
  #setValue(value) {
    this.#value = value;
    setText(this.output, String(value));
    this.input.ariaValueText = String(value);
  }

  /** @param {KeyboardEvent} event */
  #stepByKey(event) {
    const direction = KEY_DIRECTIONS[event.key];
    if (!direction) return;
    event.preventDefault();
    const { stops } = this.spec;
    const between = Array.from({ length: FEWEST_KEY_STOPS + 1 }, (_, k) => this.#valueAt(k / FEWEST_KEY_STOPS));
    const values = stops.length > 2 ? stops : between;
    const next =
      direction > 0 ? values.find((value) => value > this.#value) : values.findLast((value) => value < this.#value);
    if (next === undefined) return;
    this.input.valueAsNumber = POSITIONS * this.#shareOf(next);
    this.#move(next);
  }

  /** @param {number} share of the slider's length */
  #valueAt(share) {
    const { stops, whole, stepped } = this.spec;
    const place = share * (stops.length - 1);
    if (stepped || Math.abs(place - Math.round(place)) <= SNAP * (stops.length - 1)) return stops[Math.round(place)];
    const [below, above] = stops.slice(Math.floor(place));
    const value = below + (above - below) * (place % 1);
    return clamp(whole ? Math.round(value) : Number(value.toPrecision(3)), below, above);
  }

  /** @param {number} value */
  #shareOf(value) {
    const { stops } = this.spec;
    const below = stops.findLastIndex((stop) => stop <= value);
    if (below < 0 || below === stops.length - 1) return below < 0 ? 0 : 1;
    return (below + (value - stops[below]) / (stops[below + 1] - stops[below])) / (stops.length - 1);
  }
}

/** With a switch, under which it moves by itself. To drag it is to take over. */
export class AutoSlider extends Slider {
  /** @param {Spec} spec @param {(value: number | string, drag: string) => void} onInput */
  constructor(spec, onInput) {
    super(spec, onInput);
    const help = `Let goviz choose ${spec.label} as it trains. The rule is ours, not the paper's.`;
    const { input, node } = checkbox(AUTO, (on) => onInput(on ? AUTO : this.value, newDrag()), help);
    this.auto = input;
    input.ariaLabel = `Choose ${spec.label} automatically`;
    this.node.classList.add("gv-auto");
    this.node.append(node);
  }

  /** @param {number} value */
  show(value, disabled = false, isAuto = false) {
    super.show(Number.isNaN(value) ? this.value : value, disabled); // until a picture has the chosen one
    this.auto.checked = isAuto;
    setAttributes(this.auto, { disabled });
  }
}

class Switch {
  /** @param {Spec} spec @param {OnInput} onInput */
  constructor(spec, onInput) {
    this.spec = spec;
    const { input, node } = checkbox(spec.label, (on) => onInput(Number(on), newDrag()), spec.help);
    this.input = input;
    this.node = node;
  }

  /** @param {number} value */
  show(value, disabled = false) {
    this.input.checked = Boolean(value);
    setAttributes(this.input, { disabled });
  }
}
