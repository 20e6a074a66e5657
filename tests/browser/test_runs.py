"""The Runs page."""

from playwright.sync_api import expect

from goviz.runs.store import list_runs
from tests.browser.acting import (
    MARKS,
    download,
    expect_in_address,
    fill,
    open_runs,
)
from tests.conftest import HOSTILE, edit_json, finished, new_run
from tests.driving import press

pytestmark = MARKS


def line(page, run):
    return page.locator(f"tr[data-run='{run.id}']")


def test_the_tick_stays_on_its_run_through_sorting_renaming_and_new_runs(visit):
    ticked, *others = (new_run(loss=loss) for loss in ("ring", "arcface", "softmax"))
    press(page := visit("runs"), "Name")
    expect(page.locator("td a")).to_have_text(["ArcFace", "Ring", "Soft-max"])
    page.get_by_label(ticked.id).check()
    press(page, "Rename")
    fill(page, "Name", HOSTILE)
    others.append(new_run(loss="center"))
    expect(page.locator("td a")).to_have_text([HOSTILE, "ArcFace", "Center", "Soft-max"])
    expect(page.locator("tbody tr:has(:checked)")).to_have_attribute("data-run", ticked.id)
    press(page, "Delete")
    expect(page.get_by_role("dialog").locator("li")).to_have_text([f"{HOSTILE} ({ticked.id})"])
    press(page, "Delete 1 run")
    expect(line(page, ticked)).to_have_count(0)
    assert set(list_runs()) == set(others)


def test_states_follow_without_a_reload_and_a_refused_export_says_why(visit):
    run, page = new_run(epochs=1000, train_size=32000), visit("runs")
    page.get_by_label(run.id).check()
    press(page, "Export")
    press(page, "CSV of the features")
    expect(page.get_by_text("has not finished an epoch yet")).to_be_visible()
    page.keyboard.press("Escape")
    for action, state in (("Resume", "running"), ("Stop", "stopped")):
        press(page, action)
        expect(line(page, run)).to_have_attribute("data-state", state)


def test_the_filter_is_in_the_address_and_ticked_runs_export_and_compare(visit):
    runs, _ = [finished(new_run(loss=loss, seed=4321)) for loss in ("gce", "go")], new_run()
    page = visit("runs?filter=seed%3D4321")
    expect(page.locator("tbody tr")).to_have_count(2)
    page.get_by_label("All runs").check()
    assert download(page, "CSV of the features").decode().count(runs[0].id) == 200
    press(page, "Compare")
    expect_in_address(page, "/compare")
    assert set(open_runs(page, 2)) == set(runs)


def test_a_run_with_an_unknown_loss_is_marked_alone(visit):
    edit_json((run := new_run()).path / "run.json", lambda about: about["config"].update(loss="novel"))
    expect(line(visit("runs?filter=unreadable"), run)).to_contain_text("no loss called 'novel'")
