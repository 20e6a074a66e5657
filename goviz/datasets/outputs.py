"""A frozen body's outputs, cached beside a data set in parts, so that an interrupted pass goes on where it stopped.

They are known by each image's content. So a folder that has been relabelled or added to keeps those that it had.
"""

import uuid
from collections.abc import Collection, Iterable
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import numpy as np

from goviz import GovizError
from goviz.datasets.cache import cache_path
from goviz.datasets.digests import DIGEST_LENGTH, digest_of
from goviz.datasets.preprocessing import Preprocessing
from goviz.paths import home
from goviz.runs.files import read_bytes, reading, replacing

Outputs = dict[str, np.ndarray]  # (width,) float32, by the image's digest


def body_key(network: str, weights_digest: str, preprocessing: Preprocessing) -> str:
    return f"{weights_digest[:DIGEST_LENGTH]}-{digest_of(ascii((network, preprocessing)).encode())}"


def parts_of(body: str = "*") -> list[Path]:
    """In every data set."""
    return sorted(home().glob(f"datasets/*/outputs-{body}-*.npz"))


def weights_of_part(path: Path) -> str:
    """The start of their digest."""
    return path.name.split("-")[1]


def stored_outputs(key: str, body: str, wanted: Collection[str]) -> Outputs:
    """As many of the wanted as are cached. Any from another data set are copied, so that it can be cleaned away."""
    parts = parts_of(body)
    own = _read((path for path in parts if path.parent == cache_path(key)), set(wanted))
    borrowed = _read((path for path in parts if path.parent != cache_path(key)), set(wanted) - own.keys())
    store_outputs(key, body, borrowed)
    return own | borrowed


def store_outputs(key: str, body: str, outputs: Outputs) -> None:
    if outputs:
        cache_path(key).mkdir(parents=True, exist_ok=True)  # MNIST has no folder of its own
        path = cache_path(key) / f"outputs-{body}-{uuid.uuid4().hex[:12]}.npz"
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez(file, digests=np.array(list(outputs)), outputs=np.stack(list(outputs.values())))


def _read(paths: Iterable[Path], wanted: set[str]) -> Outputs:
    found: Outputs = {}
    for path in paths:
        if len(found) == len(wanted):
            break
        with suppress(GovizError), reading(path), np.load(BytesIO(read_bytes(path))) as part:  # or it is made again
            digests = part["digests"].tolist()
            if rows := [row for row, digest in enumerate(digests) if digest in wanted]:
                found |= zip([digests[row] for row in rows], part["outputs"][rows], strict=True)
    return found
