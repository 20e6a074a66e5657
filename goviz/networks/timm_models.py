"""timm's networks: what each expects, its weights from the hub, and its body. Only safetensors are ever read."""

import difflib
from pathlib import Path
from typing import Any

import timm
import torch
from huggingface_hub import hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.errors import RemoteEntryNotFoundError
from safetensors import SafetensorError, safe_open
from timm.models import PretrainedCfg
from torch import nn

from goviz import GovizError
from goviz.config.defaults import PRETRAINED_PREFIX
from goviz.progress import Bar

HUB_FILE = "model.safetensors"


def description_of(network: str) -> PretrainedCfg:
    name = network.removeprefix(PRETRAINED_PREFIX)
    try:
        if description := timm.get_pretrained_cfg(name):
            return description
    except RuntimeError:  # an unknown name, or an unknown tag
        pass
    known = timm.list_pretrained()
    close = [each for each in known if name.lower() in each] or difflib.get_close_matches(name, known, n=1)
    suggestion = f" Did you mean {PRETRAINED_PREFIX}{close[0]}?" if close else ""
    raise GovizError(f"timm {timm.__version__} has no network called {name[:200]!r}.{suggestion}")


def full_name(network: str) -> str:
    """With the tag that names its weights, since timm may change which is the default."""
    description = description_of(network)
    return PRETRAINED_PREFIX + ".".join(filter(None, [description.architecture, description.tag]))


def downloaded(network: str) -> Path:
    """From the hub's own cache if they are there, and then without any request."""
    if not (repository := description_of(network).hf_hub_id):
        raise GovizError(f"{network} has no weights on timm's hub. Name a .safetensors file of yours with --weights.")
    if isinstance(cached := try_to_load_from_cache(repository, HUB_FILE), str):
        return Path(cached)

    class Downloading(Bar):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"desc": f"Downloading {network}"})

    try:
        return Path(str(hf_hub_download(repository, HUB_FILE, tqdm_class=Downloading)))
    except RemoteEntryNotFoundError as error:
        raise GovizError(
            f"The hub has no {HUB_FILE} for {network}, and goviz reads no other kind, since a pickle can run code. "
            "Choose another network, or name a .safetensors file of yours with --weights."
        ) from error
    except Exception as error:  # its HTTP library's errors share no class with its own
        cause = str(error.__cause__ or error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise GovizError(
            f"{network} could not be downloaded ({cause}). Check the connection and try again. Or fetch "
            f"{hf_hub_url(repository, HUB_FILE)} on another machine, and name that file with --weights."
        ) from error


def body_of(network: str, weights: Path, size: int) -> tuple[nn.Module, int]:
    """In eval mode and without its classifier, for images of this side; and the width of its outputs."""
    description = description_of(network)
    try:
        # Told of as many classes as the file has, timm loads strictly. Otherwise any file would pass for the weights.
        classes = _classes_in(weights, description)
        with torch.random.fork_rng(devices=[]):  # making the layers draws random numbers, which are the caller's
            body = timm.create_model(
                network.removeprefix(PRETRAINED_PREFIX),
                pretrained=True,
                pretrained_cfg_overlay={
                    "file": weights,
                    "custom_load": False,
                    "num_classes": classes,
                    "label_offset": 0,
                },
                num_classes=classes,
                img_size=size if description.fixed_input_size else None,
            )
            body.reset_classifier(0)  # type: ignore[operator]
        with torch.no_grad():
            _, width = body.eval()(torch.zeros(1, 3, size, size)).shape
    except SafetensorError as error:
        raise GovizError(
            f"The weights of {network} are damaged, or are not a safetensors file ({error}). "
            "goviz reads no other kind, since a pickle can run code."
        ) from error
    except (RuntimeError, AssertionError, ValueError, KeyError, TypeError) as error:
        cause = " ".join(str(error).split())[:200]
        if "state_dict" in cause:  # torch then lists every layer
            raise GovizError(
                f"These weights are another network's than {network}. Name theirs with --network."
            ) from error
        raise GovizError(f"{network} does not fit these weights, or images of {size} pixels: {cause}") from error
    return body, width


def _classes_in(weights: Path, description: PretrainedCfg) -> int:
    classifiers = description.classifier or ()
    names = [f"{layer}.weight" for layer in ([classifiers] if isinstance(classifiers, str) else classifiers)]
    with safe_open(weights, "pt") as file:
        present = set(file.keys())
        return next((file.get_slice(name).get_shape()[0] for name in names if name in present), 0)
