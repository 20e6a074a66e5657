"""A run knows its images and its loss's file, a result never changes, and only named code is run."""

import shutil

import numpy as np
import pytest

from goviz import GovizError
from goviz.datasets import folders
from goviz.figures.storing import stored_scene
from goviz.geometry.comparison import group_by_seed
from goviz.paths import APP
from goviz.protocol.scenes import View
from goviz.runs import lineage
from goviz.runs.commands import send, wanted_config
from goviz.runs.permissions import Action, allows
from goviz.runs.store import create_run, find_run, list_runs
from goviz.runs.writer import RunWriter
from goviz.service.pool import Pool
from goviz.service.steering import steer
from tests.conftest import (
    QUICK_FLAGS,
    contents,
    edit_json,
    features,
    finished,
    lose_cached_images,
    new_run,
    run_on,
    write_digits,
)

FOCAL = (APP / "examples" / "focal_loss.py").read_text("utf-8")


@pytest.fixture
def own_loss(tmp_path, goviz):
    """A finished run, and its loss's file, which leaves a mark beside itself whenever it is executed."""
    mark = "open(__file__ + '.ran', 'w').close()\n"
    (path := tmp_path / "mine.py").write_text(FOCAL + mark, "utf-8")
    return find_run(goviz("train", "--loss", f"{path}:FocalLoss", *QUICK_FLAGS, "--json")[1]["run"]), path


@pytest.mark.parametrize("command", ["replay", "fork"])
def test_after_the_folder_is_edited_a_run_gets_its_original_images_or_says_what_changed(tmp_path, goviz, command):
    run = finished(run_on(root := write_digits(tmp_path / "own"), epochs=2))
    (removed := min(root.glob("one/*"))).unlink()
    words = [command, run.id, "--json", *(["--epoch", 1] if command == "fork" else [])]
    again = find_run(goviz(*words)[1]["run"])
    assert np.array_equal(features(again), features(run)) and again.file_names("test") == run.file_names("test")

    lose_cached_images(run)
    code, _, message = goviz(*words)
    assert code == 2 and f"1 image removed (one/{removed.name})" in message and len(list_runs()) == 2


def test_images_that_have_moved_are_found_again_by_their_content(tmp_path, goviz):
    run = finished(run_on(root := write_digits(tmp_path / "own")))
    lose_cached_images(run)
    moved = root.rename(tmp_path / "moved")
    assert "train any run on them" in goviz("replay", run.id)[2]
    finished(run_on(moved, loss="ring"))
    assert goviz("replay", run.id)[0] == 0


def test_a_streamed_folder_is_checked_before_each_use(tmp_path, goviz, monkeypatch):
    monkeypatch.setattr(folders, "RESIDENT_BYTES", 0)
    run = finished(run_on(root := write_digits(tmp_path / "own")))
    assert goviz("replay", run.id)[0] == 0
    shutil.copy(min(root.glob("one/*")), min(root.glob("two/*")))
    assert "another content or label" in goviz("replay", run.id)[2]


def test_after_the_loss_is_edited_a_run_gets_its_original_or_says_so(own_loss, goviz):
    run, path = own_loss
    path.write_text(FOCAL.replace("* surprise)", "* surprise * 2)"), "utf-8")
    _, result, told = goviz("replay", run.id, "--json")
    assert "has changed" in told and np.array_equal(features(find_run(result["run"])), features(run))

    code, _, told = goviz("fork", run.id, "--loss", f"{path}:FocalLoss")
    assert code == 2 and "has changed since" in told
    edited = find_run(goviz("replay", run.id, "--loss", f"{path}:FocalLoss", "--json")[1]["run"])
    assert not np.array_equal(features(edited), features(run)) and "edited loss" in edited.about.origin
    assert len({group.name for group in group_by_seed([run, edited])}) == 2


@pytest.mark.parametrize("command", ["resume", "fork", "replay"])
def test_a_colleagues_run_executes_nothing_until_its_file_is_named(
    own_loss, goviz, tmp_path, home, monkeypatch, command
):
    run, path = own_loss
    run = lineage.fork(run, 1, {})
    path.with_suffix(".py.ran").unlink()
    # Even with all the rest of their home.
    monkeypatch.setenv("GOVIZ_HOME", str(shutil.copytree(home, tmp_path / "mine")))
    code, _, message = goviz(command, run.id)
    assert code == 2 and "--loss FILE.py:FocalLoss" in message and len(list_runs()) == 2
    assert not path.with_suffix(".py.ran").exists()
    assert goviz(command, run.id, "--loss", f"{path}:FocalLoss", "--json")[1]["status"] == "finished"


def test_the_path_in_a_stored_run_is_never_executed(own_loss, goviz, tmp_path):
    (other := tmp_path / "other.py").write_text("open(__file__ + '.ran', 'w').close()")
    edit_json(own_loss[0].path / "run.json", lambda about: about["config"].update(loss=f"{other}:FocalLoss"))
    assert goviz("replay", own_loss[0].id)[0] == 0 and not other.with_suffix(".py.ran").exists()


def test_a_bug_in_a_users_loss_gets_its_traceback(tmp_path, goviz):
    (path := tmp_path / "mine.py").write_text(FOCAL.replace("self.gamma * surprise", "self.gama * surprise"), "utf-8")
    code, result, told = goviz("train", "--loss", f"{path}:FocalLoss", *QUICK_FLAGS, "--json")
    assert code == 1 and "AttributeError at line 21 of mine.py" in result["message"]
    for text in (told, find_run(result["run"]).log_path.read_text("utf-8")):
        assert 'mine.py", line 21, in terms' in text and "self.gama * surprise" in text

    path.write_text(FOCAL.replace(".mean()", ""), "utf-8")
    assert "term 'focal' has shape" in goviz("train", "--loss", f"{path}:FocalLoss", *QUICK_FLAGS)[2]

    path.write_text("import torch\n1 / 0")
    code, _, told = goviz("train", "--loss", f"{path}:FocalLoss")
    assert code == 2 and 'mine.py", line 2' in told and "ZeroDivisionError" in told


def test_nothing_changes_a_finished_run(goviz):
    before = contents(run := finished(new_run()))
    assert goviz("resume", run.id)[0] == goviz("fork", run.id, "--set", "lam=1")[0] == goviz("replay", run.id)[0] == 0
    for attempt in (lambda: send(run, Action.TUNE, lam=1), lambda: send(run, Action.STEP), lambda: RunWriter(run)):
        with pytest.raises(GovizError, match="never changes"):
            attempt()
    assert contents(run) == before


def test_a_slider_forks_a_finished_run_and_a_sweeps_cell_in_any_state(monkeypatch):
    monkeypatch.setattr(Pool, "submit", lambda *_: None)
    done, cell = finished(new_run()), finished(create_run(new_run().first_config, sweep="grid"))
    edit_json(cell.path / "status.json", lambda status: status.update(state="stopped"))
    before = [contents(done), contents(cell)]
    forks = steer(Pool(), [done, cell], Action.TUNE, {"lam": 1})
    assert [wanted_config(fork)["lam"] for fork in forks] == [1, 1] and [contents(done), contents(cell)] == before
    assert not forks[1].about.sweep and allows(cell, Action.RESUME)


def test_an_exported_pages_scenes_do_not_hold_the_loss_files_path(own_loss):
    run, path = own_loss
    scene = stored_scene(run, run.frame(), View()).scene
    assert path.name in scene.settings["loss"] and str(path.parent) not in str(scene)
