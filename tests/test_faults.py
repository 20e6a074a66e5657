"""Each fault gets a clear message, loses no finished epoch, and leaves other runs alone."""

import errno
import json
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from goviz import GovizError
from goviz.runs import Run
from goviz.runs.frames import Frame
from goviz.training.foreground import train_in_foreground
from goviz.training.race import Race
from goviz.training.trainer import Trainer
from tests.conftest import features, finished, new_run

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"


def test_a_run_of_format_1_opens_whole_and_resumes(home, goviz, tmp_path):
    shutil.copytree(FORMAT_1, home / "old")
    run = Run.find("old")
    assert (run.name, run.status().state, run.status().step) == ("A run of format 1", "paused", 12)
    assert run.settings()["lam"] == 0.5 and run.first_settings["lam"] == 0.1
    assert [run.frame(step).step for step in run.frame_steps()] == [0, 4, 8]
    assert run.frame(8).test.accuracy == run.metrics()["epochs"][0]["accuracy"]
    assert goviz("export", "old", tmp_path / "old.npz")[0] == 0
    assert goviz("resume", "old", "--json")[1]["epochs_done"] == 2


def test_killed_and_interrupted_runs_resume_to_the_unbroken_result():
    run = new_run(epochs=12)
    for sent, state in [(signal.SIGKILL, "failed"), (signal.SIGINT, "stopped")]:
        goal = run.status().epochs_done + 2
        with subprocess.Popen([sys.executable, "-m", "goviz", "resume", run.id]) as process:
            while run.status().epochs_done < goal and process.poll() is None:
                time.sleep(0.005)
            process.send_signal(sent)
        assert run.status().state == state and run.status().epochs_done >= goal
        assert run.frame().step >= 8 * goal
    assert np.array_equal(features(finished(run)), features(finished(new_run(epochs=12))))


def test_two_writers_cannot_share_a_run(goviz):
    run = new_run()
    with run.writer():
        code, _, message = goviz("resume", run.id)
        with pytest.raises(GovizError, match="another process"):
            run.delete()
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
    run.write_status(replace(run.status(), state="running"))
    (run.path / "writer.lock").unlink(missing_ok=True)
    (run.path / "writer.lock").mkdir()  # neither can be written, even by root
    (run.path / "projections").touch()
    assert goviz("runs", "--json")[1][0]["status"] == "failed"
    assert goviz("export", run.id, tmp_path / "a.png")[0] == 0


def test_a_run_deleted_while_it_trains_fails_alone():
    doomed, other, race = new_run(), new_run(), Race()
    race.enter(doomed)
    race.enter(other)
    shutil.rmtree(doomed.path)
    while race.sessions:
        race.advance()
    assert list(race.failures) == [doomed] and other.status().state == "finished" and not doomed.path.exists()


@pytest.mark.parametrize("name", ["run.json", "status.json", "changes.json"])
@pytest.mark.parametrize("content", [b"", b'{"format": 1, "cre', b"[1]", b"\x80\x04pickle"])
def test_a_damaged_run_is_named_and_hides_no_other(goviz, name, content):
    damaged, sound = new_run(), new_run()
    (damaged.path / name).write_bytes(content)
    listed = {row["run"]: row for row in goviz("runs", "--json")[1]}
    assert listed[damaged.id]["status"] == "unreadable" and name in listed[damaged.id]["message"]
    assert listed[sound.id]["status"] == "new"
    Run(damaged.path).delete()
    assert not damaged.path.exists()


def test_truncated_and_foreign_files(goviz, tmp_path):
    run = finished(new_run())
    expected = features(run)
    for folder in ("", "frames", "checkpoints", "commands"):
        (run.path / folder / "notes copy.npz").write_text("mine")
    assert goviz("export", run.id, tmp_path / "a.npz")[0] == 0
    for path in (run.frame_path(16), run.checkpoint_path(16)):
        path.write_bytes(path.read_bytes()[:1000])
    assert "00000016.npz is damaged" in goviz("export", run.id, tmp_path / "a.npz")[2]
    assert "00000016.safetensors cannot be loaded; delete it" in goviz("resume", run.id)[2]
    run.checkpoint_path(16).unlink()
    assert np.array_equal(features(finished(run)), expected)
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
    (run.path / "run.json").write_text(json.dumps({"format": 2}))
    before = sorted(run.path.rglob("*"))
    assert "has format 2" in goviz("resume", run.id)[2] and sorted(run.path.rglob("*")) == before


@pytest.mark.parametrize("run_id", ["../home", "/etc", "", "a\0b"])
def test_an_id_is_never_a_path(run_id):
    with pytest.raises(GovizError, match="no run"):
        Run.find(run_id)
