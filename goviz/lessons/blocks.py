"""The fenced blocks of a lesson. Each is TOML, and docs/lessons.md lists their settings."""

import itertools
import tomllib
from typing import Annotated, Any, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from goviz import GovizError
from goviz.config import Config, parse_config
from goviz.config.choices import choose
from goviz.config.hyperparameters import Hyperparameter
from goviz.config.schema import HYPERPARAMETERS
from goviz.datasets.other_images import DOWNLOADED, SHIPPED
from goviz.figures.asking import comparable
from goviz.figures.formula import loss_card, slider_of
from goviz.figures.palette import FORCE_COLORS
from goviz.geometry.naming import titles_of
from goviz.geometry.rejection import SCORES
from goviz.lessons import charts
from goviz.lessons.catalog import PASSAGES_FILE, varied
from goviz.lessons.quoting import measure_named
from goviz.protocol.basics import Space
from goviz.protocol.lessons import Cell, FormulaOptions, LessonStage, Passage, SandboxOptions, SandboxSetup
from goviz.protocol.scenes import Slider, StageView
from goviz.protocol.widgets import ChartOptions, StageOptions
from goviz.runs import Run
from goviz.runs.files import read_bytes
from goviz.runs.store import named_run

Names = Annotated[list[str], Meta(min_length=1, max_length=16)]
VIEW_CHOICES = {"space": get_args(Space), "score": (*SCORES, "off"), "unknown": tuple(SHIPPED | DOWNLOADED)}
WORDS = Hyperparameter("The words' share of the width", (0.15, 0.7))
Kind = TypeVar("Kind", bound="Block")


class Block(Struct, forbid_unknown_fields=True):
    @classmethod
    def read(cls: type[Kind], toml: str) -> Kind:
        try:
            given = tomllib.loads(toml)
            for name in given:
                choose("A setting", name, cls.__struct_fields__, otherwise="" if cls.__struct_fields__ else "nothing")
            return msgspec.convert(given, cls)
        except tomllib.TOMLDecodeError as error:
            raise GovizError(
                f'{error}. Write each setting as name = value, with text in plain quotes: "go".'
            ) from error
        except msgspec.ValidationError as error:
            raise GovizError(f"{error}.") from error


class Predict(Block):
    question: str
    choices: Names


class Table(Block):
    runs: Names
    measures: Names
    titles: list[str] = []

    def __post_init__(self) -> None:
        self.measures = list(map(measure_named, self.measures))
        self.titles = _titles(list(map(named_run, self.runs)), self.titles)


class Stage(Block):
    runs: Names
    titles: list[str] = []
    bare: bool = False
    play: bool = False
    columns: Annotated[int, Meta(ge=0, le=16)] = 0
    words: float = 0.28
    view: dict[str, Any] = {}
    then: dict[str, Any] = {}
    sliders: dict[str, Annotated[list[float], Meta(min_length=2, max_length=16)]] = {}

    def widget(self) -> LessonStage:
        WORDS.parse("words", self.words)
        runs = list(comparable(list(map(named_run, self.runs))))
        for run in runs:
            run.last_epoch_frame()
        defaults = {"term": "off" if len(runs) > 1 else "all"}
        view, then = _view(defaults | self.view), _view(defaults | self.view | self.then)
        sliders = [_slider(runs[0].first_config, name, stops) for name, stops in self.sliders.items()]
        start = [runs[0].first_config[slider.name] for slider in sliders]
        grid = sorted(itertools.product(*(each.stops for each in sliders)), key=lambda values: list(values) != start)
        cells = self._cells(runs, sliders, grid)
        first = cells[0]
        options = StageOptions(first.runs, view, FORCE_COLORS, {}, "100%", "lesson", self.bare, self.play, first.titles)
        return LessonStage(replace(options, columns=self.columns), then, sliders, cells)

    def _cells(self, runs: list[Run], sliders: list[Slider], grid: list[tuple[float, ...]]) -> list[Cell]:
        if not sliders:
            return [Cell([], [run.id for run in runs], _titles(runs, self.titles))]
        cases = [{slider.name: value for slider, value in zip(sliders, values, strict=True)} for values in grid]
        names = _titles(runs, self.titles or [run.first_config.card.title for run in runs])
        cells = []
        for case, *found in zip(cases, *(varied(run, cases) for run in runs), strict=True):
            described = ", ".join(f"{slider.label} = {case[slider.name]:g}" for slider in sliders)
            if None in found:
                raise GovizError(f"There is no run like {runs[found.index(None)].id} with {described}. Train it first.")
            cells.append(Cell([*case.values()], [run.id for run in found], [f"{name}, {described}" for name in names]))
        return cells


class Sandbox(Block):
    def widget(self) -> SandboxOptions:
        config = parse_config({"loss": "go"})
        start = SandboxSetup(x=(-0.7, 0.5), w=(1.3, 1.0), alpha=config["alpha"], lam=config["lam"])
        sliders = [slider_of(name, config.tunable[name]) for name in ("alpha", "lam")]
        return SandboxOptions(start, sliders, FORCE_COLORS, config.grad_cap)


class Formula(Block):
    loss: str

    def widget(self) -> FormulaOptions:
        config = parse_config({"loss": self.loss})
        return FormulaOptions(loss_card(config), config.live_settings)


class Chart(Block):
    runs: Names
    measure: str
    against: str

    def widget(self) -> ChartOptions:
        runs = list(map(named_run, self.runs))
        return ChartOptions("9.5rem", charts.against_a_setting(runs, measure_named(self.measure), self.against))


class Gradients(Block):
    run: str

    def widget(self) -> ChartOptions:
        return ChartOptions("13rem", charts.gradient_against_radius(named_run(self.run)))


class Layers(Block):
    def widget(self) -> list[Passage]:
        return msgspec.json.decode(read_bytes(PASSAGES_FILE), type=list[Passage])


def _titles(runs: list[Run], given: list[str]) -> list[str]:
    if given and len(given) != len(runs):
        raise GovizError(f"There must be one title for each run: {len(runs)}, not {len(given)}.")
    return [title.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}") for title in given or titles_of(runs)]


def _view(given: dict[str, Any]) -> StageView:
    given = {choose("A view's setting", name, StageView.__struct_fields__): value for name, value in given.items()}
    for name in given.keys() & VIEW_CHOICES.keys():
        given[name] = choose(name, given[name], VIEW_CHOICES[name])
    try:
        return msgspec.convert(given, StageView)
    except msgspec.ValidationError as error:
        raise GovizError(f"Its view is wrong: {error}.") from error


def _slider(config: Config, given: str, stops: list[float]) -> Slider:
    described = config.card.hyperparameters | HYPERPARAMETERS
    name = choose("A slider", given, described)
    return replace(slider_of(name, described[name]), stops=tuple(sorted(set(stops))), auto=False, stepped=True)
