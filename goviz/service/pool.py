"""The app's workers: a capped number of processes, kept warm, and a queue of runs that wait for one."""

import json
import os
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from subprocess import PIPE
from typing import Any

import psutil

from goviz import GovizError
from goviz.config.hyperparameters import Hyperparameter
from goviz.geometry.side_process import BRIEF_SPINNING
from goviz.paths import PACKAGE, home
from goviz.runs import Run, State, Status
from goviz.runs.commands import fail_abandoned, pending, send
from goviz.runs.permissions import Action

# For workers, so that the page comes first, above all while one warms up.
LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)
WORKERS = Hyperparameter("Workers", (1, 64), whole=True)
IDLE_SECONDS = 1800  # an unused worker then exits and gives its memory back


@dataclass(eq=False)
class Worker:
    process: subprocess.Popen[str]
    runs: set[Run] = field(default_factory=set)
    unanswered: int = 0
    last_used: float = field(default_factory=time.monotonic)

    def give(self, runs: Sequence[Run]) -> None:
        self.runs |= set(runs)
        self.unanswered += 1
        self.tell([str(run.path) for run in runs])

    def tell(self, request: list[str] | int) -> None:
        with suppress(OSError):  # it has just died, and `Pool._watch` is about to say so
            print(json.dumps(request), file=self.process.stdin, flush=True)

    def dismiss(self) -> None:
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()


class Pool:
    def __init__(self) -> None:
        # One worker already uses every core, so more only pay on a large machine.
        default = min(4, max(1, (os.cpu_count() or 1) // 8))
        self.cap = int(WORKERS.parse("GOVIZ_WORKERS", os.environ.get("GOVIZ_WORKERS", default)))
        self._workers: list[Worker] = []
        self._queue: deque[list[Run]] = deque()
        self._lock = threading.RLock()
        self._closed = False

    def submit(self, runs: Sequence[Run], beside: Sequence[Run] = ()) -> None:
        """Have their commands carried out, together. They join a worker that is busy with any run `beside` them."""
        with self._lock:
            if not (fresh := self._pass_to_holders(runs)):
                return
            if host := next((worker for worker in self._workers if worker.runs & set(beside)), None):
                host.give(fresh)
            else:
                self._queue.append(fresh)
                self._dispatch()

    def submit_briefly(self, runs: Sequence[Run]) -> None:
        """A step, or new forces for a paused run, takes too little time to queue for."""
        with self._lock:
            self.submit(runs, [] if self._has_room() else list(self._workers[0].runs))

    def withdraw(self, runs: Sequence[Run]) -> None:
        with self._lock:
            self._queue = deque(kept for job in self._queue if (kept := [run for run in job if run not in runs]))

    def make_way_for(self, runs: Sequence[Run]) -> None:
        """Pause whatever is training, and put these queued runs first."""
        with self._lock:
            self._queue = deque(sorted(self._queue, key=lambda job: not set(job) & set(runs)))
            for worker in self._workers:
                for run in worker.runs - set(runs):
                    with suppress(GovizError):
                        send(run, Action.PAUSE)

    def status(self, run: Run) -> Status:
        """The stored status, or `queued` or `starting` for a run that is on its way to a worker."""
        with self._lock:
            queued = any(run in job for job in self._queue)
            given = any(run in worker.runs for worker in self._workers)
        waiting = given and any(command.action is Action.RESUME for command in pending(run))
        status = run.status()
        if status.state not in (State.RUNNING, State.FINISHED) and (queued or waiting):
            return replace(status, state=State.QUEUED if queued else State.STARTING, message="")
        return status

    def holds(self, run: Run) -> bool:
        with self._lock:
            return any(run in job for job in (*self._queue, *(worker.runs for worker in self._workers)))

    def warm(self, entrants: int = 1) -> None:
        """Have one worker ready, with helpers for a race of so many."""
        with self._lock:
            if not self._workers and not self._closed:
                self._spawn()
            if self._workers and entrants > 1 and not self._closed:
                self._workers[0].tell(entrants)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            workers = list(self._workers)
            for worker in workers:
                worker.dismiss()
                if not worker.unanswered:  # it has nothing to save, and may still be warming up
                    worker.process.kill()
        for worker in workers:
            try:
                worker.process.wait(60)
            except subprocess.TimeoutExpired:
                worker.process.kill()

    def _pass_to_holders(self, runs: Sequence[Run]) -> list[Run]:
        """Returns those that still need a worker."""
        for worker in self._workers:
            if held := [run for run in runs if run in worker.runs]:
                worker.give(held)
        unheld = [run for run in runs if not self.holds(run)]
        # The command line is training the others, and will obey.
        return [run for run in unheld if run.state is not State.RUNNING and not run.first_config.own_card]

    def _has_room(self) -> bool:
        return len(self._workers) < self.cap or any(not worker.unanswered for worker in self._workers)

    def _dispatch(self) -> None:
        while self._queue and not self._closed and self._has_room():
            idle = next((worker for worker in self._workers if not worker.unanswered), None)
            (idle or self._spawn()).give(self._queue.popleft())

    def _spawn(self) -> Worker:
        command = [sys.executable, "-m", "goviz.training.worker"]
        environment = {**BRIEF_SPINNING, **os.environ, "GOVIZ_HOME": str(home())}
        process = subprocess.Popen(
            command,
            stdin=PIPE,
            stdout=PIPE,
            text=True,
            env=environment,
            cwd=PACKAGE.parent,
            **_apart_from_the_terminal(),
        )
        worker = Worker(process)
        with suppress(psutil.AccessDenied):  # the app already runs lower than that
            psutil.Process(worker.process.pid).nice(LOW_PRIORITY)
        self._workers.append(worker)
        threading.Thread(target=self._watch, args=[worker], daemon=True).start()
        self._retire_when_idle(worker)
        return worker

    def _retire_when_idle(self, worker: Worker) -> None:
        with self._lock:
            if worker not in self._workers:
                return
            if not worker.unanswered and time.monotonic() - worker.last_used > IDLE_SECONDS:
                self._workers.remove(worker)
                worker.dismiss()
                return
        timer = threading.Timer(60, self._retire_when_idle, [worker])
        timer.daemon = True
        timer.start()

    def _watch(self, worker: Worker) -> None:
        for _ in worker.process.stdout or ():
            with self._lock:
                worker.unanswered -= 1
                worker.last_used = time.monotonic()
                if not worker.unanswered:
                    worker.runs.clear()
                self._dispatch()
        if code := worker.process.wait():
            fail_abandoned(list(worker.runs), code)
        with self._lock:
            if worker in self._workers:
                self._workers.remove(worker)
            self._dispatch()


def _apart_from_the_terminal() -> dict[str, Any]:
    """A worker is then spared the terminal's Ctrl-C and its closing, and stops in order when the app has."""
    if sys.platform == "win32":
        # With a hidden console of its own, it cannot write to the app's. Failures are in the runs' logs.
        return {"creationflags": subprocess.CREATE_NO_WINDOW, "stderr": subprocess.DEVNULL}
    return {"process_group": 0}


POOL = Pool()
