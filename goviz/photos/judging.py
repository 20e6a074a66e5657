"""Judge every label by a network that has not seen its image, since one that has would have learned it by heart."""

from dataclasses import replace

import numpy as np
import torch
from scipy.special import expit

from goviz import GovizError
from goviz.config import Config
from goviz.datasets import Dataset
from goviz.datasets.prepare import prepare_for
from goviz.datasets.splitting import first_copies
from goviz.datasets.training_set import training_set
from goviz.photos.duplicates import near_duplicates
from goviz.photos.suspects import FOLDS, Findings, Suspect, judge_of, store
from goviz.progress import Shares
from goviz.runs import Run, bodies
from goviz.training.capture import log_odds
from goviz.training.trainer import Trainer
from goviz.training.unrecorded import steps_of

FEWEST_IMAGES = 2 * FOLDS


def find_suspects(run: Run) -> Findings:
    """They are stored too."""
    judge, dataset = judge_of(run), prepare_for(run)
    outputs = None
    if judge.is_pretrained:
        from goviz.training.extraction import body_outputs

        bodies.recover(run)
        outputs = body_outputs(judge, dataset)
    train_ids, train_labels = training_set(dataset, judge)
    findings = Findings(_suspects(judge, dataset, train_ids, train_labels), near_duplicates(dataset, outputs))
    store(run, findings)
    return findings


def _suspects(judge: Config, dataset: Dataset, train_ids: np.ndarray, train_labels: np.ndarray) -> list[Suspect]:
    """Each fold's network judges the training images that it left out. All of them together judge the test images."""
    copies = first_copies(dataset.train.contents)[train_ids]
    if len(set(copies)) < FEWEST_IMAGES:
        raise GovizError(f"To judge labels takes at least {FEWEST_IMAGES} different training images.")
    folds, test_ids = _folds(copies, train_labels[train_ids]), np.arange(len(dataset.test))
    of_train, of_test = (torch.zeros(len(ids), len(dataset.class_names)) for ids in (train_ids, test_ids))
    with Shares("Judging the labels", FOLDS) as bar:
        for fold in range(FOLDS):
            left_out = train_ids[folds == fold]
            trainer = Trainer(judge, replace(dataset, left_out=left_out.tolist()))
            for share in steps_of(trainer):
                bar.update(share)
            of_train[folds == fold] = _logits(trainer, "train", left_out)
            of_test += _logits(trainer, "test", test_ids) / FOLDS

    logits, labels = torch.cat([of_train, of_test]), np.concatenate([train_labels[train_ids], dataset.test.labels])
    # As if the classes were equally common, or a rare one's images would all look like a common one's.
    logits -= torch.tensor(np.bincount(train_labels[train_ids], minlength=logits.shape[1])).clamp(min=1).log()
    odds = log_odds(logits, torch.tensor(labels)).double().numpy()
    splits, ids = ["train"] * len(train_ids) + ["test"] * len(test_ids), np.concatenate([train_ids, test_ids])
    suspects = list(
        map(Suspect, splits, ids.tolist(), labels.tolist(), logits.argmax(1).tolist(), expit(-odds).tolist())
    )
    return [suspects[row] for row in odds.argsort(kind="stable")]


def _folds(copies: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each class is dealt out evenly. Copies share a fold, or one would vouch for another."""
    _, firsts, places = np.unique(copies, return_index=True, return_inverse=True)
    return (labels[firsts].argsort(kind="stable").argsort() % FOLDS)[places]


@torch.no_grad()
def _logits(trainer: Trainer, split: str, ids: np.ndarray) -> torch.Tensor:
    logits = trainer.model.loss.class_logits(trainer.features(split, ids))
    assert logits is not None
    return logits.cpu()
