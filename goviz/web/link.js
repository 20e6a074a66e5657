// The Link button: the address of what is on the screen.

import { button, div, element, popover, setText } from "./dom.js";
import { qrCode } from "./qr.js";

/** @param {boolean} isPublic whether a class can open it. It then has a QR code, and leaves Present out. */
export function linkButton(isPublic) {
  const address = element("code");
  const code = div("gv-qr");
  const copy = button("Copy", async () => {
    await navigator.clipboard.writeText(address.textContent ?? "");
    setText(copy, "Copied");
  });
  copy.hidden = !isSecureContext; // elsewhere a browser has no clipboard to give
  const advice = isPublic ? "Put the site on a web host first." : "goviz site makes lessons that others can open.";
  const hint = element("p", { className: "gv-hint" }, `This address works only on this machine. ${advice}`);
  hint.hidden = !["localhost", "127.0.0.1"].includes(location.hostname);
  const content = div("gv-link", code, address, copy, hint);
  content.addEventListener("beforetoggle", () => {
    const link = new URL(location.href);
    if (isPublic && link.searchParams.has("present")) link.searchParams.delete("present");
    setText(address, link.href);
    setText(copy, "Copy");
    // A view can make the address too long for a code, which then leads to the lesson alone.
    if (isPublic) code.replaceChildren(qrCode(link.href) ?? qrCode(link.origin + link.pathname) ?? "");
  });
  return div("gv-widget", popover("Link", content).node);
}
