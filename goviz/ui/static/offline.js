// The stage of an exported page, fed from the page itself.

import { element } from "./dom.js";
import { unpack } from "./source.js";
import { Stage } from "./stage.js";

const { options, overviews, scenes, sheet } = JSON.parse(document.getElementById("goviz").textContent);
const sprites = sheet && element("img", { src: sheet.url });

const source = {
  state: async () => overviews,
  async scene(run, { step }) {
    const packed = await fetch(scenes[run][step] ?? Object.values(scenes[run]).at(-1));
    return unpack(await new Response(packed.body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
  },
  image(_run, _split, id) {
    if (!sheet) return null;
    const { columns, width, height } = sheet;
    const canvas = element("canvas", { width, height });
    canvas.getContext("2d").drawImage(sprites, -(id % columns) * width, -Math.floor(id / columns) * height);
    return canvas.toDataURL();
  },
};

new Stage(document.body, source, { ...options, height: "calc(100vh - 1.6rem)" });
