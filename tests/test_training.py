import random
import time

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.utils._python_dispatch import TorchDispatchMode

from goviz import GovizError
from goviz.config import Change, parse_config
from goviz.config.cards import cards
from goviz.config.defaults import NETWORKS
from goviz.datasets import open_dataset
from goviz.losses import GOLoss
from goviz.networks import Network
from goviz.runs import lineage
from goviz.runs.commands import send
from goviz.runs.permissions import Action
from goviz.runs.store import find_run
from goviz.training import trainer as trainer_module
from goviz.training.race import SECONDS_BETWEEN_COMMANDS, Race
from goviz.training.trainer import Trainer
from tests.conftest import QUICK, SWITCHED, contents, features, finished, new_run


def trainer_for(**given):
    return Trainer(parse_config(QUICK | given), open_dataset("mnist", 200))


def advance(run, until, then=None, **values):
    """Train to a step, send a command, and go on to wherever that leads."""
    race = Race()
    race.enter(run)
    while race.entrants[run].step < until:
        race.advance()
    send(run, Action(then), **values)
    time.sleep(SECONDS_BETWEEN_COMMANDS)  # so that it is read before the next step
    while race.entrants:
        race.advance()
    return run


def test_go_learns_digits():
    run = finished(new_run(train_size=8000, holdout=1000, batch_size=64, epochs=1))
    assert run.status().test_accuracy > 0.9


@pytest.mark.parametrize("loss", cards())
def test_every_loss_trains_moves_all_it_learns_and_resumes_exactly(loss):
    whole = finished(new_run(loss=loss))
    first, last = (load_file(whole.checkpoint_path(step)) for step in (0, 16))
    assert [name for name in first if torch.equal(first[name], last[name])] == []
    broken = advance(new_run(loss=loss), 5, "pause")
    assert (broken.status().state, broken.status().step) == ("paused", 5)
    assert np.array_equal(features(finished(broken)), features(whole))
    assert whole.frame().marks.keys() > {"regions", "region_radii"}


@pytest.mark.parametrize("network", NETWORKS)
def test_every_network_takes_real_steps_under_go(network):
    trainer = trainer_for(network=network, batch_size=8, feature_dim=16, recipe="paper" if "res" in network else "fast")
    before = [each.clone() for each in trainer.model.network.parameters()]
    assert all(torch.stack(list(trainer.train_step(0.01).values())).isfinite().all() for _ in range(2))
    assert not any(map(torch.equal, before, trainer.model.network.parameters()))


@pytest.mark.parametrize(
    ("network", "count"),
    [("resnet20", 269_722), ("densenet-bc", 769_162), ("resnet50", 23_520_842), ("wrn28", 36_479_194)],
)
def test_parameter_counts_with_a_ten_class_head(network, count):
    assert sum(each.numel() for each in Network(network, (32, 32, 3), 10).parameters()) == count


@pytest.mark.parametrize("shape", [(8, 8, 1), (19, 20, 3), (37, 37, 4), (100, 60, 3)])
def test_samplenet_takes_any_image(shape):
    network = Network("samplenet", shape, 3)
    assert network(torch.zeros(2, shape[2], *shape[:2])).shape == (2, 3)
    assert [layer.out_channels for layer in network.modules() if isinstance(layer, torch.nn.Conv2d)] == [32] * 5


def test_the_bfloat16_path_trains_and_keeps_float32_features(monkeypatch):
    monkeypatch.setattr(trainer_module, "has_fast_bf16", lambda _: True)
    trainer = trainer_for(batch_size=8, network="resnet20")
    assert trainer.model.bf16 and not trainer_for(bf16=0, network="resnet20").model.bf16
    assert trainer.train_step(0.01)["tangential"].isfinite()
    assert trainer.features("test", np.arange(4)).dtype == torch.float32


@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize("loss", ["go", "softmax", "center", "ring", "lgm", "gcpl", "sl", "gce", "lsoftmax"])
def test_a_step_reads_nothing_back(monkeypatch, loss, recipe):
    monkeypatch.setattr("goviz.training.trainer.is_light", lambda _: False)  # the layers that a GPU runs
    seen = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            seen.add(operation.overloadpacket.__name__)
            return operation(*args, **kwargs or {})

    trainer = trainer_for(loss=loss, recipe=recipe, mirror=1, shift=2, **(SWITCHED if loss == "go" else {}))
    with Watch():
        trainer.train_step(0.01)
    assert "convolution_backward" in seen and not seen & {
        "_local_scalar_dense",
        "item",
        "nonzero",
        "masked_select",
        "equal",
    }


def test_entrants_get_the_same_network_batches_and_digits_and_advance_together():
    noisy = {"label_noise": 0.4, "shift": 2, "mirror": 1}
    go, triplet = trainer_for(**noisy), trainer_for(loss="triplet", **noisy)
    assert all(map(torch.equal, go.model.network.parameters(), triplet.model.network.parameters()))
    assert all(map(torch.equal, next(go.batches.training(11)), next(triplet.batches.training(11))))
    runs, race = [new_run(loss=loss) for loss in ("go", "arcface", "go")], Race()
    for run in runs:
        race.enter(run)
    while race.entrants:
        steps = [session.step for session in race.entrants.values()]
        assert max(steps) - min(steps) <= 1
        race.advance()
    assert np.array_equal(runs[0].frame(4).train.ids, runs[1].frame(4).train.ids)
    assert np.array_equal(features(runs[2]), features(finished(new_run())))


def test_label_noise_flips_that_share_of_the_training_labels_alone():
    batches = trainer_for(label_noise=0.4).batches
    assert (batches.labels["train"] != batches.dataset.train.labels).mean() == pytest.approx(0.4)
    assert np.array_equal(batches.labels["test"], batches.dataset.test.labels)


def test_augmentation_pads_crops_and_mirrors():
    image = torch.arange(1, 19, dtype=torch.uint8).view(1, 3, 3, 2)
    batches = trainer_for(shift=1, mirror=1).batches
    moved = batches.augmented(image, torch.tensor([[7], [0], [1], [1]]))
    moved = moved * batches.standardised.std + batches.standardised.mean
    assert moved[0, 0].round().tolist() == [[0, 0, 0], [5, 3, 1], [11, 9, 7]]


def test_stored_forces_are_the_losss_own_gradient():
    run = finished(new_run())
    test, loss = run.frame().test, GOLoss(10, 2)
    loss.load_state_dict({name: load_file(run.checkpoint_path(16))[f"loss.{name}"] for name in ("weight", "log_sigma")})
    x = torch.tensor(test.features[7:8], requires_grad=True)
    force = -torch.autograd.grad(loss(x, torch.tensor([int(test.labels[7])])), x)[0][0].numpy()
    outwards = test.features[7] / np.linalg.norm(test.features[7])
    expected = [[0, force @ [-outwards[1], outwards[0]]], [force @ outwards, 0]]
    assert np.allclose(test.forces[:, 7], expected, rtol=2e-3, atol=1e-4)


def test_tuning_is_stored_with_its_step_and_replays_exactly():
    tuned = advance(new_run(), 5, "tune", lam=1, lr=0.02)
    assert tuned.changes() == [Change(5, "lam", 1), Change(5, "lr", 0.02)]
    assert not np.array_equal(features(tuned), features(finished(new_run())))
    assert np.array_equal(features(finished(lineage.replay(tuned))), features(tuned))


def test_tuning_at_the_end_trains_on_and_so_do_its_replay_and_forks():
    before = features(parent := finished(new_run()))
    run = lineage.fork(parent, None, {"lam": 1})
    assert finished(run).status().epochs_done == 5
    assert np.abs(features(run) - before).mean() > 0.1 * np.abs(before).mean()
    for again in (lineage.replay(run), lineage.fork(run, 1, {})):
        assert np.array_equal(features(finished(again)), features(run))


def test_step_takes_exactly_one():
    run = advance(advance(new_run(), 3, "pause"), 3, "step")
    assert (run.status().state, run.status().step, run.frame().step) == ("paused", 4, 4)


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_an_unchanged_fork_equals_its_parent_and_leaves_it_alone(recipe):
    parent = finished(new_run([Change(12, "alpha", 5)], recipe=recipe))
    before = contents(parent)
    for epoch in (0, 1):
        assert np.array_equal(features(finished(lineage.fork(parent, epoch, {}))), features(parent))
    assert contents(parent) == before


@pytest.mark.parametrize(
    ("recipe", "wanted"),
    [
        ("fast", {"lam": 1}),
        ("fast", {"loss": "center", "lam": 0.3}),
        ("fast", {"loss": "arcface"}),
        ("paper", {"loss": "ring"}),
    ],
)
def test_a_changed_fork_shares_the_past_and_replays(recipe, wanted):
    parent = finished(new_run([Change(12, "alpha", 5)], recipe=recipe))
    child = finished(lineage.fork(parent, 1, wanted))
    assert np.array_equal(child.frame(8).test.features, parent.frame(8).test.features)
    assert not np.array_equal(features(child), features(parent))
    assert child.config().loss == wanted.get("loss", "go")
    assert np.array_equal(features(finished(lineage.replay(child))), features(child))


@pytest.mark.parametrize("seed", range(4))
def test_any_history_of_forks_pauses_and_tuning_replays_exactly(seed):
    chance, losses = random.Random(seed), list(cards())
    run = finished(new_run(loss=chance.choice(losses), recipe=("fast", "paper")[seed % 2], train_size=96))
    for _ in range(3):
        wanted = chance.choice([{}, {"loss": chance.choice(losses)}])
        run = lineage.fork(run, chance.choice(lineage.forkable_epochs(run)), wanted)
        send(run, Action.RESUME)
        advance(run, run.status().step + chance.randrange(3), "pause")
        name, hyperparameter = chance.choice(list(run.config().tunable.items()))
        if run.state != "finished":
            send(run, Action.TUNE, **{name: chance.choice(hyperparameter.stops[:4])})
        finished(run)
    again = finished(lineage.replay(run))
    assert again.metrics()["epochs"] == run.metrics()["epochs"] and np.array_equal(features(again), features(run))


def test_a_fork_names_the_epochs_that_it_can_start_from():
    with pytest.raises(GovizError, match="epochs 0, 1, 2, not 7"):
        lineage.fork(finished(new_run()), 7, {})


def test_a_run_that_goes_non_finite_returns_to_its_last_good_state(monkeypatch):
    real = Trainer.train_step

    def poisoned(self, rate):
        return real(self, float("inf") if self.step == 11 else rate)

    monkeypatch.setattr(Trainer, "train_step", poisoned)
    run = advance(new_run(), 10, "tune", lr=1)
    status = find_run(run.id).status()
    assert (status.state, status.step, status.epochs_done) == ("diverged", 8, 1)
    assert "last good state, step 8" in status.message and "lr = 1" in status.message
    monkeypatch.setattr(Trainer, "train_step", real)
    assert np.array_equal(features(finished(run)), features(finished(new_run())))


@pytest.mark.parametrize("loss", cards())
def test_sliders_thrown_between_their_ends_never_give_a_silent_nan(loss):
    hyperparameters, random = parse_config({"loss": loss}).tunable, np.random.default_rng(0)
    changes = [
        Change(step, name, hyperparameter.stops[-random.integers(2)])
        for step in range(16)
        for name, hyperparameter in hyperparameters.items()
    ]
    run = advance(new_run(changes, loss=loss), 0, "resume")
    assert run.status().state in ("finished", "diverged"), run.status().message
    assert all(np.isfinite(run.frame(step).test.features).all() for step in run.frame_steps())


def test_tuning_leaves_a_paused_run_paused_and_redraws_its_forces():
    run = advance(advance(new_run(), 3, "pause"), 3, "tune", lam=0)
    assert (run.status().state, run.status().step) == ("paused", 3)
    assert not run.frame().test.forces[1].any() and run.frame().test.forces[0].any()


@pytest.mark.parametrize(
    ("recipe", "step", "epochs"),
    [("fast", 89, 100), ("fast", 92, 100), ("fast", 99, 102), ("paper", 99, 100), ("paper", 100, 103)],
)
def test_late_tuning_never_shortens_a_run(recipe, step, epochs):
    first = parse_config({"recipe": recipe, "epochs": 100})
    assert first.after(lineage.with_tuning(first, [], step, 1, {"lam": 1})).epochs == epochs
