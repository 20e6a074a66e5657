"""Sharing the cores out. A small network's step has a part that one core must do, so runs gain more side by side.

Only runs whose results do not depend on their number of cores are spread out. Any other could not be replayed exactly.
"""

from collections.abc import Callable, Collection, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import psutil
import torch

from goviz import GovizError
from goviz.config import Config
from goviz.geometry.side_process import DIED, SideProcess
from goviz.progress import stopped_by
from goviz.training.device import choose_device

MOST_PROCESSES = 16
BYTES_PER_PROCESS = 1_000_000_000
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
POLL_SECONDS = 0.2

Key = TypeVar("Key")
Result = TypeVar("Result")


def is_light(config: Config) -> bool:
    """Whether it is SampleNet or a frozen body's head, on the CPU."""
    with suppress(GovizError):  # the run will name a device that cannot be had
        is_small = config.network == "samplenet" or config.is_frozen
        return is_small and choose_device(config.device).device.type == "cpu"
    return False


def processes_for(runs: int) -> int:
    room = psutil.virtual_memory().available // BYTES_PER_PROCESS
    return max(1, min(runs, torch.get_num_threads(), room, MOST_PROCESSES))


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def side_by_side(
    keys: Collection[Key],
    job_for: Callable[[Key], Callable[[], Result]],
    processes: int,
    meanwhile: Callable[[], object],
) -> Iterator[tuple[Key, Result | GovizError]]:
    """Each job's result as it comes, or an error if its process was killed. A job is made when its turn comes.

    It must be picklable. `meanwhile` is called often, and if it raises, the jobs under way are stopped in good order.
    """
    cores, waiting, running = torch.get_num_threads(), list(keys), dict[futures.Future[Any], Key]()
    # The last few would leave cores idle, so they get more each.
    in_last_round = len(keys) % processes or processes
    pool = SideProcess(idle_seconds=60, environment=ONE_THREAD, workers=processes)
    with TemporaryDirectory(prefix="goviz-") as folder:
        stop = Path(folder, "stop")
        try:
            while waiting or running:
                while waiting and len(running) < processes:
                    share = cores // (in_last_round if len(waiting) <= in_last_round else processes)
                    key = waiting.pop(0)
                    running[pool.submit(_do, job_for(key), share, stop)] = key
                for done in futures.wait(running, POLL_SECONDS, futures.FIRST_COMPLETED).done:
                    if isinstance(done.exception(), futures.BrokenExecutor):
                        yield running.pop(done), GovizError(DIED)
                    else:
                        yield running.pop(done), done.result()
                meanwhile()
        finally:
            stop.touch()
            futures.wait(running)
            pool.stop()


def _do(job: Callable[[], Any], cores: int, stop: Path) -> Any:
    with torch_threads(cores), stopped_by(stop.exists):
        return job()
