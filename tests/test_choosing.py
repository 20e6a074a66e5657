"""Ranking the losses on a folder of photos."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from goviz.config import parse_config
from goviz.config.cards import cards
from goviz.inference.retrieval import retrieval
from goviz.photos import choosing
from goviz.photos.contest import search_of
from goviz.photos.noise import Estimate, margin
from goviz.photos.rankings import stored_rankings
from goviz.photos.readings import estimate
from goviz.runs.frames import Frame, Points, UnknownPoints
from goviz.runs.store import find_run, list_runs
from tests.conftest import features
from tests.photos import flags, photo, settings_in


def choose(goviz, folder, *words, **given):
    settings = settings_in(folder, epochs=2, **given)
    return goviz("choose", settings.pop("dataset"), *words, *flags(settings))


def random_frame(random, count=60, with_unknowns=False):
    def drawn():
        labels = random.permutation(count) % 3
        features = 1.5 * np.eye(4)[labels] + random.standard_normal((count, 4))
        return np.arange(count), features, features[:, :3].argmax(1), labels

    sets = {"test": Points(*drawn(), None), "train": Points(*drawn(), None)}
    if with_unknowns:
        ids, features, *rest = drawn()
        sets["unknown"] = UnknownPoints(ids[::2], 0.7 * features[::2], *(each[::2] for each in rest))
    return Frame(0, [], sets, {})


@given(st.integers(0, 1000), st.integers(7, 80))
def test_each_aims_measure_is_the_librarys(seed, count):
    frame = random_frame(random := np.random.default_rng(seed), count)
    test = frame.test
    assert estimate("classify", "classifier", frame).value == pytest.approx(
        balanced_accuracy_score(test.labels, test.predictions)
    )
    assert estimate("retrieve", "distance", frame).value == pytest.approx(
        retrieval(test.features, test.labels)["map_at_r"]
    )
    frame = random_frame(random, count, with_unknowns=True)
    norms = np.linalg.norm(np.concatenate([frame.test.features, frame.unknown.features]), axis=1)
    assert estimate("reject", "norm", frame).value == pytest.approx(roc_auc_score(np.arange(len(norms)) < count, norms))


@pytest.mark.parametrize(("aim", "reading"), [("classify", "classifier"), ("retrieve", "cosine"), ("reject", "norm")])
def test_the_noise_of_the_test_images_is_what_fresh_ones_show(aim, reading):
    random = np.random.default_rng(0)
    estimates = [estimate(aim, reading, random_frame(random, 150, aim == "reject")) for _ in range(200)]
    predicted = np.sqrt(np.mean([(each.influences**2).sum() for each in estimates]))
    assert 0.85 < predicted / np.std([each.value for each in estimates]) < 1.3


def test_a_gap_that_every_seed_repeats_is_still_noise_if_it_rests_on_few_images():
    def entrant(wrong):
        return [Estimate.of_means(np.arange(200) >= wrong, np.zeros(200))] * 3

    assert margin(entrant(10), entrant(12), 13) > 2 / 200
    assert margin(entrant(10), entrant(40), 1) < margin(entrant(10), entrant(40), 13) < 30 / 200


@pytest.mark.parametrize("dimensions", [2, 64])
@pytest.mark.parametrize("loss", cards())
def test_every_loss_gets_three_tries_with_its_default_first(loss, dimensions):
    config = parse_config({"loss": loss, "feature_dim": dimensions})
    name, values = search_of(config)
    assert len(set(values)) == 3 and values[0] == config[name]
    assert [parse_config({"loss": loss, name: value})[name] for value in values] == values


@pytest.mark.parametrize("aim", ["classify", "retrieve", "reject"])
def test_a_ranking_has_three_seeds_of_each_loss_and_the_baseline(tmp_path, goviz, aim):
    code, ranking, _ = choose(goviz, tmp_path, "--aim", aim, "--loss", "GO,triplet", "--json")
    entrants = {each["loss"]: each for each in ranking["entrants"]}
    assert code == 0 and entrants.keys() == {"", "go", "triplet"} and len(entrants[""]["scores"]) == 1
    means = [np.mean(each["scores"]) for each in ranking["entrants"]]
    assert means == sorted(means, reverse=True) and min(means) > 0.5
    for entrant in (entrants["go"], entrants["triplet"]):
        runs = list(map(find_run, entrant["runs"]))
        assert [(run.first_config.seed, run.first_config.holdout) for run in runs] == [(0, 0), (1, 0), (2, 0)]
        assert {run.first_config[entrant["setting"]] for run in runs} == {entrant["value"]}
        tried = {each["value"]: each["score"] for each in entrant["trials"]}
        assert len(tried) == 3 and tried[entrant["value"]] == max(tried.values())
        assert entrant["scores"] == [estimate(aim, entrant["reading"], run.frame()).value for run in runs]
        assert len(runs[0].status().unknown_names) == (aim == "reject")
    assert find_run(ranking["plane"]["runs"][0]).first_config.feature_dim == 2
    assert len(find_run(ranking["model"]).status().class_names) == 4
    assert ("to be rejected" in ranking["verdict"]) == (aim == "reject")
    assert [each.id for each in stored_rankings()] == [ranking["id"]]


def test_the_search_never_sees_the_test_images(tmp_path, goviz):
    def searched():
        _, ranking, _ = choose(goviz, tmp_path, "--aim", "retrieve", "--loss", "center", "--json", feature_dim=2)
        return {each["loss"]: (each["trials"], each["value"], each["reading"]) for each in ranking["entrants"]}

    before = searched()
    for number, file in enumerate(sorted(tmp_path.glob("photos/test/*/*"))):
        photo("grey", [77, number]).save(file)
    assert searched() == before


def test_the_printed_command_trains_the_winner_and_a_second_ranking_reuses_the_runs(tmp_path, goviz):
    _, out, _ = choose(goviz, tmp_path, "--loss", "softmax")
    assert "Pretrained features" in out and "validation images" in out and len(list_runs()) == 6
    choose(goviz, tmp_path, "--loss", "softmax")
    assert len(list_runs()) == 6
    ranking = stored_rankings()[0]
    _, result, _ = goviz(*ranking.command[1:], "--json")
    assert np.array_equal(features(find_run(result["run"])), features(find_run(ranking.best_loss.runs[0])))


def test_a_loss_that_lacks_a_seed_comes_last_and_says_so(tmp_path, goviz, monkeypatch):
    def sabotaged(run, quietly):
        if (run.first_config.loss, run.first_config.seed) == ("go", 1):
            (run.path / "frames").write_text("not a folder")
            (run.path / "status.json").write_text(json.dumps({"state": "diverged", "message": "It diverged."}))
        return to_its_end(run, quietly)

    to_its_end = choosing.to_its_end
    monkeypatch.setattr(choosing, "to_its_end", sabotaged)
    code, out, _ = choose(goviz, tmp_path, "--loss", "go,softmax", feature_dim=2)
    assert code == 0 and "only 2 seeds finished" in out and stored_rankings()[0].entrants[-1].loss == "go"


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--aim", "retreive"], "Did you mean retrieve"),
        (["--loss", "go,arcfac"], "Did you mean arcface"),
        (["--set", "holdout=5"], "every loss shares"),
        (["--set", "alpha=5"], "every loss shares"),
        (["--aim", "retrieve", "--unknown-classes", "red"], "two unknown classes"),
        (["--aim", "reject", "--unknown-classes", "pink"], "must be one of"),
    ],
)
def test_a_contest_that_cannot_be_held_is_refused_before_any_work(tmp_path, home, goviz, words, reason):
    code, _, message = choose(goviz, tmp_path, *words)
    assert code == 2 and reason in message and not (home / "datasets" / "pretrained").exists()


def test_rejection_needs_three_classes(tmp_path, goviz):
    for folder in settings_in(tmp_path)["dataset"].glob("*/gre*"):
        shutil.rmtree(folder)
    code, _, message = choose(goviz, tmp_path, "--aim", "reject")
    assert code == 2 and "three classes" in message
