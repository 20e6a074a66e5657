"""The recipes, data sets and networks by name, and the defaults that each of them changes in `Config`."""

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
# By loss: defaults that beat the shared ones outside the noise. They hold only where they were searched for.
SEARCHED_ON = ("fast", "mnist", "samplenet", 2)
SEARCHED: dict[str, dict[str, float]] = {"arcface": {"lr": 0.03}}
FAST_ON_OWN_IMAGES: dict[str, float] = {"epochs": 15, "shift": 2, "batch_size": 32}

NETWORKS = ("samplenet", "resnet20", "resnet50", "resnet101", "densenet-bc", "wrn28")
PRETRAINED_PREFIX = "timm/"
# Any of timm's networks will do. The page offers these.
PRETRAINED = {
    "timm/vit_small_patch14_dinov2.lvd142m": "DINOv2 small",
    "timm/vit_base_patch14_dinov2.lvd142m": "DINOv2 base",
    "timm/convnext_tiny.fb_in22k": "ConvNeXt tiny",
    "timm/resnet18.a1_in1k": "ResNet-18",
}
PHOTO_NETWORK = next(iter(PRETRAINED))
# A frozen body sees each image once, so there is nothing to augment.
FROZEN: dict[str, float] = {"feature_dim": 64, "shift": 0}
FINETUNED: dict[str, float] = {"feature_dim": 64, "shift": 4, "batch_size": 32}
# A new head needs its steps, however few the photos.
FAST_FROZEN: dict[str, float] = {"epochs": 8, "lr": 0.03, "least_steps": 24}
FAST_FINETUNED: dict[str, float] = {"epochs": 3, "lr": 0.03, "least_steps": 24}
DEVICES = ("auto", "cpu", "cuda", "mps")
OWN_LOOP = "own loop"  # the data set and the network of a run that `Recorder` wrote
IMPORTED = "imported"  # likewise, of saved embeddings


def changed_defaults(
    recipe: str, dataset: str, network: str, finetune: int, feature_dim: int, loss: str
) -> dict[str, float]:
    if (recipe, dataset, network, feature_dim) == SEARCHED_ON:
        return SEARCHED.get(loss, {})
    if is_pretrained(network):
        always, when_fast = (FINETUNED, FAST_FINETUNED) if finetune else (FROZEN, FAST_FROZEN)
    elif dataset in DATASETS:
        always, when_fast = DATASETS[dataset], FAST_BY_DATASET.get(dataset, {})
    else:
        always, when_fast = {}, FAST_ON_OWN_IMAGES
    # MNIST gains nothing by it, and 0 to 9 in order are easier to read.
    order = {} if dataset == "mnist" else {"by_likeness": 1}
    return RECIPES[recipe] | order | always | (when_fast if recipe == "fast" else {})


def is_pretrained(network: str) -> bool:
    return network.startswith(PRETRAINED_PREFIX)


def title_of(network: str) -> str:
    return PRETRAINED.get(network, network)


def takes_data_dir(dataset: str) -> bool:
    """Whether this is a published data set that goviz does not ship."""
    return dataset in DATASETS and dataset != "mnist"
