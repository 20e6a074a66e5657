"""The app as a process: installed, safe by default, and tidy when it stops."""

import json
import os
import signal
import socket
import subprocess
import sys
import tomllib
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from goviz.paths import APP
from goviz.runs.permissions import Action
from goviz.service.pool import Pool
from goviz.service.steering import steer
from tests.conftest import QUICK_FLAGS, finished, new_run, posix_only, write_digits
from tests.driving import is_gone, serving, unpacked, wait_until, workers


def call(server, name, **request):
    with connect(f"{server.url.replace('http', 'ws')}/goviz/calls", origin=server.url) as connection:
        connection.send(json.dumps({"id": 1, "name": name, "request": request}))
        return unpacked(connection.recv())


def test_settings_are_safe():
    config = tomllib.loads((APP / ".streamlit" / "config.toml").read_text())
    assert config["browser"]["gatherUsageStats"] is False and config["server"]["allowedHosts"] == [
        "localhost",
        "127.0.0.1",
    ]


@pytest.mark.parametrize(("source", "ending"), [("wheel", signal.SIGINT), ("git", signal.SIGKILL)])
def test_installed_outside_the_checkout(tmp_path, home, source, ending):
    pip, site = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "site"
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", *offline, "-w", tmp_path, APP], check=True)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{APP.as_uri()}"
    subprocess.run([*pip, "install", *offline, "--target", site, package], check=True)
    command, options = (
        [sys.executable, site / "bin" / "goviz"],
        {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}},
    )
    trained = subprocess.run([*command, "train", *QUICK_FLAGS, "--json"], stdout=subprocess.PIPE, **options)
    assert json.loads(trained.stdout)["status"] == "finished"
    digit = next((write_digits(tmp_path / "digits", each=1) / "two").iterdir())
    assert (
        json.loads(subprocess.check_output([*command, "predict", "go", digit, "--json"], **options))[0]["prediction"]
        == "2"
    )
    subprocess.run([*command, "lessons", "lessons"], check=True, **options)
    for path in (tmp_path / "lessons").iterdir():  # the browser's tests build them all
        if path.name not in ("01-feature.md", "13-homework.md"):
            path.unlink()
    subprocess.run([*command, "site", "course", "--lessons", "lessons"], check=True, **options)
    assert {path.stem for path in (tmp_path / "course").glob("*.html")} == {"index", "feature", "homework"}
    where = subprocess.check_output(
        [sys.executable, "-c", "from goviz.paths import APP; print(APP)"], text=True, **options
    )
    assert where.strip() == str(site / "goviz" / "app")

    with serving(home, [*command, "app", "--port"], tmp_path, PYTHONPATH=str(site)) as server:
        assert call(server, "describe", run="go", loss="go")["reply"]["title"] == "GO"
        assert urlopen(f"{server.url}/goviz/web/any/stage.js").status == 200
        assert {each.laddr.ip for each in server.net_connections() if each.status == "LISTEN"} == {"127.0.0.1"}
        for path in ("/", "/goviz/image?run=go&split=test&id=0"):
            with pytest.raises(HTTPError, match="400"):
                urlopen(Request(server.url + path, headers={"Host": "elsewhere.example"}))
        (worker,) = workers(server)
        server.send_signal(ending)
        wait_until(lambda: is_gone(worker))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_app_in_the_middle_of_a_umap(home, ending):
    run = finished(new_run(feature_dim=8))
    with serving(home) as server:
        shots = [{"run": run.id, "step": None, "arrow_scale": None}]
        assert call(server, "show", shots=shots, known=[], view={"space": "umap"})["reply"]["scenes"][0]["pending"]
        children = server.children(recursive=True)
        assert len(children) > len(workers(server))
        server.send_signal(ending)
        server.wait(60)
        wait_until(lambda: all(map(is_gone, children)), 60)
    assert not list(run.path.rglob("umap*")), "the app waited for it"


@posix_only
def test_the_app_exits_while_a_network_is_being_shown_images(home, tmp_path):
    os.mkfifo(endless := tmp_path / "endless.png")
    shots = [{"run": "go", "step": None, "arrow_scale": None}]
    request = {"shots": shots, "known": [], "view": {"unknown": str(endless)}}
    with serving(home) as server, connect(f"ws{server.url[4:]}/goviz/calls", origin=server.url) as calls:
        calls.send(json.dumps({"id": 1, "name": "show", "request": request}))
        with endless.open("wb"):  # once its reader is there
            server.terminate()
            server.wait(60)
    assert not server.is_running()


def test_only_the_apps_own_pages_may_open_a_websocket(home):
    with serving(home) as server:
        port = server.url.rpartition(":")[2]
        for path in ("goviz/calls", "_stcore/stream"):
            for origin in (None, "null", "http://elsewhere.example", "http://127.0.0.1:1", f"http://localhost:{port}"):
                with pytest.raises(InvalidStatus, match="403"):
                    connect(f"ws://127.0.0.1:{port}/{path}", origin=origin)
        # As a page would whose own name had been made to point at this machine.
        with socket.create_connection(("127.0.0.1", port)) as rebound, pytest.raises(InvalidStatus):
            connect("ws://elsewhere.example/goviz/calls", sock=rebound, origin="http://elsewhere.example")
        assert call(server, "list")["reply"]["rows"] == []


def test_closing_the_pool_checkpoints_and_ends_its_workers():
    pool, run = Pool(), new_run(epochs=1000, train_size=3200)
    steer(pool, [run], Action.RESUME)
    wait_until(lambda: run.status().step > 0)
    pool.close()
    assert run.status().state == "stopped" and run.checkpoint_steps()[-1] == run.status().step > 0
    assert not run.has_writer()
