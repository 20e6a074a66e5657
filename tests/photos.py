"""Photos, and tiny timm networks with random weights, so that no test needs the hub."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file

CNN, TRANSFORMER = "timm/test_resnet.r160_in1k", "timm/test_vit.r160_in1k"
COLOURS = {"red": (200, 70, 70), "green": (70, 200, 70), "blue": (70, 70, 200), "grey": (130, 130, 130)}
SIZE = 32


def write_weights(path, network, seed=0, **options):
    import timm

    torch.manual_seed(seed)
    save_file(timm.create_model(network.removeprefix("timm/"), **options).state_dict(), path)
    return path


def photo(colour, seed, size=(150, 110)):
    """Smooth blotches about a colour, so that no two are alike."""
    blotches = np.add(COLOURS[colour], np.random.default_rng(seed).normal(0, 30, (6, 8, 3))).clip(0, 255)
    return Image.fromarray(blotches.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)


def write_photos(root: Path, train=15, test=5):
    for place, colour in enumerate(COLOURS):
        for number in range(train + test):
            (folder := root / ("train" if number < train else "test") / colour).mkdir(parents=True, exist_ok=True)
            photo(colour, [place, number]).save(folder / f"{colour}{number}.png")
    return root


def settings_in(folder: Path, network=TRANSFORMER, **given):
    """For a run on new photos and weights in this folder."""
    if not (photos := folder / "photos").exists():
        write_photos(photos)
    if not (weights := folder / f"{Path(network).name}.safetensors").exists():
        write_weights(weights, network)
    quick = {"image_size": SIZE, "batch_size": 16, "epochs": 3, "least_steps": 0, "device": "cpu"}
    return {"dataset": photos, "network": network, "weights_file": weights, **quick, **given}


def flags(settings):
    return [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]
