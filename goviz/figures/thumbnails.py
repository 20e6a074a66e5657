"""The images behind the points, as PNG."""

from base64 import b64encode
from contextlib import suppress
from io import BytesIO

import numpy as np

from goviz import GovizError
from goviz.datasets import Dataset, Split
from goviz.datasets.cache import open_as_in
from goviz.datasets.decoding import image_of
from goviz.datasets.originals import Inputs, Original, preview
from goviz.datasets.other_images import listed
from goviz.datasets.preprocessing import preprocessing_of
from goviz.phrases import encodable
from goviz.runs import Run

SHARP_SIDE = 320  # in pixels


def dataset_of(run: Run) -> Dataset:
    return open_as_in(run.first_config, run.stored_status().images)


def read_images(run: Run, images: str, ids: np.ndarray) -> np.ndarray:
    """`images` is one of the run's splits, or the key of other images."""
    others = listed(images)
    source = others or dataset_of(run).splits.get(images)
    if isinstance(source, Split) and source.sampled is not None:
        ids = np.where(np.isin(ids, source.sampled), np.searchsorted(source.sampled, ids), -1)
    if source is None or not all(0 <= each < len(source) for each in ids):
        raise GovizError("There is no such image. Reload the page.")
    return source.read(ids)


def thumbnail(run: Run, images: str, id: int, sharp: bool) -> np.ndarray:
    return sharp_image(run, images, id) if sharp else read_images(run, images, np.array([id]))[0]


def sharp_image(run: Run, images: str, id: int) -> np.ndarray:
    """The whole photo, rather than the small square that is cached, for as long as its file is there."""
    if others := listed(images):
        if isinstance(others.source, list) and not others.preprocessing.digits and 0 <= id < len(others):
            return preview(others.source[id], SHARP_SIDE, others.preprocessing.levels)
    elif (split := (dataset := dataset_of(run)).splits.get(images)) and 0 <= id < len(split.digests):
        return sharp_image_in(dataset, images, id)
    return read_images(run, images, np.array([id]))[0]


def sharp_image_in(dataset: Dataset, split: str, id: int) -> np.ndarray:
    if dataset.split(split).digests:
        with suppress(GovizError, OSError):
            original = Original.of(dataset, split, id)
            return preview(original.path, SHARP_SIDE, dataset.levels, original.content())
    return dataset.split(split).read(np.array([id]))[0]


def network_image(run: Run, images: str, id: int) -> np.ndarray:
    """As the run's network takes it."""
    (cached,), preprocessing = read_images(run, images, np.array([id])), preprocessing_of(run)
    if listed(images) or not run.first_config.is_pretrained:
        return cached
    return Inputs.of(dataset_of(run), images, preprocessing).read(id)


def file_names(run: Run, images: str) -> list[str]:
    others = listed(images)
    return list(map(encodable, others.files if others else run.file_names(images)))


def png(pixels: np.ndarray) -> bytes:
    """Of (height, width, channels) bytes."""
    image_of(pixels).save(file := BytesIO(), "PNG")
    return file.getvalue()


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
