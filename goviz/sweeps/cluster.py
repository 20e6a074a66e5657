"""A sweep's cells as Ray tasks. The code and the images go out, and the runs come home, through Ray alone."""

import os
import shutil
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

import torch

from goviz import GovizError
from goviz.config import Config
from goviz.datasets.cache import cache_path, forget_open_datasets
from goviz.geometry.naming import Experiment
from goviz.paths import PACKAGE, home
from goviz.runs import Run, bodies
from goviz.runs.files import new_folder
from goviz.runs.store import create_run
from goviz.training.foreground import train_in_foreground

Files = dict[str, bytes]  # by path inside a folder


def train_on_ray(cells: dict[int, Experiment], sweep: str, address: str) -> Generator[tuple[int, Run | Exception]]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray

        ray.init(address, runtime_env={"py_modules": [str(PACKAGE)]}, log_to_driver=False)
    except ImportError:
        raise GovizError('--ray needs the Ray extra: pip install ".[ray]" in the checkout.') from None
    except (ConnectionError, ValueError) as error:
        raise GovizError(f"No Ray cluster answers at {address}: {error}") from error
    try:
        # As many threads as a local run has, where a node allows: on the CPU, the last digits depend on them.
        cores = max(int(node["Resources"].get("CPU", 1)) for node in ray.nodes() if node["Alive"])
        threads, has_gpus = min(torch.get_num_threads(), cores), "GPU" in ray.cluster_resources()
        task, images, weights, running = ray.remote(_train_remotely), {}, {}, {}
        for place, (cell, key) in cells.items():
            if key not in images:
                images[key] = ray.put(_read_files(cache_path(key)))
            if (digest := cell.weights_digest) not in weights:
                weights[digest] = ray.put(bodies.body_path(digest).read_bytes() if digest else b"")
            on_gpu = has_gpus and cell.device != "cpu"
            sized = task.options(num_cpus=1 if on_gpu else threads, num_gpus=int(on_gpu))
            running[sized.remote(cell, sweep, key, images[key], weights[digest], threads)] = place
        while running:
            (done,), _ = ray.wait(list(running))
            result: Any = done
            try:
                run_id, files = ray.get(result)
                _write_files(home() / run_id, files)
                if (run := Run(home() / run_id)).first_config.is_pretrained:
                    bodies.give(run)
                yield running.pop(done), run
            except ray.exceptions.RayError as error:
                yield running.pop(done), error
    finally:
        ray.shutdown()


def _train_remotely(
    cell: Config, sweep: str, key: str, images: Files, weights: bytes, threads: int
) -> tuple[str, Files]:
    os.environ["GOVIZ_HOME"] = tempfile.mkdtemp(prefix="goviz-")
    try:
        torch.set_num_threads(threads)
        _write_files(cache_path(key), images)
        if weights:
            _write_files(bodies.bodies_folder(), {bodies.body_path(cell.weights_digest).name: weights})
        run = create_run(cell, images=key, sweep=sweep)
        train_in_foreground([run])
        run.body_path.unlink(missing_ok=True)  # they are at home already
        return run.id, _read_files(run.path)
    finally:
        forget_open_datasets()
        shutil.rmtree(home(), ignore_errors=True)


def _read_files(folder: Path) -> Files:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _write_files(folder: Path, files: Files) -> None:
    with new_folder(folder) as scratch:
        for name, content in files.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(content)
