"""One feature x and its class's weight w, under three ways of measuring how close they are.

The sandbox must open at once in a process without torch, so GO's force is written out here in NumPy. A test holds it
equal to autograd's, from `GOLoss` itself.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from goviz.config import Config
from goviz.geometry.decomposition import split_along_radius, unit
from goviz.protocol.basics import Point
from goviz.protocol.calls import Sandbox, SandboxPanel, SandboxPanels

CLASSES = 10
SIGMA = 0.1  # the floor, at which training on MNIST leaves it
EDGE = 2.5  # of the picture
STEPS, STEP_SIZE = 600, 0.004
LONGEST_ARROW = 1.7
PLAIN_SCALE = 0.6  # an arrow's length per unit of force
HALF_FORCE = 14  # of GO, whose arrow is half of the longest


class Metric(NamedTuple):
    title: str
    force: Callable[[np.ndarray], np.ndarray]
    pace: float  # of its descent
    rivals: np.ndarray | None = None  # the other classes' weights, which only GO heeds


def class_weights(w: np.ndarray) -> np.ndarray:
    """w, and nine rivals evenly spaced around the origin from it."""
    turned = complex(*w) * np.exp(2j * np.pi * np.arange(CLASSES) / CLASSES)
    return np.stack([turned.real, turned.imag], 1)


def go_force(x: np.ndarray, weights: np.ndarray, alpha: float, lam: float) -> np.ndarray:
    """−∂loss/∂x for a feature of class 0."""
    radius, outwards, directions = max(float(np.hypot(*x)), 1e-6), unit(x), unit(weights)
    odds = np.exp(alpha * (directions @ outwards - 1))
    pull = directions[0] - odds @ directions / odds.sum()
    tangential = alpha / radius * (pull - (pull @ outwards) * outwards)
    return tangential - lam * (radius - np.hypot(*weights[0])) / SIGMA**2 * outwards


def sandbox_panels(request: Sandbox) -> SandboxPanels:
    x, w = np.array(request.x), np.array(request.w)
    weights = class_weights(w)
    metrics = [
        Metric("Inner product", lambda _: w, pace=1),
        Metric("Euclidean distance", lambda at: w - at, pace=4),
        Metric("GO", lambda at: go_force(at, weights, request.alpha, request.lam), pace=1, rivals=weights[1:]),
    ]
    return SandboxPanels([_panel(metric, x, request.descend) for metric in metrics])


def _panel(metric: Metric, x: np.ndarray, descend: bool) -> SandboxPanel:
    total = metric.force(x)
    radial, tangential = split_along_radius(total[None], x[None])[0]
    forces = {"total": total, "tangential": total - radial * unit(x), "radial": radial * unit(x)}
    if metric.rivals is None:
        scale = min(PLAIN_SCALE, LONGEST_ARROW / max(np.hypot(*total), 1e-9))
        arrows = {name: scale * force for name, force in forces.items()}
    else:
        # GO's forces span a factor of a thousand. Each is squeezed by itself, so α cannot move λ's arrow.
        arrows = {name: LONGEST_ARROW * force / (np.hypot(*force) + HALF_FORCE) for name, force in forces.items()}
    return SandboxPanel(
        metric.title,
        numbers={"tangential": f"{tangential:+.2f}", "radial": f"{radial:+.2f}"},
        arrows={name: tuple(arrow.tolist()) for name, arrow in arrows.items()},
        rivals=[] if metric.rivals is None else metric.rivals.tolist(),
        path=_descent(x, metric.force, metric.pace * STEP_SIZE) if descend else [],
    )


def _descent(x: np.ndarray, force: Callable[[np.ndarray], np.ndarray], step_size: float) -> list[Point]:
    """With the trainer's gradient cap, until the point leaves the picture."""
    path, cap = [x], Config.grad_cap
    while len(path) < STEPS and np.abs(path[-1]).max() <= EDGE:
        pull = force(path[-1])
        path.append(path[-1] + step_size * pull * cap / max(np.hypot(*pull), cap))
    return np.round(path, 4).tolist()
