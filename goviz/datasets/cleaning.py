"""The disk that cached images and pretrained weights take, and freeing what no run uses."""

import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from goviz import GovizError
from goviz.config.defaults import DATASETS, is_pretrained
from goviz.datasets.archives import uploads_folder
from goviz.datasets.cache import cache_path, downloads_folder, forget_open_datasets, read_listing
from goviz.datasets.digests import DIGEST_LENGTH, index_folder, index_path
from goviz.datasets.outputs import parts_of, weights_of_part
from goviz.paths import home
from goviz.runs.bodies import bodies_folder
from goviz.runs.files import SCRATCH_PATTERN, disk_bytes, read_json, reading
from goviz.runs.store import list_runs

# GOVIZ_HOME may be a folder in which the user has a datasets/ of their own. Only these names are goviz's.
DATASET_NAME = re.compile("|".join([r"(images|folder|own)-([0-9a-f]{16}){1,2}", *DATASETS]))
UPLOAD_NAME = re.compile(r".*-([0-9a-f]{10}|[0-9a-f]{12})")
ABANDONED_AFTER_SECONDS = 24 * 3600  # until then, a scratch folder may still be filling


class Cached(NamedTuple):
    path: Path
    size: int  # in bytes


def cached_bytes() -> int:
    paths = [*_prepared(), *_unpacked(), *_indexes(), *_bodies(), *_abandoned()]
    return sum(map(_size, paths)) + disk_bytes(downloads_folder()) + disk_bytes(cache_path("mnist"))


def unused() -> list[Cached]:
    keys, sources, weights = _in_use()
    roots = {listing.root for key in keys if (listing := read_listing(key))}
    # An unpacked archive stays if a run names it, or reads its files: by streaming, or for a pretrained network.
    needed = sources | {source for key in keys for source in _streamed_from(key)}
    paths = [path for path in _prepared() if path.name not in keys]
    paths += [path for path in _unpacked() if not any(source.is_relative_to(path) for source in needed)]
    paths += set(_indexes()) - set(map(index_path, roots))
    paths += [path for path in _bodies() if path.stem[:DIGEST_LENGTH] not in weights]
    paths += [path for path in parts_of() if weights_of_part(path) not in weights and path.parent not in paths]
    return [Cached(path, _size(path)) for path in (*paths, *_abandoned())]


def remove_cached(path: Path) -> None:
    forget_open_datasets()
    if path.is_file():
        path.unlink()
        return
    # Renamed first, so that it is whole or absent. Windows refuses that while the app has it open.
    try:
        doomed = path.rename(path.with_name(f".{uuid.uuid4().hex}.part"))
    except PermissionError as error:
        raise GovizError(f"{path} is in use or is read-only. Close the app, and try again.") from error
    shutil.rmtree(doomed)


def _in_use() -> tuple[set[str], set[Path], set[str]]:
    """The runs' keys, folders and weights. They are read plainly, so that a run that cannot be opened keeps its own."""
    keys, sources, weights = set(), set(), set()
    for run in list_runs():
        try:
            with reading(run.path):
                about = read_json(run.path / "run.json")
                config = about.get("config") or about["settings"]
                dataset = config["dataset"]
                weights.add(config.get("weights_digest", "")[:DIGEST_LENGTH])
                keys.add(key := read_json(run.path / "status.json")["images"] or dataset)
                sources.add(Path(dataset))
                if is_pretrained(config["network"]) and (listing := read_listing(key)):
                    sources.add(Path(listing.root))
        except GovizError as error:
            raise GovizError(f"Cannot tell which images run {run.id} uses. Delete or mend it first. {error}") from error
    return keys, sources, weights


def _streamed_from(key: str) -> Iterator[Path]:
    with suppress(GovizError), reading(cache_path(key)):
        about, listing = read_json(cache_path(key) / "about.json"), read_listing(key)
        if listing and "streamed_size" in about:
            yield Path(listing.root)
        for split in about.get("files", {}).values():  # format 1
            yield Path(split["paths"][0])


def _prepared() -> list[Path]:
    folders = [path.parent for path in home().glob("datasets/*/about.json")]
    return sorted(
        path
        for path in folders
        if DATASET_NAME.fullmatch(path.name) and (path / "test_labels.npy").exists() and not path.is_symlink()
    )


def _unpacked() -> list[Path]:
    folders = [path for path in uploads_folder().glob("[!.]*") if path.is_dir() and not path.is_symlink()]
    return sorted(path for path in folders if UPLOAD_NAME.fullmatch(path.name))


def _indexes() -> list[Path]:
    return sorted(index_folder().glob("[0-9a-f]" * 16 + ".json"))


def _bodies() -> list[Path]:
    return sorted(bodies_folder().glob("[0-9a-f]" * 64 + ".safetensors"))


def _abandoned() -> list[Path]:
    scratch = [*home().glob(f"datasets/{SCRATCH_PATTERN}"), *uploads_folder().glob(SCRATCH_PATTERN)]
    scratch += bodies_folder().glob(SCRATCH_PATTERN)
    return [path for path in scratch if time.time() - path.stat().st_mtime > ABANDONED_AFTER_SECONDS]


def _size(path: Path) -> int:
    status = path.stat()
    return status.st_size if path.is_file() else _folder_size(path, status.st_mtime_ns)


@lru_cache(maxsize=256)
def _folder_size(path: Path, _modified: int) -> int:
    return disk_bytes(path)
