"""Zip files of class folders."""

import hashlib
import shutil
import zlib
from pathlib import Path, PureWindowsPath
from typing import IO
from zipfile import BadZipFile, ZipFile

from goviz import GovizError
from goviz.datasets.decoding import ENDINGS
from goviz.datasets.tree import TABLE_ENDINGS, WRONG_CODE_PAGE, ending, is_clutter
from goviz.paths import home
from goviz.runs.files import new_folder

MOST_ENTRIES = 200_000
MOST_BYTES = 4_000_000_000  # unpacked


def unpack(file: Path | IO[bytes], name: str) -> Path:
    """The folder under GOVIZ_HOME/uploads that holds the archive's images and tables.

    Any other file is there too, but empty, so that it can be counted as left out.
    """
    try:
        # macOS writes UTF-8 names without the flag that says so.
        with ZipFile(file, metadata_encoding="utf-8") as archive:
            entries = archive.infolist()
            if len(entries) > MOST_ENTRIES:
                raise GovizError(f"{name} has {len(entries):,} entries; the limit is {MOST_ENTRIES:,}. Use a folder.")
            if (size := sum(entry.file_size for entry in entries)) > MOST_BYTES:
                raise GovizError(
                    f"{name} unpacks to {size / 1e9:.1f} GB; the limit is {MOST_BYTES / 1e9:g}. Use a folder."
                )
            # Read as Windows would, since that splits at either slash and knows drives.
            paths = [PureWindowsPath(entry.filename) for entry in entries]
            for path in paths:
                if path.anchor or any(part == ".." or PureWindowsPath(part).anchor for part in path.parts):
                    raise GovizError(f"{name} was refused: its entry {path.as_posix()} points outside the archive.")
            digest = hashlib.sha256(repr([(entry.filename, entry.CRC, entry.file_size) for entry in entries]).encode())
            destination = uploads_folder() / f"{PureWindowsPath(name).stem[:40].lstrip('.')}-{digest.hexdigest()[:12]}"
            if not destination.exists():
                with new_folder(destination) as folder:
                    for entry, path in zip(entries, paths, strict=True):
                        if any(map(is_clutter, path.parts)):
                            continue
                        target, is_folder = folder.joinpath(*path.parts), entry.filename.endswith(("/", "\\"))
                        (target if is_folder else target.parent).mkdir(parents=True, exist_ok=True)
                        if is_folder:
                            continue
                        if ending(path.name) not in (*ENDINGS, *TABLE_ENDINGS):
                            target.touch()
                            continue
                        with archive.open(entry) as source, target.open("xb") as copy:
                            shutil.copyfileobj(source, copy)
            return destination
    except UnicodeDecodeError as error:
        raise GovizError(
            f"The names in {name} are not in UTF-8, {WRONG_CODE_PAGE}, and a zip does not record which code page they "
            "are in. Unpack it on the computer that made it, and give the folder, or zip that again with UTF-8 names."
        ) from error
    except (BadZipFile, zlib.error, EOFError, RuntimeError, FileExistsError) as error:  # RuntimeError: encrypted
        raise GovizError(f"{name} must be a folder or a readable zip file: {error}") from error


def uploads_folder() -> Path:
    return home() / "uploads"
