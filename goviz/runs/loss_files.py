"""The users' loss files that this home has trained with, kept by content.

They are the only code that a stored run can make goviz execute. The path in a run's config is never opened.
"""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from goviz import GovizError
from goviz.config import Config
from goviz.paths import home
from goviz.runs.files import read_bytes, read_json, reading, write_bytes, write_json


class LossFile(NamedTuple):
    path: Path  # where the user named it
    source: bytes

    @classmethod
    def read(cls, path: Path) -> "LossFile":
        if not path.is_file():
            raise GovizError(f"There is no loss file {path}.")
        return cls(path.resolve(), path.read_bytes())

    @property
    def digest(self) -> str:
        # Git changes line endings between systems, and Python reads either kind alike.
        return hashlib.sha256(self.source.replace(b"\r\n", b"\n")).hexdigest()

    @property
    def is_unchanged(self) -> bool:
        return self.path.is_file() and LossFile.read(self.path).digest == self.digest


def keep(file: LossFile) -> None:
    """Call this only for a file that the user has named as code."""
    copy = copy_path(file.digest)
    copy.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(copy, file.source, durable=True)
    # With the home's own path, so that a folder which somebody else sends brings no trust with it.
    write_json(copy.with_suffix(".json"), {"home": str(home()), "path": str(file.path)}, durable=True)


def kept(config: Config) -> LossFile:
    """The content that a run's loss was made from, if this home has trained with it."""
    if re.fullmatch("[0-9a-f]{64}", config.loss_digest):
        copy = copy_path(config.loss_digest)
        with suppress(GovizError), reading(copy):
            record = read_json(copy.with_suffix(".json"))
            file = LossFile(Path(record["path"]), read_bytes(copy))
            if record["home"] == str(home()) and file.digest == config.loss_digest:
                return file
    raise GovizError(
        f"This run's loss is code, {config.shown('loss')}, and goviz has no record of having run that very file here. "
        f"If you have read it and trust it, name it: --loss FILE.py:{config.card.class_name}"
    )


def copy_path(digest: str) -> Path:
    return home() / "loss-files" / f"{digest}.py"
