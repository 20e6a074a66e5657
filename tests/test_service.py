"""The service's answers, without a server."""

import asyncio
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from goviz.config import Change
from goviz.config.cards import Card, cards
from goviz.figures.formula import formula_of
from goviz.geometry.measures import BY_EPOCH
from goviz.paths import APP
from goviz.protocol.calls import CALLS
from goviz.runs import State
from goviz.runs.store import create_run, find_run, list_runs
from goviz.service import watching
from goviz.service.calls import HANDLERS, answer
from tests.conftest import HOSTILE, finished, new_run, set_status
from tests.driving import unpacked

NO_PICTURES = {"shots": [], "known": [], "view": {}}


async def ask(name, /, **request):
    answered = unpacked(await answer(json.dumps({"id": 1, "name": name, "request": request})))
    return answered["error"] or answered["reply"]


def complete(coroutine):
    with ThreadPoolExecutor() as thread:  # Playwright may hold this thread's event loop
        return thread.submit(asyncio.run, coroutine).result()


def call(name, /, **request):
    return complete(ask(name, **request))


def shown(run, step=None, **view):
    return call("show", shots=[{"run": run, "step": step, "arrow_scale": None}], known=[], view=view)


def test_every_call_is_answered_and_documented_with_every_state():
    text = (APP / "docs" / "architecture.md").read_text("utf-8")
    assert CALLS.keys() == HANDLERS.keys() and all(f"`{name}`" in text for name in CALLS)
    assert all(f"--> {state}" in text or f"`{state}`" in text for state in State)


@pytest.mark.parametrize(
    ("name", "request_", "message"),
    [
        ("sing", {}, "no call 'sing'"),
        ("describe", {"run": "../go", "loss": "go"}, "no run"),
        ("describe", {"run": "go"}, "missing required field `loss`"),
        ("rename", {"run": "go", "name": "mine"}, "read-only"),
        ("delete", {"runs": ["go"]}, "read-only"),
        ("steer", {"runs": ["go"], "action": "delete", "values": {}, "drag": "", "beside": []}, "not a way to steer"),
        ("steer", {"runs": ["go"], "action": "tune", "values": {"lam": 9}, "drag": "", "beside": []}, "from 0 to 2"),
        ("export", {"runs": [], "ending": ".csv", "screen": None}, "length >= 1"),
    ],
)
def test_a_bad_call_is_named_and_changes_nothing(home, name, request_, message):
    assert message in call(name, **request_) and not list(home.glob("*/run.json"))


@pytest.mark.parametrize("kind", ["terms", "accuracies", "angles", "radii", "confusion", *BY_EPOCH])
def test_every_chart_can_be_sent(kind):
    figure = call("plot", kind=kind, runs=["go", "go-seed1"], step=None, view={})
    assert figure["title"] and figure["data"] and "dtype" not in json.dumps(figure)


def test_a_scene_has_the_values_and_the_title_of_its_frame():
    run = finished(new_run([Change(8, "lam", 1), Change(12, "loss", "ring")]))
    pictures = [shown(run.id, step) for step in (8, 16)]
    assert [each["titles"] for each in pictures] == [["GO"], ["Ring"]]
    assert [each["scenes"][0]["settings"]["lam"] for each in pictures] == [0.1, 0.01]


def test_the_pinned_point_has_all_that_the_formula_needs_and_a_trail():
    point = int(find_run("go").frame(4).test.ids[0])
    focus = shown("go", focus=point)["scenes"][0]["focus"]
    assert [name for name, _, _ in focus["reading"]["facts"]] == ["‖x‖", "‖w‖", "angle to w", "σ"]
    assert [place["step"] for place in focus["trail"]] == find_run("go").frame_steps()[:-1]


@pytest.mark.parametrize("loss", cards())
def test_every_formula_has_a_place_for_each_of_its_values(loss):
    text = msgspec.json.encode(formula_of(card := cards()[loss])).decode()
    assert "mtable" in text and "\\\\" not in text
    assert all(f'"setting":"{name}"' in text for name in card.hyperparameters if f"<{name}>" in card.formula)


@pytest.mark.parametrize("formula", [r"\href{javascript:alert(1)}{x} \style{color:red}{y}", HOSTILE, r"\left("])
def test_a_stored_formula_can_only_be_mathematics_or_text(formula):
    def attributes(element):
        return {*element.attributes}.union(*map(attributes, element.children))

    assert not attributes(formula_of(Card("Own", "Own", "", formula, "", {}, {}))) & {"href", "style", "onerror"}


def test_watching_waits_until_a_run_changes(monkeypatch):
    run = new_run()
    monkeypatch.setattr(watching, "LONGEST_WAIT_SECONDS", 60)

    async def scenario():
        request = {"runs": [run.id], "unseen": [], "show": NO_PICTURES}
        first = await ask("watch", after="", **request)
        waiting = asyncio.create_task(ask("watch", after=first["stamp"], **request))
        await asyncio.sleep(0.1)
        assert not waiting.done()
        set_status(run, state="paused")
        assert (await waiting)["overviews"][0]["state"] == "paused"

    complete(scenario())


def test_the_latest_run_is_the_users_own():
    def latest():
        return call("open", runs=[], fallback=["go"], latest=True, racing=False)["runs"]

    create_run(find_run("go").first_config, sweep="grid")
    assert latest() == ["go"]
    runs = [new_run() for _ in range(8)]  # within a second, so that their ids do not give their order
    assert latest() == [runs[-1].id]


def test_runs_of_format_1_are_shown_with_the_values_of_each_frame(home):
    shutil.copytree(APP / "tests" / "fixtures" / "format-1-home", home)
    shutil.copytree(APP / "tests" / "fixtures" / "format-1", home / "paused")
    for run in list_runs():
        (overview,) = call("watch", runs=[run.id], unseen=[], after="", show=NO_PICTURES)["overviews"]
        scenes = [shown(run.id, step, focus=0)["scenes"][0] for step in (*overview["frames"], None)]
        assert scenes[0]["settings"] == run.first_config.live_settings
        assert overview["steering"]["settings"] == run.config().live_settings
        # A fork that has not trained yet has only its parent's picture.
        untrained = run.state != "finished" and not run.live_path.exists()
        assert scenes[-1]["settings"] == run.config(overview["step"] - untrained).live_settings
        assert call("describe", run=run.id, loss=run.config().loss)["title"] == run.config().card.title
