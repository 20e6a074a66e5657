"""Classes that are kept out of training, other images, and the measures of retrieval and rejection."""

import csv
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path as Outline
from PIL import Image
from safetensors.torch import load_file

import goviz as package
from goviz.config import parse_config
from goviz.config.cards import cards
from goviz.config.choices import joined_names, split_names
from goviz.datasets import folders, open_dataset, other_images
from goviz.figures.exports import FORMATS, export_bytes
from goviz.figures.layouts import layout_of
from goviz.figures.scene import scene_of
from goviz.geometry.comparison import Group, clearly_above, group_by_seed, on_same_images
from goviz.geometry.neighbours import voted
from goviz.geometry.rejection import SCORES
from goviz.geometry.tables import measure_table, recall_table, shape_table
from goviz.inference import retrieval as retrieving
from goviz.inference.retrieval import retrieval
from goviz.lessons.catalog import PAPER_LOSSES, recorded
from goviz.losses._building import build_loss
from goviz.paths import RECORDED
from goviz.protocol.scenes import View
from goviz.runs import lineage
from goviz.runs.retrieval import last_epoch_row, stored_retrieval
from goviz.runs.store import find_run, list_runs
from goviz.training.trainer import Trainer
from tests.conftest import QUICK_FLAGS, edit_json, features, finished, new_run, run_on, write_digits


def naive_retrieval(features, labels):
    firsts, precisions = [], []
    for query, (feature, label) in enumerate(zip(features.astype(float), labels, strict=True)):
        ranked = [row for row in np.argsort(np.linalg.norm(features - feature, axis=1)) if row != query]
        if hits := [labels[row] == label for row in ranked[: (labels == label).sum() - 1]]:
            firsts.append(hits[0])
            precisions.append(sum(sum(hits[: k + 1]) / (k + 1) for k, hit in enumerate(hits) if hit) / len(hits))
    return {"recall_at_1": np.mean(firsts), "map_at_r": np.mean(precisions)}


def naive_aurocs(known, unknown, train, logits_of):
    def scores(features):
        distances = np.sort(np.linalg.norm(features[:, None].astype(float) - train, axis=2))
        probabilities = logits_of(torch.tensor(features)).double().softmax(1).sort(1).values
        doubt = probabilities[:, :-1].sum(1).numpy()
        return {"knn": -distances[:, 4], "norm": np.linalg.norm(features, axis=1), "confidence": -doubt}

    pairs = {name: scores(known)[name][:, None] - scores(unknown)[name] for name in SCORES}
    return {name: (gaps > 0).mean() + (gaps == 0).mean() / 2 for name, gaps in pairs.items()}


def test_no_image_of_an_unknown_class_is_in_any_batch(monkeypatch):
    seen, learn = [], Trainer.learn
    monkeypatch.setattr(Trainer, "learn", lambda self, *batch: seen.extend(batch[0].numpy()) or learn(self, *batch))
    finished(new_run(unknown_classes="3, 8", label_noise=0.5, epochs=1))
    train = open_dataset("mnist", 0).train
    labels = dict(zip(map(np.ndarray.tobytes, train.images), train.labels.tolist(), strict=True))
    assert len(seen) == 256 and {labels[image.tobytes()] for image in seen} == {0, 1, 2, 4, 5, 6, 7, 9}


@pytest.mark.parametrize("streamed", [False, True])
def test_the_weights_owe_nothing_to_an_unknown_class(tmp_path, monkeypatch, streamed):
    """Not even through the normalisation, the batch norms' statistics or the order of the batches."""
    monkeypatch.setattr(folders, "RESIDENT_BYTES", 0 if streamed else folders.RESIDENT_BYTES)
    folder = write_digits(tmp_path / "own")
    first = finished(run_on(folder, unknown_classes="ONE", loss="center", epochs=2))
    before = load_file(first.checkpoint_path(first.status().step))
    for number in range(30):
        Image.new("L", (28, 28), 200 + number).save(folder / "one" / f"{number}.png")
    second = finished(run_on(folder, unknown_classes="one", loss="center", epochs=2))
    after = load_file(second.checkpoint_path(second.status().step))
    assert all(before[name].equal(after[name]) for name in before)
    assert len(second.frame().unknown.ids) > len(first.frame().unknown.ids) > 0
    assert (second.status().class_names, second.status().unknown_names) == (["two", "zero"], ["one"])
    assert all(name.startswith("one/") for name in second.file_names("unknown"))


def test_unknown_classes_are_in_every_frame_and_in_no_accuracy():
    run, labels = finished(new_run(unknown_classes="0,9")), open_dataset("mnist", 200).test.labels
    known = ~np.isin(labels, (0, 9))
    assert all(len(run.frame(step).unknown.ids) == (~known).sum() for step in run.frame_steps())
    predicted = np.array(run.status().class_names, int)[run.frame().test.predictions]
    assert run.status().test_accuracy == (predicted == labels[known]).mean()
    assert np.array_equal(run.frame().unknown.classes, labels[~known] // 9)

    fork, replay = finished(lineage.fork(run, 1, {})), finished(lineage.replay(run))
    assert np.array_equal(features(fork), features(run)) and np.array_equal(features(replay), features(run))
    assert on_same_images([run, new_run(), fork, alike := new_run(unknown_classes=[9, 0])]) == [run, fork, alike]
    assert export_bytes([run], ".csv").count(b"\n") == 1 + known.sum()
    assert all(export_bytes([run], ending) for ending in FORMATS.keys() - {".gif"})


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("8,nine", "each must be one of 0, 1, 2, 3, 4, 5, 6, 7, 8, 9; not 'nine'"),
        ("1,2,3,4,5,6,7,8,9", "at least two classes, and these unknown classes leave only the class '0'"),
        ("0,1,2,3,4,5,6,7,8,9", "leave none"),
    ],
)
def test_bad_unknown_classes_are_refused_before_a_run_is_stored(goviz, names, message):
    code, _, err = goviz("train", "--unknown-classes", names)
    assert code == 2 and message in err and not list_runs()


@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1)))
def test_any_class_can_be_named(names):
    config = parse_config({"unknown_classes": joined_names(names)})
    assert split_names(config.shown("unknown_classes")) == sorted(set(names))


@given(st.integers(0, 999), st.sampled_from([2, 16]), st.integers(2, 12), st.sampled_from([0, 1000]))
def test_retrieval_equals_the_naive_sum(seed, dimensions, classes, offset):
    """With lone images, and with clusters that are tight for their distance from the origin."""
    random = np.random.default_rng(seed)
    labels = np.array([0, 0, 1, *random.integers(classes, size=40)])
    features = random.normal(size=(classes, dimensions))[labels] + random.normal(size=(43, dimensions))
    features = (features + offset).astype(np.float32)
    with pytest.MonkeyPatch.context() as patch:  # a class is then several lots of queries
        patch.setattr(retrieving, "DISTANCES_AT_A_TIME", 0)
        patch.setattr(retrieving, "FEWEST_QUERIES_AT_A_TIME", 3)
        assert retrieval(features, labels) == pytest.approx(naive_retrieval(features, labels))


def test_retrieval_within_one_class_is_no_result():
    assert retrieval(np.eye(3), np.zeros(3)) == {"recall_at_1": None, "map_at_r": None}


@given(st.integers(0, 999), st.sampled_from([2, 16]))
def test_the_neighbours_vote_as_scikit_learns_do(seed, dimensions):
    from sklearn.neighbors import KNeighborsClassifier

    random = np.random.default_rng(seed)
    (features, reference), labels = random.normal(size=(2, 80, dimensions)), random.integers(6, size=80)
    expected = KNeighborsClassifier().fit(reference, labels).predict(features)
    assert np.array_equal(voted(features, reference, labels), expected)


@pytest.mark.parametrize(("loss", "dimensions"), [("go", 2), ("softmax", 16)])
def test_the_command_equals_a_naive_computation(goviz, tmp_path, loss, dimensions):
    run = finished(new_run(unknown_classes="8,9", loss=loss, feature_dim=dimensions))
    frame, model = run.frame(), package.load(run.id).requires_grad_(False)
    test, unknown = frame.test, frame.unknown
    measured, recalls = goviz("measure", run.id, "--json")[1], {}
    for label in range(8):
        recalls[str(label)] = (test.predictions[test.labels == label] == label).mean()

    def logits_of(features):
        weight = model.loss.weight
        cosines = torch.cosine_similarity(features[:, None], weight, dim=2)
        return 20 * cosines if loss == "go" else features @ weight.T

    aurocs = naive_aurocs(test.features, unknown.features, frame.train.features, logits_of)
    assert measured.pop("unknown_auroc") == pytest.approx(aurocs, abs=1e-3)
    assert [run.metrics()["epochs"][-1][f"unknown_auroc_{name}"] for name in aurocs] == pytest.approx(
        [*aurocs.values()], abs=1e-3
    )
    assert measured.pop("class_recall") == pytest.approx(recalls)
    among_unknown = naive_retrieval(unknown.features, unknown.classes)
    assert measured == pytest.approx(
        {"accuracy": (test.labels == test.predictions).mean(), "balanced_accuracy": np.mean([*recalls.values()])}
        | naive_retrieval(test.features, test.labels)
        | {f"unknown_{name}": value for name, value in among_unknown.items()}
    )

    files = sorted(write_digits(tmp_path / "others").rglob("*.png"))
    others = model(model.preprocess(files)).numpy()
    measured = goviz("measure", run.id, "--unknown-images", tmp_path / "others", "--json")[1]["unknown_auroc"]
    assert measured == pytest.approx(naive_aurocs(test.features, others, frame.train.features, logits_of), abs=1e-3)
    assert "against 36 images of others" in goviz("measure", run.id, "--unknown-images", tmp_path / "others")[1]


def test_the_recorded_runs_reject_clothes_and_noise_very_differently(goviz):
    def by_norm(run, images):
        return goviz("measure", run, "--unknown-images", images, "--json")[1]["unknown_auroc"]["norm"]

    assert by_norm("softmax", "Fashion-MNIST") > 0.95 > 0.9 > by_norm("go", "fashion-mnist")
    assert by_norm("softmax", "noise") > 0.9 and by_norm("arcface", "noise") < 0.5
    assert "unknown_auroc" not in goviz("measure", "go", "--json")[1]


def test_bad_other_images_are_named(goviz, tmp_path, monkeypatch):
    def refusal(images):
        code, _, err = goviz("measure", "go", "--unknown-images", images)
        return code == 2 and err

    assert "Did you mean noise?" in refusal("noice") and "was trained on mnist" in refusal("mnist")
    assert "There are no images in" in refusal(tmp_path)
    (write_digits(tmp_path / "own") / "broken.png").write_text("text")
    assert "broken.png" in refusal(tmp_path / "own")
    monkeypatch.setattr(other_images, "MOST_FILES", 30)
    assert "has more than 30 images" in refusal(tmp_path / "own")


@pytest.mark.parametrize("loss", cards())
def test_a_losss_logits_give_its_prediction(loss):
    made, features = build_loss(parse_config({"loss": loss, "feature_dim": 5}), 7), torch.randn(200, 5)
    made.terms(features, torch.arange(200) % 7)  # moves any running centres apart
    assert made.class_logits(features).argmax(1).equal(made.predict(features))


@pytest.mark.parametrize("space", ["plane", "unrolled"])
@pytest.mark.parametrize("score", SCORES)
def test_the_drawn_region_holds_the_accepted_points(score, space):
    run = finished(new_run(unknown_classes="8,9", loss="gcpl", holdout=600, epochs=3))
    scene = scene_of(run, run.frame(), View(space=space, score=score, accept=0.8))
    threshold, (region,) = scene.unknowns.threshold, [each for each in scene.regions if each.style == "accepted"]
    rings = [ring[~np.isnan(ring[:, 0])] for ring in np.split(region.path, np.flatnonzero(np.isnan(region.path[:, 0])))]
    inside = sum(Outline(ring).contains_points(scene.xy) for ring in rings) % 2 == 1
    assert (inside != threshold.rejected).mean() > 0.96
    is_known = scene.labels < scene.known
    assert threshold.accepted == pytest.approx(1 - threshold.rejected[is_known].mean()) == pytest.approx(0.8, abs=0.01)
    assert threshold.let_in == pytest.approx(1 - threshold.rejected[~is_known].mean())


@pytest.mark.parametrize("space", ["plane", "unrolled"])
def test_above_the_plane_a_further_feature_falls_where_its_twin_is(space):
    run = finished(new_run(unknown_classes="8", feature_dim=300))  # more dimensions than test images
    frame = run.frame()
    layout = layout_of(run, frame, View(space=space))
    assert np.allclose(layout.place(frame.test.features, frame.test.labels), layout.xy, atol=0.01)


def test_a_sweeps_table_leads_with_the_merits_and_folds_the_shapes(goviz, tmp_path, home):
    write_digits(tmp_path / "own", "abcd", each=20)  # two test images a class, whatever bytes Pillow writes
    (file := tmp_path / "grid.toml").write_text(
        '[settings]\ndataset = "own"\nepochs = 1\nunknown_classes = ["c", "d"]\n[grid]\nseed = [0, 1]'
    )
    code, out, _ = goviz("sweep", file, "--set", "device=cpu")
    header = [cell.strip() for cell in next(line for line in out.splitlines() if line.startswith("|")).split("|")]
    assert code == 0 and header[4:6] == ["Recall@1", "MAP@R"] and "AUROC by norm" in header and "spread" not in out
    assert "–" not in out and "<summary>Shape" in (home / "sweeps" / "grid" / "table.md").read_text("utf-8")
    (row,) = csv.DictReader((home / "sweeps" / "grid" / "table.csv").read_text("utf-8-sig").splitlines())
    assert all(0 <= float(row[f"{name}_mean"]) <= 1 for name in ("unknown_map_at_r", "recall_of_a"))


def test_a_sweep_stores_no_run_for_a_class_that_is_not_there(goviz, tmp_path):
    (file := tmp_path / "grid.toml").write_text('[settings]\nunknown_classes = "ten"\n[grid]\nseed = [0, 1]')
    code, out, _ = goviz("sweep", file)
    assert code == 1 and "each must be one of" in out and not list_runs()


def test_the_flag_can_be_repeated(goviz):
    run = goviz("train", "--unknown-classes", 8, "--unknown-classes", "9,1", *QUICK_FLAGS, "--json")[1]["run"]
    assert find_run(run).status().unknown_names == ["1", "8", "9"]


def test_rows_on_different_images_have_no_winner():
    settings = ({"unknown_classes": "2,3,4,5,6,7,8,9"}, {"lr": 0})
    groups = group_by_seed([finished(new_run(seed=seed, **each)) for each in settings for seed in (0, 1, 2)])
    assert clearly_above(*(group.values("accuracy") for group in groups)) and not measure_table(groups).winners


def test_only_merits_have_winners():
    groups = group_by_seed([recorded(loss, seed=seed) for loss in PAPER_LOSSES for seed in range(3)])
    table = measure_table(groups)
    assert [(table.rows[row][0], table.header[column]) for row, column in table.winners] == [("GO", "MAP@R")]
    assert not shape_table(groups).winners and recall_table(groups).header[1:] == list("0123456789")
    groups[0].last_rows[groups[0].runs[0]].pop("map_at_r")
    assert not measure_table(groups).winners


def test_kept_retrieval_is_of_the_last_epoch_alone(home):
    assert all(stored_retrieval(run, row) for run in list_runs(RECORDED) for row in run.metrics()["epochs"][-1:])
    shutil.copytree(RECORDED / "go", home / "copy")
    run = find_run("copy")
    kept = stored_retrieval(run, last_epoch_row(run))
    assert kept == pytest.approx(retrieving.retrieval_in(run.frame()))
    edit_json(run.path / "metrics.json", lambda metrics: metrics["epochs"].pop())
    assert np.isnan(Group("", [run]).values("map_at_r")).all()
    assert retrieving.retrieval_of(run) != kept and group_by_seed([run])[0].values("map_at_r") > 0.9
