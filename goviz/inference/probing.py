"""One image through a network: where it lands, what pulls at it, and its path as it is altered."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from goviz import GovizError
from goviz.datasets.alterations import SCALES, STEPS, Alteration, Probe, Probed, altered
from goviz.inference.model import MOST_KEPT, WHITE, Model, kept_model
from goviz.runs.weights import Weights
from goviz.training.capture import log_odds, points_of

STRIDE = 2  # of an attack's step, in steps of its reach, so that it can also change its mind about a pixel


def warm_up(weights: Weights) -> None:
    model = kept_model(weights)
    model.features_of(np.zeros((1, *model.preprocessing.shape), np.uint8))


def probed(
    weights: Weights, probe: Probe, company: tuple[np.ndarray, np.ndarray], directions: np.ndarray | None
) -> Probed:
    """`company` is the features and labels that share the probe's batch, under a loss on pairs.

    `directions` are the frame's classes'.
    """
    model = kept_model(weights)
    images, path = _path(weights, probe.image, probe.alteration, probe.other, probe.target)
    place = min(probe.place, len(path) - 1)
    if not (loss := model.loss):
        return Probed(images[place], path.numpy(), place, [], None)

    features = path[place : place + 1]
    labels = loss.predict(features).numpy() if probe.label is None else np.array([probe.label])
    if loss.couples_samples:
        features, labels = torch.cat([features, torch.tensor(company[0])]), np.concatenate([labels, company[1]])
    terms, batch = points_of(loss, np.arange(len(labels)), features, labels, len(labels), directions)
    return Probed(images[place], path.numpy(), place, terms, batch.only(slice(1)))


@lru_cache(maxsize=MOST_KEPT)
def _path(
    weights: Weights, image: bytes, alteration: Alteration, other: bytes, target: int | None
) -> tuple[np.ndarray, Tensor]:
    """Each step's image and features. They are kept, so that the slider only has to choose among them."""
    model = kept_model(weights)
    pixels, others = (np.frombuffer(each, np.uint8).reshape(model.preprocessing.shape) for each in (image, other))
    if alteration == "none":
        images = pixels[None]
    else:
        images = _attacked(model, pixels, target) if alteration == "attack" else altered(pixels, alteration, others)
    return images, model.features_of(images)


def _attacked(model: Model, pixels: np.ndarray, target: int | None) -> np.ndarray:
    """Steps along the gradient's sign, towards the target or else away from the prediction, within a growing reach."""
    original = torch.tensor(pixels[None], dtype=torch.float32)
    if not model.loss:
        raise GovizError("An attack needs the loss, which is your own code, and the page never runs that.")
    label = model.predict(model.batch_of(original)) if target is None else torch.tensor([target])
    stride = STRIDE * WHITE * SCALES["attack"].most / STEPS * (-1 if target is None else 1)
    images = [original]
    for reach in np.floor(WHITE * SCALES["attack"].amounts()[1:]):
        image = images[-1].clone().requires_grad_()
        logits = model.loss.class_logits(model(model.batch_of(image)))
        assert logits is not None  # every built-in loss has them
        (gradient,) = torch.autograd.grad(log_odds(logits, label), image)
        moved = (images[-1] + stride * gradient.sign()).round()
        images.append(moved.clamp(original - reach, original + reach).clamp(0, WHITE))
    return torch.cat(images).byte().numpy()
