// The Runs page's table. Its selection is of runs, not of rows, so sorting, renaming and new runs cannot move it.

import { Address } from "./address.js";
import { button, div, element, fill, messageOf, oneAtATime, setAttributes, setText, span } from "./dom.js";
import { exportMenu } from "./exporting.js";

/** @import { Action, Row, RunsOptions } from "./protocol" */
/** @import { Source } from "./wire.js" */

const REFRESH_MS = 1000;
const PAGE_ROWS = 100;
const HIGHEST_FIRST = ["epochs", "accuracy", "balanced", "megabytes", "id"];
const ACTIVE = ["queued", "starting", "running"];

const percent = (/** @type {number | null} */ share) => (share === null ? "–" : `${(100 * share).toFixed(2)}%`);

/** @type {{field: keyof Row, heading: string, text?: (row: Row) => string}[]} */
const COLUMNS = [
  { field: "name", heading: "Name" },
  { field: "state", heading: "State" },
  { field: "epochs", heading: "Epochs" },
  {
    field: "accuracy",
    heading: "Accuracy",
    text: ({ accuracy, judge }) => percent(accuracy) + (judge === "classifier" ? "" : ` by ${judge}`),
  },
  { field: "balanced", heading: "Balanced", text: (row) => percent(row.balanced) },
  { field: "loss", heading: "Loss" },
  { field: "dataset", heading: "Data set" },
  { field: "settings", heading: "Other settings" },
  { field: "origin", heading: "Origin" },
  { field: "megabytes", heading: "MB", text: (row) => row.megabytes.toFixed(1) },
  { field: "id", heading: "Id" },
];

export class RunsTable {
  /** @type {Row[] | null} */
  #rows = null;
  /** @type {Set<string>} */
  #ticked = new Set();
  /** @type {{field: keyof Row, sign: number}} */
  #order = { field: "id", sign: -1 };
  #mostShown = PAGE_ROWS;
  /** @type {Map<string, {node: HTMLElement, tick: HTMLInputElement, cells: HTMLElement[]}>} by id */
  #lines = new Map();

  /** @param {HTMLElement | ShadowRoot} parent @param {Source} source @param {RunsOptions} options */
  constructor(parent, source, options) {
    this.source = source;
    this.filter = element("input", {
      type: "search",
      ariaLabel: "Filter",
      placeholder: "Filter by name, loss, data set or state",
    });
    this.address = new Address(["filter"], () => this.#readAddress());
    this.filter.oninput = () => {
      this.address.write({ filter: [this.filter.value].filter(Boolean) }, "replace");
      this.#update();
    };
    this.disk = span("gv-hint");
    this.open = button("Open", () => this.#open());
    this.open.className = "gv-primary";
    this.resume = button("Resume", () => this.#steer("resume", this.#resumable()));
    this.stop = button("Stop", () => this.#steer("stop", this.#stoppable()));
    this.rename = button("Rename", () => this.#askForName(this.#readable()[0]));
    this.export = exportMenu(source, options.formats, () => ({ runs: idsOf(this.#readable()), screen: null }));
    this.delete = button("Delete", () => this.#confirmDeletion(this.#chosen()));
    this.hint = span("gv-hint");
    this.problem = element("p", { className: "gv-notice gv-error", role: "alert" });
    this.tickAll = element("input", { type: "checkbox", ariaLabel: "All runs" });
    this.tickAll.onchange = () => this.#tick(this.#listed(), this.tickAll.checked);
    this.headings = COLUMNS.map(({ field, heading }) =>
      element(
        "th",
        {},
        button(heading, () => this.#sortBy(field)),
      ),
    );
    this.body = element("tbody");
    const head = element("thead", {}, element("tr", {}, element("th", {}, this.tickAll), ...this.headings));
    this.table = div("gv-scroller", element("table", {}, head, this.body));
    this.empty = element("p", { className: "gv-notice" });
    this.more = button("Show more", () => {
      this.#mostShown += 4 * PAGE_ROWS;
      this.#update();
    });
    this.dialog = element("dialog");
    this.node = div(
      "gv-widget gv-runs",
      div("gv-bar", this.filter, this.disk),
      div("gv-bar", this.open, this.resume, this.stop, this.rename, this.export.node, this.delete, this.hint),
      this.problem,
      this.empty,
      this.table,
      this.more,
      this.dialog,
    );
    parent.append(this.node);

    this.refresh = oneAtATime(() => this.#load());
    this.timer = setInterval(() => document.hidden || this.refresh(), REFRESH_MS);
    this.#readAddress();
    this.refresh();
  }

  configure() {}

  remove() {
    clearInterval(this.timer);
    this.address.close();
    this.node.remove();
  }

  #readAddress() {
    this.filter.value = this.address.read().filter[0] ?? "";
    this.#update();
  }

  async #load() {
    try {
      const { rows, disk } = await this.source.call("list", {});
      this.#rows = rows;
      setText(this.disk, disk);
      this.#update();
    } catch (error) {
      setText(this.disk, messageOf(error));
    }
  }

  #listed() {
    const words = this.filter.value.toLowerCase().split(/\s+/);
    const matches = (/** @type {Row} */ row) => {
      const text = COLUMNS.map(({ field }) => row[field]).join(" ");
      return words.every((word) => text.toLowerCase().includes(word));
    };
    const { field, sign } = this.#order;
    const compare = (/** @type {Row} */ first, /** @type {Row} */ second) => {
      const [one, other] = [first[field] ?? -1, second[field] ?? -1];
      return sign * (typeof one === "string" ? one.localeCompare(String(other)) : Number(one) - Number(other));
    };
    return (this.#rows ?? []).filter(matches).sort(compare).slice(0, this.#mostShown);
  }

  /** A tick that the filter hides counts for nothing. */
  #chosen() {
    return this.#listed().filter(({ id }) => this.#ticked.has(id));
  }

  #readable() {
    return this.#chosen().filter(({ state }) => state !== "unreadable");
  }

  #steerable() {
    return this.#readable().filter(({ is_outside }) => !is_outside);
  }

  #resumable() {
    return this.#steerable().filter(({ state }) => state !== "finished" && !ACTIVE.includes(state));
  }

  #stoppable() {
    return this.#steerable().filter(({ state }) => state === "paused" || ACTIVE.includes(state));
  }

  #update() {
    const listed = this.#listed();
    const lines = listed.map((row) => this.#lineOf(row));
    fill(this.body, idsOf(listed), () => lines);
    for (const [place, { field }] of COLUMNS.entries()) {
      const direction = this.#order.sign > 0 ? "ascending" : "descending";
      setAttributes(this.headings[place], { "aria-sort": field === this.#order.field && direction });
    }
    const none = this.#rows?.length
      ? "No run matches the filter."
      : "You have no runs yet. Train one on the Live page.";
    setText(this.empty, listed.length || !this.#rows ? "" : none);
    setAttributes(this.table, { hidden: !listed.length });
    setAttributes(this.more, { hidden: listed.length < this.#mostShown });

    const [chosen, readable] = [this.#chosen(), this.#readable()];
    this.tickAll.checked = chosen.length > 0 && chosen.length === listed.length;
    setText(this.open, readable.length > 1 ? "Compare" : "Open");
    this.open.disabled = this.export.opener.disabled = !readable.length;
    this.resume.disabled = !this.#resumable().length;
    this.stop.disabled = !this.#stoppable().length;
    this.rename.disabled = readable.length !== 1;
    this.delete.disabled = !chosen.length;
    const [only] = readable.length === 1 ? readable : [];
    const aboutOne = only && (only.message || `To train it again with the same tuning: goviz replay ${only.id}`);
    setText(this.hint, aboutOne ?? (chosen.length || !listed.length ? "" : "Tick runs at the left of the table."));
  }

  /** A run keeps its line, so that a refresh never takes the keyboard's focus or a click. @param {Row} row */
  #lineOf(row) {
    let line = this.#lines.get(row.id);
    if (!line) {
      const tick = element("input", {
        type: "checkbox",
        ariaLabel: row.id,
        onchange: () => this.#tick([row], tick.checked),
      });
      const link = element("a", { href: `/?run=${encodeURIComponent(row.id)}` });
      const cells = COLUMNS.map(({ field }) => (field === "name" ? link : span(`gv-${field}`)));
      line = { tick, cells, node: element("tr", {}, ...[tick, ...cells].map((cell) => element("td", {}, cell))) };
      this.#lines.set(row.id, line);
    }
    for (const [place, { field, text }] of COLUMNS.entries())
      setText(line.cells[place], text?.(row) ?? String(row[field]));
    line.tick.checked = this.#ticked.has(row.id);
    setAttributes(line.node, { "data-run": row.id, "data-state": row.state });
    return line.node;
  }

  /** @param {Row[]} rows @param {boolean} on */
  #tick(rows, on) {
    for (const { id } of rows) this.#ticked[on ? "add" : "delete"](id);
    setText(this.problem, "");
    this.#update();
  }

  /** @param {keyof Row} field */
  #sortBy(field) {
    this.#order = {
      field,
      sign: field === this.#order.field ? -this.#order.sign : HIGHEST_FIRST.includes(field) ? -1 : 1,
    };
    this.#update();
  }

  #open() {
    const runs = idsOf(this.#readable());
    location.assign(`/${runs.length > 1 ? "compare" : ""}?${new URLSearchParams(runs.map((id) => ["run", id]))}`);
  }

  /** @param {Action} action @param {Row[]} rows */
  async #steer(action, rows) {
    const steered = this.source.call("steer", { runs: idsOf(rows), action, values: {}, drag: "", beside: [] });
    setText(this.problem, await steered.then(() => "", messageOf));
    this.refresh();
  }

  /** @param {Row} row */
  #askForName({ id, name }) {
    const input = element("input", { type: "text", ariaLabel: "Name", value: name });
    this.#ask("Rename this run", input, "Save", () => this.source.call("rename", { run: id, name: input.value }));
    input.select();
  }

  /** @param {Row[]} rows */
  #confirmDeletion(rows) {
    const list = element("ul", {}, ...rows.map(({ name, id }) => element("li", {}, `${name} (${id})`)));
    const label = `Delete ${rows.length} run${rows.length > 1 ? "s" : ""}`;
    this.#ask("Delete for good?", list, label, () => this.source.call("delete", { runs: idsOf(rows) }));
  }

  /** @param {string} title @param {Node} content @param {string} label @param {() => Promise<unknown>} act */
  #ask(title, content, label, act) {
    const problem = element("p", { className: "gv-notice gv-error", role: "alert" });
    const buttons = div(
      "gv-bar",
      button("Cancel", () => this.dialog.close()),
      element("button", { className: "gv-primary" }, label),
    );
    const form = element("form", {}, element("h2", {}, title), content, problem, buttons);
    form.onsubmit = async (event) => {
      event.preventDefault();
      setText(problem, await act().then(() => "", messageOf));
      await this.refresh();
      if (!problem.textContent) this.dialog.close();
    };
    this.dialog.replaceChildren(form);
    this.dialog.showModal();
  }
}

/** @param {Row[]} rows */
const idsOf = (rows) => rows.map(({ id }) => id);
