"""Make the recorded runs: `python -m goviz.lessons.record`.

They are trained as ordinary runs in GOVIZ_HOME, where finished ones are found again, then copied without their bulk.
"""

import json
import shutil
from collections import defaultdict
from dataclasses import replace
from functools import partial

import msgspec
import numpy as np
from safetensors.numpy import load_file, save

from goviz.config import Config, parse_config
from goviz.datasets.other_images import other_images
from goviz.figures.layouts import SHARE_IN_VIEW
from goviz.figures.threshold import gate_of
from goviz.geometry.decomposition import radii
from goviz.geometry.rejection import unknown_aurocs
from goviz.inference import unknowns
from goviz.inference.model import open_model
from goviz.inference.onnx_file import onnx_bytes
from goviz.inference.retrieval import retrieval_of
from goviz.lessons import catalog
from goviz.lessons.catalog import recorded, recorded_id
from goviz.lessons.evidence import LESSON_MEASURES
from goviz.lessons.passages import passages_of
from goviz.paths import RECORDED
from goviz.progress import Bar
from goviz.protocol.scenes import View
from goviz.runs import Run
from goviz.runs.retrieval import last_epoch_row
from goviz.runs.weights import latest_weights
from goviz.training.cores import is_light, processes_for, side_by_side
from goviz.training.foreground import trained


def main() -> None:
    animated, still = (list(map(parse_config, each)) for each in (catalog.ANIMATED, catalog.STILL))
    repeated = [parse_config(given | {"seed": seed}) for given in catalog.REPEATED for seed in catalog.SEEDS]
    configs = {recorded_id(config): config for config in animated + still + repeated}
    processes = processes_for(len(configs)) if is_light(Config()) else 1
    outcomes = side_by_side(configs, lambda run_id: partial(_measured, configs[run_id]), processes, lambda: None)
    results = {}
    for run_id, outcome in Bar(iterable=outcomes, total=len(configs), unit="run"):
        if isinstance(outcome, Exception):
            raise outcome
        results[run_id] = outcome

    shutil.rmtree(RECORDED)
    for config in still + animated:
        _copy(results[recorded_id(config)][0], Run(RECORDED / recorded_id(config)), config in animated)
    by_seed: dict[str, dict[str, list[float | None]]] = defaultdict(lambda: defaultdict(list))
    for run_id, config in sorted(configs.items(), key=lambda item: item[1].seed):
        for measure, value in results[run_id][1].items():
            by_seed[recorded_id(replace(config, seed=0))][measure].append(value)
    catalog.MEASURES_FILE.write_text(json.dumps(by_seed), "utf-8")
    catalog.PASSAGES_FILE.write_bytes(msgspec.json.encode(passages_of(recorded("go"))))
    catalog.MODELS.mkdir()
    for loss in catalog.SHOWCASE:
        (catalog.MODELS / f"{loss}.onnx").write_bytes(onnx_bytes(recorded(loss)))


def _measured(config: Config) -> tuple[Run, dict[str, float | None]]:
    run = trained(config)
    model = open_model(latest_weights(run))
    frame = unknowns.shown(model, run.last_epoch_frame(), other_images("fashion-mnist", model.preprocessing, "mnist"))
    gate = gate_of(frame, View(score="knn"))
    assert gate and frame.unknown
    values = last_epoch_row(run) | retrieval_of(run)
    values |= {f"clothes_auroc_{score}": area for score, area in unknown_aurocs(frame).items()}
    values["clothes_let_in"] = float(gate.accepts(frame.unknown).mean())
    values["width"] = 2 * float(np.quantile(radii(frame.test.features), SHARE_IN_VIEW))
    return run, {name: value for name, value in values.items() if name in LESSON_MEASURES}


def _copy(run: Run, copy: Run, animated: bool) -> None:
    for folder in ("frames", "checkpoints"):
        (copy.path / folder).mkdir(parents=True, exist_ok=True)
    for name in ("run.json", "status.json", "changes.json", "metrics.json", "retrieval.json"):
        shutil.copyfile(run.path / name, copy.path / name)
    for step in run.frame_steps()[0 if animated else -1 :]:
        frame = run.frame(step)
        # The confidence is a sixth of a frame, and is found again from the weights when it is needed.
        sets = {name: replace(points, confidence=None) for name, points in frame.sets.items()}
        replace(frame, sets=sets).write(copy.frame_path(step), durable=True)
    # Without the optimiser's moments: a run that continues from here restarts its schedule anyway.
    step = run.checkpoint_steps()[-1]
    weights = {name: array for name, array in load_file(run.checkpoint_path(step)).items() if "/" not in name}
    copy.checkpoint_path(step).write_bytes(save(weights))


if __name__ == "__main__":
    main()
