"""What is shown."""

from typing import Annotated, Literal

from msgspec import Meta

from goviz.geometry.rejection import Score
from goviz.protocol.basics import (
    Bytes,
    Classes,
    Count,
    Floats,
    Ids,
    ImageId,
    Message,
    Point,
    Range,
    Settings,
    ShapeStyle,
    Space,
    Split,
)
from goviz.runs.status import TrainingPoints


class View(Message, frozen=True):
    """The part of the stage's state that decides what is in a scene."""

    space: Space = "plane"
    turn: Point = (30, 20)  # the azimuth and the elevation of the eye on 3-D features, in degrees
    split: Split = "test"
    term: Count | Literal["all", "off"] = "all"  # whose forces
    focus: ImageId | None = None  # the pinned point
    classes: tuple[Count, ...] = ()  # those in colour
    unknown: str = ""  # other images, by name or path; or "none". By default, the run's own unknown classes.
    score: Score | Literal["off"] = "off"  # by which unknown images are rejected
    accept: Annotated[float, Meta(ge=0, le=1)] = 0.95  # the share of test images that the threshold lets through


class StageView(View, frozen=True):
    """All of it. Each field is a query parameter."""

    regions: bool = True
    mistakes: bool = False
    images: bool = False
    shared: bool = False  # whether the panels have the same axes
    at: float | None = None  # the timeline's epoch; None follows the training
    panel: int = 1  # the one that the controls steer
    probe: bool = False  # whether the pad is out
    zoom: dict[str, Range] = {}  # by space and panel


class Shape(Message, frozen=True):
    style: ShapeStyle
    label: int | None  # its class
    path: Floats  # (M, 2), in which a row of NaN lifts the pen


class Tag(Message, frozen=True):
    label: int
    at: Point  # the outer edge of the class's cluster


class Axes(Message, frozen=True):
    range: Range
    equal: bool  # whether a unit must be as long on both
    titles: tuple[str, str]


class Arrows(Message, frozen=True):
    rows: Ids
    vectors: Floats  # (N, 2, 2): each point's radial and tangential arrow, in shares of the panel's shorter side
    scale: float  # such shares per unit of force


class Place(Message, frozen=True):
    step: int
    at: Point


class Neighbour(Message, frozen=True):
    id: int
    label: str
    distance: str


class Reading(Message, frozen=True):
    """One feature's numbers."""

    facts: list[tuple[str, float, str]]  # a name, its value and its unit
    forces: list[tuple[str, float, float]]  # a term, and its tangential and radial part
    neighbours: list[Neighbour]
    among: int  # training images


class Focus(Message, frozen=True):
    row: int
    reading: Reading
    trail: list[Place]


class Threshold(Message, frozen=True):
    rule: str  # what is accepted
    rejected: Bytes  # by the scene's rows
    accepted: float  # the share of the test images
    let_in: float  # and of the unknown ones
    roc: Floats  # (M, 2): those two shares, unknown first, at every threshold


class Unknowns(Message, frozen=True):
    images: str  # names them, as a split does
    count: int
    aurocs: dict[str, float | None]  # by score; empty while there is no threshold
    threshold: Threshold | None


class Scene(Message, frozen=True):
    """A frame in the coordinates of one view. Whoever draws it knows nothing about losses."""

    step: int
    epoch: float
    settings: Settings
    chosen: dict[str, float]  # the values of those settings that are "auto"
    accuracy: str
    caption: str
    scale: str  # the features' radius, or what they are a projection of
    pending: bool  # whether it stands in for a projection that is being computed
    terms: list[str]  # whose forces it can show
    names: list[str]  # the known classes, then the kinds of unknown image
    known: int
    colors: list[str]
    picked: list[int]
    xy: Floats  # (N, 2)
    ids: Ids  # ascending
    labels: Classes
    predictions: Classes
    axes: Axes
    tags: list[Tag]
    regions: list[Shape]
    shapes: list[Shape]
    behind: Bytes | None  # of 3-D features, by row: whether it is further off than the origin
    arrows: Arrows | None
    focus: Focus | None
    unknowns: Unknowns | None
    note: str = ""  # why it lacks the unknown images or the threshold that the view asks for


class Mark(Message, frozen=True):
    epoch: float
    text: str


class Notice(Message, frozen=True):
    level: Literal["info", "warning", "error"]
    text: str


class Steering(Message, frozen=True):
    """What a run has been told, whether or not it has got there."""

    settings: Settings
    paced: bool
    endless: bool
    forks: bool  # whether tuning it makes a fork
    refusal: str  # why the page cannot steer it


class Overview(Message, frozen=True):
    """What the stage says about a run, apart from its pictures."""

    id: str
    name: str
    state: str  # a `State`, or "recorded"
    active: bool
    step: int
    steps_per_epoch: int
    progress: float
    facts: str
    frames: list[int]  # the timeline's steps
    newest: str  # changes with the newest picture; empty if there is none
    marks: list[Mark]
    dimensions: int
    has_images: bool
    has_network: bool
    drawing_side: int  # in pixels, at which a drawing is handed to its network
    training_points: TrainingPoints
    unknowns: dict[str, str]  # titles of the images that it can be shown, by `View.unknown`
    notices: list[Notice]
    findings: list[str]
    steering: Steering | None = None


class Slider(Message, frozen=True):
    name: str
    label: str
    help: str
    stops: tuple[float, ...]  # evenly spaced along it
    whole: bool
    auto: bool  # whether the loss can move it by itself
    stepped: bool = False  # whether it has no values between its stops


class MathElement(Message, frozen=True):
    """An element of MathML."""

    tag: str
    attributes: dict[str, str]
    text: str
    setting: str  # whose value takes the place of the text
    children: "list[MathElement]"
