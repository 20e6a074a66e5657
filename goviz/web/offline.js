// The stage of an exported page, fed from the page itself.

import { Stage } from "./stage.js";
import { StoredSource } from "./stored.js";

/** @type {import("./protocol").ExportedPage} */
const { options, runs, files } = JSON.parse(document.getElementById("goviz")?.textContent ?? "");

new Stage(document.body, new StoredSource(runs, (path) => files[path]), options);
