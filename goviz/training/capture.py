"""Ask a loss about some features: its predictions, its forces and its own geometry. The answers make a frame."""

import numpy as np
import torch
from torch import Tensor

from goviz import GovizError
from goviz.geometry.decomposition import radii, split_along_radius
from goviz.losses import Loss
from goviz.runs.frames import Frame, Points

REGION_ANGLES, REGION_RINGS = 720, 28
LARGEST_FORCE = float(np.finfo(np.float16).max)

Sample = tuple[np.ndarray, Tensor, np.ndarray]  # ids, features, labels


def capture(step: int, loss: Loss, test: Sample, train: Sample, batch_size: int) -> Frame:
    """Raises FloatingPointError rather than make a frame of numbers that are not finite."""
    if not all(features.square().sum(1).isfinite().all() for _, features, _ in (test, train)):
        raise FloatingPointError
    was_training = loss.training
    loss.eval()  # or it would take these features for a training batch, and move its centres
    try:
        terms, test_points = _points(loss, *test, batch_size)
        _, train_points = _points(loss, *train, batch_size)
        marks = {name: mark.detach().cpu().numpy().copy() for name, mark in loss.marks().items()}
        if test_points.features.shape[1] == 2:
            marks |= _regions(loss, float(np.quantile(radii(test_points.features), 0.99)), test[1].device)
    finally:
        loss.train(was_training)
    if not all(np.isfinite(array).all() for array in (test_points.forces, train_points.forces, *marks.values())):
        raise FloatingPointError
    return Frame(step, terms, {"test": test_points, "train": train_points}, marks)


def _points(
    loss: Loss, ids: np.ndarray, features: Tensor, labels: np.ndarray, batch_size: int
) -> tuple[list[str], Points]:
    # A pair loss's force on a sample depends on its company, so it gets shuffled batches of the training size.
    order = torch.from_numpy(np.random.default_rng(0).permutation(len(ids))).to(features.device)
    targets = torch.from_numpy(labels).to(features.device)
    parts = []
    for rows in order.tensor_split(max(1, len(ids) // (batch_size if loss.couples_samples else 5000))):
        batch = features[rows].detach().requires_grad_()
        with torch.enable_grad():
            terms = loss.terms(batch, targets[rows])
        for name, term in terms.items():
            if term.numel() != 1:
                raise GovizError(f"The loss's term {name!r} has shape {tuple(term.shape)}. It must be a batch mean.")
        parts.append(torch.stack([-len(rows) * _gradient(term, batch) for term in terms.values()]))
    forces = torch.cat(parts, 1)[:, order.argsort()].cpu().numpy()  # (terms, N, D), undoing each batch mean
    with torch.no_grad():
        predictions = loss.predict(features).cpu().numpy().astype(np.uint16)
    positions = features.detach().cpu().numpy()
    split = split_along_radius(forces, positions).clip(-LARGEST_FORCE, LARGEST_FORCE).astype(np.float16)
    points = Points(ids.astype(np.int32), positions, predictions, labels=labels.astype(np.uint16), forces=split)
    return list(terms), points


def _gradient(term: Tensor, features: Tensor) -> Tensor:
    if not term.requires_grad:
        return torch.zeros_like(features)
    return torch.autograd.grad(term, features, retain_graph=True, materialize_grads=True)[0]


@torch.no_grad()
def _regions(loss: Loss, reach: float, device: torch.device) -> dict[str, np.ndarray]:
    """A polar grid, because most boundaries here are rays. Two far rings keep the regions there on zooming out."""
    rings = max(reach, 1e-6) * np.array([*np.linspace(1e-3, 1.4, REGION_RINGS), 2, 3, 30], np.float32)
    angles = np.linspace(-np.pi, np.pi, REGION_ANGLES + 1, dtype=np.float32)
    grid = np.multiply.outer(rings, np.stack([np.cos(angles), np.sin(angles)], 1))
    classes = loss.predict(torch.from_numpy(grid).view(-1, 2).to(device)).view(len(grid), -1)
    return {"regions": classes.cpu().numpy().astype(np.uint16), "region_radii": rings}
