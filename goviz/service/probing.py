"""The probe: a user's own image, put to every panel's network."""

from contextlib import suppress

import numpy as np

from goviz import GovizError
from goviz.datasets import pictures
from goviz.datasets.alterations import STEPS, Probe, amount_text
from goviz.datasets.preprocessing import preprocessing_of
from goviz.figures.landing import landing_of
from goviz.figures.thumbnails import dataset_of, network_image, png
from goviz.protocol.calls import Landing, Landings, Prepare, Prepared, Probing, Shot, StoredImage
from goviz.runs import Run
from goviz.runs.store import find_run
from goviz.runs.weights import WeightsToCome
from goviz.service.frames import as_staged, frame_at, inferred, weights_at


def prepare(request: Prepare) -> Prepared:
    run = find_run(request.run)
    preprocessing = preprocessing_of(run)
    if request.point:
        return Prepared(png(_stored(run, request.point)))
    if not request.file:
        raise GovizError("There is no picture to prepare.")
    pixels = pictures.from_file(request.file.name, preprocessing, request.file.content)
    if pictures.is_blank(pixels):
        raise GovizError(f"{request.file.name} is blank: it has one colour all over.")
    return Prepared(png(pixels))


def probe(request: Probing) -> Landings:
    runs = [find_run(shot.run) for shot in request.shots]
    if not (request.png and runs):
        for run, shot in zip(runs, request.shots, strict=True):
            with suppress(GovizError):  # said once there is an image
                inferred("probing:warm_up", weights_at(run, frame_at(run, shot.step), shot.step))
        return Landings([], [], STEPS + 1, None)

    classes = len(runs[0].stored_status().class_names)
    if max(request.label or 0, request.target or 0) >= classes:
        raise GovizError(f"These runs have only {classes} classes.")
    other = (request.other or _first_of(runs[0], request.target or 0)) if request.alteration == "blend" else None
    second_png = png(_stored(runs[0], other)) if other else request.png

    landings, notes = [], []
    for run, shot in zip(runs, request.shots, strict=True):
        try:
            image, second = (_as_taken_by(run, each) for each in (request.png, second_png))
            asked = Probe(image, request.alteration, request.place, second, request.target, request.label)
            landing, note = _landing(run, shot, request, asked), ""
        except WeightsToCome:
            landing, note = None, ""
        except GovizError as error:
            landing, note = None, str(error)
        landings.append(landing)
        notes.append(note)
    return Landings(landings, notes, STEPS + 1, other)


def _as_taken_by(run: Run, prepared: bytes) -> bytes:
    """It has been cut already, for the first panel's network. Another's may take it at another size."""
    plainly = preprocessing_of(run)._replace(digits=False, framing=None)
    return pictures.from_file("The probe", plainly, prepared).tobytes()


def _landing(run: Run, shot: Shot, request: Probing, asked: Probe) -> Landing:
    frame, company = frame_at(run, shot.step), run.first_config.batch_size - 1
    weights = weights_at(run, frame, shot.step)
    rows = np.random.default_rng(0).permutation(len(frame.test.ids))[:company]
    others = frame.test.features[rows], frame.test.labels[rows]
    probed = inferred("probing:probed", weights, asked, others, frame.class_directions)
    frame, _, _ = as_staged(run, frame, shot.step, request.view.unknown)
    return landing_of(run, frame, request.view, probed, amount_text(asked))


def _stored(run: Run, image: StoredImage) -> np.ndarray:
    return network_image(run, image.images, image.id)


def _first_of(run: Run, label: int) -> StoredImage:
    """The class's first test image."""
    if not len(ids := np.flatnonzero(dataset_of(run).test.labels == label)):
        raise GovizError("That class has no test image to blend into.")
    return StoredImage("test", int(ids[0]))
