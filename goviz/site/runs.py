"""The files of the runs that a course shows."""

import gzip
from dataclasses import dataclass, field

from msgspec.structs import replace

from goviz import GovizError
from goviz.config.defaults import DATASETS
from goviz.datasets.other_images import OtherImages, other_images
from goviz.datasets.preprocessing import preprocessing_of
from goviz.figures import storing
from goviz.figures.overview import evenly
from goviz.figures.storing import Write, packed
from goviz.geometry.rejection import SCORES
from goviz.geometry.side_process import call
from goviz.lessons.catalog import MODELS
from goviz.protocol.basics import Space
from goviz.protocol.scenes import View
from goviz.protocol.stored import Sprites, StoredRun
from goviz.runs import Run
from goviz.runs.frames import Frame
from goviz.runs.weights import weights_for

MOST_FRAMES = 24  # of a run's timeline
LARGEST_THUMBNAIL = 64
DIGIT_SHAPE = (28, 28, 1)
SPACES: tuple[Space, ...] = ("plane", "unrolled")
SOLID_SPACES: tuple[Space, ...] = (*SPACES, "sphere")
PUBLIC = DATASETS.keys() - {"imagenet"}  # its images are the user's own copy, and may not be passed on


@dataclass
class Wanted:
    """What the lessons ask of a run, beyond its pictures."""

    unknown: set[str] = field(default_factory=set)  # as in a view
    network: bool = False


class RunFiles:
    def __init__(self, write: Write, with_own_images: bool) -> None:
        self.write, self.with_own_images = write, with_own_images
        self.withheld: list[Run] = []  # whose images are left out
        self._images: dict[object, tuple[dict[str, Sprites], dict[str, str]]] = {}
        self._others: dict[str, Sprites] = {}

    def store(self, run: Run, wanted: Wanted) -> StoredRun:
        spaces = SOLID_SPACES if run.first_config.feature_dim == 3 else SPACES
        steps = evenly(run.frame_steps(), MOST_FRAMES)
        for step in steps:
            frame = run.frame(step)
            self.write(f"runs/{run.id}/{step}-pins.bin", packed(storing.pins_of(run, frame, spaces)))
            for space in spaces:
                self._write_scene(run, frame, View(space), None, is_last=step == steps[-1])

        sprites, names = self._images_of(run)
        last = run.frame(steps[-1])
        titles = {"": "Unknown classes"} if last.unknown else {}
        for name in sorted(wanted.unknown):
            others = other_images(name, preprocessing_of(run), run.stored_status().images)
            shown = call("goviz.inference.unknowns:shown_on_the_page", weights_for(run, last), last, others, None)
            for space in spaces:
                self._write_scene(run, shown, View(space, unknown=name), others, is_last=True)
            titles[name], sprites = others.title, sprites | {name: self._sprites_of(others)}
        if wanted.network:
            self.write(f"runs/{run.id}/model.bin", gzip.compress(_model_of(run), mtime=0))
        stored = storing.stored_run(run, steps, sprites, names)
        return replace(stored, overview=replace(stored.overview, unknowns=titles, facts=""))

    def _write_scene(self, run: Run, frame: Frame, view: View, others: OtherImages | None, is_last: bool) -> None:
        path = storing.scene_path(run, frame.step, view)
        self.write(path, packed(storing.stored_scene(run, frame, view, others)))
        for score in SCORES if is_last and frame.unknown else ():
            levels = storing.levels_of(run, frame, replace(view, score=score), others)
            self.write(f"{path.removesuffix('.bin')}-{score}.bin", packed(levels))

    def _images_of(self, run: Run) -> tuple[dict[str, Sprites], dict[str, str]]:
        """Their sheets and their lists of names, which runs on the same images share."""
        config = run.first_config
        if not (self.with_own_images or config.dataset in PUBLIC):
            self.withheld.append(run)
            return {}, {}
        if (key := (run.stored_status().images, config.holdout, config.unknown_classes)) not in self._images:
            folder = f"images/{len(self._images)}"
            # Digits can be put to a network again, so they must stay exact.
            sprites = storing.write_test_images(run, folder, self.write, LARGEST_THUMBNAIL, lossless=key[0] == "mnist")
            self._images[key] = sprites, storing.write_file_names(run, folder, self.write)
        return self._images[key]

    def _sprites_of(self, others: OtherImages) -> Sprites:
        if others.key not in self._others:
            folder = f"images/other-{len(self._others)}"
            self._others[others.key] = storing.write_sprites(
                others, folder, self.write, LARGEST_THUMBNAIL, lossless=True
            )
        return self._others[others.key]


def _model_of(run: Run) -> bytes:
    config = run.first_config
    if config.is_outside or config.own_card or config.feature_dim != 2 or not _takes_digits(run):
        raise GovizError(
            f"On a site, a drawing needs a 2-D run on MNIST with one of goviz's losses, and {run.id} is not."
        )
    if run.recorded and (shipped := MODELS / f"{run.id}.onnx").exists():
        return shipped.read_bytes()
    return call("goviz.inference.onnx_file:onnx_bytes", run)


def _takes_digits(run: Run) -> bool:
    preprocessing = preprocessing_of(run)
    return preprocessing.digits and preprocessing.shape == DIGIT_SHAPE
