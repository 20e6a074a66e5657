"""Plotly figures, from plain lists and dictionaries: validating them would cost more than drawing them.

Plotly reads markup in its text, so every name from a user is escaped.
"""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from goviz.figures.overview import change_marks
from goviz.figures.palette import FORCE_COLORS, UNPICKED, class_colors, picked_classes, series_color
from goviz.geometry.comparison import group_by_seed, measured
from goviz.geometry.decomposition import degrees_from_class, radii
from goviz.geometry.measures import MEASURES, confusion
from goviz.protocol.calls import Figure
from goviz.protocol.scenes import View
from goviz.runs import Run
from goviz.runs.frames import Frame

BINS = 48


def figure(title: str, traces: list[dict[str, Any]], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> Figure:
    return Figure(title, traces, {"xaxis": x, "yaxis": y, **layout})


def axis(title: str, **options: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **options}


def term_color(term: str, place: int) -> str:
    return (FORCE_COLORS | {"side head": UNPICKED}).get(term, series_color(place))


def term_curves(run: Run) -> Figure:
    rows, steps_per_epoch = run.metrics()["batches"], run.status().steps_per_epoch
    traces = [
        {
            "name": escape(term),
            "x": [row["step"] / steps_per_epoch for row in rows],
            "y": [row["terms"].get(term) for row in rows],
            "mode": "lines",
            "line": {"color": term_color(term, place), "width": 3},
        }
        for place, term in enumerate(dict.fromkeys(term for row in rows for term in row["terms"]))
    ]
    return figure("Loss terms", traces, axis("epoch"), {}, showlegend=True, shapes=change_lines(run))


def accuracy_curves(run: Run) -> Figure:
    metrics, steps_per_epoch = run.metrics(), run.status().steps_per_epoch
    traces = [
        {
            "name": name,
            "x": [row["step"] / steps_per_epoch for row in metrics[kind]],
            "y": [row["accuracy"] for row in metrics[kind]],
            "mode": mode,
            "line": {"color": series_color(place), "width": 3},
        }
        for place, (name, kind, mode) in enumerate(
            [("test", "epochs", "lines+markers"), ("training batches", "batches", "lines")]
        )
        if any(row["accuracy"] is not None for row in metrics[kind])
    ]
    y = {"tickformat": ".1%"}
    # The first few batches would flatten everything after them.
    rows = metrics["epochs"] and metrics["epochs"] + metrics["batches"][3:]
    if settled := [row["accuracy"] for row in rows if row["accuracy"] is not None]:
        y |= {"autorangeoptions": {"clipmin": min(settled) - 0.005, "clipmax": 1.002}}  # type: ignore[dict-item]
    judge = run.stored_status().judge
    return figure(
        "Accuracy" if judge == "classifier" else f"Accuracy, by {judge}",
        traces,
        axis("epoch"),
        y,
        showlegend=True,
        shapes=change_lines(run),
    )


def measure_curves(runs: Sequence[Run], name: str) -> Figure:
    """One curve for each group of seeds, with their standard deviation as error bars."""
    traces = []
    for place, group in enumerate(group_by_seed(runs)):
        histories = [_history(run, name) for run in group.runs]
        epochs = [epoch for epoch in histories[0] if all(epoch in history for history in histories)]
        values = np.array([[history[epoch] for epoch in epochs] for history in histories], float).T  # (epochs, seeds)
        trace = {"name": escape(group.name, quote=False), "x": epochs, "y": values.mean(1).tolist()}
        trace |= {
            "mode": "lines+markers",
            "line": {"color": series_color(place), "dash": "dot" if place > 9 else "solid"},
        }
        traces.append(trace | ({"error_y": {"array": values.std(1, ddof=1).tolist()}} if len(histories) > 1 else {}))
    measure, longest = MEASURES[name], max(run.status().epochs_done for run in runs)
    legend = {"orientation": "v", "x": 1.02, "xanchor": "left", "y": 1, "yanchor": "top"}
    return figure(
        measure.label,
        traces,
        axis("epoch", dtick=max(1, longest // 8)),
        {"tickformat": measure.format},
        showlegend=True,
        legend=legend,
    )


def histograms(frame: Frame, names: list[str], view: View, quantity: str) -> Figure:
    """A ridge for each class: the histogram of its angles or radii, and the Gaussian fitted to them."""
    points = frame.points(view.split) if len(frame.points(view.split).ids) else frame.test
    if quantity == "angles":
        values = degrees_from_class(points.features, points.labels, frame.class_directions)
        title, label = f"Angle to the class's {'direction' if 'directions' in frame.marks else 'mean'}", "degrees"
    else:
        values, title, label = radii(points.features), "Radius", "‖x‖"
    low, high = np.quantile(values, [0.02, 0.98])
    margin = max((high - low) * 0.25, 1e-3 * abs(high), 1e-6)
    edges = np.linspace(low - margin, high + margin, BINS + 1)
    smooth = np.linspace(edges[0], edges[-1], 4 * BINS)
    picked, colors, traces = picked_classes(len(names), view.classes), class_colors(len(names), view.classes), []
    for level, k in enumerate(picked):
        # A few images on the far side of the picture would flatten the fit to all the rest.
        if not len(own := values[(points.labels == k) & (edges[0] <= values) & (values <= edges[-1])]):
            continue
        mean, deviation = own.mean(), max(own.std(), 1e-9)
        density = np.histogram(own, edges)[0] / (len(own) * (edges[1] - edges[0]))
        fitted = np.exp(-0.5 * ((smooth - mean) / deviation) ** 2) / (deviation * np.sqrt(2 * np.pi))
        height = 0.9 / max(density.max(), fitted.max(), 1e-30)
        shared = {
            "mode": "lines",
            "hoverinfo": "text",
            "text": f"{escape(names[k], quote=False)}: {mean:.3g} ± {deviation:.2g}",
        }
        steps = level + height * np.pad(density.repeat(2), 1)
        stairs = {"x": edges.repeat(2).tolist(), "y": steps.tolist(), "fill": "toself"}
        traces.append(shared | stairs | {"line": {"width": 0}, "fillcolor": colors[k], "opacity": 0.5})
        curve = {"x": smooth.tolist(), "y": (level + height * fitted).tolist()}
        traces.append(shared | curve | {"line": {"color": colors[k], "width": 2}})
    y = {
        "tickvals": list(range(len(picked))),
        "ticktext": [escape(names[k][:16], quote=False) for k in picked],
        "zeroline": False,
    }
    return figure(f"{title}, with Gaussians fitted to the points in range", traces, axis(label), y, showlegend=False)


def confusion_matrix(frame: Frame, names: list[str], view: View, title: str) -> Figure:
    picked = picked_classes(len(names), view.classes)
    counts = confusion(frame.points(view.split), len(names))[np.ix_(picked, picked)]
    places = list(range(len(picked)))
    trace = {
        "type": "heatmap",
        "z": (counts * (1 - np.eye(len(picked)))).tolist(),  # only mistakes are coloured, or the diagonal hides them
        "zmin": 0,
        "text": [[str(count or "") for count in row] for row in counts],
        "texttemplate": "%{text}",
        "hovertemplate": "%{text}<extra></extra>",
        "colorscale": [[0, "rgba(230,57,70,0.04)"], [1, "rgba(230,57,70,0.85)"]],
        "showscale": False,
        "meta": picked,
    }
    ticks = {
        "tickvals": places,
        "ticktext": [escape(names[k][:16], quote=False) for k in picked],
        "showgrid": False,
        "zeroline": False,
    }
    x, y = axis("predicted", **ticks), axis("label", autorange="reversed", **ticks)
    return figure(f"Confusion under {title}: click a cell to select its images", [trace], x, y, dragmode=False)


def _history(run: Run, measure: str) -> dict[int, float | None]:
    """By epoch. An endless run keeps only some."""
    steps_per_epoch = run.stored_status().steps_per_epoch
    return {row["step"] // steps_per_epoch: measured(run, row, measure) for row in run.metrics()["epochs"]}


def change_lines(run: Run) -> list[dict[str, Any]]:
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": "gray", "dash": "dot", "width": 1}}
    return [line | {"x0": mark.epoch, "x1": mark.epoch} for mark in change_marks(run)]
