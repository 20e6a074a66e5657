"""Pretrained weights, kept by content. A run has them in its own folder too, so that it is whole wherever it goes."""

import hashlib
import shutil
from pathlib import Path

from goviz.paths import home
from goviz.runs.files import replacing
from goviz.runs.run import Run


def bodies_folder() -> Path:
    return home() / "datasets" / "pretrained"


def body_path(digest: str) -> Path:
    return bodies_folder() / f"{Path(digest).name}.safetensors"


def keep(path: Path) -> str:
    """Returns the file's digest. It is copied, since a link would change with the user's own."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if not body_path(digest).exists():
        bodies_folder().mkdir(parents=True, exist_ok=True)
        with replacing(body_path(digest), durable=True) as scratch:
            shutil.copyfile(path, scratch)
    return digest


def recover(run: Run) -> None:
    """From a run that began in another home."""
    if run.body_path.exists() and not body_path(run.first_config.weights_digest).exists():
        keep(run.body_path)


def give(run: Run) -> None:
    """As a hard link, so that forty runs take the room of one."""
    if not run.body_path.exists():
        kept = body_path(run.first_config.weights_digest)
        with replacing(run.body_path) as scratch:
            try:
                scratch.hardlink_to(kept)
            except OSError:  # the run is on another disk, or on one that has no links
                shutil.copyfile(kept, scratch)
