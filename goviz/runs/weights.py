"""Which weights a picture was made with."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from goviz import GovizError
from goviz.config import Config
from goviz.phrases import some
from goviz.runs.files import BRIEF_SECONDS, patiently, reading
from goviz.runs.frames import Frame
from goviz.runs.run import Run


class WeightsToCome(GovizError):
    """A run in training gives those of its live frames only once it knows that they are wanted."""


@dataclass(frozen=True)
class Weights:
    run: Run
    path: Path
    config: Config = field(compare=False)
    stamp: str  # changes with the file, and with the loss's values

    @classmethod
    def at(cls, run: Run, path: Path, config: Config) -> "Weights":
        with reading(path):
            return cls(run, path, config, f"{path.stat().st_mtime_ns} {config.live_settings}")


def last_checkpoint(run: Run) -> int:
    if run.is_outside:
        raise GovizError(f"{run.provenance}, so goviz does not have its network.")
    if not (steps := run.checkpoint_steps()):
        raise GovizError(f"Run {run.id} has no weights yet.")
    return steps[-1]


def latest_weights(run: Run) -> Weights:
    step = last_checkpoint(run)
    return Weights.at(run, run.checkpoint_path(step), run.config(step - 1))


def weights_for(run: Run, frame: Frame, is_live: bool = False) -> Weights:
    """Those of a live frame may be a frame newer, since the run has gone on meanwhile."""
    last_checkpoint(run)
    config = run.config_of(frame)
    if (path := run.checkpoint_path(frame.step)).exists():
        before = run.config(frame.step - 1)  # a checkpoint has the loss from before any change at its step
        return Weights.at(run, path, config if config.loss == before.loss else before)
    if is_live:
        with suppress(GovizError):
            header = header_of(run.live_weights_path)
            if int(header["step"]) >= frame.step and header["loss"] == config.loss:
                return Weights.at(run, run.live_weights_path, config)
        raise WeightsToCome("Waiting for the weights…")
    steps_per_epoch = run.stored_status().steps_per_epoch
    epochs = [f"{round(step / steps_per_epoch, 2):g}" for step in run.checkpoint_steps()]
    kept = f"epoch {epochs[0]}" if len(epochs) == 1 else f"one of the epochs {some(epochs, 7)}"
    raise GovizError(f"The run has no weights for this moment. Move the timeline to {kept}.")


def header_of(path: Path) -> dict[str, str]:
    """A safetensors file's metadata. The library would map the file, and Windows could then not replace it."""
    with reading(path), patiently(lambda: path.open("rb"), BRIEF_SECONDS) as file:
        length = min(int.from_bytes(file.read(8), "little"), path.stat().st_size)
        return json.loads(file.read(length)).get("__metadata__", {})
