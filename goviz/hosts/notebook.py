"""The stage in a notebook's cell. Its calls go over the kernel's own channel, so it needs no port."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import msgspec

from goviz import GovizError
from goviz.figures.asking import Named, comparable, runs_named, view_for
from goviz.figures.exports import FORMATS
from goviz.figures.overview import overviews
from goviz.figures.palette import FORCE_COLORS
from goviz.paths import RECORDED, WEB, home
from goviz.protocol.basics import pack
from goviz.protocol.calls import Call, Entrant, Lineup, Selection, Shot, Show
from goviz.protocol.scenes import StageView, View
from goviz.protocol.widgets import Bulletin, StageOptions
from goviz.runs import Run
from goviz.runs.watching import Pin, mark_watched
from goviz.service import calls, drawing
from goviz.service.frames import MOST_PANELS

try:
    import anywidget
    import pandas
    import traitlets
    from IPython import get_ipython
    from IPython.display import display
except ImportError as error:
    raise GovizError('goviz.show needs the notebook extra: pip install ".[notebook]" in the checkout.') from error

SECONDS_BETWEEN_LOOKS, SECONDS_AT_REST = 0.1, 1
SMALLEST_HEIGHT = 320
_ANSWERING = ThreadPoolExecutor(4)


class Stage(anywidget.AnyWidget):
    _esm = (WEB / "bundle.js").read_text("utf-8")
    _css = (WEB / "stage.css").read_text("utf-8")
    _modules = traitlets.Dict({path.name: path.read_text("utf-8") for path in WEB.glob("*.js")}).tag(sync=True)
    _options = traitlets.Dict().tag(sync=True)
    _bulletin = traitlets.Bytes().tag(sync=True)
    _chosen = traitlets.Dict().tag(sync=True)  # a `Selection`
    shown_in: int | None = None  # the number of the cell in which `show` put it

    def __init__(self, runs: list[Run], view: StageView, height: int) -> None:
        options = StageOptions([run.id for run in runs], view, FORCE_COLORS, FORMATS, f"{height}px", "notebook")
        super().__init__(_options=msgspec.to_builtins(options))
        self._runs, self._told, self._closing = runs, "", threading.Event()
        self._view = View(**{name: getattr(view, name) for name in View.__struct_fields__})
        self._tell()
        self.on_msg(self._hear)
        threading.Thread(target=self._follow, daemon=True).start()

    @property
    def selection(self) -> pandas.DataFrame:
        """The points inside the lasso: each one's file, split, id, label, and every panel's prediction."""
        if not self._chosen:
            return pandas.DataFrame(columns=["file", "split", "id", "label", "prediction"])
        headings, *rows = drawing.selected(msgspec.convert(self._chosen, Selection))
        return pandas.DataFrame(rows, columns=headings)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """Not a second time, as that cell's value."""
        if self.shown_in is not None and self.shown_in == _cell():
            return {"text/plain": ""}
        return super()._repr_mimebundle_(**options)

    def close(self) -> None:
        self._closing.set()
        super().close()

    def _hear(self, _: object, message: dict[str, str], __: object) -> None:
        self.send({})  # at once, so that the stage can tell a slow answer from a busy kernel
        _ANSWERING.submit(self._answer, message["call"])

    def _answer(self, message: str) -> None:
        with suppress(msgspec.ValidationError):  # the answer says so
            if (call := msgspec.json.decode(message, type=Call)).name == "show":
                self._view = msgspec.convert(call.request, Show).view
        self.send({}, [asyncio.run(calls.answer(message))])

    def _follow(self) -> None:
        """In a thread of its own, since the kernel's may be training."""
        is_active = True
        while not self._closing.wait(SECONDS_BETWEEN_LOOKS if is_active else SECONDS_AT_REST):
            with suppress(GovizError, OSError):  # a frame is being replaced, or the run is gone
                is_active = self._tell()
            if all(not run.path.exists() or run.state.ended for run in self._runs) and not is_active:
                return

    def _tell(self) -> bool:
        """Whether any run is training."""
        view, stamps = self._view, [run.stamp() for run in self._runs]
        statuses = [run.status() for run in self._runs]
        active = [run for run, status in zip(self._runs, statuses, strict=True) if status.state.active]
        for run in active:
            mark_watched(run, None if view.focus is None else Pin.of(view.split, view.focus))
        if (stamp := " ".join([*stamps, *(f"{each.state} {each.epochs_done}" for each in statuses)])) != self._told:
            described = overviews(self._runs, statuses)
            shots = [Shot(each.id, None, None) for each in described if each.frames]
            lineup = Lineup([each.id for each in described], [Entrant(each.id, [each.id]) for each in described], [])
            self._bulletin = pack(Bulletin(stamp, lineup, described, view, drawing.show(Show(shots, [], view))))
            self._told = stamp
        return bool(active)


def show(*runs: Named, height: int = 560, **looks: Any) -> Stage:
    """Puts a stage under the cell at once, with one panel a run, and returns it. The `looks` are `view_for`'s."""
    found = comparable(runs_named(runs))
    if len(found) > MOST_PANELS or height < SMALLEST_HEIGHT:
        raise GovizError(f"A stage has at most {MOST_PANELS} runs, and is at least {SMALLEST_HEIGHT} pixels high.")
    for run in found:
        if run.path.parent not in (home(), RECORDED):
            raise GovizError(f"{run.path} is not in {home()}. Copy it there, or set GOVIZ_HOME to its folder.")
    display(stage := Stage(list(found), view_for(found, **looks), height))
    stage.shown_in = _cell()
    return stage


def _cell() -> int | None:
    return shell.execution_count if (shell := get_ipython()) else None
