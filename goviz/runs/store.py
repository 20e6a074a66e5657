"""The runs in GOVIZ_HOME: making, finding, renaming and deleting them."""

import json
import re
import shutil
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

from goviz import GovizError
from goviz.config import Change, Config
from goviz.config.choices import near_miss
from goviz.paths import RECORDED, home
from goviz.runs import history
from goviz.runs.files import LONG_SECONDS, patiently, remove, write_json
from goviz.runs.permissions import Action, require
from goviz.runs.run import About, Run
from goviz.runs.status import Status
from goviz.runs.writer import lock, write_about

LONGEST_NAME = 100


def create_run(
    config: Config, changes: Sequence[Change] = (), *, images: str = "", origin: str = "", sweep: str = ""
) -> Run:
    """`images` is the data set's identity, where that is known already. The run then trains on no other."""
    now = datetime.now().astimezone()
    loss = config.after(changes).loss if not config.own_card else "imported" if config.is_imported else "own"
    try:
        home().mkdir(parents=True, exist_ok=True)
        run = _new_folder(f"{now:%Y%m%d-%H%M%S}-{loss}")
    except OSError as error:
        raise _cannot_store(error) from error
    try:
        write_json(run.path / "status.json", asdict(Status(images=images)), durable=True)
        write_json(run.path / "changes.json", history.to_json(changes), durable=True)
        write_json(run.path / "metrics.json", {"batches": [], "epochs": []}, durable=True)
        (run.path / "commands").mkdir()
        write_about(run, About(now.isoformat(), origin, sweep, config))  # last: a folder without it is not a run
    except OSError as error:
        shutil.rmtree(run.path, ignore_errors=True)
        raise _cannot_store(error) from error
    return run


def find_run(run_id: str) -> Run:
    if re.fullmatch(r"\w[\w. -]{0,200}", run_id):
        for folder in (home(), RECORDED):
            if (folder / run_id / "run.json").exists():
                return Run(folder / run_id)
    recorded = near_miss(run_id, [run.id for run in list_runs(RECORDED)])
    advice = f"Did you mean the recorded run {recorded}?" if recorded else "It may have been deleted."
    raise GovizError(f"There is no run {run_id[:60]!r} in {home()}. {advice}")


def named_run(reference: str | Path) -> Run:
    """By its id or its folder, or else the newest that has been given this name."""
    if Path(reference, "run.json").is_file():
        return Run(Path(reference).resolve())
    try:
        return find_run(str(reference))
    except GovizError:
        if called := [run for run in list_runs() if run.name_and_status()[0] == reference and run.given_name]:
            return called[0]
        if not Path(reference).is_dir():
            raise
        raise GovizError(
            f"{reference} is a folder, but not a run's. Train on it first; goviz runs lists the runs."
        ) from None


def list_runs(folder: Path | None = None) -> list[Run]:
    """Newest first. By default, those in GOVIZ_HOME."""
    return [Run(path.parent) for path in sorted((folder or home()).glob("[!.]*/run.json"), reverse=True)]


def rename_run(run: Run, name: str) -> None:
    require(run, Action.RENAME)
    write_json(run.path / "name.json", checked_name(name), durable=True)


def checked_name(name: str) -> str:
    if not 0 < len(name.strip()) <= LONGEST_NAME:
        raise GovizError(f"A run's name must have 1 to {LONGEST_NAME} characters.")
    return name.strip()


def delete_run(run: Run) -> None:
    require(run, Action.DELETE)
    held = lock(run)
    try:
        remove(run.path / "run.json")
    finally:
        held.release()
    patiently(lambda: shutil.rmtree(run.path), LONG_SECONDS)


def experiment_key(config: Config, images: str) -> str:
    """Equal for runs that train alike. Images, weights and a user's loss count by their content, wherever they are."""
    by_content = replace(
        config,
        dataset=images or config.dataset,
        data_dir="",
        image_size=0 if images and not config.is_pretrained else config.image_size,
        weights_file=config.weights_digest or config.weights_file,
        loss=f"{config.loss_digest}:{config.card.class_name}" if config.loss_digest else config.loss,
    )
    values = {name: value if isinstance(value, str) else float(value) for name, value in by_content.values().items()}
    return json.dumps(values, sort_keys=True)


def reusable_runs() -> dict[str, Run]:
    """By `experiment_key`, the untuned run that has come furthest."""
    candidates = []
    for run in list_runs():
        with suppress(GovizError):
            status = run.stored_status()
            if not run.changes():
                candidates.append((status.step, experiment_key(run.first_config, status.images), run))
    return {key: run for _, key, run in sorted(candidates, key=lambda candidate: candidate[0])}


def _new_folder(stem: str) -> Run:
    while True:
        path = home() / f"{stem}-{uuid.uuid4().hex[:4]}"
        with suppress(FileExistsError):  # a race or a sweep makes many in one second
            path.mkdir()
            return Run(path)


def _cannot_store(error: OSError) -> GovizError:
    return GovizError(f"Cannot store a run in {home()}: {error.strerror}. Set GOVIZ_HOME.")
