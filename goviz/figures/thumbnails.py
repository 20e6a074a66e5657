"""The images behind the points, as PNG."""

from io import BytesIO

import numpy as np
from PIL import Image

from goviz.datasets import Split, open_dataset
from goviz.runs import Run


def images_of(run: Run, split: str) -> Split:
    return open_dataset(run.stored_status().images, run.first_config.holdout).split(split)


def png(pixels: np.ndarray) -> bytes:
    """Of (height, width, channels) bytes."""
    Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels).save(file := BytesIO(), "PNG")
    return file.getvalue()
