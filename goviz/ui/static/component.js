// The bridge to Streamlit, which calls `render` again on every redraw of the page.

import { Chart } from "./chart.js";
import { Sandbox } from "./sandbox.js";
import { serverSource } from "./source.js";
import { Stage } from "./stage.js";

const SETTLE_MS = 600; // keeping the view in the address reruns the page, which must not hold up a scrub
const widgets = new Map(); // by the element that each lives in
const currentStage = () => [...widgets.values()].findLast((widget) => widget instanceof Stage);
const inOrder = (query) => String([...new URLSearchParams(query)].sort());
let redrawnFor = null; // once an address, since Streamlit keeps some parameters to itself

function create(component) {
  const { data, parentElement } = component;
  if (data.widget === "chart") return new Chart(parentElement, currentStage);
  if (data.widget === "sandbox")
    return new Sandbox(parentElement, (moved) => widgets.get(parentElement).component.setTriggerValue("moved", moved));
  const stage = new Stage(parentElement, serverSource, data, {
    onView: () => {
      clearTimeout(stage.reporting);
      stage.reporting = setTimeout(() => stage.component.setTriggerValue("view", { ...stage.view }), SETTLE_MS);
    },
    onMilestone: () => stage.component.setTriggerValue("milestone", true),
  });
  stage.addEventListener("change", () => {
    for (const widget of widgets.values()) if (widget instanceof Chart) widget.redraw();
  });
  return stage;
}

export function render(component) {
  const { data, parentElement } = component;
  if (!widgets.has(parentElement)) widgets.set(parentElement, create(component));
  const widget = Object.assign(widgets.get(parentElement), { component });
  widget.configure(data);
  if (!(widget instanceof Stage)) return;
  // A redraw asked for just after a click carries the address from before it, and would undo the click on screen.
  const outdated = inOrder(data.address) !== inOrder(location.search);
  if (outdated && redrawnFor !== location.search) widget.page.onMilestone();
  redrawnFor = outdated ? location.search : null;
}

export function remove({ parentElement }) {
  widgets.get(parentElement)?.remove();
  widgets.delete(parentElement);
}
