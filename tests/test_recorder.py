"""Ordinary PyTorch scripts, recorded: they end as they would have, and their forces are autograd's."""

import copy
import json
import pickle
import random
import runpy
import subprocess
import sys

import numpy as np
import pytest
import torch
from pytorch_metric_learning.losses import SupConLoss
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, Dataset, IterableDataset, SubsetRandomSampler, TensorDataset

from goviz import GovizError, figure
from goviz.datasets import open_dataset
from goviz.figures.overview import overviews
from goviz.figures.thumbnails import read_images
from goviz.geometry.comparison import on_same_images
from goviz.geometry.decomposition import split_along_radius
from goviz.losses import GOLoss
from goviz.paths import APP
from goviz.recorder import Recorder, recording
from goviz.runs.store import delete_run, list_runs
from goviz.runs.writer import RunWriter

MNIST = open_dataset("mnist", 0).test
IMAGES, LABELS = torch.tensor(MNIST.images[:900]).permute(0, 3, 1, 2) / 255, torch.tensor(MNIST.labels[:900]).long()
VECTORS = IMAGES.flatten(1)
STEPS, EPOCHS = 10, 2


class Noisy(Dataset):
    """It draws from all three generators."""

    def __init__(self, rows):
        self.rows, self.read = rows, []

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, place):
        self.read.append(place)
        row = self.rows[place] % len(IMAGES)
        return IMAGES[row] + 0.01 * (torch.rand(()) + np.random.rand() + random.random()), int(LABELS[row])


class TwoOutputs(nn.Module):
    def __init__(self, dimensions=5, features_first=True):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(784, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Linear(32, dimensions))
        self.head, self.order = nn.Linear(dimensions, 10), 1 if features_first else -1
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, vectors):
        self.calls += 1
        features = self.body(vectors)
        return (features, self.head(features))[:: self.order]


class Absent:
    def watch(self, *_):
        pass

    close = watch


def seeded():
    torch.manual_seed(0), np.random.seed(0), random.seed(0)


def note(seen, loss, features, labels):
    """A batch's own forces, by autograd alone."""
    (gradient,) = torch.autograd.grad(loss, features, retain_graph=True)
    seen.append((features.detach().float().flatten(1), -len(labels) * gradient.float().flatten(1), labels))


def cross_entropy_with_loaders(recorded):
    seeded()
    body = nn.Sequential(nn.Conv2d(1, 2, 5, 3), nn.BatchNorm2d(2), nn.Dropout(0.1), nn.Flatten(), nn.Linear(128, 2))
    model, criterion, seen = nn.Sequential(body, nn.Linear(2, 10)), nn.CrossEntropyLoss(), []
    shuffling = torch.Generator().manual_seed(1)
    train = DataLoader(Noisy(range(64 * STEPS)), 64, shuffle=True, generator=shuffling)
    test = DataLoader(Noisy(range(700, 900)), 50, shuffle=True, generator=shuffling)
    optimiser = torch.optim.Adam(model.parameters(), 0.03)
    recorder = Recorder(model, criterion, train, test, layer="0") if recorded else Absent()
    for _ in range(EPOCHS):
        for images, labels in train:
            loss = criterion(model[1](features := body(images)) if not recorded else model(images), labels)
            if not recorded:
                note(seen, loss, features, labels)
            recorder.watch(loss, labels)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    recorder.close()
    return model, recorder, seen


def supcon_under_autocast_and_a_scaler(recorded):
    """With two views of each batch, and a head that nothing trains."""
    seeded()
    model, criterion, seen = TwoOutputs(16), SupConLoss(), []
    optimiser, scaler = torch.optim.Adam(model.parameters(), 0.01), torch.amp.GradScaler("cpu", growth_interval=3)
    recorder = (
        Recorder(model, criterion, test=(VECTORS[700:], LABELS[700:]), steps_per_epoch=STEPS) if recorded else Absent()
    )
    for batch in torch.randint(700, (EPOCHS * STEPS, 40)):
        with torch.autocast("cpu"):
            views = [model(VECTORS[batch] + 0.1 * torch.randn(40, 784))[0] for _ in range(2)]
            loss = criterion(features := torch.cat(views), LABELS[batch].repeat(2))
        if not recorded:
            note(seen, loss, features, LABELS[batch].repeat(2))
        recorder.watch(loss, LABELS[batch])
        optimiser.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
    recorder.close()
    return model, recorder, seen


def two_outputs_on_arrays_with_accumulation(recorded):
    seeded()
    model, seen = TwoOutputs(3, features_first=False), []
    model.body[1].eval()  # frozen, and must stay so
    optimiser = torch.optim.SGD(model.parameters(), 0.3, 0.9)
    test = VECTORS[700:].double().numpy(), LABELS[700:].numpy().astype(np.uint8)
    recorder = Recorder(model, test=test, steps_per_epoch=STEPS, name="Mine") if recorded else Absent()
    for step, batch in enumerate(torch.randint(700, (EPOCHS * STEPS, 50)), 1):
        logits, features = model(VECTORS[batch])
        loss = F.cross_entropy(logits, LABELS[batch]) + 0.01 * features.square().sum(1).mean()
        if not recorded:
            note(seen, loss, features, LABELS[batch])
        recorder.watch(loss, LABELS[batch])
        loss /= 4
        loss.backward()
        if step % 4 == 0:
            optimiser.step()
            optimiser.zero_grad()
    recorder.close()
    return model, recorder, seen


def state_of(model):
    randoms = torch.rand(()).item(), np.random.rand(), random.random()
    weights = {name: tensor.numpy().tobytes() for name, tensor in model.state_dict().items()}
    return weights, [module.training for module in model.modules()], randoms


@pytest.mark.parametrize(
    ("script", "judge"),
    [
        (cross_entropy_with_loaders, "classifier"),
        (supcon_under_autocast_and_a_scaler, "k-NN"),
        (two_outputs_on_arrays_with_accumulation, "classifier"),
    ],
)
def test_a_script_ends_as_it_would_have_and_its_forces_are_autograds(script, judge, monkeypatch):
    monkeypatch.setattr(recording, "GRACE_SECONDS", 1e9)
    monkeypatch.setattr(recording, "is_watched", lambda _: True)
    model, _, seen = script(recorded=False)
    unrecorded = state_of(model)
    model, recorder, _ = script(recorded=True)
    assert state_of(model) == unrecorded

    run, status = recorder.run, recorder.run.status()
    assert (status.state, status.epochs_done, status.judge) == ("finished", EPOCHS, judge)
    assert run.frame_steps() == [0, 4, 8, 10, 20] and status.test_accuracy > 0.2
    for step, batches in ((0, seen[:1]), (20, seen[-STEPS:])):
        features, forces, labels = (torch.cat(each).numpy() for each in zip(*batches, strict=True))
        order, train = labels.argsort(kind="stable"), run.frame(step).train
        assert np.array_equal(train.features, features[order]) and np.array_equal(train.labels, labels[order])
        np.testing.assert_allclose(train.forces[0], split_along_radius(forces, features)[order], rtol=2e-3, atol=1e-6)
    assert ("k-NN" in overviews([run], [status])[0].facts) == ("No classifier" in status.note) == (judge == "k-NN")


def recorded_briefly(model=None, loss_of=None, steps=4, optimiser=None, **options):
    seeded()
    model = model or TwoOutputs()
    optimiser = optimiser or torch.optim.SGD(model.parameters(), 0.1)
    options = {"test": (VECTORS[700:], LABELS[700:]), "steps_per_epoch": 4} | options
    with Recorder(model, **options) as recorder:
        for step in range(1, steps + 1):
            output = model(VECTORS[:64])
            loss = loss_of(output, step) if loss_of else F.cross_entropy(output[1], LABELS[:64])
            recorder.watch(loss, LABELS[:64])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return recorder.run


def test_an_epochs_accuracy_is_the_one_that_the_loop_would_measure():
    run = recorded_briefly(model := TwoOutputs())
    assert run.status().test_accuracy == pytest.approx(
        (model.eval()(VECTORS[700:])[1].argmax(1) == LABELS[700:]).float().mean()
    )


def test_a_projection_as_wide_as_the_classes_is_not_taken_for_logits():
    run = recorded_briefly(loss_of=lambda output, _: SupConLoss()(output[1], LABELS[:64]), layer="body")
    assert run.status().judge == "k-NN" and run.frame().train.has_forces


@pytest.mark.parametrize("kind", ["mixup", "one logit", "parts"])
def test_a_classifier_is_seen_however_it_is_trained(kind):
    labels = LABELS % 2 if kind == "one logit" else LABELS
    model = nn.Sequential(nn.Linear(784, 8), nn.Linear(8, 1 if kind == "one logit" else 10))
    with Recorder(model, test=(VECTORS, labels), steps_per_epoch=1, layer="0") as recorder:
        logits = model[1](model[0](VECTORS)) if kind == "parts" else model(VECTORS)
        if kind == "one logit":
            loss, guesses = F.binary_cross_entropy_with_logits(logits[:, 0], labels.float()), logits[:, 0] > 0
        else:
            loss, guesses = F.cross_entropy(logits, labels.roll(int(kind == "mixup"))), logits.argmax(1)
        recorder.watch(loss, labels)
        loss.backward()
    assert recorder.run.status().judge == "classifier" and np.array_equal(
        recorder.run.frame().test.predictions, guesses
    )


def test_validation_is_no_step_and_another_model_or_a_closed_run_is_pointed_out(capsys):
    model = TwoOutputs()
    recorder = Recorder(model, test=(VECTORS, LABELS), steps_per_epoch=1)

    def train(network, steps):
        for _ in range(steps):
            recorder.watch(loss := F.cross_entropy(network(VECTORS)[1], LABELS), LABELS)
            loss.backward()
            recorder.watch(loss.detach(), LABELS)

    train(model, 2)
    recorder.close()
    train(model, 2)
    assert recorder.run.status().step == 2 and capsys.readouterr().err.count("Make a new recorder") == 1
    recorder = Recorder(model, test=(VECTORS, LABELS), steps_per_epoch=100)
    train(model, 1), train(TwoOutputs(), 9)
    assert recorder.run.state == "failed" and "needs a new recorder" in capsys.readouterr().err


def test_a_figure_says_whose_accuracy_it_gives_and_a_run_goes_by_its_name():
    recorded_briefly(name="Mine")
    assert ["in training" in figure("Mine", forces=each).axes[0].get_title() for each in (False, True)] == [False, True]


def test_only_what_it_was_told_is_stored():
    run = recorded_briefly(name="Mine")
    stored = json.loads((run.path / "run.json").read_text())["config"]
    assert (
        not {"lr", "batch_size", "seed", "recipe", "grad_cap"} & stored.keys()
        and "precision" not in run.status().environment
    )
    assert (run.name, run.config().tunable, run.frame().settings) == ("Mine", {}, {})
    assert " of " not in overviews([run], [run.status()])[0].facts


def test_a_nan_is_a_divergence_and_the_loop_goes_on(capsys):
    def spoiled(output, step):
        return F.cross_entropy(output[1], LABELS[:64]) * (float("nan") if step == 6 else 1)

    status = recorded_briefly(loss_of=spoiled, steps=12).status()
    assert (status.state, status.epochs_done) == (
        "diverged",
        1,
    ) and "step 6" in status.message in capsys.readouterr().err


def test_steps_that_a_scaler_skips_are_no_divergence_and_leave_no_forces():
    seeded()
    model, scaler = TwoOutputs(), torch.amp.GradScaler("cpu", init_scale=2.0**24)
    optimiser = torch.optim.SGD(model.parameters(), 0.1)
    with Recorder(model, test=(VECTORS, LABELS), steps_per_epoch=20) as recorder:
        for _ in range(20):
            with torch.autocast("cpu", torch.float16):
                loss = F.cross_entropy(model(VECTORS[:8])[1], LABELS[:8])
            recorder.watch(loss, LABELS[:8])
            optimiser.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(optimiser)
            scaler.update()
    status, train = recorder.run.status(), recorder.run.frame().train
    assert (status.state, status.judge) == ("finished", "classifier") and scaler.get_scale() < 2.0**24
    assert 0 < len(train.ids) < 160 and 0 < np.abs(train.forces).max() < 10


def test_a_full_disk_ends_the_recording_and_not_the_loop(monkeypatch, capsys):
    def full(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(RunWriter, "add_epoch", full)
    status = recorded_briefly(steps=9).status()
    assert status.state == "failed" and capsys.readouterr().err.count("your loop went on. No space") == 1


def test_watching_too_late_gives_no_forces_rather_than_wrong_ones():
    model = TwoOutputs()
    with Recorder(model, test=(VECTORS, LABELS), steps_per_epoch=1) as recorder:
        (loss := F.cross_entropy(model(VECTORS)[1], LABELS)).backward()
        recorder.watch(loss, LABELS)
    assert "Call it just before" in recorder.run.status().note and not recorder.run.frame().train.has_forces


def test_the_model_can_be_copied_and_pickled_as_before_and_keeps_no_hook():
    model = TwoOutputs()
    before = len(nn.modules.module._global_forward_hooks)
    with Recorder(model, test=(VECTORS, LABELS), steps_per_epoch=1, layer="body"):
        assert b"goviz" not in pickle.dumps(copy.deepcopy(model))
    assert len(nn.modules.module._global_forward_hooks) == before


def test_a_large_data_set_is_sampled_once_and_its_points_keep_their_rows():
    model, huge = nn.Sequential(nn.Flatten(), nn.Linear(784, 2)), Noisy(range(10**6))
    loader = DataLoader(huge, 32, sampler=SubsetRandomSampler(range(500_000, 10**6)))
    with Recorder(model, train=loader, test=loader, points=300, steps_per_epoch=1) as recorder:
        recorder.step()
        recorder.step()
    test = recorder.run.frame().test
    assert sorted(huge.read) == test.ids.tolist() and len(test.ids) == 300 and test.ids.min() >= 500_000
    assert np.array_equal(test.labels, LABELS[test.ids % 900])
    shown = read_images(recorder.run, "test", test.ids[-3:])
    assert np.abs(shown.astype(int) - MNIST.images[test.ids[-3:] % 900]).max() < 12


class Stream(IterableDataset):
    def __iter__(self):
        return ({"vectors": vector, "label": label, "file": "a"} for vector, label in zip(VECTORS, LABELS, strict=True))


@pytest.mark.parametrize(
    "test", [DataLoader(Stream(), 100), TensorDataset(VECTORS, LABELS[:, None].float()), (VECTORS, F.one_hot(LABELS))]
)
def test_streams_dicts_and_other_shapes_of_label_are_taken(test):
    assert np.array_equal(recorded_briefly(test=test).frame().test.labels, LABELS)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"layer": "boddy"}, "Did you mean body"),
        ({"layer": 2}, "gives 2 tensors"),
        ({"layer": nn.ReLU()}, "runs 0 times"),
        ({"test": None}, "Call it as"),
        ({"test": VECTORS}, "must be a DataLoader"),
        ({"test": (VECTORS, LABELS[:5])}, "900 inputs, but 5 labels"),
        ({"test": (IMAGES, LABELS)}, "cannot take the inputs"),
        ({"test": (VECTORS, LABELS / 3)}, "whole number"),
        ({"test": [(each, "cat") for each in VECTORS[:9]]}, "class_names"),
        ({"test": TensorDataset(VECTORS)}, "must be .input, label."),
        ({"class_names": ["a", "b"]}, "only 2 names"),
        ({"steps_per_epoch": None}, "steps_per_epoch"),
        ({"model": nn.LazyLinear(2)}, "lazy layers"),
    ],
)
def test_what_cannot_be_recorded_is_refused_before_the_loop_begins(options, reason):
    with pytest.raises(GovizError, match=reason):
        Recorder(options.pop("model", TwoOutputs()), **{"test": (VECTORS, LABELS), "steps_per_epoch": 4} | options)
    assert not list_runs() and not nn.modules.module._global_forward_hooks


def test_a_goviz_loss_has_forces_on_every_point_and_loaders_too():
    loader = DataLoader(TensorDataset(VECTORS, LABELS), 225)
    loss = GOLoss(10, 5)
    frame = recorded_briefly(
        loss_of=lambda output, _: loss(output[0], LABELS[:64]), loss=loss, train=loader, test=loader
    ).frame()
    assert frame.terms == ["tangential", "radial"] and frame.test.forces.shape == (2, 900, 2)


def test_runs_on_one_test_set_compare_and_each_keeps_its_own_training_images(goviz):
    model, test = nn.Sequential(nn.Flatten(), nn.Linear(784, 2)), (IMAGES[:50], LABELS[:50])
    trains = [None, (IMAGES[100:150], LABELS[100:150]), (IMAGES[200:250], LABELS[200:250])]
    plain, first, second = (Recorder(model, GOLoss(10, 2), train, test, 1).run for train in trains)
    assert on_same_images([plain, first]) == [plain, first] and on_same_images([first, second]) == [first]
    assert np.array_equal(read_images(second, "train", np.arange(50)), MNIST.images[200:250])
    delete_run(second)
    assert goviz("clean")[1].count("Removed") == 1


def test_the_documented_script_records_a_run():
    (recorder := runpy.run_path(str(APP / "examples" / "any_loop.py"))["recorder"]).close()
    status = recorder.run.status()
    assert (status.state, status.epochs_done, status.judge) == (
        "finished",
        3,
        "classifier",
    ) and status.test_accuracy > 0.9


@pytest.mark.parametrize(("ending", "state"), [("", "finished"), ("1 / 0", "failed")])
def test_a_run_ends_with_its_program(ending, state):
    script = (
        "import torch; torch.manual_seed(0); import goviz\n"
        "model, data = torch.nn.Linear(4, 8), (torch.rand(99, 4), torch.arange(99) % 2)\n"
        "before = torch.get_rng_state(); recorder = goviz.Recorder(model, test=data, steps_per_epoch=1)\n"
        "assert torch.equal(before, torch.get_rng_state())\n"
        f"loss = model(data[0]).sum(); recorder.watch(loss, data[1]); loss.backward()\n{ending}"
    )
    errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    (run,) = list_runs()
    assert (run.state, run.status().epochs_done, bool(errors)) == (state, int(not ending), bool(ending))
