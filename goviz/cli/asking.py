"""The commands that put questions to a stored run."""

import argparse
import json
import sys
from contextlib import redirect_stdout
from itertools import compress
from typing import Any

from goviz import GovizError
from goviz.config import Config
from goviz.geometry.measures import MERITS, balanced_accuracy, named_recalls
from goviz.geometry.rejection import unknown_aurocs
from goviz.phrases import printable, some, tell
from goviz.runs import Run
from goviz.runs.frames import Frame
from goviz.runs.retrieval import Retrieval, last_epoch_row, stored_retrieval
from goviz.runs.store import named_run
from goviz.runs.weights import weights_for
from goviz.training.own_loss import first_config_for


def measure(arguments: argparse.Namespace) -> None:
    run = named_run(arguments.run)
    frame = run.frame((row := last_epoch_row(run))["step"])
    status, unknowns = run.stored_status(), ""
    shown = frame
    if arguments.unknown_images is not None:
        with redirect_stdout(sys.stderr):
            shown, unknowns = _with_other_images(run, frame, arguments.unknown_images, arguments.loss)

    measures: dict[str, Any] = {"accuracy": frame.test.accuracy, "balanced_accuracy": balanced_accuracy(frame.test)}
    measures |= stored_retrieval(run, row) or _retrieval(run)
    if shown.unknown:
        measures["unknown_auroc"] = unknown_aurocs(shown)
    measures["class_recall"] = named_recalls(frame.test, status.class_names)
    if arguments.json:
        print(json.dumps(measures))
        return
    heading = f"{run.name} at epoch {frame.step // status.steps_per_epoch}, on {len(frame.test.ids):,} test images"
    if status.judge != "classifier":
        heading += f". Accuracy and recall by class are by {status.judge}"
    if status.unknown_names:
        heading += f". Unknown classes: {some(status.unknown_names)}"
    if shown.unknown:
        heading += f". AUROC against {len(shown.unknown.ids):,} images of {unknowns or 'those classes'}"
    print(printable(f"{heading}."), *_lines(measures), sep="\n")


def predict(arguments: argparse.Namespace) -> None:
    from goviz.datasets.pictures import from_files, image_files, is_blank

    named_run(arguments.run)  # before torch is imported, so that a slip is refused at once
    files = [file for path in arguments.images for file in image_files(path)]
    from goviz.inference.model import load
    from goviz.progress import Bar

    results = []
    with redirect_stdout(sys.stderr), Bar(desc="Predicting", total=len(files), unit=" images", delay=5) as bar:
        model = load(arguments.run, arguments.loss)
        assert model.loss
        at_a_time = model.preprocessing.images_at_a_time
        for start in range(0, len(files), at_a_time):
            pixels = from_files(lot := files[start : start + at_a_time], model.preprocessing)
            if blank := list(compress(lot, is_blank(pixels))):
                tell(f"These are blank, with one colour all over, so their class means nothing: {some(blank)}.")
            features = model.features_of(pixels)
            for file, label, feature in zip(lot, model.loss.predict(features).tolist(), features.tolist(), strict=True):
                results.append({"file": file, "prediction": model.class_names[label], "features": feature})
            bar.update(len(lot))
    lines = (f"{printable(result['file'])}\t{printable(result['prediction'])}" for result in results)
    print(json.dumps(results) if arguments.json else "\n".join(lines))


def _retrieval(run: Run) -> Retrieval:
    from goviz.inference.retrieval import retrieval_of

    return retrieval_of(run)


def _with_other_images(run: Run, frame: Frame, given: str, named_loss: str | None) -> tuple[Frame, str]:
    """And their title."""
    from goviz.datasets.other_images import DOWNLOADED, other_images
    from goviz.datasets.prepare import prepare
    from goviz.datasets.preprocessing import preprocessing_of

    images = other_images(given, preprocessing_of(run), run.stored_status().images)
    if isinstance(images.source, str) and images.source in DOWNLOADED:
        prepare(Config(dataset=images.source))
    if not run.checkpoint_path(frame.step).exists():
        raise GovizError(f"Run {run.id} has only its latest weights, from within an epoch. Let it finish one first.")
    from goviz.inference.model import open_model
    from goviz.inference.unknowns import shown

    model = open_model(weights_for(run, frame), first_config_for(run, named_loss))
    return shown(model, frame, images), images.title


def _lines(measures: dict[str, Any]) -> list[str]:
    flat = measures | {f"unknown_auroc_{score}": area for score, area in measures.get("unknown_auroc", {}).items()}
    rows = [(merit.label, flat[name], merit.format) for name, merit in MERITS.items() if name in flat]
    rows += [(f"Recall of {printable(name)}", recall, ".2%") for name, recall in measures["class_recall"].items()]
    width = max(len(label) for label, _, _ in rows)
    return [f"  {label:{width}}  {'–' if value is None else f'{value:{form}}':>7}" for label, value, form in rows]
