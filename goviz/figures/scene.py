"""A frame as a scene: points, shapes, name tags and arrows in the coordinates of one view.

The browser and Matplotlib both draw scenes, and neither knows anything about losses.
"""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from goviz.figures.palette import class_colors, picked_classes
from goviz.figures.shapes import Plane, Unrolled, learned_shapes, regions
from goviz.geometry.decomposition import degrees_from_class, radii, unit
from goviz.geometry.projections import projection
from goviz.runs import Run
from goviz.runs.frames import Frame

SPLIT_NAMES = {"test": "test", "train": "training"}
ARROWS, ARROW_GRID = 90, 20
USUAL_ARROW, LONGEST_ARROW, FOCUS_ARROW = 0.06, 0.075, 0.24  # shares of the panel's side

Scene = dict[str, Any]


@dataclass(frozen=True)
class View:
    space: str = "plane"  # or unrolled, or umap. Above two dimensions, the plane is PCA's.
    split: str = "test"
    term: int | None = None  # whose forces to show; None is their sum
    focus: int | None = None  # the id of the clicked point
    classes: tuple[int, ...] = ()


def scene_of(run: Run, frame: Frame, view: View) -> Scene:
    status, points = run.stored_status(), frame.points(view.split)
    picked = picked_classes(len(status.class_names), view.classes)
    if points.features.shape[1] == 2:
        layout = _flat_layout(frame, view, picked, len(status.class_names))
    else:
        layout = {"regions": [], "shapes": [], "arrowed": [], "arrows": []} | _deep_layout(run, frame, view, picked)
    scene: Scene = layout | {
        "step": frame.step,
        "epoch": frame.step / status.steps_per_epoch,
        "caption": f"{points.accuracy:.2%} of {len(points.ids):,} {SPLIT_NAMES[view.split]} images",
        "accuracy": f"{points.accuracy:.2%}",
        "terms": frame.terms,
        "names": status.class_names,
        "colors": class_colors(len(status.class_names), view.classes),
        "picked": picked,
        "xy": layout["xy"].astype(np.float32),
        "ids": points.ids,
        "labels": points.labels,
        "predictions": points.predictions,
    }
    for row in np.flatnonzero(points.ids == view.focus):
        numbers = _numbers(frame.terms, points.features[row], points.forces[:, row].astype(np.float32))
        scene["focus"] = {"row": int(row), "arrows": scene.pop("focus_arrows", []), **numbers}
    return scene


def _flat_layout(frame: Frame, view: View, picked: list[int], classes: int) -> Scene:
    points = frame.points(view.split)
    space = Unrolled(classes) if view.space == "unrolled" else Plane()
    xy, reach = space.place(points.features), _reach(points.features, frame.marks)
    axes = space.axes(reach)
    terms = slice(None) if view.term is None else slice(view.term, view.term + 1)
    forces = points.forces[terms].astype(np.float32).sum(0)
    arrowed = _spread_out(xy, axes["range"], points.ids, np.flatnonzero(np.isin(points.labels, picked)))
    focused = points.ids == view.focus
    return axes | {
        "xy": xy,
        "tags": _tags(xy, points.labels, picked, axes["equal"]),
        "regions": regions(frame.marks, space, picked),
        "shapes": learned_shapes(frame.marks, space, picked, reach),
        "arrowed": arrowed.astype(np.int32),
        "arrows": _arrows(space, points.features[arrowed], forces[arrowed], USUAL_ARROW, LONGEST_ARROW),
        "focus_arrows": _arrows(space, points.features[focused], forces[focused], FOCUS_ARROW, FOCUS_ARROW),
    }


def _deep_layout(run: Run, frame: Frame, view: View, picked: list[int]) -> Scene:
    """Above two dimensions there are no arrows or regions: a projection would bend them into something untrue."""
    points = frame.points(view.split)
    dimensions = points.features.shape[1]
    if view.space == "unrolled":
        angles = degrees_from_class(points.features, points.labels, frame.marks.get("directions"))
        edges = [0, max(10, 1.05 * float(angles.max())), 0, 1.18 * _reach(points.features, {})]
        # Every class lies in the same place, so the tags line up as a legend.
        tags = [{"class": k, "at": [0.1 * edges[1], (0.9 - 0.07 * row) * edges[3]]} for row, k in enumerate(picked)]
        axes = {"range": edges, "equal": False, "tags": tags, "titles": ["angle to own class (°)", "radius ‖x‖"]}
        return axes | {"xy": np.stack([angles, radii(points.features)], 1), "scale": f"exact, in {dimensions}-D"}
    xy = projection(run, frame, "umap", view.split) if view.space == "umap" else None
    method, pending = "PCA" if xy is None else "UMAP", xy is None and view.space == "umap"
    xy = projection(run, frame, "pca", view.split) if xy is None else xy
    assert xy is not None
    label = f"{method} projection of {dimensions}-D" + (", while UMAP is computed…" if pending else "")
    named = {"xy": xy, "titles": [f"{method} 1", f"{method} 2"], "scale": label, "pending": pending}
    return Plane().axes(_reach(xy, {})) | named | {"tags": _tags(xy, points.labels, picked, about_origin=True)}


def pack(scene: Scene) -> bytes:
    """A 4-byte length, that much JSON, then the arrays that the JSON points into. `unpack` in source.js reads it."""
    buffers = bytearray()

    def append(array: np.ndarray) -> dict[str, Any]:
        buffers.extend(bytes(-len(buffers) % 4))
        place = {"dtype": array.dtype.name, "offset": len(buffers), "length": array.size}
        buffers.extend(array.tobytes())
        return place

    header = json.dumps(scene, default=append).encode()
    header += b" " * (-len(header) % 4)
    return len(header).to_bytes(4, "little") + header + buffers


def _reach(features: np.ndarray, marks: dict[str, np.ndarray]) -> float:
    """The radius that the axes must hold. One point in a thousand may lie outside it."""
    learned = [np.abs(marks[name]).max() for name in ("radius", "ring", "centers") if name in marks]
    return float(max(np.quantile(radii(features), 0.999), *learned, 1e-6))


def _spread_out(xy: np.ndarray, edges: list[float], ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """At most one of `rows` in each cell of a grid. A plain sample's arrows would bury the tight clusters."""
    rows = rows[np.argsort(ids[rows].astype(np.int64) * 7919 % 10007)]  # the same favourites in every frame
    cells = np.floor(ARROW_GRID * xy[rows] / np.diff(edges)[::2]) @ (1, 1j)
    return rows[np.sort(np.unique(cells, return_index=True)[1])[:ARROWS]]


def _tags(xy: np.ndarray, labels: np.ndarray, picked: list[int], about_origin: bool) -> list[dict[str, Any]]:
    return [{"class": k, "at": _outer_edge(xy[labels == k], about_origin)} for k in picked if k in labels]


def _outer_edge(xy: np.ndarray, about_origin: bool) -> list[float]:
    """Where a cluster ends, on its side away from the origin or at its top."""
    xy = xy[:: 1 + len(xy) // 200]
    middle = np.median(xy, 0)
    outwards = unit(middle) if about_origin else np.array([0, 1])
    return (middle + outwards * np.quantile((xy - middle) @ outwards, 0.95)).tolist()


def _arrows(space: Plane, features: np.ndarray, forces: np.ndarray, usual: float, longest: float) -> np.ndarray:
    """(N, 2, 2): each point's radial and tangential arrow, on one common scale. Long pairs are cut short together."""
    lengths = radii(forces)
    scale = usual / max(float(np.quantile(lengths, 0.8)), 1e-4) if len(lengths) else 0
    forces = forces * np.minimum(scale, longest / np.maximum(lengths, 1e-30))[:, None]
    return (forces[:, :, None] * space.radial_and_tangential(features)).astype(np.float32)


def _numbers(terms: list[str], feature: np.ndarray, forces: np.ndarray) -> dict[str, Any]:
    angle = f", angle {np.degrees(np.arctan2(feature[1], feature[0])) % 360:.1f}°" if len(feature) == 2 else ""
    rows = zip([*terms, "total"], [*forces, forces.sum(0)], strict=True)
    table = [[name, *(f"{part:+.3f}" if abs(part) >= 5e-4 else "0" for part in force[::-1])] for name, force in rows]
    return {"place": f"‖x‖ = {radii(feature):.3f}{angle}", "table": table[: None if len(terms) > 1 else 1]}
