"""A few digits' way through SampleNet, layer by layer. They are found when the runs are recorded."""

import numpy as np
from torch import Tensor, nn

from goviz.datasets import Split
from goviz.figures.storing import tiled
from goviz.figures.thumbnails import dataset_of, png
from goviz.inference.model import WHITE, Model, open_model
from goviz.protocol.lessons import Passage
from goviz.runs import Run
from goviz.runs.weights import latest_weights

MAPS_IN_A_ROW = 11
BETWEEN_MAPS = 90  # the grey of the lines


def passages_of(run: Run) -> list[Passage]:
    """The first test image; the one of its class whose pixels differ most from it; and the first of each other."""
    model, test = open_model(latest_weights(run)), dataset_of(run).test
    images = test.read(alike := np.flatnonzero(test.labels == test.labels[0])).astype(float)
    differences = np.square(images - images[0]).sum((1, 2, 3))
    _, firsts = np.unique(test.labels, return_index=True)
    ids = [0, alike[differences.argmax()], *firsts[firsts > 0]]
    return [_passage(model, test, int(each)) for each in ids]


def _passage(model: Model, test: Split, id: int) -> Passage:
    (image,), label = test.read(np.array([id])), model.class_names[test.labels[id]]
    layers: list[Tensor] = []
    activations = [module for module in model.modules() if isinstance(module, nn.ReLU)]
    hooks = [each.register_forward_hook(lambda _module, _input, maps: layers.append(maps[0])) for each in activations]
    ((x, y),) = model.features_of(image[None]).tolist()
    for hook in hooks:
        hook.remove()
    return Passage(id, label, png(image), [_pictured(maps.numpy()) for maps in layers], (x, y))


def _pictured(maps: np.ndarray) -> tuple[bytes, str]:
    """Of (channels, height, width) activations."""
    count, height, width = maps.shape
    pixels = (WHITE * maps / maps.max()).astype(np.uint8)
    enlarged = pixels.repeat(zoom := round(24 / height), 1).repeat(zoom, 2)  # so that the lines are thin
    framed = np.pad(enlarged, ((0, 0), (0, 1), (0, 1)), constant_values=BETWEEN_MAPS)
    return png(tiled(framed[..., None], MAPS_IN_A_ROW)), f"{count} maps of {height} × {width}"
