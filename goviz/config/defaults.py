"""The recipes, data sets and networks by name, and the defaults that each recipe and data set changes in `Config`."""

RECIPES: dict[str, dict[str, float]] = {
    "fast": {},
    "paper": {"epochs": 50, "lr": 0.1, "grad_clip": 1, "weight_decay": 5e-4, "shift": 0},
}
# CIFAR's are the paper's augmentation.
DATASETS: dict[str, dict[str, float]] = {
    "mnist": {},
    "fashion-mnist": {},
    "cifar10": {"shift": 4, "mirror": 1},
    "cifar100": {"shift": 4, "mirror": 1},
    "imagenet": {"shift": 16, "mirror": 1, "image_size": 224},
}
# Harder or smaller data sets need `fast` to run longer than MNIST does.
FAST_BY_DATASET: dict[str, dict[str, float]] = {
    "fashion-mnist": {"epochs": 20, "lr": 0.03, "shift": 0, "mirror": 1},
    "cifar10": {"epochs": 20},
    "cifar100": {"epochs": 20},
}
FAST_ON_OWN_IMAGES: dict[str, float] = {"epochs": 15, "shift": 2, "batch_size": 32}

NETWORKS = ("samplenet", "resnet20", "resnet50", "resnet101", "densenet-bc", "wrn28")
DEVICES = ("auto", "cpu", "cuda", "mps")
OWN_LOOP = "own loop"  # the data set and the network of a run that `Recorder` wrote


def changed_defaults(recipe: str, dataset: str) -> dict[str, float]:
    longer = FAST_BY_DATASET.get(dataset, {}) if dataset in DATASETS else FAST_ON_OWN_IMAGES
    return RECIPES[recipe] | DATASETS.get(dataset, {}) | (longer if recipe == "fast" else {})


def takes_data_dir(dataset: str) -> bool:
    """Whether this is a published data set that goviz does not ship."""
    return dataset in DATASETS and dataset != "mnist"
