"""Processes that work for the server. Each starts when needed, rests when idle, and never outlives the app."""

import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from goviz import GovizError

# Threads that spin long while they wait fight the page for the cores; those that sleep too soon slow each step.
BRIEF_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "3000"}
DIED = "The process that runs the network has died, as happens when memory runs out."


class SideProcess:
    def __init__(self, idle_seconds: float, environment: dict[str, str] | None = None, workers: int = 1) -> None:
        self._idle_seconds, self._environment, self._workers = idle_seconds, environment, workers
        self._lock = threading.RLock()
        self._executor: Any = None  # not loky's reusable one, of which each of the server's threads would get its own

    def submit(self, function: Callable[..., Any] | str, *arguments: object) -> Future[Any]:
        """A function that needs torch is given by name, as MODULE:NAME, so that the server never imports it."""
        with self._lock:
            try:
                return self._started().submit(call, function, *arguments)
            except BrokenExecutor:  # its process was killed, perhaps for memory
                self.stop()
                return self._started().submit(call, function, *arguments)

    def call(self, function: Callable[..., Any] | str, *arguments: object) -> Any:
        try:
            return self.submit(function, *arguments).result()
        except BrokenExecutor as error:
            raise GovizError(DIED) from error

    def stop(self) -> None:
        with self._lock:
            if self._executor:
                self._executor.shutdown(kill_workers=True)
            self._executor = None

    def _started(self) -> Any:
        from loky import ProcessPoolExecutor

        self._executor = self._executor or ProcessPoolExecutor(
            self._workers,
            timeout=self._idle_seconds,
            initializer=_exit_with,
            initargs=(os.getpid(),),
            env=self._environment,
        )
        return self._executor


SLOW = SideProcess(idle_seconds=120)  # for UMAP, retrieval and ONNX
LONG = SideProcess(idle_seconds=300, environment=BRIEF_SPINNING)  # for ranking losses, and judging labels
# For what somebody is waiting for. With one thread, it never takes all the cores from a run that is training.
INFERENCE = SideProcess(idle_seconds=1800, environment={"OMP_NUM_THREADS": "1"})


def call(function: Callable[..., Any] | str, *arguments: object) -> Any:
    """In this process."""
    return (resolve_name(function) if isinstance(function, str) else function)(*arguments)


def _exit_with(parent: int) -> None:
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the app, which then ends this process
    threading.Thread(target=watch, daemon=True).start()
