"""Saved embeddings as a run."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.format import open_memmap

from goviz.figures.exports import FORMATS
from goviz.figures.thumbnails import read_images
from goviz.geometry.neighbours import nearest_mean, voted_by_peers
from goviz.outside import points
from goviz.runs.store import find_run, list_runs
from tests.conftest import HOSTILE

LABELS = np.arange(60) % 3
IMAGES = np.random.default_rng(0).integers(0, 256, (60, 8, 9, 3), np.uint8)


def embeddings(epoch=1, dimensions=6):
    return (np.random.default_rng(epoch).normal(size=(60, dimensions)) + 9 * np.eye(3, dimensions)[LABELS]).astype("f4")


@pytest.fixture
def imported(goviz, tmp_path, monkeypatch):
    def call(*words):
        code, result, message = goviz("import", *words, "--json")
        assert code == 0, message
        return find_run(result["run"])

    monkeypatch.chdir(tmp_path)
    np.save("labels.npy", LABELS)
    return call


def test_one_file_an_epoch_in_the_order_of_their_numbers(imported, tmp_path):
    for epoch in (1, 2, 10):
        np.save(f"epoch{epoch}.npy", embeddings(epoch))
    np.savez(stack := tmp_path.parent / "stack.npz", Embeddings=[embeddings(epoch) for epoch in (1, 2, 10)], y=LABELS)
    for words in (
        [*sorted(tmp_path.glob("*.npy")), "--labels", "labels.npy"],
        [".", "--labels", "labels.npy"],
        [stack],
    ):
        run = imported(*words)
        assert [run.frame(step).test.features.tolist() for step in run.frame_steps()] == [
            embeddings(each).tolist() for each in (1, 2, 10)
        ]
        assert (run.state, run.status().accuracy_text) == ("finished", "k-NN 100.00%")


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (np.array([-1, 7, 10**9])[LABELS], ["-1", "7", "1000000000"]),
        (LABELS[:, None].astype(">f8"), ["0", "1", "2"]),
        (np.array([b"a", b"b", "é".encode()])[LABELS], ["a", "b", "é"]),
        (np.array([HOSTILE, "b", "c"])[LABELS], [HOSTILE, "b", "c"]),
    ],
)
def test_labels_and_numbers_as_people_save_them(imported, labels, names):
    np.savez_compressed("e.npz", np.asfortranarray(embeddings().astype(">f8")), labels)
    run = imported("e.npz")
    assert run.status().class_names == names and np.array_equal(run.frame().test.labels, LABELS)
    assert np.array_equal(run.frame().test.features, embeddings())


@pytest.mark.parametrize("images", [IMAGES, np.moveaxis(IMAGES, 3, 1) / 127.5 - 1])
def test_images_in_either_layout(imported, images):
    np.save("e.npy", embeddings()), np.save("images.npy", images)
    run = imported("e.npy", "--labels", "labels.npy", "--images", "images.npy")
    assert np.array_equal(read_images(run, "test", np.arange(60)), IMAGES)


@pytest.mark.parametrize("dimensions", [2, 3, 6])
def test_it_exports_and_comes_back_and_refuses_what_needs_a_network(imported, goviz, dimensions):
    files = [f"/home/someone/{label}/{row}.png" for row, label in enumerate(LABELS)]
    np.savez(
        "e.npz", features=embeddings(1, dimensions), labels=LABELS, class_names=list("abc"), files=files, images=IMAGES
    )
    run = imported("e.npz", "--name", HOSTILE)
    assert [goviz("export", run.id, f"out{ending}")[0] for ending in FORMATS] == [
        2 * (each == ".onnx") for each in FORMATS
    ]
    again = imported("out.npz")
    assert again.file_names("test")[1] == "1/1.png" and again.status().class_names == list("abc")
    assert np.array_equal(again.frame().test.features, embeddings(1, dimensions)) and goviz("measure", run.id)[0] == 0
    for command in ("resume", "fork", "suspects"):
        assert "saved embeddings" in goviz(command, run.id)[2]


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


@pytest.mark.parametrize(
    ("arrays", "reason"),
    [
        ({"features": embeddings().ravel()}, "shape (360,)"),
        ({"features": embeddings().T}, "each of the 6 points"),
        ({"features": embeddings()[:, :1]}, "1 dimension"),
        ({"features": [embeddings(), np.where(LABELS[:, None] == 2, np.nan, embeddings())]}, "20 rows: first row 2"),
        ({"features": np.array([Trap()])}, "unpickling"),
        ({"labels": np.array([Trap()] * 60)}, "unpickling"),
        ({"labels": np.eye(3)[LABELS]}, "argmax"),
        ({"labels": LABELS / 2}, "Row 1 of 'labels'"),
        ({"labels": LABELS * 0}, "1 different"),
        ({"labels": None}, "has no labels"),
        ({"class_names": ["a", "b"]}, "the label 2"),
        ({"images": IMAGES[:5]}, "shape (5, 8, 9, 3)"),
        ({"features": None, "latent": embeddings()}, "latent (60, 6)"),
    ],
)
def test_what_is_wrong_is_named_and_no_run_is_left(imported, goviz, tmp_path, arrays, reason):
    arrays = {"features": embeddings(), "labels": LABELS} | arrays
    np.savez("e.npz", **{name: array for name, array in arrays.items() if array is not None}, other=0)
    code, _, message = goviz("import", "e.npz")
    assert code == 2 and reason in message and not list_runs() and not (tmp_path / "sprung").exists()


def test_files_that_are_too_large_cut_short_or_unlike_are_refused(imported, goviz, tmp_path):
    open_memmap("huge.npy", "w+", "f4", (300_000, 512)).flush()
    np.save("a.npy", embeddings()), np.save("b.npy", embeddings(1, 7))
    (tmp_path / "short.npy").write_bytes((tmp_path / "a.npy").read_bytes()[:-9])
    (tmp_path / "text.npz").write_text("1,2")
    for files, reason in (
        ("huge.npy", "numbers an epoch"),
        ("short.npy", "cut short"),
        ("text.npz", "not what NumPy"),
        ("a.npy b.npy", "(60, 7)"),
    ):
        assert reason in goviz("import", *files.split(), "--labels", "labels.npy")[2]
    np.savez("e1.npz", x=embeddings(), y=LABELS), np.savez("e2.npz", x=embeddings(), y=LABELS[::-1])
    assert "same points, in one order" in goviz("import", "e1.npz", "e2.npz")[2]


def test_too_many_points_for_k_nn_go_by_the_nearest_mean(imported, monkeypatch):
    monkeypatch.setattr(points, "MOST_COMPARED", 0)
    np.savez("e.npz", x=embeddings(), y=LABELS)
    run = imported("e.npz")
    assert run.status().accuracy_text == "nearest mean 100.00%" and run.metrics()["epochs"][0]["knn_accuracy"] is None


@given(st.integers(0, 999), st.integers(2, 90), st.sampled_from([2, 9]))
def test_both_judges_equal_naive_ones(seed, count, dimensions):
    random = np.random.default_rng(seed)
    features, labels = random.normal(5, 1, (count, dimensions)).astype("f4"), random.integers(0, 4, count)
    distances = np.linalg.norm(features[:, None] - features, axis=2)
    votes = labels[distances.argsort(1)[:, 1:6]].tolist()
    assert voted_by_peers(features, labels).tolist() == [max(each, key=each.count) for each in votes]
    means = {label: features[labels == label].mean(0) for label in set(labels)}
    naive = [min(means, key=lambda label: np.linalg.norm(each - means[label])) for each in features]
    assert nearest_mean(features, labels, 4).tolist() == naive
