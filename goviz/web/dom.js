// Small helpers for the page. Text only ever goes in as text nodes, so no name can become markup.

/** @typedef {{ink: string, paper: string, font: string, size: number}} Theme */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} className @param {(Node | string)[]} children */
export const div = (className, ...children) => element("div", { className }, ...children);

/** @param {string} className @param {(Node | string)[]} children */
export const span = (className, ...children) => element("span", { className }, ...children);

/** @param {string} text @param {(event: MouseEvent) => unknown} onclick @param {string} [label] if the text is a sign */
export function button(text, onclick, label) {
  return element("button", { type: "button", onclick, ...(label && { title: label, ariaLabel: label }) }, text);
}

/** @param {string | Promise<string>} address @param {Partial<HTMLImageElement>} properties */
export function image(address, properties) {
  const made = element("img", properties);
  Promise.resolve(address).then(
    (src) => Object.assign(made, { src }),
    () => made.remove(),
  );
  return made;
}

/** @param {string} text @param {(checked: boolean) => unknown} onChange */
export function checkbox(text, onChange, title = "") {
  const input = element("input", { type: "checkbox", onchange: () => onChange(input.checked) });
  return { input, node: element("label", { className: "gv-check", title }, input, text) };
}

/** @param {string} label @param {(value: string) => unknown} onChange */
export function select(label, onChange) {
  const made = element("select", { ariaLabel: label, title: label, onchange: () => onChange(made.value) });
  return made;
}

/** @param {HTMLSelectElement} menu @param {string[][]} choices each a value and its text @param {string} value */
export function offer(menu, choices, value) {
  fill(menu, choices, () => choices.map(([name, text]) => new Option(text, name)));
  if (menu.value !== value) menu.value = value;
}

/** A button that opens `content` beside it. @param {string} text @param {HTMLElement} content */
export function popover(text, content) {
  const opener = element("button", { type: "button", popoverTargetElement: content }, text);
  content.popover = "auto";
  content.classList.add("gv-popover");
  content.addEventListener("beforetoggle", () => {
    const { left, right, top, bottom } = opener.getBoundingClientRect();
    const [above, below] = top > innerHeight / 2 ? ["auto", `${innerHeight - top + 4}px`] : [`${bottom + 4}px`, "auto"];
    const [before, after] = left > innerWidth / 2 ? ["auto", `${innerWidth - right}px`] : [`${left}px`, "auto"];
    content.style.inset = `${above} ${after} ${below} ${before}`;
  });
  return { opener, node: span("gv-opener", opener, content) };
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
export function svgElement(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @param {Node} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** @param {Element} node @param {Record<string, string | number | boolean>} attributes false removes one */
export function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false) node.removeAttribute(name);
    else if (node.getAttribute(name) !== String(value)) node.setAttribute(name, String(value));
  }
}

/** @type {WeakMap<Element, string>} */
const filledFrom = new WeakMap();

/**
 * Gives `node` new children, but only if what they are made from has changed.
 * @param {Element} node @param {unknown} source @param {() => (Node | string)[]} children
 */
export function fill(node, source, children) {
  const key = JSON.stringify(source);
  if (filledFrom.get(node) !== key) node.replaceChildren(...children());
  filledFrom.set(node, key);
}

/** @param {Element} node @returns {Theme} */
export function themeOf(node) {
  const style = getComputedStyle(node);
  return { ink: style.color, paper: style.backgroundColor, font: style.fontFamily, size: parseFloat(style.fontSize) };
}

/** @param {HTMLElement} node @param {() => unknown} restyle */
export function onThemeChange(node, restyle) {
  // stage.css gives the colour a transition for this alone: browsers have no event for a change of style.
  node.addEventListener("transitionend", (event) => event.target === node && restyle());
}

/**
 * Runs `job` one at a time. Calls that come while it is busy are merged into one more run.
 * @param {() => Promise<unknown>} job
 */
export function oneAtATime(job) {
  /** @type {Promise<void> | null} */
  let running = null;
  let again = false;
  async function run() {
    try {
      while (again) {
        again = false;
        await job();
      }
    } finally {
      running = null;
    }
  }
  return () => {
    again = true;
    running ??= run();
    return running;
  };
}

/** @param {number} milliseconds @returns {Promise<void>} */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
