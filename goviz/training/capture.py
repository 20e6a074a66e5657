"""Ask a loss about some features: its predictions, its forces and its own geometry. The answers make a frame."""

import numpy as np
import torch
from torch import Tensor

from goviz import GovizError
from goviz.geometry.decomposition import mean_directions, radii
from goviz.geometry.forces import stored_forces
from goviz.losses import Loss
from goviz.runs.frames import Frame, Points, UnknownPoints, UnlabelledPoints, directions_in

REGION_ANGLES, REGION_RINGS = 720, 28

Sample = tuple[np.ndarray, Tensor, np.ndarray]  # ids, features, labels


def capture(
    step: int, loss: Loss, classes: int, test: Sample, train: Sample, batch_size: int, unknown: Sample | None = None
) -> Frame:
    """Raises FloatingPointError rather than make a frame of numbers that are not finite."""
    if not all(features.square().sum(1).isfinite().all() for _, features, _ in filter(None, (test, train, unknown))):
        raise FloatingPointError
    was_training = loss.training
    loss.eval()  # or it would take these features for a training batch, and move its centres
    try:
        marks = {name: mark.detach().cpu().numpy().copy() for name, mark in loss.marks().items()}
        if test[1].shape[1] > 2 and "directions" not in marks:
            marks["mean_directions"] = mean_directions(test[1].detach().cpu().numpy(), test[2], classes)
        terms, test_points = points_of(loss, *test, batch_size, directions_in(marks))
        _, train_points = points_of(loss, *train, batch_size, directions_in(marks))
        sets: dict[str, UnlabelledPoints] = {"test": test_points, "train": train_points}
        if unknown:
            ids, features, kinds = unknown
            sets["unknown"] = UnknownPoints(**vars(unlabelled(loss, ids, features)), classes=kinds.astype(np.uint16))
        if test_points.features.shape[1] == 2:
            marks |= regions(loss, test_points.features, test[1].device, with_confidence=bool(unknown))
    finally:
        loss.train(was_training)
    if not all(np.isfinite(array).all() for array in (test_points.forces, train_points.forces, *marks.values())):
        raise FloatingPointError
    return Frame(step, terms, sets, marks)


@torch.no_grad()
def unlabelled(loss: Loss, ids: np.ndarray, features: Tensor) -> UnlabelledPoints:
    predictions = loss.predict(features).cpu().numpy().astype(np.uint16)
    positions = features.detach().cpu().numpy()
    return UnlabelledPoints(ids.astype(np.int32), positions, predictions, confidence=confidence_of(loss, features))


@torch.no_grad()
def confidence_of(loss: Loss, features: Tensor) -> np.ndarray | None:
    if (logits := loss.class_logits(features)) is None:
        return None
    return log_odds(logits, logits.argmax(1)).float().cpu().numpy()


def log_odds(logits: Tensor, labels: Tensor) -> Tensor:
    """log(p / (1 − p)) of each row's label. It ranks as p does, and goes on doing so where p has rounded to 1."""
    own = labels[:, None]
    return logits.gather(1, own)[:, 0] - logits.scatter(1, own, -torch.inf).logsumexp(1)


def points_of(
    loss: Loss, ids: np.ndarray, features: Tensor, labels: np.ndarray, batch_size: int, directions: np.ndarray | None
) -> tuple[list[str], Points]:
    """The terms' names, and the points with each term's force."""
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
    points = unlabelled(loss, ids, features)
    stored = stored_forces(forces, points.features, labels, directions)
    return list(terms), Points(**vars(points), labels=labels.astype(np.uint16), **stored)


def _gradient(term: Tensor, features: Tensor) -> Tensor:
    if not term.requires_grad:
        return torch.zeros_like(features)
    return torch.autograd.grad(term, features, retain_graph=True, materialize_grads=True)[0]


@torch.no_grad()
def regions(loss: Loss, features: np.ndarray, device: torch.device, with_confidence: bool) -> dict[str, np.ndarray]:
    """A polar grid, because most boundaries here are rays. Two far rings keep the regions there on zooming out."""
    reach = float(np.quantile(radii(features), 0.99))
    rings = max(reach, 1e-6) * np.array([*np.linspace(1e-3, 1.4, REGION_RINGS), 2, 3, 30], np.float32)
    angles = np.linspace(-np.pi, np.pi, REGION_ANGLES + 1, dtype=np.float32)
    grid = np.multiply.outer(rings, np.stack([np.cos(angles), np.sin(angles)], 1))
    places = torch.from_numpy(grid).view(-1, 2).to(device)
    classes = loss.predict(places).view(len(grid), -1)
    marks = {"regions": classes.cpu().numpy().astype(np.uint16), "region_radii": rings}
    if with_confidence and (confidence := confidence_of(loss, places)) is not None:
        marks["region_confidence"] = confidence.reshape(classes.shape)
    return marks
