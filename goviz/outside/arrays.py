"""Arrays in a user's .npy and .npz files. Their shapes are known before they are read, and nothing is unpickled."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy

from goviz import GovizError
from goviz.phrases import some

ENDINGS = (".npy", ".npz")


class Stored(NamedTuple):
    path: Path
    key: str  # within an .npz
    shape: tuple[int, ...]
    dtype: np.dtype

    def __str__(self) -> str:
        return f"{self.key!r} in {self.path}" if self.key else str(self.path)

    def read(self) -> np.ndarray:
        if self.dtype.hasobject:
            raise GovizError(
                f"{self} holds Python objects, which only unpickling can read, and that could run code. "
                "Save an array of numbers, or of text with .astype(str)."
            )
        with _reading(self.path):
            if not self.key:
                return np.load(self.path, mmap_mode="r", allow_pickle=False)
            with np.load(self.path, allow_pickle=False) as arrays:
                return arrays[self.key]


def arrays_in(path: Path) -> list[Stored]:
    if not path.is_file():
        raise GovizError(f"There is no file {path}.")
    if path.suffix.lower() not in ENDINGS:
        raise GovizError(f"{path} is not .npy or .npz. Save the array with numpy.save.")
    with _reading(path):
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                return [Stored(path, "", *_header(file))]
        with ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            return [Stored(path, name.removesuffix(".npy"), *_header(archive.open(name))) for name in names]


def named(arrays: Sequence[Stored], names: Sequence[str]) -> Stored | None:
    """The one with the first of these names, in any case."""
    by_name = {each.key.casefold(): each for each in arrays}
    return next((by_name[name] for name in names if name in by_name), None)


def the_one(path: Path, names: Sequence[str]) -> Stored:
    """A file's only array, or else the one that has one of these names."""
    arrays = arrays_in(path)
    if found := arrays[0] if len(arrays) == 1 else named(arrays, names):
        return found
    listed = some([f"{each.key} {each.shape}" for each in arrays], 10) or "no arrays"
    raise GovizError(f"{path} has {listed}. Call the one with the {names[0]} {' or '.join(names)}.")


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    return shape, dtype


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, BadZipFile, TokenError, zlib.error) as error:
        raise GovizError(f"{path} is cut short, or is not what NumPy saves: {error}") from error
