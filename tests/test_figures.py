import codecs
import csv
import io
import shutil
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.path import Path as Outline
from PIL import Image

from goviz import GovizError
from goviz.config import parse_config
from goviz.datasets import open_dataset
from goviz.figures.exports import export, export_bytes
from goviz.figures.scene import scene_of
from goviz.lessons.catalog import recorded
from goviz.protocol.scenes import View
from goviz.runs.store import create_run, rename_run
from tests.conftest import HOSTILE, features, finished, lose_cached_images, new_run, posix_only, run_on, write_digits


@pytest.mark.parametrize("space", ["plane", "unrolled"])
@pytest.mark.parametrize("loss", ["go", "lgm"])
def test_points_lie_in_the_region_of_their_prediction(loss, space):
    run = recorded(loss)
    scene = scene_of(run, run.frame(), View(space))
    inside = np.zeros(10_000, bool)
    for region in scene.regions:
        for ring in np.split(region.path, np.flatnonzero(np.isnan(region.path[:, 0]))):
            inside ^= Outline(ring[~np.isnan(ring[:, 0])]).contains_points(scene.xy) & (
                scene.predictions == region.label
            )
    assert inside.mean() > 0.998


def test_gos_terms_pull_along_or_across_and_center_loss_mixes_them():
    def parts(run, term):
        return (
            np.abs(scene_of(run, run.frame(), View(term=term)).arrows.vectors).max((0, 2)) > 1e-3
        )  # radial, tangential

    assert parts(recorded("go"), 0).tolist() == [False, True] and parts(recorded("go"), 1).tolist() == [True, False]
    assert parts(recorded("center"), 1).all()


def test_above_two_dimensions_views_say_what_they_are():
    run = finished(new_run(feature_dim=16))
    projected, exact = (scene_of(run, run.frame(), View(space, focus=3)) for space in ("plane", "unrolled"))
    assert projected.scale == "PCA projection of 16-D" and projected.focus.row == 3
    assert np.allclose(exact.xy[:, 1], np.linalg.norm(features(run), axis=1)) and exact.xy[:, 0].min() >= 0


def test_tables_hold_the_exact_features(tmp_path):
    run = finished(new_run())
    export([run], tmp_path / "out.CSV")
    rows = list(csv.DictReader((tmp_path / "out.CSV").read_text().splitlines()))
    assert np.array_equal(np.float32([[row["feature_0"], row["feature_1"]] for row in rows]), features(run))
    vectors, metadata = export([run], tmp_path / "out.tsv")
    assert np.array_equal(np.loadtxt(vectors, np.float32, delimiter="\t"), features(run))
    assert metadata.read_text().splitlines() == [
        "label\tprediction\tfile\tname",
        *(f"{row['label']}\t{row['prediction']}\t\tGO" for row in rows),
    ]


def test_a_comparison_in_every_format():
    runs = [finished(new_run()), finished(new_run(loss="lgm", feature_dim=3, epochs=1))]
    with np.load(io.BytesIO(export_bytes(runs, ".npz"))) as stored:
        assert stored["features_1"].shape == (200, 3) and stored["runs"].tolist() == [run.id for run in runs]
    assert export_bytes(runs, ".csv").count(b"\n") == 401
    assert len(zipfile.ZipFile(io.BytesIO(export_bytes(runs, ".tsv"))).namelist()) == 4
    assert ElementTree.fromstring(export_bytes(runs, ".svg")).tag.endswith("svg")
    assert len(Image.open(io.BytesIO(export_bytes(runs, ".png"))).getcolors(10**6)) > 100
    assert Image.open(io.BytesIO(export_bytes(runs, ".gif"))).n_frames > 10


@posix_only
def test_hostile_names_stay_text(tmp_path):
    root = write_digits(tmp_path / "own", [HOSTILE, "tab\there", "$\\frac$"])
    run = finished(create_run(parse_config({"dataset": root, "epochs": 1})))
    rename_run(run, "</script></title><script>alert(1)</script> $\\frac$")
    names = {row["label_name"] for row in csv.DictReader(io.StringIO(export_bytes([run], ".csv").decode()))}
    assert names == {f"'{HOSTILE}", "tab\there", "$\\frac$"}
    assert {line.count("\t") for line in export([run], tmp_path / "a.tsv")[1].read_text().splitlines()} == {3}
    assert b"<script>alert" not in export_bytes([run], ".html")
    assert not [node for node in ElementTree.fromstring(export_bytes([run], ".svg")).iter() if "script" in node.tag]


def test_a_run_without_an_epoch_leaves_an_old_export_alone(tmp_path):
    (tmp_path / "out.npz").write_text("old")
    with pytest.raises(GovizError, match="has not finished an epoch"):
        export([new_run()], tmp_path / "out.npz")
    assert (tmp_path / "out.npz").read_text() == "old"


def test_exports_say_which_run_and_which_file_each_row_is(tmp_path):
    root = write_digits(tmp_path / "own")
    runs = [finished(run_on(root, lam=lam)) for lam in (0.01, 0.1)]
    names = ["GO, λ = 0.01", "GO, λ = 0.1"]
    with np.load(io.BytesIO(export_bytes(runs, ".npz"))) as stored:
        files, labels = stored["files"].tolist(), stored["class_names"][stored["labels"]].tolist()
        assert stored["names"].tolist() == names and stored["settings"].tolist() == ['{"lam": 0.01}', '{"lam": 0.1}']
    images = open_dataset(runs[0].status().images, 0).test.images[..., 0]
    assert np.array_equal([Image.open(root / file) for file in files], images)
    assert [file.split("/")[0] for file in files] == labels

    expected = [(file, name, name.split()[-1]) for name in names for file in files]
    content = export_bytes(runs, ".csv")
    assert content.startswith(codecs.BOM_UTF8)  # or Excel would misread the λ
    tables = {",": [content], "\t": [path.read_bytes() for path in export(runs, tmp_path / "a.tsv")[1::2]]}
    for delimiter, each in tables.items():
        readers = [csv.DictReader(table.decode("utf-8-sig").splitlines(), delimiter=delimiter) for table in each]
        assert [(row["file"], row["name"], row["lam"]) for reader in readers for row in reader] == expected


def test_no_export_holds_a_local_path_or_needs_the_cached_images(tmp_path):
    root, runs = write_digits(tmp_path / "own"), []
    for place in ("secret-a", "secret-b"):
        (tmp_path / place).mkdir()
        runs.append(finished(run_on(shutil.make_archive(tmp_path / place / "pets", "zip", root))))
    lose_cached_images(runs[0])
    for ending in (".html", ".svg", ".csv"):
        assert b"secret-" not in export_bytes(runs, ending)
    with np.load(io.BytesIO(export_bytes(runs, ".npz"))) as stored:
        assert "secret-" not in str(dict(stored))
