"""Fashion-MNIST and CIFAR, through torchvision: downloaded, or taken from a copy that the user has."""

import gzip
import shutil
import socket
import zlib
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np
from torchvision.datasets import CIFAR10, CIFAR100, FashionMNIST
from torchvision.datasets.utils import check_integrity

from goviz import GovizError
from goviz.datasets.cache import downloads_folder, store
from goviz.datasets.dataset import Split

SOURCES: dict[str, Any] = {"fashion-mnist": FashionMNIST, "cifar10": CIFAR10, "cifar100": CIFAR100}
# Unpacked, because copies differ in their gzip wrappers. MNIST's files have the same names, so they must be checked.
FASHION_MD5 = {
    "train-images-idx3-ubyte": "f4a8712d7a061bf5bd6d2ca38dc4d50a",
    "train-labels-idx1-ubyte": "9018921c3c673c538a1fc5bad174d6f9",
    "t10k-images-idx3-ubyte": "8181f5470baa50b63fa0f6fddb340f0a",
    "t10k-labels-idx1-ubyte": "15d484375f8d13e6eb1aabb0c3f46965",
}


def prepare_published(name: str, copy: str) -> None:
    source, root = SOURCES[name], downloads_folder()
    if source is FashionMNIST:
        folder, files, origin = root / "FashionMNIST" / "raw", [file for file, _ in source.resources], source.mirrors[0]
        _take_fashion(Path(copy) if copy else folder, folder, required=bool(copy))
    else:
        folder, files, origin = root, [source.filename], source.url
        if copy:
            _take_cifar(source, Path(copy), root)
    timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(30)  # torchvision sets none, and would wait for ever on a dead connection
    try:
        # torchvision checks CIFAR's pickles against their published MD5s before it opens them.
        train, test = (source(root, train=train, download=True) for train in (True, False))
    except (OSError, RuntimeError, HTTPException) as error:
        raise GovizError(
            f"{name} could not be downloaded ({str(error).splitlines()[0].rstrip(':')}). Fetch {', '.join(files)} from "
            f"{origin} and put {'them' if len(files) > 1 else 'it'} in {folder}, "
            "or name a copy's folder with --data-dir."
        ) from error
    finally:
        socket.setdefaulttimeout(timeout)
    splits = [
        Split(np.asarray(each.data).reshape(*each.data.shape[:3], -1), np.asarray(each.targets))
        for each in (train, test)
    ]
    store(name, list(train.classes), train=splits[0], test=splits[1])


def _take_fashion(copy: Path, raw: Path, required: bool) -> None:
    places = (copy / "FashionMNIST" / "raw", copy / "raw", copy)
    for name, md5 in FASHION_MD5.items():
        found = next(
            (path for place in places for path in (place / name, place / f"{name}.gz") if path.is_file()), None
        )
        if found is None:
            if required:
                raise GovizError(f"{copy} has no {name}, with or without .gz.")
            continue
        try:
            content = gzip.decompress(found.read_bytes()) if found.suffix == ".gz" else found.read_bytes()
        except (EOFError, gzip.BadGzipFile, zlib.error):  # an unfinished or damaged download
            content = b""
        raw.mkdir(parents=True, exist_ok=True)
        (raw / name).write_bytes(content)
        if not check_integrity(raw / name, md5):
            (raw / name).unlink()
            if required:
                raise GovizError(f"{found} is damaged, or is not Fashion-MNIST's.")


def _take_cifar(source: Any, copy: Path, root: Path) -> None:
    root.mkdir(parents=True, exist_ok=True)
    for folder in (copy / source.base_folder, copy):
        if all(check_integrity(folder / name, md5) for name, md5 in source.train_list + source.test_list):
            if folder.resolve() != (kept := root / source.base_folder).resolve():
                shutil.copytree(folder, kept, dirs_exist_ok=True)
            return
    if not check_integrity(copy / source.filename, source.tgz_md5):
        raise GovizError(f"{copy} has neither an intact {source.filename} nor its unpacked {source.base_folder}.")
    with suppress(shutil.SameFileError):  # the copy is in the downloads folder already
        shutil.copyfile(copy / source.filename, root / source.filename)
