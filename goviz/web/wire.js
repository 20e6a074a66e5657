// Where a widget gets its data. The app's source is a WebSocket to the service; others are in stored.js and notebook.js.

/** @import { Answer, Calls, StoredImage } from "./protocol" */

/**
 * @typedef {object} Source
 * @property {<Name extends keyof Calls>(name: Name, request: Calls[Name]["request"]) => Promise<Calls[Name]["reply"]>} call
 * @property {(run: string, image: StoredImage, sharp?: boolean) => string | Promise<string>} image the address of a point's image
 */

/** @type {Record<string, new (buffer: ArrayBuffer, offset: number, length: number) => unknown>} */
const TYPED_ARRAYS = { float32: Float32Array, int32: Int32Array, uint16: Uint16Array, uint8: Uint8Array };
const NOT_ANSWERING = "The app is not answering. Start it again, and this page will carry on.";

/** Reads what `pack` in protocol/basics.py wrote. @param {ArrayBuffer} buffer */
export function unpack(buffer) {
  const start = 4 + new DataView(buffer).getUint32(0, true);
  const header = new TextDecoder().decode(new Uint8Array(buffer, 4, start - 4));
  return JSON.parse(header, (_, value) =>
    value?.dtype && "offset" in value
      ? new TYPED_ARRAYS[value.dtype](buffer, start + value.offset, value.length)
      : value,
  );
}

/** @implements {Source} */
export class SocketSource {
  /** @type {Promise<WebSocket> | null} */
  #socket = null;
  /** @type {Map<number, (answer: Answer) => void>} */
  #waiting = new Map();
  #calls = 0;

  /** @type {Source["call"]} */
  async call(name, request) {
    this.#socket ??= this.#connect();
    const socket = await this.#socket;
    const id = ++this.#calls;
    /** @type {Answer} */
    const answer = await new Promise((resolve) => {
      this.#waiting.set(id, resolve);
      socket.send(JSON.stringify({ id, name, request }));
    });
    this.#waiting.delete(id);
    if (answer.error) throw new Error(answer.error);
    return /** @type {any} */ (answer.reply);
  }

  /** @type {Source["image"]} */
  image(run, { images, id }, sharp = false) {
    return `/goviz/image?${new URLSearchParams({ run, split: images, id: String(id), ...(sharp && { sharp: "1" }) })}`;
  }

  /** @returns {Promise<WebSocket>} */
  #connect() {
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/goviz/calls`);
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => {
      const answer = unpack(data);
      this.#waiting.get(answer.id)?.(answer);
    };
    return new Promise((resolve, reject) => {
      socket.onopen = () => resolve(socket);
      socket.onclose = () => {
        this.#socket = null;
        reject(new Error(NOT_ANSWERING));
        for (const [id, settle] of this.#waiting) settle({ id, reply: {}, error: NOT_ANSWERING });
      };
    });
  }
}
