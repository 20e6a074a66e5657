"""Long work shows a progress bar. The app reads those bars, ours and other libraries', and can stop the work."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from contextvars import ContextVar
from io import StringIO
from threading import RLock
from typing import Any, NamedTuple

from tqdm import tqdm

BAR = re.compile(r"(?:(?P<doing>\w[^\r\n]*): )? *(?P<percent>\d+)%\|(?:[^<]*<(?P<left>[\d:]+))?")
_IS_STOPPED: ContextVar[Callable[[], bool]] = ContextVar("is_stopped", default=lambda: False)

tqdm.set_lock(RLock())  # its own is a semaphore, which a process that is killed leaves behind


class Stopped(BaseException):
    """The page's Ctrl-C."""


class Progress(NamedTuple):
    text: str
    share: float


class Bar(tqdm):
    """Work that counts itself on one of these can be stopped at each count."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options | {"mininterval": 0.5 if sys.stderr.isatty() else 10})

    def update(self, n: float | None = 1) -> bool | None:
        if is_told_to_stop():
            raise Stopped
        return super().update(n)


class Shares(Bar):
    """For work in unlike pieces, whose count would mean nothing."""

    def __init__(self, doing: str, total: float) -> None:
        # A little over, since the shares' rounding must not add up to more than the whole.
        super().__init__(
            desc=doing, total=total + 1e-6, smoothing=0, bar_format="{l_bar}{bar}| [{elapsed}<{remaining}]"
        )


@contextmanager
def watched(report: Callable[[Progress], None], is_stopped: Callable[[], bool]) -> Iterator[None]:
    terminal = sys.stderr

    class Echo(StringIO):
        def write(self, text: str) -> int:
            if bar := BAR.search(text):
                left = f", {bar['left']} left" if bar["left"] else ""
                doing = bar["doing"] or "Preparing the images"
                report(Progress(f"{doing}: {bar['percent']}%{left}", min(int(bar["percent"]) / 100, 1)))
            return terminal.write(text)

        def isatty(self) -> bool:
            return True

    with stopped_by(is_stopped), redirect_stderr(Echo()):
        yield


@contextmanager
def stopped_by(condition: Callable[[], bool]) -> Iterator[None]:
    token = _IS_STOPPED.set(condition)
    try:
        yield
    finally:
        _IS_STOPPED.reset(token)


def is_told_to_stop() -> bool:
    return _IS_STOPPED.get()()
