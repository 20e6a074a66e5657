// The only writer of the page's query parameters. Each parameter has one owner, which holds an `Address` for its own.

/** @typedef {Record<string, string[]>} Parameters */

export class Address {
  #path = location.pathname;
  #closing = new AbortController();
  #known;

  /** @param {string[]} names @param {() => void} onChange called when something else changes them, such as Back */
  constructor(names, onChange) {
    this.names = names;
    this.#known = JSON.stringify(this.read());
    const notice = () => {
      const present = JSON.stringify(this.read());
      if (present === this.#known || location.pathname !== this.#path) return;
      this.#known = present;
      onChange();
    };
    const { signal } = this.#closing;
    addEventListener("popstate", notice, { signal });
    // This also tells of the host's own links, which popstate does not.
    /** @type {{navigation?: EventTarget}} */ (window).navigation?.addEventListener("currententrychange", notice, {
      signal,
    });
  }

  /** @returns {Parameters} */
  read(search = location.search) {
    const query = new URLSearchParams(search);
    return Object.fromEntries(this.names.map((name) => [name, query.getAll(name)]));
  }

  /** @param {Parameters} parameters @param {"push" | "replace"} entry whether Back undoes it */
  write(parameters, entry) {
    if (location.pathname !== this.#path) return; // the next page is already loading
    const query = new URLSearchParams(location.search);
    for (const name of this.names) {
      query.delete(name);
      for (const value of parameters[name] ?? []) query.append(name, value);
    }
    const search = query.size ? `?${query}`.replaceAll("%2C", ",").replaceAll("%3A", ":") : "";
    this.#known = JSON.stringify(this.read(search));
    if (this.#known === JSON.stringify(this.read())) return;
    history[entry === "push" ? "pushState" : "replaceState"](null, "", this.#path + search);
  }

  close() {
    this.#closing.abort();
  }
}

/** @param {string} name @param {string} text @param {number} low @param {number} high */
export function parseNumber(name, text, low, high, whole = false) {
  const value = text.trim() ? Number(text) : Number.NaN;
  if (value >= low && value <= high && (!whole || Number.isInteger(value))) return value;
  throw new Error(
    `${name} must be a ${whole ? "whole " : ""}number from ${low} to ${high}, not '${text.slice(0, 40)}'.`,
  );
}
