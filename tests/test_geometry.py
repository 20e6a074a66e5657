import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind
from sklearn.metrics import silhouette_score

from goviz.geometry.comparison import clearly_above, group_by_seed, on_same_images
from goviz.geometry.decomposition import split_along_radius
from goviz.geometry.diagnosis import diagnose
from goviz.geometry.measures import confusion, measure_frame, silhouette
from goviz.geometry.projections import project
from goviz.geometry.tables import measure_table
from goviz.runs.frames import Frame, Points
from goviz.runs.store import rename_run
from tests.conftest import finished, new_run, write_digits

NAMES = list("abcd")
LABELS = np.arange(400) % 4


def points(features, predictions=LABELS):
    return Points(np.arange(400), features.astype(np.float32), predictions, LABELS, np.zeros((1, 400, 2)))


def measure(test, train):
    return measure_frame(Frame(0, [], {"test": test, "train": train}, {}))


def diagnosis(*given):
    return "".join(diagnose(*given))


def clusters(scale=1):
    """At 0°, 60°, 180° and 270°; half of each 3° to one side at radius 0.9, and half to the other at 1.1."""
    side = np.where(np.arange(400) // 4 % 2, 1, -1)
    angles = np.radians(np.array([0, 60, 180, 270])[LABELS] + 3 * side)
    return scale * (1 + 0.1 * side[:, None]) * np.stack([np.cos(angles), np.sin(angles)], 1)


def test_measures_of_a_known_picture_at_any_scale():
    small, large = (measure(points(clusters(scale)), points(clusters(scale))) for scale in (0.01, 300))
    assert small == pytest.approx(large, rel=1e-4)
    known = {"accuracy": 1, "knn_accuracy": 1, "angular_spread": 3, "radial_spread": 0.1, "smallest_angle": 60}
    assert {name: small[name] for name in known} == pytest.approx(known, rel=1e-4)
    assert 0 < small["scatter_ratio"] < 0.02 and small["silhouette"] > 0.8


def test_the_measures_need_only_a_few_times_the_features_memory():
    labels = np.arange(20_000) % 20
    features = np.random.default_rng(0).standard_normal((20_000, 128), np.float32)
    test, train = (Points(labels[:n], features[:n], labels[:n], labels[:n], None) for n in (None, 200))
    measure(train, train)  # imports
    tracemalloc.start()
    measure(test, train)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * features.nbytes


def test_neighbours_come_from_the_training_features():
    assert measure(points(clusters()), points(-clusters()))["knn_accuracy"] == 0


def test_collapsed_features_have_undefined_measures_rather_than_nan():
    assert measure(points(np.zeros((400, 2))), points(np.zeros((400, 2))))["radial_spread"] is None


@given(st.integers(2, 9), st.integers(0, 99))
def test_a_split_force_keeps_its_length(dimensions, seed):
    forces, features = np.random.default_rng(seed).normal(size=(2, 20, dimensions))
    features[0] = 0
    assert np.allclose(np.linalg.norm(split_along_radius(forces, features), axis=1), np.linalg.norm(forces, axis=1))


def test_outwards_and_anticlockwise_are_positive():
    assert np.allclose(split_along_radius(np.array([[-2.0, 3]]), np.array([[0.0, 5]])), [[3, 2]])


def test_diagnosis_names_each_fault():
    assert diagnosis(points(clusters()), NAMES) == ""
    assert "collapsed" in diagnosis(points(5 + clusters(1e-3)), NAMES)
    assert "chance" in diagnosis(points(clusters(), LABELS * 0), NAMES)
    merged = points(clusters(), np.where(LABELS == 3, 1, LABELS))
    assert "b and d have merged" in diagnosis(merged, NAMES)
    scattered = points(clusters(), np.where(LABELS == 3, np.arange(400) % 3, LABELS))
    assert diagnosis(scattered, NAMES).startswith("The network hardly ever recognises d (0 of 100 right). Train longer")
    assert confusion(merged, 4)[3].tolist() == [0, 100, 0, 0]


@given(st.integers(0, 999), st.floats(0, 5))
def test_a_winner_needs_welchs_test(seed, gap):
    random = np.random.default_rng(seed)
    first, second = random.normal(gap, 1, 3), random.normal(0, 0.5, 4)
    test = ttest_ind(first, second, equal_var=False)
    assert clearly_above(first, second) == (test.pvalue < 0.05 and test.statistic > 0)
    assert not clearly_above(first[:1] + 100, second[:1])


def test_seeds_are_grouped_and_a_repeated_seed_is_no_evidence():
    runs = [finished(new_run(seed=seed, lam=lam, epochs=1)) for seed, lam in [(0, 0.1), (1, 0.1), (0, 0), (0, 0)]]
    groups = group_by_seed(runs)
    assert [(group.name, len(group.runs)) for group in groups] == [
        ("GO, λ = 0.1", 2),
        ("GO, λ = 0", 1),
        ("GO, λ = 0", 1),
    ]
    assert ["±" in row[-1] for row in measure_table(groups).rows] == [True, False, False]


def test_a_projection_stands_still_when_the_features_only_turn():
    run, random = finished(new_run()), np.random.default_rng(0)
    cloud = random.normal(size=(400, 6)) * [5, 3, 1, 1, 1, 1]
    turned = -cloud @ np.linalg.qr(random.normal(size=(6, 6)))[0]
    first, second = (
        project(run, Frame(step, [], {"test": points(x), "train": points(x)}, {}), "pca")
        for step, x in [(8, cloud), (16, turned)]
    )
    assert np.allclose(first, second, atol=1e-2) and first.std() > 3


def test_a_folder_whose_images_have_changed_is_not_the_same_data_set(tmp_path):
    given = {"dataset": write_digits(tmp_path / "own"), "holdout": 0, "epochs": 1}
    before, again = finished(new_run(**given)), finished(new_run(**given, loss="softmax"))
    write_digits(tmp_path / "own", ["three"])
    after, waiting = finished(new_run(**given)), new_run(**given)
    assert on_same_images([before, after, again, waiting, new_run()]) == [before, again, waiting]


def test_a_row_keeps_its_name_when_one_seed_is_renamed():
    runs = [finished(new_run(seed=seed, epochs=1)) for seed in (0, 1)]
    rename_run(runs[0], "mine")
    assert [group.name for group in group_by_seed(runs) + group_by_seed(runs[:1])] == ["GO", "mine"]


@given(st.integers(3, 80), st.integers(2, 30), st.integers(0, 999))
def test_the_silhouette_is_scikit_learns(count, classes, seed):
    random = np.random.default_rng(seed)
    features, labels = random.normal(size=(count, 3)).round(), random.integers(classes, size=count)
    expected = silhouette_score(features, labels) if 1 < len(set(labels)) < count else np.nan
    with np.errstate(all="ignore"):
        assert silhouette(features, labels) == pytest.approx(expected, abs=1e-9, nan_ok=True)
