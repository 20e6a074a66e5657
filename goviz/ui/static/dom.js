// Small helpers for the page. Text only ever goes in as text nodes, so no name can become markup.

/** element("div.a.b", {title: "…"}, child, "text") */
export function element(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function theme(node) {
  const style = getComputedStyle(node);
  return {
    ink: style.color,
    paper: style.getPropertyValue("--paper"),
    font: style.fontFamily,
    size: parseFloat(style.fontSize),
  };
}

/** Runs `job` one at a time. Calls that come while it is busy are merged into one more run. */
export function oneAtATime(job) {
  let running = null;
  let again = false;
  return () => {
    again = true;
    running ??= (async () => {
      try {
        while (again) {
          again = false;
          await job();
        }
      } finally {
        running = null;
      }
    })();
    return running;
  };
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

let plotly;

export function loadPlotly() {
  plotly ??= new Promise((resolve) => {
    if (window.Plotly) return resolve(window.Plotly);
    const script = element("script", {
      src: new URL("plotly.min.js", import.meta.url),
      onload: () => resolve(window.Plotly),
    });
    document.head.append(script);
  });
  return plotly;
}
