"""The app's training process: `python -m goviz.training.worker`.

Each line on standard input lists run folders, as JSON, and gets a line in answer once nothing is left to train. When
standard input closes, the app has stopped or died, so the worker checkpoints and exits.
"""

import json
import queue
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from goviz import GovizError
from goviz.datasets import open_dataset
from goviz.runs import Run
from goviz.settings import Settings
from goviz.training.cadence import LIVE
from goviz.training.race import Race
from goviz.training.trainer import Trainer


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # a library's print must not pass for an answer
    race, jobs = Race(), queue.SimpleQueue[str]()
    _warm_up()  # before the thread: on Windows, a pending read of standard input blocks the loading of libraries

    def listen() -> None:
        # Not sys.stdin itself: a forked DataLoader closes that, and would wait for ever on this thread's lock.
        with open(sys.stdin.fileno(), closefd=False) as lines:
            for line in lines:
                jobs.put(line)
        race.stopping.set()

    threading.Thread(target=listen, daemon=True).start()
    unanswered = 0
    with race.stopping_on(signal.SIGINT, signal.SIGTERM):
        while race.sessions or not race.stopping.is_set():
            with suppress(queue.Empty):
                folders = json.loads(jobs.get(block=not race.sessions, timeout=0.2))
                unanswered += 1
                for run in (Run(Path(folder)) for folder in folders):
                    with suppress(GovizError):  # deleted meanwhile, or another process writes it and will obey
                        if run.commands():
                            race.enter(run)
            if race.sessions:
                race.advance()
            elif unanswered and not race.stopping.is_set():
                print("\n" * unanswered, end="", file=answers, flush=True)
                unanswered = 0


def _warm_up() -> None:
    """Pay for imports, data and kernels before anyone clicks Train."""
    trainer = Trainer(Settings.parse({}), open_dataset("mnist", 0))
    trainer.train_step(0)
    trainer.frame(LIVE)
    import_module("sklearn.neighbors")


if __name__ == "__main__":
    main()
