import pytest
import torch

from goviz.config import Change, parse_config
from goviz.datasets import open_dataset
from goviz.training.graphed import GraphedTrainer
from goviz.training.trainer import Trainer
from tests.conftest import QUICK, SWITCHED, needs_cuda

LOSSES = ["go", "softmax", "center", "ring", "lgm", "gcpl", "sl", "gce", "lsoftmax"]


class Rehearsed(GraphedTrainer):
    """Everything but CUDA itself: fixed inputs, values in tensors, the self-check and the fallback."""

    captures = 0

    def has_graphs(self):
        return True

    def warm_up(self, step):
        return step()

    def capture(self, step):
        self.captures += 1
        return step


def tuned_run(kind, **given):
    """Eight steps, with the learning rate changing at each, and every fractional knob at the seventh."""
    trainer = kind(parse_config(QUICK | {"batch_size": 16, "bf16": 0} | given), open_dataset("mnist", 200))
    for step in range(8):
        if step == 6:
            hyperparameters = trainer.config.card.hyperparameters.items()
            trainer.retune(
                trainer.config.after(
                    Change(6, name, hyperparameter.stops[-2])
                    for name, hyperparameter in hyperparameters
                    if not hyperparameter.whole and name not in given
                )
            )
        terms = trainer.train_step(0.002 * (1 + step % 3))
    return trainer, torch.stack([term for name, term in terms.items() if name != "accuracy"]).cpu()


@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize("given", [*({"loss": loss} for loss in LOSSES), SWITCHED], ids=[*LOSSES, "switched"])
@pytest.mark.parametrize(
    ("kind", "device"),
    [(Rehearsed, "cpu"), pytest.param(GraphedTrainer, "cuda", marks=[pytest.mark.cuda, needs_cuda])],
)
def test_graphed_and_eager_steps_agree_through_tuning(kind, device, given, recipe):
    (graphed, terms), (_, expected) = (
        tuned_run(each, **given, recipe=recipe, device=device) for each in (kind, Trainer)
    )
    assert graphed.replay and getattr(graphed, "captures", 1) == 1
    assert torch.allclose(terms, expected, rtol=0.02, atol=1e-3)


@pytest.mark.parametrize("fault", [dict, lambda: torch.ones(2) @ torch.ones(3)])
def test_a_graph_that_does_nothing_or_fails_is_dropped_without_a_trace(monkeypatch, fault):
    _, expected = tuned_run(Rehearsed)
    monkeypatch.setattr(Rehearsed, "capture", lambda *_: fault)
    with pytest.warns(UserWarning, match="without a CUDA graph"):
        trainer, terms = tuned_run(Rehearsed)
    assert trainer.replay is None and torch.equal(terms, expected)
