"""A view and a figure, as a flag or a call in Python asks for them."""

import math
import time
from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Protocol, cast, runtime_checkable

from msgspec.structs import replace

from goviz import GovizError
from goviz.config.choices import choose
from goviz.figures.overview import steps_by_epoch
from goviz.figures.scene import scene_of
from goviz.geometry.comparison import UNLIKE_IMAGES, on_same_images
from goviz.geometry.naming import titles_of
from goviz.phrases import counted, some
from goviz.protocol.basics import Point, Range, Space, Split
from goviz.protocol.calls import Framing, Pictures, Screen, Shot
from goviz.protocol.scenes import Scene, StageView
from goviz.runs import Run
from goviz.runs.frames import Frame
from goviz.runs.store import named_run

if TYPE_CHECKING:
    from goviz.figures.paper import PaperFigure

SPACES: dict[str, Space] = {
    "plane": "plane",
    "unrolled": "unrolled",
    "3d": "plane",
    "sphere": "sphere",
    "pca": "plane",
    "umap": "umap",
    "angle": "unrolled",
}
VIEWS_BY_DIMENSIONS = {2: ("plane", "unrolled"), 3: ("3d", "sphere", "umap", "angle")}
DEEP_VIEWS = ("pca", "umap", "angle")
SAME_EPOCH = 0.0051  # the timeline shows two decimals


@runtime_checkable
class HasRun(Protocol):
    run: Run


Named = str | PathLike[str] | Run | HasRun  # a run's id or folder, or a recorder


def figure(*runs: Named, **looks: Any) -> "PaperFigure":
    """A Matplotlib figure, with one panel a run. The `looks` are those of `figure_for`."""
    return figure_for(runs_named(runs), **looks)


def figure_for(
    runs: Sequence[Run],
    *,
    epoch: float | None = None,
    zoom: Range | None = None,
    size: Point | None = None,
    titles: str | Sequence[str] = (),
    regions: bool = False,
    forces: str | bool = False,
    **looks: Any,
) -> "PaperFigure":
    """By default of each run's last finished epoch. `size` is in inches, and the other `looks` are `view_for`'s."""
    from goviz.figures.paper import figure_of  # Matplotlib takes half a second to import

    view = view_for(comparable(runs), regions=regions, forces=forces, **looks)
    # An empty one would keep the run's own.
    titles = [title or " " for title in ([titles] if isinstance(titles, str) else titles)]
    if titles and len(titles) != len(runs):
        raise GovizError(f"There must be one title for each run: {len(runs)}, not {len(titles)}.")
    if zoom is not None:
        left, right, bottom, top = zoom = cast(Range, _numbers("zoom", zoom, "left,right,bottom,top"))
        if not (left < right and bottom < top):
            raise GovizError("zoom is left,right,bottom,top, with left below right and bottom below top.")
        view = replace(view, zoom={f"{view.space}.all": zoom})
    frames = [_frame_at(run, epoch) for run in runs]
    scenes = [_settled_scene(run, frame, view) for run, frame in zip(runs, frames, strict=True)]
    if view.term != "off" and not any(scene.arrows for scene in scenes):
        raise GovizError(_why_no_arrows(frames[0], view))
    if regions and not any(scene.regions for scene in scenes):
        raise GovizError("Only 2-D features under one of goviz's losses have regions.")
    if view.focus is not None and not any(scene.focus for scene in scenes):
        raise GovizError(f"There is no point {view.focus} in that picture.")
    panels = [
        Framing(Shot(run.id, scene.step, None), zoom or scene.axes.range, 1, [], 0)
        for run, scene in zip(runs, scenes, strict=True)
    ]
    own_titles = titles_of(runs, [run.config_of(frame) for run, frame in zip(runs, frames, strict=True)])
    inches = None if size is None else cast(Point, _numbers("size", size, "width,height"))
    return figure_of(runs, Pictures([*scenes], own_titles), Screen(view, panels, inches, titles))


def view_for(
    runs: Sequence[Run],
    *,
    view: str = "",
    split: str = "",
    regions: bool = True,
    forces: str | bool = True,
    mistakes: bool = False,
    pin: int | None = None,
    turn: Point | None = None,
) -> StageView:
    """`forces` is whether to draw them, or the name of one term. By default, the view and the split have them."""
    dimensions, status = runs[0].first_config.feature_dim, runs[0].stored_status()
    offered = VIEWS_BY_DIMENSIONS.get(dimensions, DEEP_VIEWS)
    has_forces = forces not in (False, "off") and status.training_points != "none"
    view = choose(
        f"The view of {dimensions}-D features",
        view or ("angle" if has_forces and dimensions > 3 else offered[0]),
        offered,
    )
    splits = ("test",) if status.training_points == "none" else ("test", "train")
    split = choose(
        "The split", split or ("train" if has_forces and status.training_points == "batches" else "test"), splits
    )
    chosen = StageView(SPACES[view], split=cast(Split, split), regions=regions, mistakes=mistakes, focus=pin)
    if turn is not None:
        chosen = replace(chosen, turn=_numbers("turn", turn, "azimuth,elevation"))
    if isinstance(forces, bool) or forces in ("all", "off"):
        return replace(chosen, term="off" if forces in (False, "off") else "all")
    terms = runs[0].frame().terms
    return replace(chosen, term=terms.index(choose("forces", forces, terms, otherwise="all")))


def runs_named(given: Sequence[Named]) -> list[Run]:
    return [
        each if isinstance(each, Run) else each.run if isinstance(each, HasRun) else named_run(str(each))
        for each in given
    ]


def comparable(runs: Sequence[Run]) -> Sequence[Run]:
    if not runs:
        raise GovizError("Give at least one run: its id, its folder, or its recorder.")
    if len(on_same_images(runs)) < len(runs):
        raise GovizError(UNLIKE_IMAGES)
    return runs


def _frame_at(run: Run, epoch: float | None) -> Frame:
    if epoch is None:
        return run.last_epoch_frame() if run.status().epochs_done else run.frame()
    kept = steps_by_epoch(run)
    closest = min(kept, key=lambda each: abs(each - epoch), default=math.inf)
    if not abs(closest - epoch) <= SAME_EPOCH:
        epochs = some(list(dict.fromkeys(f"{round(each, 2):g}" for each in kept)), 20)
        raise GovizError(f"Run {run.id} has no picture of epoch {epoch:g}. It has {epochs or 'none yet'}.")
    return run.frame(kept[closest])


def _settled_scene(run: Run, frame: Frame, view: StageView) -> Scene:
    while (scene := scene_of(run, frame, view)).pending:  # another process is computing UMAP
        time.sleep(0.5)
    return scene


def _why_no_arrows(frame: Frame, view: StageView) -> str:
    if frame.points(view.split).has_forces:
        return "This view has no arrows. A projection cannot show forces, and nor can an older run above 2-D."
    if frame.train.has_forces:
        return "Only the training batches have forces: choose the split train."
    return "That run has no forces."


def _numbers(name: str, given: Sequence[Any], meaning: str) -> tuple[float, ...]:
    """A flag's have commas between them."""
    try:
        numbers = tuple(map(float, given.replace("x", ",").split(",") if isinstance(given, str) else given))
    except (TypeError, ValueError):
        numbers = ()
    if len(numbers) != (count := meaning.count(",") + 1) or not all(map(math.isfinite, numbers)):
        raise GovizError(f"{name} must be {counted(count, 'number')}, {meaning}; not {str(given)[:60]!r}.")
    return numbers
