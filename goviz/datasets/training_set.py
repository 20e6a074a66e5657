"""Which training images a run takes, and the labels that it gives them."""

import numpy as np

from goviz.config import Config
from goviz.datasets.dataset import Dataset


def training_set(dataset: Dataset, config: Config) -> tuple[np.ndarray, np.ndarray]:
    """The ids that it trains on, shuffled; and every training image's label, with any label noise."""
    labels, classes = dataset.train.labels.astype(np.int64), len(dataset.class_names)
    random = np.random.default_rng([config.seed, 0])
    ids = random.permutation(len(labels))[: config.train_size or None]
    ids = ids[~np.isin(ids, dataset.left_out)]
    flipped = random.permutation(len(labels))[: round(config.label_noise * len(labels))]
    labels[flipped] = (labels[flipped] + random.integers(1, classes, len(flipped))) % classes
    return ids, labels
