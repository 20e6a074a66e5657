"""A data set's images at full size. Its cached copy is small, so a pretrained network and a card read the files."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from goviz import GovizError
from goviz.datasets.dataset import Dataset
from goviz.datasets.decoding import Levels, as_bytes, flattened, image_of, opened
from goviz.datasets.digests import digest_of
from goviz.datasets.pictures import from_file, from_image
from goviz.datasets.preprocessing import Preprocessing


class Original(NamedTuple):
    path: str
    digest: str

    @classmethod
    def of(cls, dataset: Dataset, split: str, row: int) -> "Original":
        images = dataset.split(split)
        return cls(f"{dataset.root}/{images.files[row]}", images.digests[row])

    def content(self) -> bytes:
        """The very bytes that the data set was made from."""
        path = Path(self.path)
        if not path.is_file() or digest_of(content := path.read_bytes()) != self.digest:
            raise GovizError(
                f"{self.path} has changed or is gone since its folder was read. Put it back, or train a new run on "
                "the folder as it is now."
            )
        return content


def preview(path: str, side: int, levels: Levels, content: bytes | None = None) -> np.ndarray:
    """The whole image, within a square of this side."""
    with opened(path, content) as image:
        flat = flattened(image, side // 2)
        flat.thumbnail((side, side), Image.Resampling.BICUBIC)
        return as_bytes(np.asarray(flat), levels)


@dataclass(frozen=True, eq=False)
class Inputs:
    """A split as a pretrained network takes it. Indexing it with an array of ids decodes those."""

    sources: list[Original] | np.ndarray  # files, or a published data set's pixels
    preprocessing: Preprocessing

    @classmethod
    def of(cls, dataset: Dataset, split: str, preprocessing: Preprocessing) -> "Inputs":
        images, plainly = dataset.split(split), preprocessing._replace(digits=False)
        if not images.digests:
            return cls(np.asarray(images.images), plainly)
        return cls([Original.of(dataset, split, row) for row in range(len(images))], plainly)

    def read(self, row: int) -> np.ndarray:
        if isinstance(source := self.sources[row], Original):
            return from_file(source.path, self.preprocessing, source.content())
        return from_image(image_of(source), self.preprocessing)

    def __getitem__(self, ids: np.ndarray) -> np.ndarray:
        return np.stack([self.read(row) for row in ids])
