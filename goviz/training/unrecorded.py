"""Training that leaves no run behind, for a search or a fold."""

from collections.abc import Iterator

from goviz.training.recipes import learning_rate
from goviz.training.trainer import Trainer


def steps_of(trainer: Trainer) -> Iterator[float]:
    """Trains it to its end as a run would be trained, and yields each step's share of the whole."""
    config, steps_per_epoch = trainer.config, trainer.batches.steps_per_epoch
    for step in range(steps := config.epochs * steps_per_epoch):
        trainer.train_step(learning_rate(config, step, steps_per_epoch, restarted_at=0))
        yield 1 / steps
