"""`goviz predict`, `goviz.load` and the probe: one path from a picture to its place."""

import shutil
import subprocess
import sys
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageOps

import goviz as package
from goviz import GovizError
from goviz.config import Change
from goviz.datasets import open_dataset
from goviz.datasets.alterations import STEPS
from goviz.figures.thumbnails import dataset_of, png
from goviz.geometry.side_process import INFERENCE
from goviz.paths import APP
from goviz.runs.commands import send
from goviz.runs.permissions import Action
from goviz.runs.store import find_run
from goviz.runs.watching import mark_watched
from goviz.service import frames
from goviz.training.race import Race
from tests.conftest import (
    QUICK_FLAGS,
    contents,
    features,
    finished,
    lose_cached_images,
    new_run,
    run_on,
    write_digits,
)
from tests.strokes import hundred_digits
from tests.test_migrations import FIXTURES, FOCAL
from tests.test_service import call, shown

MNIST = open_dataset("mnist", 0).test


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """The real one keeps the home of the test that started it. The browser tests use it."""
    monkeypatch.setattr(INFERENCE, "_executor", ThreadPoolExecutor(1))
    frames._listed.cache_clear()


def saved(images, folder):
    folder.mkdir()
    for number, pixels in enumerate(images):
        (folder / f"{number:03}.png").write_bytes(png(pixels))
    return folder


def prepared(run="go", file=None, point=None):
    return call("prepare", run=run, file=file, point=point)


def probed(runs, image, step=None, view=None, **question):
    shots = [{"run": run, "step": step, "arrow_scale": None} for run in runs]
    question = {"alteration": "none", "place": 0, "target": None, "other": None, "label": None} | question
    return call("probe", shots=shots, view=view or {}, png=b64encode(png(image)).decode(), **question)


def pixels_of(landing):
    return np.asarray(Image.open(BytesIO(b64decode(landing["png"])))).astype(int)


@pytest.mark.parametrize("which", ["recorded", "new", "another loss, deep", "tuned", "forked", "folder"])
def test_a_test_image_as_a_file_lands_where_the_stage_has_it(goviz, home, tmp_path, which):
    shutil.copytree(FIXTURES / "format-1-home", home)
    made = {
        "recorded": lambda: find_run("arcface"),
        "new": lambda: finished(new_run(unknown_classes="2")),
        "another loss, deep": lambda: finished(new_run([Change(4, "loss", "triplet")], feature_dim=9)),
    }
    run = made[which]() if which in made else find_run(which)
    frame = run.frame(run.checkpoint_steps()[-1]) if run.state == "finished" else run.frame()
    before, images = contents(run), dataset_of(run).test.images[:40]
    results = goviz("predict", run.id, saved(images, tmp_path / "images"), "--json")[1]
    # Format 1 kept what bfloat16 gave.
    rounded = which not in made and run.status().environment["precision"] == "bfloat16"
    assert np.allclose([each["features"] for each in results], frame.test.features[:40], atol=0.03 if rounded else 1e-4)
    names = [run.status().class_names[label] for label in frame.test.predictions[:40]]
    assert rounded or [each["prediction"] for each in results] == names
    assert contents(run) == before


def test_colour_photos_land_in_place_with_the_run_alone_at_hand(goviz, tmp_path, monkeypatch):
    for path in list(write_digits(tmp_path / "own").rglob("*.png")):
        ImageOps.colorize(Image.open(path), "navy", "gold").resize((300, 200)).save(path.with_suffix(".jpg"))
        path.unlink()
    run = finished(run_on(tmp_path / "own", image_size=24, network="resnet20"))
    files = [tmp_path / "own" / name for name in run.file_names("test")]
    lose_cached_images(run)
    moved = shutil.copytree(run.path, tmp_path / "moved")
    monkeypatch.setenv("GOVIZ_HOME", str(tmp_path / "elsewhere"))
    results = goviz("predict", moved, *files[::-1], "--json")[1]
    assert [each["file"] for each in results] == list(map(str, files[::-1]))
    assert np.allclose([each["features"] for each in results][::-1], features(run), atol=1e-4)


def test_load_gives_an_ordinary_module(tmp_path):
    state = torch.get_rng_state()
    model = package.load("go")
    assert isinstance(model, torch.nn.Module) and not model.training and state.equal(torch.get_rng_state())
    files = sorted(saved(MNIST.images[:3], tmp_path / "images").iterdir())
    batch = model.preprocess(files)
    assert batch.shape == (3, 1, 28, 28) and [model.class_names[k] for k in model.predict(batch)] == list("721")
    assert np.allclose(model(batch).detach(), features(find_run("go"))[:3], atol=1e-4)
    for images in (MNIST.images[:3], MNIST.images[:3, ..., 0], map(Image.open, files), torch.tensor(MNIST.images[:3])):
        assert model.preprocess(images).equal(batch)
    assert model.preprocess(str(files[0])).equal(batch[:1]) and model.predict(Image.open(files[1])).tolist() == [2]
    by_hand = torch.tensor(MNIST.images[:3]).permute(0, 3, 1, 2) / 255
    assert by_hand.equal(batch) and model.preprocess(tmp_path / "images").equal(batch)
    for wrong, message in ((255 * by_hand, "from 0 to 1"), (by_hand[0], r"takes floats \(N, 1, 28, 28\)")):
        with pytest.raises(GovizError, match=message):
            model.predict(wrong)
    with pytest.raises(GovizError, match="must be uint8"):
        model.preprocess(MNIST.images[0] / 255)
    script = "import sys, goviz; assert 'torch' not in sys.modules; from goviz import load; load('go')"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("paper", "ink", "pen", "frame"),
    [
        ("white", "black", 4, None),
        ("#b8b0a0", "#203080", 12, None),
        (None, "red", 30, None),
        (None, "white", 20, None),
        ("white", "black", 20, (0, 0, 699, 659)),
        ("white", "black", 8, (10, 10, 689, 649)),
    ],
)
def test_digits_as_people_save_them_are_read(goviz, tmp_path, paper, ink, pen, frame):
    """A fine pen, a dim photo with a speck on it, transparent grounds, a screenshot's border and a form's box."""
    digits = hundred_digits(seed=2)[:30]
    for number, (_, strokes) in enumerate(digits):
        draw = ImageDraw.Draw(picture := Image.new("RGBA", (700, 660), paper or (0, 0, 0, 0)))
        for stroke in strokes:
            draw.line((30 + 600 * stroke).ravel().tolist(), ink, pen, "curve")
        draw.circle((670, 30), 2, ink)
        if frame:
            draw.rectangle(frame, outline="grey", width=3)
        picture.save(tmp_path / f"{number:02}.png", compress_level=1)
    read = [int(each["prediction"]) for each in goviz("predict", "go", tmp_path, "--json")[1]]
    assert np.equal(read, [digit for digit, _ in digits]).sum() >= 27


def test_what_cannot_be_read_is_named(goviz, tmp_path):
    (tmp_path / "notes.png").write_text("text")
    for path, message in (("notes.png", "cannot be read as images"), ("gone.png", "There is no image or folder")):
        code, out, err = goviz("predict", "go", tmp_path / path)
        assert (code, out) == (2, "") and message in err and path in err
    (tmp_path / "blank.png").write_bytes(png(np.zeros((50, 50, 1), np.uint8)))
    assert "These are blank" in goviz("predict", "go", tmp_path / "blank.png")[2]
    assert "Did you mean the recorded run go?" in goviz("measure", "GO")[2]
    assert "no picture to prepare" in prepared()
    blank = b64encode(png(np.full((50, 50, 3), 200, np.uint8))).decode()
    assert "a.png is blank" in prepared(file={"name": "a.png", "content": blank})
    assert "b.pdf cannot be read as an image" in prepared(file={"name": "b.pdf", "content": "JVBERg=="})
    assert "no such image" in prepared(point={"images": str(tmp_path), "id": 0})
    assert "has no weights yet" in goviz("predict", new_run().id, tmp_path)[2]
    assert "has not finished an epoch" in goviz("measure", new_run().id)[2]


def test_only_a_named_loss_file_is_run_and_never_by_the_page(goviz, home, tmp_path):
    shutil.copytree(FIXTURES / "format-1-home", home)
    folder = saved(MNIST.images[:2], tmp_path / "images")
    assert "--loss FILE.py:FocalLoss" in goviz("predict", "own-loss", folder)[2]
    assert goviz("predict", "own-loss", folder, "--loss", FOCAL)[0] == 0
    assert "a training loop of your own" in goviz("predict", "own-loop", folder)[2]
    assert goviz("measure", "own-loop", "--json")[1]["map_at_r"] > 0

    source = (APP / "examples" / "focal_loss.py").read_text("utf-8")
    (path := tmp_path / "mine.py").write_text(source + "# another digest", "utf-8")
    run = goviz("train", "--loss", f"{path}:FocalLoss", *QUICK_FLAGS, "--json")[1]["run"]
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr("goviz.losses._building._executed")
        assert "neighbours' vote" in probed([run], MNIST.images[0])["landings"][0]["remarks"][0]
        assert "never runs" in probed([run], MNIST.images[0], alteration="attack")["notes"][0]
        aurocs = shown(run, unknown="noise", score="norm")["scenes"][0]["unknowns"]["aurocs"]
        assert aurocs["confidence"] is None and 0 <= aurocs["norm"] <= 1


@pytest.mark.parametrize("run", ["go", "lgm", "softmax"])
def test_a_probe_has_the_numbers_of_the_point_that_it_copies(run):
    test = find_run(run).frame().test
    wrong = int(np.flatnonzero(test.labels != test.predictions)[0])
    (landing,) = probed([run], MNIST.images[wrong], label=int(test.labels[wrong]))["landings"]
    pinned = shown(run, focus=wrong)["scenes"][0]["focus"]["reading"]
    assert np.allclose(landing["at"], test.features[wrong], atol=1e-4)
    assert (landing["prediction"], landing["label"]) == (str(test.predictions[wrong]), str(test.labels[wrong]))
    forces = [np.array([row[1:] for row in each["forces"]], float) for each in (landing["reading"], pinned)]
    assert np.allclose(*forces, atol=0.02) and np.abs(forces[0]).max() > 0.1

    train = find_run(run).frame().train
    nearest = train.ids[np.linalg.norm(train.features - test.features[wrong], axis=1).argsort()[:5]].tolist()
    assert [[each["id"] for each in reading["neighbours"]] for reading in (landing["reading"], pinned)] == [nearest] * 2
    own = shown(run, split="train", focus=int(train.ids[0]))["scenes"][0]["focus"]["reading"]["neighbours"]
    assert len(own) == 5 and train.ids[0] not in [each["id"] for each in own]


def test_each_alteration_does_what_it_says():
    seven = MNIST.images[0]

    def at(place, alteration, run="go", **question):
        return probed([run], seven, alteration=alteration, place=place, **question)["landings"][0]

    for alteration in ("rotate", "noise", "blend", "attack"):
        assert np.array_equal(pixels_of(at(0, alteration)), seven[..., 0])
    assert np.array_equal(pixels_of(at(STEPS // 4, "rotate")), np.rot90(seven[..., 0]))
    assert 0 < pixels_of(at(5, "noise")).mean() < pixels_of(at(20, "noise")).mean()
    assert np.array_equal(pixels_of(at(STEPS, "blend", other={"images": "test", "id": 1})), MNIST.images[1, ..., 0])
    assert at(STEPS, "blend", target=4)["prediction"] == "4"
    for run in ("go", "triplet"):
        attacked = at(25, "attack", run)
        assert np.abs(pixels_of(attacked) - seven[..., 0]).max() <= 0.25 * 255 and attacked["prediction"] != "7"
    assert at(STEPS, "attack", "softmax", target=2)["prediction"] == "2"
    assert "only 10 classes" in probed(["go"], seven, label=10)


def test_a_moment_without_weights_says_so_and_keeps_its_picture():
    answer = probed(["go"], MNIST.images[0], step=468)
    assert answer["landings"] == [None] and "Move the timeline to epoch 6" in answer["notes"][0]
    (scene,) = shown("go", 468, unknown="noise", score="knn")["scenes"]
    assert scene["unknowns"] is None and "epoch 6" in scene["note"] and scene["ids"]["length"] == 10_000


def test_a_folder_with_a_broken_file_is_read_once_and_again_when_it_is_mended(tmp_path, monkeypatch):
    (broken := write_digits(tmp_path / "own") / "broken.png").write_text("text")
    asked, submit = [], INFERENCE.submit
    monkeypatch.setattr(INFERENCE, "submit", lambda *job: asked.append(job) or submit(*job))
    for accept in (0.9, 0.8):
        assert "broken.png" in shown("go", unknown=str(broken.parent), accept=accept)["scenes"][0]["note"]
    assert len(asked) == 1
    broken.unlink()
    frames._listed.cache_clear()
    assert shown("go", unknown=str(broken.parent))["scenes"][0]["unknowns"]["count"] == 36


def test_a_run_in_training_is_probed_with_its_live_weights_and_ends_the_same(monkeypatch):
    monkeypatch.setattr("goviz.training.cadence.LiveClock.is_due", lambda *_: True)
    run, race = new_run(unknown_classes="9", bf16=0), Race()
    race.enter(run)
    send(run, Action.RESUME)
    images, landed = dataset_of(run).test.images, 0
    while race.entrants:
        mark_watched(run)
        race.advance()
        frame, (landing,) = run.frame(), probed([run.id], images[0])["landings"]
        if landing:
            landed += frame.step not in run.checkpoint_steps()
            assert np.allclose(landing["at"], frame.test.features[0], atol=1e-4)
            assert shown(run.id, unknown="noise")["scenes"][0]["unknowns"]["count"] in (125, 1000)
    assert landed >= 10 and not run.live_weights_path.exists()
    assert np.array_equal(features(run), features(finished(new_run(unknown_classes="9", bf16=0))))
