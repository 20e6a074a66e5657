"""The app as a process: installed, safe by default, and tidy when it stops."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from goviz.ui.routes import news
from starlette.datastructures import QueryParams

from goviz.paths import APP
from goviz.runs.permissions import Action
from goviz.runs.store import delete_run
from goviz.service.pool import Pool
from tests.conftest import QUICK_FLAGS, finished, new_run, set_status
from tests.driving import is_gone, serving, wait_until, workers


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
    where = subprocess.check_output(
        [sys.executable, "-c", "from goviz.paths import APP; print(APP)"], text=True, **options
    )
    assert where.strip() == str(site / "goviz" / "app")

    with serving(home, [*command, "app", "--port"], tmp_path, PYTHONPATH=str(site)) as server:
        assert json.load(urlopen(f"{server.url}/goviz/state?run=go"))[0]["state"] == "recorded"
        assert {each.laddr.ip for each in server.net_connections() if each.status == "LISTEN"} == {"127.0.0.1"}
        for path in ("/", "/goviz/state?run=go"):
            with pytest.raises(HTTPError, match="400"):
                urlopen(Request(server.url + path, headers={"Host": "elsewhere.example"}))
        (worker,) = workers(server)
        server.send_signal(ending)
        wait_until(lambda: is_gone(worker))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_app_in_the_middle_of_a_umap(home, ending):
    run = finished(new_run(feature_dim=8))
    with serving(home) as server:
        assert b"while UMAP is computed" in urlopen(f"{server.url}/goviz/scene?run={run.id}&space=umap").read()
        children = server.children(recursive=True)
        assert len(children) > len(workers(server))
        server.send_signal(ending)
        server.wait(60)
        wait_until(lambda: all(map(is_gone, children)), 60)
    assert not list(run.path.rglob("umap*")), "the app waited for it"


def test_news_waits_until_a_run_changes(monkeypatch):
    run = new_run()
    monkeypatch.setattr("goviz.ui.routes.LONGEST_WAIT_SECONDS", 60)

    async def answer(after):
        return (await news(SimpleNamespace(query_params=QueryParams(run=run.id, after=after)))).body.decode()

    async def scenario():
        waiting = asyncio.create_task(answer(first := await answer("")))
        await asyncio.sleep(0.05)
        assert not waiting.done()
        set_status(run, step=1)
        assert (second := await waiting) != first
        monkeypatch.setattr("goviz.ui.routes.LONGEST_WAIT_SECONDS", 0.05)
        assert await answer(second) == second
        delete_run(run)
        assert await answer(second) == ""

    with ThreadPoolExecutor() as thread:  # Playwright may hold this thread's event loop
        thread.submit(asyncio.run, scenario()).result()


def test_closing_the_pool_checkpoints_and_ends_its_workers():
    pool, run = Pool(), new_run(epochs=1000, train_size=3200)
    pool.command([run], Action.RESUME)
    wait_until(lambda: run.status().step > 0)
    pool.close()
    assert run.status().state == "stopped" and run.checkpoint_steps()[-1] == run.status().step > 0
    assert not run.has_writer()
