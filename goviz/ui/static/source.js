// Where the stage gets its data: the app's routes. An exported page has its own source, without `news`.

const TYPED_ARRAYS = { float32: Float32Array, int32: Int32Array, uint16: Uint16Array };
const SCENES_KEPT = 160;

/** Reads what `pack` in scene.py wrote. */
export function unpack(buffer) {
  const start = 4 + new DataView(buffer).getUint32(0, true);
  const header = new TextDecoder().decode(new Uint8Array(buffer, 4, start - 4));
  return JSON.parse(header, (_, value) =>
    value?.dtype ? new TYPED_ARRAYS[value.dtype](buffer, start + value.offset, value.length) : value,
  );
}

export function address(route, parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one]));
  return `/goviz/${route}?${new URLSearchParams(pairs)}`;
}

export async function get(url) {
  const response = await fetch(url).catch(() => {
    throw new Error("The app is not answering. Start it again, and this page will carry on.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const scenes = new Map();

export const serverSource = {
  state: async (runs) => (await get(address("state", { run: runs }))).json(),
  /** Resolves, with the next `after`, once a run has changed or a moment has passed. */
  news: async (runs, after) => (await get(address("news", { run: runs, after }))).text(),
  image: (run, split, id) => address("image", { run, split, id }),
  /** `frame` is {step} on the timeline, or {newest} for a run's latest picture. */
  scene(run, frame, view) {
    const url = address("scene", { run, ...frame, ...view });
    const scene = scenes.get(url) ?? get(url).then(async (response) => unpack(await response.arrayBuffer()));
    scenes.delete(url);
    if (!frame.newest) scenes.set(url, scene);
    if (scenes.size > SCENES_KEPT) scenes.delete(scenes.keys().next().value);
    scene.then(({ pending }) => pending && scenes.delete(url)).catch(() => scenes.delete(url));
    return scene;
  },
};
