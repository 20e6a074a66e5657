// The drawer's section on the probe: an image of the user's own, the ways to alter it, and what each run makes of it.

import { bold, neighbours, neighboursHint, notesOf, numbers, section, thumbnail } from "./cards.js";
import { button, div, element, fill, offer, select, setAttributes, setText } from "./dom.js";
import { Pad } from "./pad.js";
import { decoded, Prober } from "./prober.js";

/** @import { Probing, StoredImage } from "./protocol" */
/** @import { Landed, State } from "./state.js" */

const LARGEST_FILE_MB = 50;
const ALTERATIONS = {
  none: "Leave it as it is",
  rotate: "Rotate it",
  noise: "Add noise",
  blend: "Blend it into another",
  attack: "Push it adversarially",
};
const PINNED = "pinned";

export class Probe {
  #fileProblem = "";

  /** @param {State} state @param {() => StoredImage | undefined} pinned */
  constructor(state, pinned) {
    this.state = state;
    this.pinned = pinned;
    this.prober = new Prober(state, async (png) => this.pad.show(await decoded(png)));
    this.pad = new Pad((isDone) => this.#drawn(isDone));
    const chooser = element("input", { type: "file", accept: "image/*,.heic", hidden: true });
    chooser.onchange = async () => {
      await this.takeFile(chooser.files?.[0]);
      chooser.value = ""; // or the same file again would be no change
    };
    this.alteration = select("Alter the probe", (name) => this.#alter(/** @type {Probing["alteration"]} */ (name)));
    this.target = select("Towards", (target) => this.#aim(target));
    this.other = div("gv-other");
    this.amount = element("input", { type: "range", min: "0", ariaLabel: "How far it is altered" });
    this.amount.oninput = () => this.prober.change({ place: this.amount.valueAsNumber });
    this.amountText = bold("");
    this.label = select("Label for the forces", (label) => this.prober.change({ label: label ? Number(label) : null }));
    this.aiming = div("gv-line", this.target, this.other);
    this.slider = div("gv-line", this.amount, this.amountText);
    this.asking = div("gv-asking", this.label, this.alteration, this.aiming, this.slider);
    this.notes = div("gv-notices");
    this.cards = div("gv-landings");
    const choosing = state.isStored ? [] : [button("Picture…", () => chooser.click()), chooser];
    const buttons = [button("Clear", () => this.#clear()), ...choosing];
    const top = div("gv-top", this.pad.node, div("", element("h2", {}, "Probe"), ...buttons));
    const close = () => state.setView({ probe: false });
    this.node = section("Probe", "Put the probe away", close, top, this.asking, this.notes, this.cards);
  }

  /** @param {StoredImage} point */
  takePoint(point) {
    this.state.setView({ probe: true, focus: null });
    this.#take({ point });
  }

  /** @param {File | undefined} file */
  async takeFile(file) {
    if (!file || this.state.isStored) return;
    this.state.setView({ probe: true });
    this.#clear();
    try {
      if (file.size > LARGEST_FILE_MB * 1e6) throw new Error(`it is over ${LARGEST_FILE_MB} MB`);
      this.#take({ file: { name: file.name, content: await base64Of(file) } });
    } catch (error) {
      this.#fileProblem = `${file.name} cannot be read: ${/** @type {Error} */ (error).message}`;
      this.state.notify();
    }
  }

  update() {
    const { state, prober } = this;
    prober.refresh();
    setAttributes(this.node, { hidden: !state.view.probe });
    if (!state.view.probe) return;
    const problem = this.#fileProblem || prober.problem;
    const landed = state.landings.flatMap((landing, place) => (landing ? { landing, place } : []));
    const empty = `The pad is empty. Draw on it${state.isStored ? "" : ", or drop or paste a picture"}.`;
    const notes = problem ? [problem] : prober.hasSubject ? notesOf(state, prober.answer?.notes ?? []) : [empty];
    if (!notes.length && !landed.length) notes.push("Loading the networks…");
    const style = problem
      ? { className: "gv-notice gv-error", role: "alert" }
      : { className: "gv-notice", role: "status" };
    fill(this.notes, notes, () => notes.map((note) => element("p", style, note)));
    setAttributes(this.asking, { hidden: state.isStored || !prober.hasSubject || !(landed.length || prober.answer) });
    this.#updateQuestion();
    const cards = landed.map(({ landing, place }) => [
      state.titleOf(place),
      landing.png,
      landing.remarks,
      landing.reading,
    ]);
    const asksForForces = prober.question.label !== null;
    fill(this.cards, [cards, state.steered, asksForForces], () => {
      const steered = landed.filter(({ place }) => place === state.steered && !state.isStored);
      const forces = steered.flatMap(({ landing, place }) => this.#numbers(landing, place));
      const hint = landed.slice(0, 1).map(({ landing }) => neighboursHint("With its", landing.reading));
      const verdicts = [...landed.map(({ landing, place }) => this.#card(landing, place)), ...hint];
      return asksForForces ? [...forces, ...verdicts] : [...verdicts, ...forces];
    });
  }

  #updateQuestion() {
    const { question, answer } = this.prober;
    const { alteration, place, target, other, label } = question;
    const names = this.#classNames();
    const choices = (/** @type {string} */ words) => names.map((name, k) => [String(k), `${words} ${name}`]);
    if (Math.max(label ?? 0, target ?? 0) >= names.length && names.length)
      this.prober.change({ label: null, target: null });
    offer(this.label, [["", "Forces, labelled as predicted"], ...choices("Forces, labelled")], String(label ?? ""));
    offer(this.alteration, Object.entries(ALTERATIONS), alteration);
    const pinned = other || this.pinned() ? [[PINNED, "into the pinned image"]] : [];
    const targets =
      alteration === "blend"
        ? [...pinned, ...choices("into class")]
        : [["", "away from its class"], ...choices("towards class")];
    offer(this.target, targets, other ? PINNED : String(target ?? ""));
    setAttributes(this.aiming, { hidden: alteration !== "blend" && alteration !== "attack" });
    fill(this.other, answer?.other, () => (answer?.other ? [thumbnail(this.state, answer.other)] : []));
    setAttributes(this.slider, { hidden: alteration === "none" });
    if (answer) setAttributes(this.amount, { max: answer.places - 1 });
    this.amount.valueAsNumber = place;
    setText(this.amountText, this.state.landings.find(Boolean)?.amount ?? "");
    this.amount.ariaValueText = this.amountText.textContent;
  }

  /** @param {Landed} landing @param {number} place */
  #card({ image, prediction, remarks, reading }, place) {
    const title = this.state.overviews.length > 1 ? `${this.state.titleOf(place)}: ` : "Predicted ";
    const verdict = element("p", {}, title, bold(prediction), ...remarks.map((remark) => `, ${remark}`));
    if (this.state.isStored) return verdict; // every panel gets the same image, and there are no neighbours
    return element("section", {}, verdict, div("gv-line", image, neighbours(this.state, reading)));
  }

  /** @param {Landed} landing @param {number} place */
  #numbers({ label, reading }, place) {
    return [element("p", {}, bold(`${this.state.titleOf(place)}, labelled ${label}`)), ...numbers(this.state, reading)];
  }

  #classNames() {
    const scene = this.state.pictures.find(Boolean)?.scene;
    return scene?.names.slice(0, scene.known) ?? [];
  }

  /** @param {Probing["alteration"]} alteration */
  #alter(alteration) {
    const names = this.#classNames();
    const predicted = names.indexOf(this.state.landings.find(Boolean)?.prediction ?? "");
    const across = (predicted + Math.ceil(names.length / 2)) % names.length; // the path then crosses the picture
    const aim =
      alteration === "blend" ? { target: across, other: this.pinned() ?? null } : { target: null, other: null };
    this.prober.change({ alteration, place: 0, ...aim });
  }

  /** @param {string} target */
  #aim(target) {
    if (target === PINNED) this.prober.change({ other: this.pinned() ?? this.prober.question.other });
    else this.prober.change({ target: target ? Number(target) : null, other: null });
  }

  /** A stroke that has only begun is no drawing yet, and no mistake either. @param {boolean} isDone */
  #drawn(isDone) {
    const { strokes } = this.pad;
    if (isDone || new Set(strokes.flat().map(String)).size > 1) this.#take({ strokes });
  }

  #clear() {
    this.pad.clear();
    this.#take(null);
  }

  /** @param {Parameters<Prober["setSubject"]>[0]} subject */
  #take(subject) {
    this.#fileProblem = "";
    this.prober.setSubject(subject);
  }
}

/** @param {File} file @returns {Promise<string>} */
function base64Of(file) {
  const reader = new FileReader();
  reader.readAsDataURL(file);
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
  });
}
