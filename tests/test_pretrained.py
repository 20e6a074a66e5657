"""timm's networks, frozen and fine-tuned, and the model that comes of them."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import load_file
from torch.nn import functional as F

import goviz as package
from goviz import GovizError
from goviz.config import Change, Config, parse_config
from goviz.datasets import open_dataset, pictures
from goviz.datasets.decoding import SIXTEEN_BITS, Framing
from goviz.datasets.outputs import parts_of
from goviz.datasets.preprocessing import Preprocessing
from goviz.figures.thumbnails import network_image, sharp_image
from goviz.geometry.comparison import on_same_images
from goviz.inference.model import kept_model
from goviz.networks.headed import LinearAsConvolution
from goviz.runs import Run, lineage
from goviz.runs.commands import send
from goviz.runs.files import disk_bytes
from goviz.runs.permissions import Action
from goviz.runs.store import create_run, delete_run, find_run, list_runs
from goviz.runs.weights import latest_weights
from goviz.training import extraction
from goviz.training.foreground import train_in_foreground
from goviz.training.pretrained import preprocessing_for
from tests.conftest import features, finished, needs_cuda, new_run, unmap_images
from tests.photos import CNN, SIZE, TRANSFORMER, flags, photo, settings_in, write_weights


def trained(folder, network=TRANSFORMER, **given):
    return Run(finished(create_run(parse_config(settings_in(folder, network, **given)))).path)


def files_of(run, folder):
    return [folder / "photos" / name for name in run.file_names("test")]


@pytest.fixture
def seen(monkeypatch):
    """The size of each batch that a frozen body is shown. `after` is called with their sum."""

    class Seen(list):
        def after(self, count):
            pass

    def counting(body, images):
        sizes.after(sum(sizes))
        sizes.append(len(images))
        return outputs_of(body, images)

    sizes, outputs_of = Seen(), extraction.outputs_of
    monkeypatch.setattr(extraction, "outputs_of", counting)
    return sizes


@pytest.mark.parametrize("network", [CNN, TRANSFORMER])
def test_cached_outputs_are_what_timm_itself_makes_of_the_files(tmp_path, network):
    run = trained(tmp_path, network, image_size=0, epochs=1)
    body = timm.create_model(network.removeprefix("timm/"), checkpoint_path=run.first_config.weights_file).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(body))
    batch = torch.stack([transform(Image.open(file)) for file in files_of(run, tmp_path)])
    expected = body.forward_head(body.forward_features(batch), pre_logits=True).detach()
    outputs = extraction.body_outputs(run.first_config, open_dataset(run.status().images, 0))
    np.testing.assert_allclose(outputs["test"], expected, atol=2e-3)


@given(
    st.tuples(st.integers(20, 300), st.integers(20, 300)),
    st.sampled_from([0.875, 0.95, 1.0]),
    st.sampled_from(["center", "squash"]),
    st.sampled_from(["bicubic", "bilinear"]),
)
def test_any_photo_is_cut_as_timm_cuts_it(size, crop_pct, crop_mode, interpolation):
    framing, image = Framing(crop_pct, crop_mode, interpolation), photo("red", 0, size)
    ours = pictures.from_image(image.copy(), Preprocessing((48, 48, 3), SIXTEEN_BITS, (), (), framing=framing))
    theirs = timm.data.create_transform(48, normalize=False, **framing._asdict())(image).permute(1, 2, 0)
    assert np.abs(ours.astype(int) - theirs.numpy()).max() <= 2  # each of two passes rounds


@given(st.lists(st.integers(1, 5), max_size=3), st.integers(1, 9), st.booleans())
def test_a_linear_layer_gives_the_same_as_a_convolution(leading, outputs, has_bias):
    inputs, weight, bias = torch.randn(*leading, 7), torch.randn(outputs, 7), torch.randn(outputs) if has_bias else None
    with LinearAsConvolution():
        results = F.linear(inputs, weight, bias), F.linear(inputs, weight, bias=bias)
    for result in results:
        torch.testing.assert_close(result, F.linear(inputs, weight, bias))


def test_a_body_sees_each_photo_once_whatever_the_loss_the_seed_or_the_labels(tmp_path, seen, goviz):
    first = trained(tmp_path)
    assert sum(seen) == 80 and first.status().test_accuracy > 0.9 and features(first).shape == (20, 64)
    trained(tmp_path, loss="triplet", seed=1, feature_dim=2, holdout=10, unknown_classes="grey")
    finished(lineage.fork(first, 1, {"loss": "arcface"}))
    assert sum(seen) == 80

    (tmp_path / "photos/train/red/red0.png").rename(tmp_path / "photos/train/blue/moved.png")
    photo("blue", 99).save(tmp_path / "photos/train/blue/new.png")
    mended = trained(tmp_path)
    assert sum(seen) == 81 and mended.status().images != first.status().images
    for run in set(list_runs()) - {mended}:
        delete_run(run)
    unmap_images()
    assert goviz("clean")[0] == 0
    shutil.rmtree(tmp_path / "photos")
    assert np.array_equal(features(finished(lineage.replay(mended))), features(mended)) and sum(seen) == 81


def test_other_weights_or_another_size_are_other_outputs_on_the_same_images(tmp_path, seen):
    first, larger = trained(tmp_path), trained(tmp_path, image_size=48)
    write_weights(first.first_config.weights_file, TRANSFORMER, seed=1)
    rewritten = trained(tmp_path)
    assert sum(seen) == 3 * 80 and not np.allclose(features(rewritten), features(first), atol=0.01)
    assert len(on_same_images([first, larger, rewritten])) == 3
    assert np.array_equal(features(finished(lineage.replay(first))), features(first))


@pytest.mark.parametrize("how", ["ctrl-c", "page", "damage"])
def test_an_interrupted_pass_goes_on_where_it_stopped(tmp_path, seen, monkeypatch, goviz, how):
    settings = settings_in(tmp_path, image_size=160)  # in batches of 8
    monkeypatch.setattr(extraction, "SECONDS_PER_PART", 0)

    def interrupt(count):
        if count == 24 and how == "page":
            send(run, Action.STOP)
        elif count == 32:
            raise KeyboardInterrupt

    seen.after = interrupt
    if how == "page":
        train_in_foreground([run := create_run(parse_config(settings))])
        assert run.status().state == "stopped"
    else:
        assert goviz("train", *flags(settings))[0] == 130 and not list_runs()
    if how == "damage":
        parts_of()[0].write_bytes(b"PK")
    assert sum(seen) == 32
    seen.after = lambda count: None
    code, result, _ = goviz("resume", run.id, "--json") if how == "page" else goviz("train", *flags(settings), "--json")
    assert (code, result["status"], sum(seen)) == (0, "finished", 88 if how == "damage" else 80)


def test_a_photo_that_changes_before_its_turn_is_named_and_never_cached(tmp_path, seen, goviz):
    settings = settings_in(tmp_path, image_size=160)
    seen.after = lambda count: [photo("red", 7).save(file) for file in settings["dataset"].glob("train/*/blue3.png")]
    code, _, message = goviz("train", *flags(settings))
    assert code == 2 and "blue3.png has changed" in message


@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize("network", [CNN, TRANSFORMER])
def test_fine_tuning_moves_every_layer_gently_and_replays_exactly(tmp_path, network, recipe):
    run = trained(tmp_path, network, finetune=1, epochs=2, recipe=recipe, bf16=0)
    before, after = load_file(run.body_path), load_file(run.checkpoint_path(run.status().step))
    moved = {
        name: float((after[f"network.body.{name}"] - weight).norm() / weight.norm())
        for name, weight in before.items()
        if weight.ndim > 1 and "pos_embed" not in name and f"network.body.{name}" in after
    }
    assert len(moved) > 10 and min(moved.values()) > 0 and np.median(list(moved.values())) < 0.05
    assert np.array_equal(features(finished(lineage.replay(run))), features(run))
    assert finished(lineage.fork(run, None, {"loss": "center", "epochs": 3})).status().epochs_done == 3
    assert all(torch.equal(after[f"network.body.{name}"], before[name]) for name in before if "running_" in name)


@pytest.mark.parametrize(("network", "finetune"), [(TRANSFORMER, 0), (CNN, 1)])
def test_a_copied_run_predicts_and_exports_with_nothing_else_at_hand(tmp_path, monkeypatch, goviz, network, finetune):
    (here := tmp_path / "here").mkdir()
    run = trained(here, network, finetune=finetune, loss="arcface" if finetune else "go")
    test, names = run.last_epoch_frame().test, run.status().class_names
    files = [shutil.copy(file, tmp_path) for file in files_of(run, here)]
    copy = shutil.copytree(run.path, tmp_path / "copy")
    unmap_images()
    for folder in (here, run.path.parent):
        shutil.rmtree(folder)
    monkeypatch.setenv("GOVIZ_HOME", str(tmp_path / "elsewhere"))

    _, results, _ = goviz("predict", copy, *files, "--json")
    assert [each["prediction"] for each in results] == [names[label] for label in test.predictions]
    np.testing.assert_allclose([each["features"] for each in results], test.features, atol=1e-4)
    model = package.load(copy)
    assert model.class_names == names and model.predict(files).tolist() == test.predictions.tolist()

    out = tmp_path / "model.onnx"
    assert goviz("export", copy, out)[0] == 0
    session = onnxruntime.InferenceSession(out)
    for count in (1, len(files)):
        exported, logits = session.run(None, {"images": model.preprocess(files[:count]).numpy()})
        np.testing.assert_allclose(exported, test.features[:count], atol=1e-3)
        assert logits.argmax(1).tolist() == test.predictions[:count].tolist()
    about = session.get_modelmeta().custom_metadata_map
    assert json.loads(about["class_names"]) == names and json.loads(about["preprocessing"])["size"] == SIZE
    assert os.fsencode(sys.prefix) not in out.read_bytes() and b"goviz/" not in out.read_bytes()

    monkeypatch.chdir(tmp_path)
    shutil.copy(files[0], "new.jpg")
    manual = (Path(__file__).parents[1] / "docs/photos.md").read_text("utf-8")
    exec(manual.split("```python")[1].split("```")[0], example := {})
    np.testing.assert_allclose(example["features"], test.features[:1], atol=0.02)


def test_a_recorded_run_exports_as_onnx_but_a_comparison_does_not(tmp_path, goviz):
    out = tmp_path / "go.onnx"
    assert goviz("export", "go", out)[0] == 0
    model = package.load("go")
    batch = model.preprocess(open_dataset("mnist", 0).test.images[:50])
    exported, _ = onnxruntime.InferenceSession(out).run(None, {"images": batch.numpy()})
    np.testing.assert_allclose(exported, model(batch).detach(), atol=1e-3)
    code, _, message = goviz("export", "go", "softmax", out)
    assert code == 2 and "one run's model" in message


def test_a_copied_run_trains_on_from_its_own_weights(tmp_path, monkeypatch, goviz):
    run = trained(tmp_path)
    copy = shutil.copytree(run.path, tmp_path / "copy")
    next(tmp_path.glob("*.safetensors")).unlink()
    monkeypatch.setenv("GOVIZ_HOME", str(tmp_path / "elsewhere"))
    _, result, _ = goviz("replay", copy, "--json")
    assert np.array_equal(features(find_run(result["run"])), features(run))


def test_a_small_folder_still_gives_the_head_its_steps(tmp_path):
    settings = settings_in(tmp_path, epochs=2, batch_size=25)
    del settings["least_steps"]
    run = Run(finished(create_run(parse_config(settings))).path)
    assert run.status().step == 48
    assert np.array_equal(features(finished(lineage.fork(run, 1, {}))), features(run))


def test_clean_keeps_the_files_of_a_zip_that_a_pretrained_run_reads(tmp_path, goviz):
    archive = shutil.make_archive(tmp_path / "mine", "zip", settings_in(tmp_path)["dataset"])
    run = trained(tmp_path, CNN, dataset=archive, finetune=1, epochs=1)
    assert "uploads" not in goviz("clean")[1] and goviz("fork", run.id)[0] == 0


def test_a_pretrained_network_is_shown_few_of_the_shipped_images(tmp_path, goviz):
    assert "against 100 images" in goviz("measure", trained(tmp_path).id, "--unknown-images", "noise")[1]


def test_the_pages_names_work_and_a_folder_of_photos_is_not_taken_for_a_lost_run(tmp_path, goviz):
    assert parse_config({"network": "resnet18"}).network == "timm/resnet18.a1_in1k"
    assert "not a run's" in goviz("suspects", tmp_path)[2]


def test_runs_share_one_copy_of_the_weights_until_none_needs_it(tmp_path, home, goviz):
    runs = [trained(tmp_path, seed=seed, epochs=1) for seed in (0, 1)]
    assert runs[0].body_path.samefile(runs[1].body_path)
    whole = sum(path.stat().st_size for path in runs[0].path.rglob("*") if path.is_file())
    assert disk_bytes(runs[0].path) == whole - runs[0].body_path.stat().st_size
    assert "Nothing to remove" in goviz("clean")[1]
    finished(create_run(parse_config({"dataset": tmp_path / "photos", "epochs": 1})))  # which keeps the data set
    for run in runs:
        delete_run(run)
    goviz("clean")
    assert not parts_of() and not list(home.glob("datasets/pretrained/*"))


def test_the_pages_models_share_a_frozen_body_and_a_users_do_not(tmp_path):
    runs = [trained(tmp_path, seed=seed, epochs=1) for seed in (0, 1)]
    first, second = (kept_model(latest_weights(run)) for run in runs)
    assert first.network.body is second.network.body is not package.load(runs[0].id).network.body
    pixels = np.stack([network_image(runs[0], "test", id) for id in range(4)])
    for model, run in ((first, runs[0]), (second, runs[1])):
        np.testing.assert_allclose(model.features_of(pixels), features(run)[:4], atol=1e-4)


def test_a_card_shows_the_whole_photo_while_its_file_is_there(tmp_path):
    run = trained(tmp_path, epochs=1)
    file = files_of(run, tmp_path)[3]
    assert np.array_equal(sharp_image(run, "test", 3), Image.open(file))
    photo("red", 5).save(file)
    assert sharp_image(run, "test", 3).shape == (64, 64, 3)


def test_mnist_takes_a_pretrained_network_and_a_drawing_still_becomes_a_digit(tmp_path):
    config = parse_config(settings_in(tmp_path) | {"dataset": "mnist"})
    preprocessing = preprocessing_for(config, open_dataset("mnist", 0))
    drawn = pictures.from_image(Image.fromarray(open_dataset("mnist", 0).test.images[0, ..., 0]), preprocessing)
    assert drawn.shape == (SIZE, SIZE, 3) and drawn.max() > 200 and not drawn[0].any()


def test_a_sweep_mixes_pretrained_networks_with_others_and_notices_new_weights(tmp_path, goviz):
    weights = settings_in(tmp_path)["weights_file"]
    (file := tmp_path / "sweep.toml").write_text(
        f'[settings]\ndataset = "photos"\nweights_file = "{weights.name}"\nepochs = 1\nimage_size = 32\n'
        f'[grid]\nnetwork = ["samplenet", "{TRANSFORMER}"]\nfinetune = [0, 1]\n'
    )
    assert [goviz("sweep", file)[0], len(list_runs()), goviz("sweep", file)[0], len(list_runs())] == [0, 3, 0, 3]
    write_weights(weights, TRANSFORMER, seed=1)
    assert [goviz("sweep", file)[0], len(list_runs())] == [0, 5]


class Planted:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"network": "timm/vit_small_patch14_dino"}, "Did you mean timm/vit_small_patch14_dinov2"),
        ({"network": "timm/test_vit.nothing"}, "no network called"),
        ({"network": "timm/hf-hub:somebody/model"}, "timm/NAME"),
        ({"network": "resnet20"}, "weights_file is for a pretrained network"),
        ({"network": CNN}, "another network's"),
        ({"network": CNN, "finetune": 1}, "another network's"),
        ({"image_size": 4}, "images of 4 pixels"),
        ({"mirror": 1}, "needs finetune=1"),
        ({"weights_file": "absent.safetensors"}, "no weights file"),
        ({"weights_file": "pickle.safetensors"}, "a pickle can run code"),
    ],
)
def test_what_cannot_work_is_refused_before_a_run_is_stored(tmp_path, monkeypatch, goviz, given, reason):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pickle.safetensors").write_bytes(pickle.dumps(Planted()))
    code, _, message = goviz("train", *flags(settings_in(tmp_path) | given))
    assert code == 2 and reason in message and not list_runs() and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("classes", [0, 7])
def test_weights_may_have_another_classifier_or_none(tmp_path, classes):
    write_weights(settings_in(tmp_path)["weights_file"], TRANSFORMER, num_classes=classes)
    assert trained(tmp_path).status().test_accuracy > 0.9


def test_weights_download_once_with_progress_and_a_failure_says_what_to_do(tmp_path):
    settings = settings_in(tmp_path, "timm/test_vit", epochs=1)
    content, asked = settings.pop("weights_file").read_bytes(), []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response(200 if TRANSFORMER in self.path else 403)
            for name, value in {"ETag": '"abc"', "X-Repo-Commit": "0" * 40, "Content-Length": len(content)}.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content)

    def train(**given):
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_CACHE": str(tmp_path / "hub")}
        command = [sys.executable, "-m", "goviz", "train", *flags(settings | given)]
        return subprocess.run(command, env=os.environ | hub | {"NO_PROXY": "*"}, capture_output=True, encoding="utf-8")

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        first, refused = train(), train(network=CNN)
        server.shutdown()
    assert first.returncode == 0 and f"Downloading {TRANSFORMER}: 100%" in first.stderr
    assert refused.returncode == 2 and "--weights" in refused.stderr and "Traceback" not in refused.stderr
    assert {path.rpartition("/")[2] for path in asked if "/resolve/" in path} == {"model.safetensors"}
    assert train(seed=1).returncode == 0  # with the hub gone


def test_margins_follow_the_dimension_and_stored_runs_keep_theirs():
    margins = [parse_config({"loss": "arcface", "feature_dim": each})["margin"] for each in (2, 3, 8, 64)]
    assert margins == [5, 5, 30, 30]
    photos = parse_config({"loss": "cosface", "network": CNN})
    assert (photos.feature_dim, photos["margin"], photos.title) == (64, 0.35, "CosFace")
    narrow = parse_config({"loss": "arcface", "feature_dim": 64, "margin": 5})
    assert parse_config(narrow.overrides()) == narrow == Config.from_json(narrow.to_json())
    wide = finished(new_run(feature_dim=16, epochs=1))
    assert wide.first_config.after([Change(0, "loss", "arcface")])["margin"] == 5  # a history that does not say
    assert lineage.fork(wide, 1, {"loss": "arcface"}).config()["margin"] == 30
    with pytest.raises(GovizError, match="finetune is for a pretrained"):
        parse_config({"finetune": 1})


def test_mnist_imports_nothing_that_could_reach_the_hub():
    code = (
        "import sys; from goviz.cli import main;"
        "main(['train', '--set', 'train_size=64', '--set', 'holdout=64', '--epochs', '1']);"
        "assert not {'timm', 'huggingface_hub'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@needs_cuda
@pytest.mark.cuda
@pytest.mark.parametrize("finetune", [0, 1])
@pytest.mark.parametrize("network", [CNN, TRANSFORMER])
def test_on_cuda_the_saved_model_gives_the_runs_features(tmp_path, network, finetune):
    run = trained(tmp_path, network, finetune=finetune, device="cuda")
    model = package.load(run.id)
    np.testing.assert_allclose(model(model.preprocess(files_of(run, tmp_path))).detach(), features(run), atol=1e-3)
