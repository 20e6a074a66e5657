"""Read all of a folder's images once: into one array, or only far enough to stream them later."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from goviz.datasets.decoding import (
    Levels,
    UnreadableImage,
    as_bytes,
    is_deep,
    levels_of,
    opened,
    read_square,
    shared_levels,
)
from goviz.phrases import some
from goviz.progress import Bar

SMALLEST_SIZE, LARGEST_OWN_SIZE = 16, 64  # when `image_size` is left to the images
SAMPLED = 100
CHUNK = 50
THREADED_FROM_BYTES = 20_000  # threads pay only where decoding, which releases the GIL, outweighs the Python around it
MOST_THREADS = 8  # each may hold a whole photo


def usual_size(paths: Sequence[str]) -> int:
    """`paths` are in no meaningful order, so the first are a fair sample."""
    sides = []
    for path in paths[:SAMPLED]:
        with suppress(UnreadableImage), opened(path) as image:  # reading them all will name it
            sides.append(min(image.size))
    return int(np.clip(np.median(sides or [0]), SMALLEST_SIZE, LARGEST_OWN_SIZE))


def load_all(paths: Sequence[str], size: int) -> tuple[np.ndarray, Levels]:
    """(N, size, size, channels) bytes, with one channel if no image has colour; and the deep images' levels."""
    images = np.zeros((len(paths), size, size, 3), np.uint8)
    deep: dict[int, np.ndarray] = {}
    in_colour = False

    def load(row: int) -> None:
        nonlocal in_colour
        square = read_square(paths[row], size)
        if square.dtype != np.uint8:
            deep[row] = square
            return
        images[row] = square
        if not in_colour and square.shape[-1] == 3 and np.ptp(square, axis=-1).any():
            in_colour = True

    for_each_file(paths, load)
    levels = shared_levels(map(levels_of, deep.values()))
    for row, square in deep.items():
        images[row] = as_bytes(square, levels)
    return images if in_colour else np.ascontiguousarray(images[..., :1]), levels


def check_all(paths: Sequence[str], size: int) -> Levels:
    """Opens each file's header, and decodes only the deep images, for their levels."""
    found = []

    def check(row: int) -> None:
        with opened(paths[row]) as image:
            deep = is_deep(image)
        if deep:
            found.append(levels_of(read_square(paths[row], size)))

    for_each_file(paths, check)
    return shared_levels(found)


def for_each_file(paths: Sequence[str], read: Callable[[int], None]) -> None:
    failures = []

    def read_chunk(start: int) -> int:
        for row in (rows := range(start, min(start + CHUNK, len(paths)))):
            try:
                read(row)
            except UnreadableImage:
                failures.append(paths[row])
        return len(rows)

    usual_bytes = np.median([Path(path).stat().st_size for path in paths[:SAMPLED]])
    threads = min(os.cpu_count() or 1, MOST_THREADS) if usual_bytes > THREADED_FROM_BYTES else 1
    bar = Bar(desc="Reading images", total=len(paths), unit=" images", delay=1)
    with ThreadPoolExecutor(threads) as pool, bar:
        for count in pool.map(read_chunk, range(0, len(paths), CHUNK)):
            bar.update(count)
    if failures:
        raise UnreadableImage(f"These files cannot be read as images; mend or remove them: {some(sorted(failures))}.")
