"""What the browser asks of the service, and is told."""

from typing import Annotated, Any

from msgspec import Meta

from goviz.datasets.alterations import STEPS, Alteration
from goviz.protocol.basics import Bytes, Count, Floats, ImageId, Message, Point, Range, RunIds
from goviz.protocol.scenes import Arrows, MathElement, Overview, Reading, Scene, Slider, StageView, View
from goviz.runs.permissions import Action
from goviz.runs.status import Judge


class Open(Message, frozen=True):
    runs: list[str]
    fallback: list[str]  # for when none of them can be shown
    latest: bool  # whether the user's latest run comes before the fallback
    racing: bool  # whether the seeds of one entrant may share a panel


class Entrant(Message, frozen=True):
    run: str  # that its panel shows
    seeds: list[str]  # that its sliders steer


class Lineup(Message, frozen=True):
    runs: list[str]
    panels: list[Entrant]
    problems: list[str]


class Shot(Message, frozen=True):
    run: str
    step: Count | None  # on the timeline; None is the newest picture
    arrow_scale: float | None  # to hold on to, so that a slider changes its own term's arrows alone


class Show(Message, frozen=True):
    shots: list[Shot]
    known: list[int]  # places among them whose scenes the stage has
    view: View


class Pictures(Message, frozen=True):
    scenes: list[Scene | None]
    titles: list[str]


class Watch(Message, frozen=True):
    """Answered once the runs' stamp is no longer `after`, or a moment has passed."""

    runs: list[str]
    unseen: list[str]  # further seeds, which have no panel
    after: str
    show: Show  # answered along with any news, which saves a live frame a second trip


class News(Message, frozen=True):
    stamp: str
    overviews: list[Overview]
    pictures: Pictures | None


class Describe(Message, frozen=True):
    run: str
    loss: str


class LossCard(Message, frozen=True):
    title: str
    explanation: str
    formula: MathElement | None
    switched_formulas: dict[str, MathElement | None]  # in its place, while that setting is on
    sliders: list[Slider]


class Steer(Message, frozen=True):
    runs: list[str]
    action: Action
    values: dict[str, float | str]  # for tuning
    drag: str  # the same throughout one drag of a slider
    beside: list[str]  # runs that are on the stage too, which these must not queue behind


class Runs(Message, frozen=True):
    runs: list[str]


class Rename(Message, frozen=True):
    run: str
    name: str


class Plot(Message, frozen=True):
    kind: str
    runs: RunIds
    step: Count | None
    view: View


class Figure(Message, frozen=True):
    """For Plotly."""

    title: str
    data: list[dict[str, Any]]
    layout: dict[str, Any]


class Prepare(Message, frozen=True):
    """A drawing's or a file's picture, or a point's image, to be made into what the run's network takes."""

    run: str
    file: "Upload | None"
    point: "StoredImage | None"


class Upload(Message, frozen=True):
    name: str
    content: bytes


class StoredImage(Message, frozen=True):
    images: str  # a split, or as in `Unknowns`
    id: Count


class Prepared(Message, frozen=True):
    png: bytes


class Probing(Message, frozen=True):
    shots: list[Shot]
    view: View
    png: bytes  # from `prepare`. With none, the networks are only made ready.
    alteration: Alteration
    place: Annotated[int, Meta(ge=0, le=STEPS)]  # how far it is altered
    target: Count | None  # the class to blend into, or to push towards
    other: StoredImage | None  # the very image to blend into
    label: Count | None  # whose forces; by default, its prediction's


class Landing(Message, frozen=True):
    """The probe in one panel."""

    png: bytes  # as altered
    axis: str  # the first one's title, which tells a stand-in's coordinates from UMAP's
    at: Point
    path: Floats  # (M, 2), from the image as it is to its most altered
    prediction: str
    remarks: list[str]  # its probability, and what the threshold does with it
    label: str
    amount: str  # of the alteration
    arrows: Arrows | None
    reading: Reading


class Landings(Message, frozen=True):
    landings: list[Landing | None]
    notes: list[str]  # for each, why there is none; empty if it is on its way
    places: int  # along the alteration's path
    other: StoredImage | None  # that it is blended into


class Framing(Message, frozen=True):
    """How a panel shows its scene."""

    shot: Shot
    range: Range
    aspect: Annotated[float, Meta(ge=0.05, le=20)]  # its width over its height
    pictured: list[Count]  # rows that are drawn as images
    image_side: float  # as a share of the panel's shorter side
    probe: "ProbeOnScreen | None" = None


class ProbeOnScreen(Message, frozen=True):
    png: bytes
    caption: str
    at: Point
    path: list[float]  # as in `Landing`
    arrows: list[float]  # as in `Arrows`


class Screen(Message, frozen=True):
    view: StageView
    panels: list[Framing]
    size: Point | None = None  # of the whole figure, in inches
    titles: list[str] = []  # in place of the panels' own, where not empty


class Export(Message, frozen=True):
    ending: str
    runs: RunIds
    screen: Screen | None


class File(Message, frozen=True):
    name: str
    content: Bytes


class Selection(Message, frozen=True):
    shots: list[Shot]
    view: View
    ids: list[ImageId]


class Images(Message, frozen=True):
    run: str
    images: str  # as in `StoredImage`


class Thumbnail(Message, frozen=True):
    run: str
    image: StoredImage
    sharp: bool  # whether it is the whole photo, rather than the small square that is cached


class FileNames(Message, frozen=True):
    names: list[str]  # by id; empty if the images did not come from files


class Row(Message, frozen=True):
    id: str
    name: str
    state: str
    epochs: int
    accuracy: float | None
    balanced: float | None
    megabytes: float
    loss: str = ""
    dataset: str = ""
    settings: str = ""
    origin: str = ""
    is_outside: bool = False
    judge: Judge = "classifier"
    message: str = ""


class Listing(Message, frozen=True):
    rows: list[Row]
    disk: str


class Nothing(Message, frozen=True):
    pass


# By name, each call's request and reply.
CALLS: dict[str, tuple[type[Message], type[Message]]] = {
    "open": (Open, Lineup),
    "watch": (Watch, News),
    "show": (Show, Pictures),
    "describe": (Describe, LossCard),
    "plot": (Plot, Figure),
    "prepare": (Prepare, Prepared),
    "probe": (Probing, Landings),
    "export": (Export, File),
    "selection": (Selection, File),
    "files": (Images, FileNames),
    "image": (Thumbnail, Prepared),  # for a host that has no HTTP
    "list": (Nothing, Listing),
    "steer": (Steer, Runs),  # the runs that took the command, with a fork in place of any that must stay as it is
    "make_way": (Runs, Nothing),
    "rename": (Rename, Nothing),
    "delete": (Runs, Nothing),
}


class Call(Message, frozen=True):
    id: int
    name: str
    request: dict[str, Any]


class Answer(Message, frozen=True):
    id: int
    reply: Any = None
    error: str = ""
