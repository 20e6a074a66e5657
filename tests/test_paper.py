"""Figures for a paper, from Python and from flags."""

import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import goviz as package
from goviz.runs.store import find_run
from tests.conftest import HOSTILE


def test_a_figure_has_the_epoch_the_view_the_zoom_and_the_size_asked_for():
    figure = package.figure(
        "go", epoch=2, view="unrolled", zoom=(0, 90, 1, 2), regions=True, forces="radial", size=(4, 2.5)
    )
    (panel,), test = figure.axes, find_run("go").frame(936).test
    assert isinstance(figure, Figure) and figure.get_size_inches().tolist() == [4, 2.5]
    assert panel.axis() == (0, 90, 1, 2) and f"epoch 2 · accuracy {test.accuracy:.2%}" in panel.get_title()
    radii = np.concatenate([line.get_ydata() for line in panel.lines if line.get_marker() == "o"])
    np.testing.assert_allclose(np.sort(radii), np.sort(np.linalg.norm(test.features, axis=1)), rtol=1e-5)
    radial, tangential = panel.collections
    assert radial.V.any() and not radial.U.any() and np.abs(tangential.U).max() < 0.1
    assert len(panel.patches) > len(package.figure("go").axes[0].patches)


@pytest.mark.parametrize("size", [(3.3, 3.3), (7, 2.4), (2, 5)])
def test_circles_stay_round_and_no_label_hides_another_or_leaves_the_figure(size):
    figure = package.figure("go", "softmax", epoch=0, size=size, forces=True, titles=["A title that goes on " * 4, "b"])
    figure.draw_without_rendering()
    for panel in figure.axes:
        assert np.ptp(panel.get_xlim()) / np.ptp(panel.get_ylim()) == pytest.approx(
            panel.bbox.width / panel.bbox.height
        )
        boxes = [
            (text.get_bbox_patch() or text).get_window_extent() for text in panel.texts if text.get_text().isdigit()
        ]
        assert len(boxes) == 10 and not any(first.overlaps(second) for first, second in combinations(boxes, 2))
        assert all(figure.bbox.contains(*corner) for corner in panel.title.get_window_extent().corners())


def test_flags_make_the_same_figure_and_its_text_stays_text(goviz, tmp_path):
    flags = [
        "--epoch",
        1,
        "--zoom=-1,1,-1,1",
        "--regions",
        "--forces",
        "all",
        "--size",
        "3x2.5",
        "--title",
        HOSTILE[:22] + " $x$",
    ]
    assert [goviz("export", "go", tmp_path / f"a.{ending}", *flags)[0] for ending in ("png", "svg", "pdf")] == [0] * 3
    looks = {"epoch": 1, "zoom": (-1, 1, -1, 1), "regions": True, "forces": True, "size": (3, 2.5), "titles": flags[-1]}
    package.figure("go", **looks).savefig(tmp_path / "b.png")
    first, second = (np.asarray(Image.open(tmp_path / name)) for name in ("a.png", "b.png"))
    assert first.shape[:2] == (750, 900) and np.array_equal(first, second)
    assert flags[-1] in [node.text for node in ElementTree.parse(tmp_path / "a.svg").iter()]
    assert re.search(rb"/CIDFontType2", pdf := (tmp_path / "a.pdf").read_bytes()) and b"/Type3" not in pdf


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("a.png --epoch 9", "It has 0, 0.01"),
        ("a.png --view sphere", "one of plane, unrolled"),
        ("a.png --zoom 1,0,0,1", "left below right"),
        ("a.png --zoom 1,2", "4 numbers"),
        ("a.png --size 1x1", "in inches"),
        ("a.png --size 900x600", "in inches"),
        ("a.png --forces radal", "Did you mean radial"),
        ("a.png --pin 10000", "no point 10000"),
        ("a.png --title a --title b", "one title for each"),
        ("a.csv --regions", "is for a picture"),
    ],
)
def test_a_look_that_cannot_be_had_is_refused(goviz, tmp_path, monkeypatch, flags, reason):
    monkeypatch.chdir(tmp_path)
    code, _, message = goviz("export", "go", *flags.split())
    assert code == 2 and reason in message and not list(tmp_path.glob("a.*"))
