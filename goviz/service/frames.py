"""The frames that a page asks for, with the unknown images that its view chooses."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from goviz import GovizError
from goviz.datasets.decoding import UnreadableImage
from goviz.datasets.other_images import OtherImages, other_images
from goviz.datasets.preprocessing import Preprocessing, preprocessing_of
from goviz.geometry.side_process import INFERENCE
from goviz.runs import Run, State
from goviz.runs.frames import Frame, kept_with_frame
from goviz.runs.watching import mark_probed
from goviz.runs.weights import Weights, weights_for

LARGE_BYTES = 4_000_000  # of a frame's file
MOST_PANELS = 16
NO_UNKNOWNS = "none"
LIVE_UNKNOWNS = 125  # as many as a live frame has of a run's own
LISTING_SECONDS = 5  # for which a folder is not looked through again
_SHOWING = threading.Lock()  # the stage and the table ask for the same at once, and the second can have the first's


def frame_at(run: Run, step: int | None) -> Frame:
    """The same object while its file is the same, so that what follows from it can be kept too."""
    path = run.frame_path(step)
    if path == run.live_path:
        with suppress(GovizError, FileNotFoundError):
            return _read(path, _KEPT_LIVE)
        path = run.frame_path(run.frame_steps()[-1])
    with suppress(FileNotFoundError):  # reading it says so better
        return _read(path, _KEPT)
    return Frame.read(path)


def with_unknowns(run: Run, frame: Frame, step: int | None, unknown: str) -> tuple[Frame, OtherImages | None]:
    """`unknown` is as in a view, and `step` as in a shot."""
    if not unknown:
        return frame, None
    if unknown == NO_UNKNOWNS:
        return _without_unknowns(frame), None
    images = listed_lately(run, unknown)
    most = LIVE_UNKNOWNS if _is_live(run, step) else None
    with _SHOWING:
        shown = _shown(frame, weights_at(run, frame, step), images, most)
    if isinstance(shown, str):
        raise UnreadableImage(shown)
    return shown, images


def as_staged(run: Run, frame: Frame, step: int | None, unknown: str) -> tuple[Frame, OtherImages | None, str]:
    """Unknown images that cannot be shown do not take the rest of the picture with them. The text says why."""
    try:
        return *with_unknowns(run, frame, step, unknown), ""
    except (GovizError, OSError) as error:
        return _without_unknowns(frame), None, str(error)


def _without_unknowns(frame: Frame) -> Frame:
    return replace(frame, sets={"test": frame.test, "train": frame.train})


def listed_lately(run: Run, unknown: str) -> OtherImages:
    return _listed(unknown, preprocessing_of(run), run.stored_status().images, time.monotonic() // LISTING_SECONDS)


def weights_at(run: Run, frame: Frame, step: int | None) -> Weights:
    if is_live := _is_live(run, step):
        with suppress(OSError):
            mark_probed(run)
    return weights_for(run, frame, is_live)


def inferred(function: str, *arguments: object) -> Any:
    """The result of a function in `goviz.inference`, from the process that has torch."""
    return INFERENCE.call(f"goviz.inference.{function}", *arguments)


def _is_live(run: Run, step: int | None) -> bool:
    return step is None and run.stored_status().state is State.RUNNING


def _read(path: Path, kept: Callable[[Path, int], Frame]) -> Frame:
    stored = path.stat()
    return (_KEPT_LARGE if stored.st_size > LARGE_BYTES else kept)(path, stored.st_mtime_ns)


def _version_of(path: Path, _modified: int) -> Frame:
    return Frame.read(path)


# Live frames are kept apart, since ten a second would soon push out the timeline's.
_KEPT, _KEPT_LIVE, _KEPT_LARGE = (lru_cache(most)(_version_of) for most in (4 * MOST_PANELS, MOST_PANELS, 4))


@lru_cache(maxsize=4 * MOST_PANELS)
def _listed(unknown: str, preprocessing: Preprocessing, trained_on: str, _period: float) -> OtherImages:
    return other_images(unknown, preprocessing, trained_on)


@kept_with_frame
def _shown(frame: Frame, weights: Weights, images: OtherImages, most: int | None) -> Frame | str:
    """Or which files cannot be read. That is kept too, or a table would decode the whole folder at every redraw."""
    try:
        return inferred("unknowns:shown_on_the_page", weights, frame, images, most)
    except UnreadableImage as error:
        return str(error)
