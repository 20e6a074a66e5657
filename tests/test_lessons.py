import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from goviz import GovizError
from goviz.config import parse_config
from goviz.datasets import open_dataset
from goviz.lessons import claims, sandbox
from goviz.lessons.catalog import ANIMATED, STILL, recorded
from goviz.losses import GOLoss
from goviz.paths import RECORDED
from goviz.protocol.calls import Sandbox
from goviz.runs import lineage
from goviz.runs.commands import send
from goviz.runs.files import disk_bytes
from goviz.runs.permissions import Action
from goviz.runs.store import delete_run, list_runs, rename_run
from goviz.training.checkpoints import open_trainer
from goviz.training.race import Race
from goviz.training.trainer import Trainer

coordinates = (
    st.tuples(st.floats(-2.4, 2.4), st.floats(-2.4, 2.4)).filter(lambda xy: np.hypot(*xy) > 0.01).map(np.array)
)


def test_the_recorded_runs_are_the_catalogues_and_stay_small():
    assert {recorded(**given) for given in ANIMATED + STILL} == set(list_runs(RECORDED))
    assert sum(disk_bytes(run.path) for run in list_runs(RECORDED)) <= 25_000_000
    for wanted in ANIMATED + STILL:
        run = recorded(**wanted)
        as_recorded = {"lr": 0.06} if run.id == "arcface" else {}  # its searched default is lower
        assert run.first_config == parse_config(wanted | as_recorded) and run.state.ended and not run.changes()
        assert run.status().environment["hardware"] and run.status().environment["versions"]["torch"]


@pytest.mark.parametrize("wanted", [{"loss": "go"}, {"loss": "softmax", "recipe": "paper"}])
def test_recorded_accuracy_comes_from_the_stored_weights(wanted):
    run, mnist = recorded(**wanted), open_dataset("mnist", 0)
    trainer = open_trainer(run, mnist, Trainer)
    trainer.model.bf16 = False  # as recorded
    predictions = trainer.model.loss.predict(trainer.features("test", np.arange(10_000))).cpu().numpy()
    assert (predictions == mnist.test.labels).mean() == pytest.approx(run.status().test_accuracy, abs=2e-4)


def test_a_recorded_run_is_read_only_and_can_be_continued():
    run = recorded("go")
    for forbidden in (lambda: delete_run(run), lambda: rename_run(run, "mine"), lambda: send(run, Action.RESUME)):
        with pytest.raises(GovizError, match="read-only"):
            forbidden()
    child, race = lineage.fork(run, run.status().epochs_done, {"lam": 0}), Race()
    send(child, Action.RESUME)
    race.enter(child)
    race.advance()
    race.stopping.set()
    race.advance()
    assert child.status().step == run.status().step + 1 and child.frame().test.accuracy > 0.9


def test_verdicts():
    high, low, near = np.array([5, 5.1, 4.9]), np.array([1, 1.1, 0.9]), np.array([5.05])
    assert [claims.verdict(high, [low]), claims.verdict(high, [low, near]), claims.verdict(low, [high])] == [
        "holds",
        "within noise",
        "does not hold",
    ]
    assert len(claims.claims()) == 5


@given(coordinates, coordinates, st.floats(1, 100), st.floats(0, 2))
def test_the_sandboxs_force_is_autograds(x, w, alpha, lam):
    loss = GOLoss(10, 2, alpha, lam).double()
    loss.weight.data = torch.tensor(sandbox.class_weights(w))
    loss.log_sigma.data.fill_(np.log(sandbox.SIGMA))
    feature = torch.tensor(x[None], requires_grad=True)
    loss(feature, torch.tensor([0])).backward()
    assert np.allclose(sandbox.go_force(x, sandbox.class_weights(w), alpha, lam), -feature.grad[0], atol=1e-6)


def test_descents_end_where_the_lesson_says():
    x, w = np.array([-0.7, 0.5]), np.array([1.3, 1.0])
    inner, distance, go = (panel.path[-1] for panel in sandbox.sandbox_panels(Sandbox(x, w, 20, 0.1, True)).panels)
    assert max(inner) >= sandbox.EDGE and np.allclose(distance, w, atol=0.02) and np.allclose(go, w, atol=0.05)
    turned = sandbox.sandbox_panels(Sandbox(x, w, 20, 0, True)).panels[2].path[-1]
    assert np.allclose(turned, w / np.hypot(*w) * np.hypot(*x), atol=0.02)
