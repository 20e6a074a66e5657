// The stage of an exported page, fed from the page itself.

import { element } from "./dom.js";
import { Stage } from "./stage.js";
import { unpack } from "./wire.js";

/** @import { Calls, ExportedPage, Shot } from "./protocol" */
/** @import { Source } from "./wire.js" */

/** @type {ExportedPage} */
const { options, overviews, scenes, sheet, files } = JSON.parse(document.getElementById("goviz")?.textContent ?? "");
const sprites = element("img", sheet ? { src: sheet.url } : {});

/** @param {Shot} shot */
async function sceneOf({ run, step }) {
  const packed = await (
    await fetch(step === null ? Object.values(scenes[run]).slice(-1)[0] : scenes[run][step])
  ).blob();
  return unpack(await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
}

/** @type {{[Name in keyof Calls]?: (request: Calls[Name]["request"]) => Promise<Calls[Name]["reply"]>}} */
const ANSWERS = {
  open: async () => ({ runs: options.runs, panels: options.runs.map((run) => ({ run, seeds: [run] })), problems: [] }),
  files: async ({ images }) => ({ names: files[images] ?? [] }),
  watch: async () => ({ stamp: "", overviews, pictures: null }),
  show: async ({ shots }) => ({
    scenes: await Promise.all(shots.map(sceneOf)),
    titles: overviews.map(({ name }) => name),
  }),
};

/** @type {Source} */
const source = {
  call: (name, request) => ANSWERS[name]?.(request) ?? Promise.reject(new Error("This needs the goviz app.")),
  image(_run, image) {
    if (!sheet || !(image.images in sheet.starts)) return "";
    const { starts, test_ids, columns, width, height } = sheet;
    const id = starts[image.images] + (test_ids.length ? test_ids.indexOf(image.id) : image.id);
    const canvas = element("canvas", { width, height });
    canvas.getContext("2d")?.drawImage(sprites, -(id % columns) * width, -Math.floor(id / columns) * height);
    return canvas.toDataURL();
  },
};

if (sheet) await sprites.decode();
new Stage(document.body, source, options);
