"""A lesson, as the app and the site both hand it to the browser."""

from goviz.protocol.basics import Message, Point, Settings
from goviz.protocol.calls import LossCard
from goviz.protocol.scenes import Slider, StageView
from goviz.protocol.stored import StoredRun
from goviz.protocol.widgets import ChartOptions, StageOptions


class Cell(Message, frozen=True):
    values: list[float]  # of the sliders
    runs: list[str]
    titles: list[str]


class LessonStage(Message, frozen=True):
    options: StageOptions
    then: StageView  # once the first prediction has been made
    sliders: list[Slider]
    cells: list[Cell]  # the first is where they start


class SandboxSetup(Message, frozen=True):
    x: Point
    w: Point
    alpha: float
    lam: float


class SandboxOptions(Message, frozen=True):
    start: SandboxSetup
    sliders: list[Slider]
    force_colors: dict[str, str]
    cap: float  # on a gradient's length, as in training


class FormulaOptions(Message, frozen=True):
    card: LossCard
    settings: Settings  # where the picture has no such loss


class Passage(Message, frozen=True):
    """One image's way through a network."""

    id: int  # among the test images
    label: str
    png: bytes
    layers: list[tuple[bytes, str]]  # a PNG of its maps, and their size
    at: Point


class Widgets(Message, frozen=True):
    """Each has an element in the lesson's HTML. Those of one kind are in its order."""

    stage: list[LessonStage] = []
    sandbox: list[SandboxOptions] = []
    formula: list[FormulaOptions] = []
    chart: list[ChartOptions] = []
    layers: list[list[Passage]] = []


class LessonOptions(Message, frozen=True):
    html: str
    widgets: Widgets


class SitePage(Message, frozen=True):
    widgets: Widgets
    runs: dict[str, StoredRun]
