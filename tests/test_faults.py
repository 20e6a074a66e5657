"""Each fault gets a clear message, loses no finished epoch, and leaves other runs alone."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch

from goviz import GovizError
from goviz.config import Change
from goviz.losses import GOLoss
from goviz.recorder import Recorder
from goviz.runs import Run
from goviz.runs.frames import Frame
from goviz.runs.store import delete_run, find_run, list_runs
from goviz.runs.writer import RunWriter
from goviz.training.foreground import train_in_foreground
from goviz.training.race import Race
from goviz.training.trainer import Trainer
from tests.conftest import edit_json, features, finished, new_run, set_status


def test_killed_and_interrupted_runs_resume_to_the_unbroken_result():
    run = new_run(epochs=30)
    # Windows cannot send Ctrl-C to one process alone.
    for sent in [None, *([signal.SIGINT, signal.SIGHUP] if os.name == "posix" else [])]:
        goal = run.status().epochs_done + 2
        with subprocess.Popen([sys.executable, "-m", "goviz", "resume", run.id]) as process:
            while run.status().epochs_done < goal and process.poll() is None:
                time.sleep(0.005)
            process.send_signal(sent) if sent else process.kill()
        assert run.status().state == ("stopped" if sent else "failed") and run.status().epochs_done >= goal
        assert run.frame().step >= 8 * goal
    assert np.array_equal(features(finished(run)), features(finished(new_run(epochs=30))))


def test_two_writers_cannot_share_a_run(goviz):
    run = new_run()
    with RunWriter(run):
        code, _, message = goviz("resume", run.id)
        with pytest.raises(GovizError, match="another process"):
            delete_run(run)
    assert code == 2 and "another process" in message and run.status().state == "new"


@pytest.mark.parametrize(
    ("owner", "method", "error", "message"),
    [
        (Frame, "write", OSError(errno.ENOSPC, "No space left on device"), "No space left on device"),
        (Trainer, "frame", MemoryError(), "ran out of memory"),
        (Trainer, "frame", torch.OutOfMemoryError(), "ran out of memory"),
    ],
)
def test_a_failure_is_named_and_the_race_goes_on(monkeypatch, owner, method, error, message):
    real, pending = getattr(owner, method), [error]

    def failing_once(self, *args, **kwargs):
        if self.step == 16 and pending:
            raise pending.pop()
        return real(self, *args, **kwargs)

    monkeypatch.setattr(owner, method, failing_once)
    unlucky, other = new_run(), new_run()
    train_in_foreground([unlucky, other])
    assert (unlucky.status().state, unlucky.status().epochs_done) == (
        "failed",
        1,
    ) and message in unlucky.status().message
    assert np.array_equal(features(finished(unlucky)), features(other))


def test_a_home_that_cannot_be_written_is_named(goviz, home):
    home.write_text("a file, since permissions mean nothing to root")
    code, _, message = goviz("train")
    assert code == 2 and f"Cannot store a run in {home}" in message


def test_a_run_that_cannot_be_written_can_still_be_seen(goviz, tmp_path):
    run = finished(new_run(feature_dim=8))
    set_status(run, state="running")
    (run.path / "writer.lock").unlink(missing_ok=True)
    (run.path / "writer.lock").mkdir()  # neither can be written, even by root
    (run.path / "projections").touch()
    assert goviz("runs", "--json")[1][0]["status"] == "failed"
    assert goviz("export", run.id, tmp_path / "a.png")[0] == 0


def test_a_run_deleted_while_it_trains_fails_alone():
    doomed, other, race = new_run(), new_run(), Race()
    race.enter(doomed)
    race.enter(other)
    shutil.rmtree(doomed.path, ignore_errors=True)  # Windows keeps the lock's file
    while race.entrants:
        race.advance()
    assert list(race.lane.failures) == [doomed] and other.status().state == "finished" and list_runs() == [other]


@pytest.mark.parametrize("name", ["run.json", "status.json", "changes.json"])
@pytest.mark.parametrize("content", [b"", b'{"format": 1, "cre', b"[1]", b"\x80\x04pickle"])
def test_a_damaged_run_is_named_and_hides_no_other(goviz, name, content):
    damaged, sound = new_run(), new_run()
    (damaged.path / name).write_bytes(content)
    listed = {row["run"]: row for row in goviz("runs", "--json")[1]}
    assert listed[damaged.id]["status"] == "unreadable" and name in listed[damaged.id]["message"]
    assert listed[sound.id]["status"] == "new"
    delete_run(Run(damaged.path))
    assert not damaged.path.exists()


def test_truncated_and_foreign_files(goviz, tmp_path):
    run = finished(new_run())
    expected = features(run)
    for folder in ("", "frames", "checkpoints", "commands"):
        (run.path / folder / "notes copy.npz").write_text("mine")
    assert goviz("export", run.id, tmp_path / "a.npz")[0] == 0
    set_status(run, state="stopped")
    for path in (run.frame_path(16), run.checkpoint_path(16)):
        path.write_bytes(path.read_bytes()[:1000])
    assert "00000016.npz is damaged" in goviz("export", run.id, tmp_path / "a.npz")[2]
    assert "00000016.safetensors cannot be loaded; delete it" in goviz("resume", run.id)[2]
    run.checkpoint_path(16).unlink()
    assert np.array_equal(features(finished(run)), expected)
    set_status(run, state="stopped")
    shutil.rmtree(run.path / "checkpoints")
    assert "lost its checkpoints" in goviz("resume", run.id)[2] and np.array_equal(features(run), expected)


def test_a_pickle_in_a_frame_is_never_opened(tmp_path):
    class Trap:
        def __reduce__(self):
            return (Path.touch, (tmp_path / "sprung",))

    np.savez(tmp_path / "frame.npz", **{"test.ids": np.array([Trap()])})
    with pytest.raises(GovizError, match="damaged"):
        Frame.read(tmp_path / "frame.npz")
    assert not (tmp_path / "sprung").exists()


def test_a_newer_format_is_refused_untouched(goviz):
    run = new_run()
    (run.path / "run.json").write_text(json.dumps({"format": 3}))
    before = sorted(run.path.rglob("*"))
    assert "has format 3" in goviz("resume", run.id)[2] and sorted(run.path.rglob("*")) == before


@pytest.mark.parametrize("run_id", ["../home", "/etc", "", "a\0b"])
def test_an_id_is_never_a_path(run_id):
    with pytest.raises(GovizError, match="no run"):
        find_run(run_id)


@pytest.mark.parametrize("novelty", [{"loss": "novel"}, {"recipe": "novel"}, {"novel": 1}, {"epochs": "novel"}])
def test_a_run_that_this_goviz_cannot_make_sense_of_is_marked_alone(goviz, novelty):
    odd, tuned, sound = new_run(), new_run([Change(99, "lam", 1)]), new_run()
    edit_json(odd.path / "run.json", lambda about: about["config"].update(novelty))
    edit_json(tuned.path / "changes.json", lambda changes: changes.append([99, "loss", "novel"]))
    listed = {row["run"]: row for row in goviz("runs", "--json")[1]}
    assert [listed[run.id]["status"] for run in (odd, tuned, sound)] == ["unreadable", "unreadable", "new"]
    assert "novel" in listed[odd.id]["message"] and goviz("resume", odd.id)[0] == 2


def test_a_failure_in_a_users_own_loop_is_logged_with_its_traceback():
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(16, 2))
    images = (torch.rand(9, 1, 4, 4), torch.arange(9) % 3)
    with pytest.raises(ZeroDivisionError), Recorder(network, GOLoss(3, 2), images, images, 10, 1) as recorder:
        recorder.step(loss=float("nan"))  # as in a step that a GradScaler skips
        recorder.step(loss=1 / 0)
    assert recorder.run.state == "failed" and "recorder.step(loss=1 / 0)" in recorder.run.log_path.read_text("utf-8")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's always-full device")
def test_a_full_disk_keeps_the_log_quiet(capsys):
    (run := new_run()).log_path.symlink_to("/dev/full")
    with RunWriter(run) as writer:
        writer.fail("No space left on device.", OSError())
    assert run.state == "failed" and not capsys.readouterr().err
