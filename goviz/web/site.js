// A page of a site. All that it fetches lies beside this file's folder.

import { Lesson } from "./lesson.js";
import { Networks } from "./networks.js";
import { fetched, StoredSource } from "./stored.js";

/** @type {import("./protocol").SitePage} */
const { widgets, runs } = JSON.parse(document.getElementById("goviz")?.textContent ?? "");

/** @param {string} path */
const addressOf = (path) => new URL(`../${path.split("/").map(encodeURIComponent).join("/")}`, import.meta.url).href;

const networks = new Networks(runs, addressOf);
/** @type {StoredSource} */
const source = new StoredSource(runs, addressOf, {
  prepare: async ({ run, file, point }) => ({
    png: point ? (await source.image(run, point)).split(",")[1] : (file?.content ?? ""),
  }),
  probe: (request) => networks.probe(request),
});
new Lesson(/** @type {HTMLElement} */ (document.querySelector(".gv-lesson")), source, widgets, {
  isPublic: true,
  addressOfPlotly: async () =>
    URL.createObjectURL(new Blob([await fetched(addressOf("plotly.bin"))], { type: "text/javascript" })),
});
