"""Run a frozen body over a data set, once."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from goviz import GovizError
from goviz.config import Config
from goviz.datasets import Dataset
from goviz.datasets.loading import MOST_THREADS
from goviz.datasets.originals import Inputs
from goviz.datasets.outputs import Outputs, body_key, store_outputs, stored_outputs
from goviz.datasets.preprocessing import Preprocessing
from goviz.networks.headed import outputs_of
from goviz.progress import Bar
from goviz.training.batches import Standardiser
from goviz.training.device import choose_device, keep_freed_memory, memory_format
from goviz.training.pretrained import body_for, preprocessing_for, with_weights

SECONDS_PER_PART = 3  # the most work that a process which is killed can lose

Place = tuple[str, int]  # a split, and a row of it


def body_outputs(config: Config, dataset: Dataset) -> dict[str, np.ndarray]:
    """By split, (N, width) float32: the untouched pretrained features."""
    config, preprocessing = with_weights(config), preprocessing_for(config, dataset)
    key = body_key(config.network, config.weights_digest, preprocessing)
    places = {
        digest: (name, row) for name, split in dataset.splits.items() for row, digest in enumerate(split.contents)
    }
    outputs = stored_outputs(dataset.key, key, places)
    if missing := {digest: place for digest, place in places.items() if digest not in outputs}:
        with Bar(desc="Running the pretrained network", total=len(places), initial=len(outputs), unit=" images") as bar:
            outputs |= _extracted(config, dataset, preprocessing, key, missing, bar)
    return {name: np.stack([outputs[digest] for digest in split.contents]) for name, split in dataset.splits.items()}


@torch.no_grad()
def _extracted(
    config: Config, dataset: Dataset, preprocessing: Preprocessing, key: str, places: dict[str, Place], bar: Bar
) -> Outputs:
    """In float32, so that the saved model gives the very features that its head was trained and measured on."""
    keep_freed_memory()
    device, _ = choose_device(config.device)
    body, _ = body_for(config, preprocessing)
    body.to(device, memory_format=memory_format(device))  # type: ignore[call-overload]
    standardised = Standardiser(preprocessing, device)
    inputs = {name: Inputs.of(dataset, name, preprocessing) for name in dataset.splits}

    def read(digest: str) -> np.ndarray:
        split, row = places[digest]
        return inputs[split].read(row)

    digests, done, unsaved = list(places), Outputs(), Outputs()
    saved_at = time.monotonic()
    # Decoding and the network take turns, each on every core. Side by side, each would hold the other up.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        try:
            for start in range(0, len(digests), standardised.batch_size):
                batch = digests[start : start + standardised.batch_size]
                pixels = torch.from_numpy(np.stack(list(pool.map(read, batch)))).to(device)
                outputs = outputs_of(body, standardised(pixels)).cpu().numpy().copy()  # it may be a view of every token
                if not np.isfinite(outputs).all():
                    raise GovizError(f"{config.network} gives numbers that are not finite. Its weights are damaged.")
                unsaved |= zip(batch, outputs, strict=True)
                if time.monotonic() > saved_at + SECONDS_PER_PART:
                    store_outputs(dataset.key, key, unsaved)
                    done |= unsaved
                    unsaved, saved_at = {}, time.monotonic()
                bar.update(len(batch))
        finally:
            store_outputs(dataset.key, key, unsaved)
    return done | unsaved
