"""What a page without Python has in place of the service's answers. `web/stored.js` names the files."""

from goviz.protocol.basics import Floats, Message
from goviz.protocol.scenes import Arrows, Overview, Scene, Shape, Threshold
from goviz.protocol.widgets import StageOptions


class Sprites(Message, frozen=True):
    """Images side by side, in as many square sheets as they fill."""

    folder: str
    ids: list[int]  # of the images in turn, where only a sample of them is there
    columns: int
    width: int
    height: int


class StoredRun(Message, frozen=True):
    overview: Overview
    class_names: list[str]
    sprites: dict[str, Sprites]  # by a split, or as in `Unknowns`
    file_names: dict[str, str]  # likewise, where the list is


class StoredScene(Message, frozen=True):
    scene: Scene
    arrows: dict[str, Arrows | None]  # by `View.term`


class Pins(Message, frozen=True):
    """What each test point of a frame shows when it is pinned."""

    facts: list[tuple[str, Floats, str]]  # as in `Reading`
    forces: list[tuple[str, Floats, Floats]]
    vectors: dict[str, dict[str, Floats]]  # as in `Arrows`, by space and term


class Level(Message, frozen=True):
    accept: float
    threshold: Threshold
    regions: list[Shape]


class Levels(Message, frozen=True):
    """One score's thresholds."""

    aurocs: dict[str, float | None]
    levels: list[Level]


class ExportedPage(Message, frozen=True):
    options: StageOptions
    runs: dict[str, StoredRun]
    files: dict[str, str]  # as data URLs
