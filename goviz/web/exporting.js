// The Export menu, and other downloads. A refusal is shown beside them, with its reason.

import { button, div, element, fill, messageOf, popover, setText } from "./dom.js";

/** @import { Export, File, Screen } from "./protocol" */
/** @import { Source } from "./wire.js" */

const KEPT_MS = 60_000; // a browser may still be saving the file

/** Says whether it worked. @param {Promise<File>} file @param {HTMLElement} status */
async function save(file, status) {
  status.className = "gv-hint";
  setText(status, "Preparing the file…");
  try {
    const { name, content } = await file;
    const href = URL.createObjectURL(new Blob([content]));
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
    setText(status, "");
    return true;
  } catch (error) {
    status.className = "gv-notice gv-error";
    setText(status, messageOf(error));
    return false;
  }
}

/** @param {string} text @param {() => Promise<File>} fetchFile */
export function downloader(text, fetchFile) {
  const status = element("p", { role: "status" });
  return div(
    "gv-download",
    button(text, () => save(fetchFile(), status)),
    status,
  );
}

/**
 * @param {Source} source @param {Record<string, string>} formats @param {() => Omit<Export, "ending">} what
 * @param {() => string[]} [unfit] endings that these runs cannot have
 */
export function exportMenu(source, formats, what, unfit = () => []) {
  const status = element("p", { role: "status" });
  const looks = new PictureLooks();

  /** @param {string} ending */
  async function download(ending) {
    const { runs, screen } = what();
    const file = source.call("export", { ending, runs, screen: screen && { ...screen, ...looks.chosen } });
    if (await save(file, status)) menu.hidePopover();
  }

  const choices = Object.entries(formats).map(([ending, purpose]) => ({
    ending,
    node: button(purpose, () => download(ending)),
  }));
  const menu = div("gv-menu", looks.node, ...choices.map(({ node }) => node), status);
  menu.addEventListener("beforetoggle", () => {
    setText(status, "");
    looks.offer(what().screen?.panels.length ?? 0);
    for (const { ending, node } of choices) node.hidden = unfit().includes(ending);
  });
  return popover("Export", menu);
}

/** The size and the titles of a PNG, an SVG or a PDF. What is left empty is as on the screen. */
class PictureLooks {
  #sides = ["Width", "Height"].map((side) =>
    element("input", { type: "text", inputMode: "decimal", placeholder: side, ariaLabel: `${side} in inches` }),
  );
  /** @type {HTMLInputElement[]} */
  #titles = [];
  #titleFields = div("gv-titles");
  node = element(
    "details",
    { className: "gv-looks" },
    element("summary", {}, "A picture's size and titles"),
    div("gv-line", this.#sides[0], "×", this.#sides[1], "inches"),
    this.#titleFields,
  );

  /** @param {number} panels */
  offer(panels) {
    this.node.hidden = !panels;
    fill(this.#titleFields, panels, () => {
      const names = Array.from({ length: panels }, (_, place) => (panels > 1 ? `Title ${place + 1}` : "Title"));
      this.#titles = names.map((name) => element("input", { type: "text", placeholder: name, ariaLabel: name }));
      return this.#titles;
    });
  }

  /** A side that is no number is 0, which the service refuses with the reason. @returns {Pick<Screen, "size" | "titles">} */
  get chosen() {
    const [width, height] = this.#sides.map(({ value }) => Number(value.replace(",", ".")) || 0);
    const isSized = this.#sides.some(({ value }) => value.trim());
    return { size: isSized ? [width, height] : null, titles: this.#titles.map(({ value }) => value) };
  }
}
