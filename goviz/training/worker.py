"""The app's training process: `python -m goviz.training.worker`.

Each line on standard input lists run folders, as JSON, and gets a line in answer once nothing is left to train. A line
with a number says that a race of so many may be coming, and gets none. When standard input closes, the app has stopped
or died, so the worker checkpoints and exits.
"""

import json
import logging
import os
import queue
import threading
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from goviz import GovizError
from goviz.runs import Run
from goviz.runs.commands import pending
from goviz.training.device import choose_device
from goviz.training.lanes import warm_up
from goviz.training.race import Race


def main() -> None:
    requests, answers = _take_standard_streams()
    race, jobs = Race(), queue.SimpleQueue[str]()
    try:
        warm_up("auto")
    except Exception:  # such as a GPU that has just filled up. A run may not need it, and says so if it does.
        logging.getLogger(__name__).exception("The worker could not warm up.")

    def listen() -> None:
        for line in requests:
            jobs.put(line)
        race.stopping.set()

    threading.Thread(target=listen, daemon=True).start()
    unanswered = 0
    with race.in_charge():
        while race.entrants or not race.stopping.is_set():
            with suppress(queue.Empty):
                match json.loads(jobs.get(block=not race.entrants, timeout=0.2)):
                    case int(entrants):
                        if choose_device("auto").device.type == "cpu":
                            race.hire(entrants)
                    case folders:
                        unanswered += 1
                        _enter(race, [Run(Path(folder)) for folder in folders])
            if race.entrants:
                race.advance()
            elif unanswered and not race.stopping.is_set():
                race.lane.failures.clear()  # each is in its run's log
                print("\n" * unanswered, end="", file=answers, flush=True)
                unanswered = 0


def _enter(race: Race, runs: list[Run]) -> None:
    # A run may have been deleted or finished meanwhile, or another process writes it and will obey.
    with suppress(GovizError, OSError):
        race.expect(runs)
    for run in runs:
        with suppress(GovizError, OSError):
            if pending(run):
                race.enter(run)


def _take_standard_streams() -> tuple[TextIO, TextIO]:
    """The app's two pipes, moved to where no library or child process will touch them.

    A library's print must not pass for an answer. And on Windows, whatever looks at a pipe waits while a thread is
    reading it, which would hang a DataLoader's processes as they start (CPython issue 78961).
    """
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return requests, answers


if __name__ == "__main__":
    main()
