// One slider over the kept frames of every run on the stage. Its right end follows the training.

import { element, setText } from "./dom.js";

export class Timeline {
  /** `onSeek(epoch)` gets null for the newest picture. `onSettle` follows when the user lets go. */
  constructor({ onSeek, onSettle, onPlay }) {
    this.stops = [];
    this.play = element("button.gv-play", { onclick: onPlay });
    this.slider = element("input", { type: "range", min: 0, max: 0, ariaLabel: "Timeline", onchange: onSettle });
    this.slider.oninput = () => onSeek(this.epochAt(this.slider.valueAsNumber));
    this.marks = element("div.gv-marks");
    this.label = element("span.gv-when");
    this.node = element(
      "div.gv-timeline",
      {},
      this.play,
      element("div.gv-track", {}, this.marks, this.slider),
      this.label,
    );
    this.showPlaying(false);
  }

  epochAt(index) {
    return index >= this.stops.length - 1 ? null : this.stops[index];
  }

  showPlaying(playing) {
    this.play.dataset.playing = playing;
    this.play.title = this.play.ariaLabel = playing ? "Hold the replay" : "Replay";
  }

  setRuns(overviews) {
    const epochs = overviews.flatMap(({ frames }) => frames.map(({ epoch }) => epoch));
    this.stops = [...new Set([...epochs, Math.max(...overviews.map(({ epoch }) => epoch))])].sort((a, b) => a - b);
    this.slider.max = this.stops.length - 1;
    this.slider.disabled = this.play.disabled = this.stops.length < 2;
    const changes = overviews.flatMap(({ name, marks }) =>
      marks.map(({ epoch, text }) => [this.shareAt(epoch), overviews.length > 1 ? `${name}: ${text}` : text]),
    );
    const every = Math.ceil(this.stops.at(-1) / 12);
    const ticks = this.stops
      .filter((epoch) => this.stops.length > 1 && epoch % every === 0)
      .map((epoch) => [this.shareAt(epoch), epoch]);
    const wanted = JSON.stringify([changes, ticks]);
    if (wanted === this.drawn) return;
    this.drawn = wanted;
    this.marks.replaceChildren(
      ...ticks.map(([left, epoch]) => element("span.gv-tick", { style: `left:${left}%` }, epoch)),
      ...changes.map(([left, text]) =>
        element("span.gv-change", { style: `left:${left}%`, title: text, ariaLabel: text, role: "img" }),
      ),
    );
  }

  /** In percent. The stops are evenly spaced, which stretches the busy start of training. */
  shareAt(epoch) {
    const index = Math.max(
      0,
      this.stops.findLastIndex((stop) => stop <= epoch),
    );
    const [here, next] = [this.stops[index], this.stops[index + 1] ?? Infinity];
    return ((100 * (index + (epoch - here) / (next - here))) / Math.max(1, this.stops.length - 1)).toFixed(1);
  }

  showPosition(epoch, scene) {
    this.slider.value = epoch === null ? this.slider.max : this.stops.findLastIndex((stop) => stop <= epoch);
    if (!scene) return;
    this.slider.ariaValueText = `epoch ${+scene.epoch.toFixed(2)} · step ${scene.step}`;
    setText(this.label, this.slider.ariaValueText);
  }
}
