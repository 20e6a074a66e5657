"""Saved embeddings as a run, with one frame an epoch."""

import math
import posixpath
import re
import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from goviz import GovizError
from goviz.config import Config
from goviz.config.cards import Card
from goviz.config.defaults import IMPORTED
from goviz.datasets import Split
from goviz.geometry.decomposition import radii
from goviz.geometry.measures import measure_test_alone
from goviz.outside import MOST_CLASSES, MOST_DIMENSIONS
from goviz.outside.arrays import ENDINGS, Stored, arrays_in, named, the_one
from goviz.outside.images import AT_A_TIME, stored_identity, thumbnails_of
from goviz.outside.points import ANGLES, JUDGING, frame_of, judge_without_classifier, judged
from goviz.phrases import by_its_numbers, counted, encodable, some
from goviz.progress import Bar
from goviz.runs import Run, State
from goviz.runs.store import LONGEST_NAME, checked_name, create_run
from goviz.runs.writer import RunWriter

MOST_POINTS, MOST_NUMBERS, MOST_EPOCHS = 500_000, 2**27, 1000  # the first two are of one epoch
MOST_IMAGE_BYTES = 4_000_000_000
LARGEST_RADIUS = 1e18  # whose square still fits in float32
FEATURES = ("features", "embeddings", "embedding", "feats", "x", "z", "arr_0")
LABELS = ("labels", "label", "targets", "y", "arr_1")
IMAGES, CLASS_NAMES, FILES = ("images", "imgs"), ("class_names", "classes"), ("files", "paths")


def import_embeddings(paths: Sequence[Path], labels: Path | None, images: Path | None, name: str) -> Run:
    """Everything that the files' headers can show is refused before any is read."""
    sources = [_squeezed(the_one(file, FEATURES)) for file in _files(paths, besides=[labels, images])]
    count, dimensions = _shared_shape(sources)
    epochs = sum(math.prod(each.shape[:-2]) for each in sources)
    if not 0 < epochs <= MOST_EPOCHS:
        raise GovizError(f"These are {epochs:,} epochs, and goviz takes from 1 to {MOST_EPOCHS:,}.")
    beside = [each for path in filter(None, [labels, sources[0].path]) for each in arrays_in(path)]
    if not (of_labels := the_one(labels, LABELS) if labels else named(beside, LABELS)):
        raise GovizError(f"{sources[0].path} has no labels. Name their file with --labels, or put labels in the .npz.")
    of_images = the_one(images, IMAGES) if images else named(beside, IMAGES)
    given = _column(of_labels, count)
    for source in sources[1:] if not labels else ():
        if (own := named(arrays_in(source.path), LABELS)) and not np.array_equal(_column(own, count), given):
            raise GovizError(
                f"{own} differ from the first file's. Every epoch must have the same points, in one order."
            )
    classes, class_names = _classes(of_labels, given, named(beside, CLASS_NAMES))
    files = _column(of_files, count).astype(str).tolist() if (of_files := named(beside, FILES)) else []
    pixels = _thumbnails(of_images, count) if of_images else np.zeros((count, 0, 0, 1), np.uint8)

    place = paths[0].stem if len(paths) == 1 else paths[0].resolve().parent.name
    title = checked_name(name or encodable(place)[:LONGEST_NAME].strip() or IMPORTED)
    key = stored_identity(class_names, Split(pixels, classes, sampled=np.arange(count)))
    run = create_run(Config.outside(IMPORTED, Card.named(title), dimensions, epochs), images=key)
    found = f"Found {counted(epochs, 'epoch')} of {count:,} points in {dimensions:,} dimensions"
    found += f", and {len(class_names):,} classes: {some(class_names, 10)}."
    order = [f"In order: {some([encodable(each.path.name) for each in sources], 12)}."] if len(sources) > 1 else []
    try:
        with RunWriter(run) as writer:
            if any(files):
                writer.write_file_names({"test": _without_their_root(files)})
            _write(writer, sources, classes, class_names, [found, *order])
    except BaseException:
        shutil.rmtree(run.path, ignore_errors=True)
        raise
    return run


def _write(writer: RunWriter, sources: list[Stored], labels: np.ndarray, names: list[str], findings: list[str]) -> None:
    config = writer.run.first_config
    judge = judge_without_classifier(len(labels), config.feature_dim)
    note = f"{JUDGING[judge]} {ANGLES}"
    writer.report(
        state=State.RUNNING, class_names=names, judge=judge, training_points="none", note=note, findings=findings
    )
    with Bar(desc="Importing", total=config.epochs, unit=" epochs", delay=2) as bar:
        for epoch, features in enumerate(_epochs(sources), 1):
            predictions = judged(features, labels, len(names), judge)
            writer.keep(frame := frame_of(epoch, np.arange(len(labels)), features, labels, predictions, len(names)))
            writer.add_epoch(frame, partial(measure_test_alone, judge=judge))
            writer.report(step=epoch)
            bar.update()
    writer.report(state=State.FINISHED)


def _files(paths: Sequence[Path], besides: Sequence[Path | None]) -> list[Path]:
    """By their names' numbers, so that epoch 10 follows epoch 9, as it does not in a shell's list."""
    files = []
    for path in paths:
        inside = [each for each in path.glob("[!.]*") if each.suffix.lower() in ENDINGS] if path.is_dir() else [path]
        if not inside:
            raise GovizError(f"{path} has no .npy or .npz files.")
        files += inside
    others = {path.resolve() for path in besides if path}
    files = [file for file in files if file.resolve() not in others] or files
    return sorted(files, key=lambda file: by_its_numbers(str(file)))


def _squeezed(source: Stored) -> Stored:
    """As a pooling layer gives them."""
    return source._replace(shape=source.shape[:2]) if source.shape[2:] == (1, 1) else source


def _shared_shape(sources: list[Stored]) -> tuple[int, int]:
    for source in sources:
        if source.dtype.hasobject:
            source.read()  # refuses
        if len(source.shape) not in (2, 3) or source.dtype.kind not in "fiub":
            raise GovizError(
                f"{source} has {source.dtype} of shape {source.shape}. Embeddings are numbers of shape (points, "
                "dimensions), or (epochs, points, dimensions)."
                + " Labels go after --labels."
                * (len(source.shape) == 1)
            )
        if source.shape[-2:] != sources[0].shape[-2:]:
            raise GovizError(f"{source} has shape {source.shape}, but {sources[0]} has {sources[0].shape}.")
    count, dimensions = sources[0].shape[-2:]
    if not (2 <= count <= MOST_POINTS and 2 <= dimensions <= MOST_DIMENSIONS and count * dimensions <= MOST_NUMBERS):
        raise GovizError(
            f"{sources[0]} has {counted(count, 'point')} in {counted(dimensions, 'dimension')}. goviz takes 2 to "
            f"{MOST_POINTS:,} points, in 2 to {MOST_DIMENSIONS:,} dimensions, and {MOST_NUMBERS:,} numbers an epoch."
        )
    return count, dimensions


def _column(stored: Stored, count: int) -> np.ndarray:
    if stored.shape not in ((count,), (count, 1)):
        hint = (
            " If they are one-hot, save their argmax(1)." if len(stored.shape) == 2 and stored.shape[0] == count else ""
        )
        raise GovizError(
            f"{stored} has shape {stored.shape}, and must have one entry for each of the {count:,} points.{hint}"
        )
    return _as_text(stored.read()).ravel()


def _as_text(array: np.ndarray) -> np.ndarray:
    """If it is of bytes, as h5py's names are."""
    return np.strings.decode(array, errors="replace") if array.dtype.kind == "S" else array


def _classes(source: Stored, labels: np.ndarray, of_names: Stored | None) -> tuple[np.ndarray, list[str]]:
    """Each point's place among the names."""
    if labels.dtype.kind == "f":
        if len(rows := np.flatnonzero(~np.isfinite(labels) | (labels != np.round(labels)))):
            raise GovizError(f"Row {rows[0]:,} of {source} is {labels[rows[0]]:g}. A label is a whole number, or text.")
        labels = labels.astype(np.int64)
    if labels.dtype.kind not in "iubU":
        raise GovizError(f"{source} has {labels.dtype}. A label is a whole number, or text.")
    values, places = np.unique(labels, return_inverse=True)
    if not 2 <= len(values) <= MOST_CLASSES:
        raise GovizError(f"{source} has {len(values):,} different labels, and goviz takes 2 to {MOST_CLASSES:,}.")
    if of_names and values.dtype.kind != "U":
        names = _as_text(of_names.read()).ravel()
        if len(nameless := values[(values < 0) | (values >= len(names))]):
            raise GovizError(f"{source} has the label {nameless[0]}, but {of_names} names only 0 to {len(names) - 1}.")
        values = names[values.astype(int)]
    return places, [encodable(str(value)) for value in values]


def _thumbnails(stored: Stored, count: int) -> np.ndarray:
    shape = stored.shape
    has_channels = len(shape) == 4 and {shape[1], shape[3]} & {1, 3, 4}
    if not (len(shape) == 3 or has_channels) or shape[0] != count or 0 in shape or stored.dtype.kind not in "fiubO":
        raise GovizError(
            f"{stored} has {stored.dtype} of shape {shape}. Images are ({count}, height, width), or have 1, 3 or 4 "
            "channels before or after those two."
        )
    if math.prod(shape) * stored.dtype.itemsize > MOST_IMAGE_BYTES:
        raise GovizError(f"{stored} is over {MOST_IMAGE_BYTES / 1e9:g} GB. Save the images smaller, as uint8.")
    images = stored.read()
    images = images[..., None] if len(shape) == 3 else images if shape[3] in (1, 3, 4) else np.moveaxis(images, 1, 3)
    return thumbnails_of(np.split(images, range(AT_A_TIME, count, AT_A_TIME)))


def _without_their_root(files: list[str]) -> list[str]:
    """No export may hold a path of this machine."""
    paths = [file.replace("\\", "/") for file in files]
    if not any(re.match(r"/|\w:/", path) for path in paths):
        return paths
    root = posixpath.commonpath([f"/{posixpath.dirname(path)}" for path in paths])
    return [posixpath.relpath(f"/{path}", root) for path in paths]


def _epochs(sources: list[Stored]) -> Iterator[np.ndarray]:
    for source in sources:
        for features in source.read().reshape(-1, *source.shape[-2:]):
            with np.errstate(over="ignore"):
                features = np.ascontiguousarray(features, np.float32)
            if len(rows := np.flatnonzero(~(radii(features) < LARGEST_RADIUS))):
                raise GovizError(
                    f"{source} is not finite, or is huge, in {counted(len(rows), 'row')}: first row {rows[0]:,}."
                )
            yield features
