"""One process for the server's slow arithmetic. It starts when needed, rests when idle, and never outlives the app."""

import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from functools import cache
from typing import Any

IDLE_SECONDS = 120


def submit(function: Callable[..., Any], *arguments: object) -> Future[Any]:
    try:
        return _executor().submit(function, *arguments)
    except BrokenExecutor:  # its process was killed, perhaps for memory
        stop()
        return _executor().submit(function, *arguments)


def stop() -> None:
    if _executor.cache_info().currsize:
        _executor().shutdown(kill_workers=True)
        _executor.cache_clear()


@cache
def _executor() -> Any:
    """Not loky's reusable executor, of which each of the server's threads would get its own."""
    from loky import ProcessPoolExecutor

    return ProcessPoolExecutor(1, timeout=IDLE_SECONDS, initializer=_exit_with, initargs=(os.getpid(),))


def _exit_with(parent: int) -> None:
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the app, which then ends this process
    threading.Thread(target=watch, daemon=True).start()
