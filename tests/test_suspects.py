"""Likely wrong labels, and near-duplicates across the split."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance

from goviz.config import parse_config
from goviz.datasets import open_dataset
from goviz.datasets.training_set import training_set
from goviz.photos import judging
from goviz.photos.suspects import FOLDS
from goviz.runs.store import create_run
from tests.conftest import contents, finished, new_run
from tests.photos import settings_in, write_photos

MOVED = {"train/red/red0.png": "train/blue/a.png", "test/green/green16.png": "test/red/b.png"}


@pytest.mark.parametrize("pretrained", [True, False])
def test_wrong_labels_of_both_splits_come_first_though_the_run_has_learned_them(tmp_path, goviz, pretrained):
    settings = settings_in(tmp_path, epochs=60, batch_size=60, loss="softmax", lr=0.2)
    photos = settings["dataset"]
    for old, new in MOVED.items():
        (photos / old).rename(photos / new)
    for number in range(3):  # which must not vouch for each other
        shutil.copy(photos / "train/blue/a.png", photos / f"train/blue/a{number}.png")
    if not pretrained:
        settings = {"dataset": photos, "image_size": 16, "epochs": 8, "feature_dim": 16, "device": "cpu"}
    run = finished(create_run(parse_config(settings)))
    before = contents(run)
    code, suspects, _ = goviz("suspects", run.id, "--json")
    assert code == 0 and len(suspects) == 83 and list(suspects[0]) == ["file", "split", "label", "suggested", "score"]
    assert {tuple(each.values())[:4] for each in suspects[:5]} == {
        ("test/red/b.png", "test", "red", "green"),
        *((f"train/blue/a{number}.png", "train", "blue", "red") for number in ("", 0, 1, 2)),
    }
    scores = [each["score"] for each in suspects]
    assert scores == sorted(scores, reverse=True) and scores[-1] >= 0 and scores[0] <= 1
    assert contents(run) == before and "test/red/b.png" in goviz("suspects", run.id)[1]


def test_a_rare_class_in_a_small_folder_is_not_accused(tmp_path, goviz):
    write_photos(tmp_path / "photos", train=30)
    for file in sorted(tmp_path.glob("photos/train/grey/*"))[5:]:
        file.unlink()
    _, suspects, _ = goviz("suspects", finished(create_run(parse_config(settings_in(tmp_path)))).id, "--json")
    assert np.mean([each["suggested"] == "grey" for each in suspects if each["label"] == "grey"]) >= 0.8


def test_no_image_is_judged_by_a_network_that_trained_on_it(goviz, monkeypatch):
    judged = []

    def logits(trainer, split, ids):
        if split == "train":
            assert not np.isin(ids, trainer.batches.train_ids).any()
            judged.extend(ids)
        return real(trainer, split, ids)

    real = judging._logits
    monkeypatch.setattr(judging, "_logits", logits)
    run = finished(new_run(label_noise=0.05, train_size=600, seed=3, epochs=1))
    _, suspects, _ = goviz("suspects", run.id, "--json")
    dataset = open_dataset("mnist", 200)
    ids, labels = training_set(dataset, run.first_config)
    assert sorted(judged) == sorted(ids)
    flipped = {f"image {id}" for id in ids if labels[id] != dataset.train.labels[id]}
    assert len(flipped & {each["file"] for each in suspects[: len(flipped)]}) > len(flipped) / 2
    assert goviz("suspects", run.id, "--json")[1] == suspects and len(judged) == len(ids)  # they were kept


@given(st.lists(st.integers(0, 30), min_size=1, max_size=80))
def test_folds_keep_copies_together_and_deal_each_class_evenly(copies):
    copies = np.array(copies)
    folds = judging._folds(copies, copies % 3)
    fold_of = dict(zip(copies.tolist(), folds.tolist(), strict=True))
    assert [fold_of[each] for each in copies] == folds.tolist()
    for label in range(3):
        assert np.ptp(np.bincount([fold for each, fold in fold_of.items() if each % 3 == label], minlength=FOLDS)) <= 1


def test_a_photo_saved_again_scaled_or_brightened_is_a_near_duplicate(tmp_path, goviz):
    photos = (settings := settings_in(tmp_path, epochs=1))["dataset"]
    shutil.copy(photos / "train/red/red1.png", photos / "test/red/same.png")
    Image.open(photos / "train/red/red2.png").resize((75, 55)).save(photos / "test/blue/small.jpg", quality=70)
    ImageEnhance.Brightness(Image.open(photos / "train/grey/grey3.png")).enhance(1.15).save(
        photos / "test/grey/lit.png"
    )
    run = finished(create_run(parse_config({"dataset": photos, "epochs": 1, "image_size": settings["image_size"]})))
    _, pairs, _ = goviz("suspects", run.id, "--duplicates", "--json")
    assert "same.png" in goviz("suspects", run.id, "--duplicates")[1]
    assert {tuple(each.values())[:4] for each in pairs} == {
        ("test/red/same.png", "red", "train/red/red1.png", "red"),
        ("test/blue/small.jpg", "blue", "train/red/red2.png", "red"),
        ("test/grey/lit.png", "grey", "train/grey/grey3.png", "grey"),
    }


def test_a_run_that_has_not_begun_is_refused(goviz):
    code, _, message = goviz("suspects", new_run().id)
    assert code == 2 and "has not begun" in message
