// The Export menu. A refusal is shown in it, with its reason.

import { button, div, element, messageOf, popover, setText } from "./dom.js";

/** @import { Export } from "./protocol" */
/** @import { Source } from "./wire.js" */

const KEPT_MS = 60_000; // a browser may still be saving the file

/** @param {Source} source @param {Record<string, string>} formats @param {() => Omit<Export, "ending">} what */
export function exportMenu(source, formats, what) {
  const status = element("p", { role: "status" });

  /** @param {string} ending */
  async function download(ending) {
    status.className = "gv-hint";
    setText(status, "Preparing the file…");
    try {
      const { name, content } = await source.call("export", { ending, ...what() });
      const href = URL.createObjectURL(new Blob([content]));
      element("a", { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
      menu.hidePopover();
    } catch (error) {
      status.className = "gv-notice gv-error";
      setText(status, messageOf(error));
    }
  }

  const choices = Object.entries(formats).map(([ending, purpose]) => button(purpose, () => download(ending)));
  const menu = div("gv-menu", ...choices, status);
  menu.addEventListener("beforetoggle", () => setText(status, ""));
  return popover("Export", menu);
}
