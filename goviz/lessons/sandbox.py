"""One feature x and its class's weight w, under three ways of measuring how close they are.

The sandbox must open at once in a process without torch, so GO's force is written out here in NumPy. A test holds it
equal to autograd's, from `GOLoss` itself.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from goviz.config import Config
from goviz.geometry.decomposition import split_along_radius, unit

CLASSES = 10
SIGMA = 0.1  # the floor, at which training on MNIST leaves it
EDGE = 2.5  # of the picture
STEPS, STEP_SIZE = 600, 0.004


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


def sandbox_panels(x: np.ndarray, w: np.ndarray, alpha: float, lam: float, descend: bool) -> dict[str, Any]:
    weights = class_weights(w)
    # Title, force, arrow length per unit of force, and pace. GO's forces are some ten times the others'.
    metrics: list[tuple[str, Callable[[np.ndarray], np.ndarray], float, float]] = [
        ("Inner product", lambda _: w, 0.6, 1),
        ("Euclidean distance", lambda at: w - at, 0.6, 4),
        ("GO", lambda at: go_force(at, weights, alpha, lam), 0.08, 1),
    ]
    panels = []
    for title, force, scale, pace in metrics:
        radial, tangential = split_along_radius(force(x)[None], x[None])[0]
        scale = min(scale, 1.5 / max(np.hypot(radial, tangential), 1e-9))
        panels.append(
            {
                "title": title,
                "numbers": {"tangential": f"{tangential:+.2f}", "radial": f"{radial:+.2f}"},
                "arrows": {
                    "total": (scale * force(x)).tolist(),
                    "tangential": (scale * (force(x) - radial * unit(x))).tolist(),
                    "radial": (scale * radial * unit(x)).tolist(),
                },
                "rivals": weights[1:].tolist() if title == "GO" else [],
                "path": _descent(x, force, pace * STEP_SIZE) if descend else [],
            }
        )
    return {"panels": panels}


def _descent(x: np.ndarray, force: Callable[[np.ndarray], np.ndarray], step_size: float) -> list[list[float]]:
    """With the trainer's gradient cap, until the point leaves the picture."""
    path, cap = [x], Config.grad_cap
    while len(path) < STEPS and np.abs(path[-1]).max() <= EDGE:
        pull = force(path[-1])
        path.append(path[-1] + step_size * pull * cap / max(np.hypot(*pull), cap))
    return np.round(path, 4).tolist()
