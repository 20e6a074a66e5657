"""What passes between a host and its widgets."""

from goviz.protocol.basics import Message, Role
from goviz.protocol.calls import Figure, Lineup, Pictures, Sandbox
from goviz.protocol.scenes import Overview, Slider, StageView, View


class StageOptions(Message, frozen=True):
    runs: list[str]  # shown unless the address names others
    view: StageView  # likewise
    force_colors: dict[str, str]
    formats: dict[str, str]  # of exports, by ending
    height: str
    role: Role
    bare: bool = False  # only the panels
    autoplay: bool = False
    titles: list[str] = []


class ChartOptions(Message, frozen=True):
    height: str
    figure: Figure | None = None  # a finished one
    kind: str = ""  # or the kind of one that follows the stage
    of_all_runs: bool = False  # rather than of the steered one


class SandboxOptions(Message, frozen=True):
    start: Sandbox
    edge: float
    sliders: list[Slider]
    force_colors: dict[str, str]


class RunsOptions(Message, frozen=True):
    formats: dict[str, str]


class ModelOptions(Message, frozen=True):
    run: str
    label: str


class Forms(Message, frozen=True):
    """The host's forms own these query parameters."""

    parameters: dict[str, list[str]]
    opened: list[str]  # the runs that a form last put on the stage
    panel: int  # the one of them to steer
    opening: str  # new each time that one does


class Shown(Message, frozen=True):
    """What the stage tells the forms."""

    runs: list[str]
    steered: str
    step: int | None  # of the steered run's picture, if that is in its past
    unknown: str  # as in `View`


class Bulletin(Message, frozen=True):
    """What a notebook's stage is told unasked, since a kernel that is training may answer no call."""

    stamp: str
    lineup: Lineup
    overviews: list[Overview]
    view: View
    pictures: Pictures  # the newest, of those runs that have any


class SpriteSheet(Message, frozen=True):
    url: str
    starts: dict[str, int]  # where each split's images begin
    test_ids: list[int]  # of the test images in turn, where only a sample of them is there
    columns: int
    width: int
    height: int


class ExportedPage(Message, frozen=True):
    options: StageOptions
    overviews: list[Overview]
    scenes: dict[str, dict[int, str]]  # by run and step, as data URLs
    sheet: SpriteSheet | None
    files: dict[str, list[str]]  # by split
