"""Forces above two dimensions, and their curves."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from goviz.figures.force_curves import force_curves
from goviz.figures.scene import scene_of
from goviz.figures.solid import Eye
from goviz.geometry.decomposition import degrees_from_class, radii, turning_away, unit
from goviz.losses import GOLoss
from goviz.protocol.scenes import View
from goviz.runs.store import find_run
from tests.conftest import finished, new_run


@given(st.integers(0, 999), st.sampled_from([3, 4, 40]))
def test_turning_is_how_fast_a_force_widens_the_angle(seed, dimensions):
    features, forces, directions = np.random.default_rng(seed).normal(size=(3, 6, dimensions))
    labels = np.arange(6)
    before, after = (degrees_from_class(features + each * forces, labels, directions) for each in (-1e-5, 1e-5))
    rate = np.radians(after - before) / 2e-5 * radii(features)
    np.testing.assert_allclose(turning_away(forces, features, labels, directions), rate, atol=1e-4)


@given(st.integers(-360, 360), st.integers(-90, 90))
def test_an_eye_keeps_lengths_and_handedness(azimuth, elevation):
    eye = Eye((azimuth, elevation), on_sphere=False)
    right, up = eye.place(np.eye(3)).T
    np.testing.assert_allclose([right @ right, up @ up, right @ up], [1, 1, 0], atol=1e-9)
    assert eye.is_behind(np.array([np.cross(right, up), np.cross(up, right)])).tolist() == [False, True]


@pytest.mark.parametrize("dimensions", [3, 12])
def test_a_pinned_points_arrows_are_autograds(dimensions):
    run = finished(new_run(feature_dim=dimensions))
    frame, loss, weights = run.frame(), GOLoss(10, dimensions), load_file(run.checkpoint_path(16))
    loss.load_state_dict({name: weights[f"loss.{name}"] for name in loss.state_dict()})
    feature, label = frame.test.features[7:8], frame.test.labels[7:8].astype(int)
    x = torch.tensor(feature, requires_grad=True)
    force = -torch.autograd.grad(loss(x, torch.tensor(label)), x)[0].numpy()
    radial, scale = (force * unit(feature)).sum(), 1e-3

    def arrows(**view):
        return scene_of(run, frame, View(focus=7, **view), scale).arrows.vectors[0] / scale

    turning = turning_away(force, feature, label, frame.marks["directions"])[0]
    np.testing.assert_allclose(arrows(space="unrolled"), [[0, radial], [turning, 0]], rtol=5e-3, atol=2e-3)
    if dimensions == 3:
        parts = np.concatenate([radial * unit(feature), force - radial * unit(feature)])
        np.testing.assert_allclose(arrows(turn=(70, -10)), Eye((70, -10), False).place(parts), rtol=5e-3, atol=5e-3)
        assert radii(scene_of(run, frame, View("sphere")).xy).max() <= 1 + 1e-6
    else:
        assert scene_of(run, frame, View()).arrows is None


def test_the_total_of_two_tangential_forces_is_not_the_sum_of_their_lengths():
    test = finished(new_run(feature_dim=3, loss="center", lam=1)).frame().test
    summed = test.vectors.astype(float).sum(0)
    across = radii(np.cross(summed, unit(test.features)))
    np.testing.assert_allclose(test.force_of(slice(None))[:, 1], across, rtol=1e-2, atol=5e-3)
    assert (test.forces[..., 1].sum(0) - across).max() > 0.05


def test_a_recorded_runs_curves_are_its_frames_means():
    run = find_run("go")
    test = run.frame().test
    by_term = {each["name"]: each for each in force_curves(run, View(), "radial", by_class=False).data}
    assert by_term.keys() == {"radial"} and by_term["radial"]["x"][-1] == 6
    assert by_term["radial"]["y"][-1] == pytest.approx(np.abs(test.forces[1, :, 0].astype(float)).mean(), 1e-4)
    seven = force_curves(run, View(term=0), "tangential", by_class=True).data[7]
    assert seven["y"][-1] == pytest.approx(np.abs(test.forces[0, test.labels == 7, 1].astype(float)).mean(), 1e-4)
