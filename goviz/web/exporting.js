// The Export menu, and other downloads. A refusal is shown beside them, with its reason.

import { button, div, element, messageOf, popover, setText } from "./dom.js";

/** @import { Export, File } from "./protocol" */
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

/** @param {Source} source @param {Record<string, string>} formats @param {() => Omit<Export, "ending">} what */
export function exportMenu(source, formats, what) {
  const status = element("p", { role: "status" });

  /** @param {string} ending */
  async function download(ending) {
    if (await save(source.call("export", { ending, ...what() }), status)) menu.hidePopover();
  }

  const choices = Object.entries(formats).map(([ending, purpose]) => button(purpose, () => download(ending)));
  const menu = div("gv-menu", ...choices, status);
  menu.addEventListener("beforetoggle", () => setText(status, ""));
  return popover("Export", menu);
}
