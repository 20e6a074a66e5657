"""Steering one run."""

import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
from playwright.sync_api import expect

from goviz.config import Change, parse_config
from goviz.lessons.catalog import recorded
from goviz.paths import APP
from goviz.runs import lineage
from goviz.runs.commands import pending
from goviz.runs.history import gestures
from goviz.runs.store import create_run, delete_run, find_run, list_runs
from tests.browser.acting import (
    LONG,
    MARKS,
    choose,
    drag,
    expect_in_address,
    expect_in_force,
    expect_state,
    expect_value,
    open_form,
    open_runs,
    pause,
    query,
    train,
)
from tests.conftest import QUICK, QUICK_FLAGS, contents, features, finished, new_run
from tests.driving import STAGE, grip, press, serving, shown_step, slider, wait_until, workers

pytestmark = MARKS


def test_the_first_screen_says_what_it_is_and_what_to_press(visit):
    page = visit()
    for part in (page.get_by_text("Each dot is one image"), page.get_by_role("button", name="Train", exact=True)):
        expect(part).to_be_in_viewport(ratio=1)
    for part in (slider(page, "λ"), page.locator(".gv-formula"), page.locator(STAGE), page.get_by_label("Timeline")):
        expect(part).to_be_in_viewport(ratio=0.99)


def test_a_slider_acts_under_the_finger_and_its_drag_is_one_mark(visit):
    (run,) = train(page := visit(f"?{LONG}&lam=0"))
    expect(page.locator(".gv-facts")).to_contain_text(re.compile("left · (CPU|CUDA|MPS)"))
    drag(page, (0.5, 0.2), (0.7, 0.5))
    expect_in_address(page, "zoom=")
    zoomed, move = query(page)["zoom"], grip(page, "λ")
    for share in (0.23, 0.36, 0.55):
        move(share)
        value = float(slider(page, "λ").get_attribute("aria-valuetext"))
        assert value not in run.first_config.tunable["lam"].stops
        expect_in_force(page, "lam", value)
    page.mouse.up()
    (changes,) = gestures(run.changes())
    assert len(changes) == 3 and changes[-1].value == value and shown_step(page) > changes[-1].step
    expect(page.locator(".gv-change")).to_have_attribute(
        "title", re.compile(f"λ = {value} over steps {changes[0].step}")
    )
    assert query(page)["zoom"] == zoomed


def test_an_auto_slider_moves_by_itself_until_it_is_taken_over(visit):
    (run,) = train(page := visit(f"?{LONG}"))
    (auto := page.get_by_label("Choose λ automatically")).check()
    expect(slider(page, "λ")).not_to_have_attribute("aria-valuetext", "0.1")
    page.get_by_label("Covariance", exact=True).check()
    expect(page.locator(".gv-formula")).to_contain_text("CE(z")
    pause(page)
    expect_value(page, "λ", chosen := run.frame().chosen["lam"])
    expect(page.locator('.gv-formula [data-setting="lam"]')).to_have_text(str(chosen))
    slider(page, "λ").press("Home")
    expect_in_force(page, "lam", 0)
    expect(auto).not_to_be_checked()


def test_tabs_that_watch_one_run_agree(visit):
    (run,) = train(first := visit(f"?{LONG}"))
    expect((second := visit()).locator(STAGE)).to_have_attribute("data-run", run.id)
    slider(second, "α").press("Home")
    first.get_by_label("Full speed").check()
    expect(second.get_by_label("Full speed")).to_be_checked()
    pause(second)
    for page in (first, second):
        expect_value(page, "α", 1)
        expect_in_force(page, "alpha", 1)
        expect(page.locator(STAGE)).to_have_attribute("data-step", str(run.status().step))
    assert not run.status().paced


def test_a_double_click_trains_one_run_and_quick_steps_all_count(visit):
    page = visit(f"?{LONG}")
    page.get_by_role("button", name="Train", exact=True).dblclick(delay=60)
    (run,) = open_runs(page)
    expect_state(page, "running")
    pause(page)
    paused_at = run.status().step
    page.get_by_role("button", name="Step", exact=True).click(click_count=7)
    expect(page.locator(STAGE)).to_have_attribute("data-step", str(paused_at + 7))
    press(page, "Stop")
    expect_state(page, "stopped")
    assert list_runs() == [run] and run.status().step == paused_at + 7


def test_a_paced_run_equals_one_at_full_speed(visit):
    (run,) = train(page := visit("?" + "&".join(f"{name}={value}" for name, value in QUICK.items())))
    expect_state(page, "finished")
    assert run.status().paced and np.array_equal(features(run), features(finished(new_run())))


def test_keep_training_goes_on_and_wakes_when_it_is_watched_again(visit):
    page = visit(f"?run={(parent := finished(new_run())).id}")
    page.get_by_label("Keep training").check()
    (run,) = open_runs(page, besides=[parent])
    page.get_by_label("Full speed").check()
    wait_until(lambda: shown_step(page) > 8 * 11)
    page.close()
    wait_until(lambda: (run.path / "commands" / "watched").unlink(missing_ok=True) or run.state == "paused")
    expect_state(page := visit(), "running")
    page.get_by_label("Keep training").uncheck()
    expect_state(page, "finished")


def test_a_drag_on_a_finished_run_makes_one_fork(visit):
    before = contents(run := finished(new_run()))
    move = grip(page := visit(f"?run={run.id}"), "α")
    for share in np.linspace(0.5, 0, 11):
        move(share)
    page.mouse.up()
    (fork,) = open_runs(page, besides=[run])
    expect(page.locator(STAGE)).to_have_attribute("data-step", re.compile("40|48|56|64"))
    expect_in_force(page, "alpha", 1)
    assert set(list_runs()) == {fork, run} and contents(run) == before


def test_scrubbing_back_shows_the_values_that_were_in_force(visit):
    page = visit(f"?run={finished(new_run([Change(10, 'lam', 1)])).id}")
    for key, value, title in (("ArrowLeft", 0.1, "GO"), ("End", 1, "GO, λ = 1")):
        page.get_by_label("Timeline").press(key)
        expect_value(page, "λ", value)
        expect_in_force(page, "lam", value)
        expect(page.locator(".gv-panel a")).to_have_text(title)


def test_on_the_first_screen_what_is_shown_is_what_is_used(visit):
    slider(page := visit(), "λ").press("Home")
    (fork,) = open_runs(page)
    expect_in_force(page, "lam", 0)
    assert fork.about.origin.startswith("forked from go") and fork.config()["lam"] == 0
    slider(page, "α").press("End")
    (run,) = train(page)
    assert run.first_config == parse_config({"lam": 0, "alpha": 100})
    expect_value(page, "α", 100)
    wait_until(lambda: fork.state == "paused")


def test_continue_live_forks_the_recorded_run(visit):
    page = visit()
    page.get_by_role("button", name="Continue live").dblclick()
    assert open_runs(page) == list_runs()
    wait_until(lambda: shown_step(page) > recorded("go").status().step)


def test_setting_up_the_next_run_leaves_this_one_steered(visit):
    (run,) = train(page := visit(f"?{LONG}"))
    choose(page, "Loss", "Ring")
    open_form(page, "Settings")
    choose(page, "Recipe", "paper")
    page.keyboard.press("Escape")
    expect(page.get_by_text(re.compile("Ring from scratch, with λ = 0.01.*recipe paper"))).to_be_visible()
    slider(page, "α").press("End")
    expect_in_force(page, "alpha", 100)
    assert open_runs(page) == [run] and (query(page)["loss"], query(page)["recipe"]) == (["ring"], ["paper"])
    assert train(page)[0].first_config.live_settings == parse_config({"loss": "ring", "recipe": "paper"}).live_settings


def test_a_fork_trains_with_what_its_form_says(visit):
    parent = finished(new_run([Change(12, "lam", 1)], lam=0))
    for replaying, expected in ((False, []), (True, [(12, "lam", 1)])):
        open_form(page := visit(f"?run={parent.id}"), "Fork")
        expect(page.get_by_role("textbox", name="λ")).to_have_value("0")
        page.get_by_role("textbox", name="α").fill("5")
        if replaying:
            page.get_by_text("Replay the later tuning").click()
        press(page, "Play both futures")
        _, child = open_runs(page, 2)
        expect(page.locator(f"{STAGE}[data-step='16']")).to_have_count(2)
        assert child.changes() == [(8, "alpha", 5), *expected]
        expect(page.locator(f"{STAGE}[data-steered]")).to_have_attribute("data-run", child.id)


def test_a_fork_of_a_run_in_training_plays_beside_it(visit):
    (parent,) = train(page := visit(f"?{LONG}"))
    wait_until(parent.checkpoint_steps)
    open_form(page, "Fork")
    press(page, "Play both futures")
    _, child = open_runs(page, 2)
    expect(page.locator(f"{STAGE}[data-state=running]")).to_have_count(2)
    steps = [run.status().step for run in (parent, child)]
    wait_until(lambda: parent.status().step > steps[0] and child.status().step > steps[1])


def test_live_opens_on_the_latest_run_after_a_return_and_after_a_restart(visit, home):
    (run,) = train(page := visit(f"?{LONG}"))
    pause(page)
    for link in ("Runs", "Live", "Live"):
        page.get_by_role("link", name=link, exact=True).click()
        expect(page.locator(STAGE if link == "Live" else ".gv-runs table")).to_be_visible()
    expect(page.locator(STAGE)).to_have_attribute("data-run", run.id)
    assert open_runs(page) == [run]
    with serving(home) as restarted:
        (page := page.context.new_page()).goto(restarted.url)
        expect(page.locator(STAGE)).to_have_attribute("data-run", run.id)
        page.close()


def test_runs_queue_and_a_dead_worker_can_be_resumed(visit, app):
    first, second = visit(f"?{LONG}"), visit(f"?{LONG}&loss=softmax")
    train(first)
    press(second, "Train")
    expect_state(second, "queued")
    (worker,) = workers(app)
    worker.kill()
    expect(first.get_by_text("was killed by signal 9")).to_be_visible()
    expect_state(second, "running")
    press(first, "Resume")
    press(first, "Queued: pause the other runs and start now")
    expect_state(first, "running")
    expect_state(second, "paused")


def test_the_page_shows_a_users_loss_and_never_runs_it(visit, goviz):
    run_id = goviz("train", "--loss", f"{APP}/examples/focal_loss.py:FocalLoss", *QUICK_FLAGS, "--json")[1]["run"]
    page = visit(f"?run={run_id}")
    expect(page.get_by_text("which the page never runs")).to_be_visible()
    expect(slider(page, "γ")).to_be_disabled()
    assert not pending(find_run(run_id))


def test_frames_from_a_users_own_loop_appear_live(visit):
    import torch

    from goviz.losses import GOLoss
    from goviz.recorder import Recorder

    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(16, 2))
    images = (torch.rand(50, 1, 4, 4), torch.arange(50) % 3)
    with Recorder(network, GOLoss(3, 2), images, images, steps_per_epoch=10**6, epochs=1) as recorder:
        page = visit()
        expect(page.locator(STAGE)).to_have_attribute("data-run", recorder.run.id)
        wait_until(lambda: [recorder.step() for _ in range(20)] and shown_step(page) > 256)
    expect_state(page, "finished")


def test_a_fault_is_diagnosed_and_a_deleted_run_is_named(visit):
    run = finished(create_run(parse_config(QUICK | {"lr": 0, "train_size": 32, "epochs": 1})))
    page = visit(f"?run={run.id}")
    expect(page.get_by_text(re.compile("at chance|collapsed"))).to_be_visible()
    delete_run(run)
    expect(page.locator(".gv-problem")).to_contain_text("deleted")
    expect_state(page, "recorded")
    assert train(page)[0].first_config == parse_config({})


def test_a_page_from_another_origin_cannot_send_a_command(visit, app):
    run = lineage.fork(finished(new_run()), 1, {})
    send = """([url, run]) => new Promise(resolve => {
        const socket = new WebSocket(url), request = { runs: [run], action: "stop", values: {}, drag: "", beside: [] };
        socket.onopen = () => socket.send(JSON.stringify({ id: 1, name: "steer", request }));
        socket.onmessage = () => resolve("answered");
        socket.onerror = () => resolve("refused");
    })"""
    arguments = [f"{app.url.replace('http', 'ws')}/goviz/calls", run.id]
    own = visit("runs")
    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as elsewhere:  # its error page is page enough
        Thread(target=elsewhere.serve_forever, daemon=True).start()
        (foreign := own.context.new_page()).goto(f"http://127.0.0.1:{elsewhere.server_port}")
        assert (foreign.evaluate(send, arguments), run.state, pending(run)) == ("refused", "paused", [])
        elsewhere.shutdown()
    assert (own.evaluate(send, arguments), run.state) == ("answered", "stopped")


def test_train_after_scrubbing_back_uses_the_values_that_the_sliders_show(visit):
    page = visit(f"?run={finished(new_run([Change(10, 'lam', 1)], lam=0)).id}")
    expect_value(page, "λ", 1)
    for key, value in (("ArrowLeft", 0), ("End", 1), ("Home", 0)):
        page.get_by_label("Timeline").press(key)
        expect_value(page, "λ", value)
    assert train(page)[0].first_config["lam"] == 0
