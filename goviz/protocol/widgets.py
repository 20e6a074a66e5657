"""What passes between a host and its widgets."""

from goviz.protocol.basics import Message, Role
from goviz.protocol.calls import Figure, Lineup, Pictures
from goviz.protocol.scenes import Overview, StageView, View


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
    columns: int = 0  # by default, as many as suit the window
    accepts: tuple[float, ...] = ()  # the only percentages that a threshold can accept, if they are limited


class ChartOptions(Message, frozen=True):
    height: str
    figure: Figure | None = None  # a finished one
    kind: str = ""  # or the kind of one that follows the stage
    of_all_runs: bool = False  # rather than of the steered one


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
