"""Setting up the next run."""

import re
import shutil
from urllib.parse import urlencode

from playwright.sync_api import expect

from goviz.hosts.streamlit.routes import WEB_URL
from goviz.runs.store import list_runs, rename_run
from goviz.sweeps.grid import Sweep
from goviz.sweeps.results import Row, claim_folder, write_results
from tests.browser.acting import (
    LONG,
    MARKS,
    choose,
    expect_in_address,
    expect_state,
    fill,
    open_form,
    query,
    train,
)
from tests.conftest import HOSTILE, finished, run_on, write_digits
from tests.driving import STAGE, draw, press

pytestmark = MARKS


def train_button(page):
    return page.get_by_role("button", name="Train", exact=True)


def test_a_folder_is_described_before_training_and_a_bad_one_trains_nothing(visit, tmp_path):
    for split, each in (("Training", 5), ("Testing", 2), ("val", 1)):
        write_digits(tmp_path / "own" / split, each=each)
    page = visit("?" + urlencode({"dataset": tmp_path / "own"}))
    for finding in ("Found 3 classes: one", "15 training images from Training/, and 6 test", "Left out: val/"):
        expect(page.get_by_text(finding)).to_be_visible()
    expect(train_button(page)).to_be_enabled()
    for folder, message in (("onw", "a folder or zip that exists"), ("own/val/one", "class folders, not 0")):
        page = visit("compare?" + urlencode({"dataset": tmp_path / folder}))
        expect(page.get_by_text(message)).to_be_visible()
        expect(train_button(page)).to_be_disabled()


def test_an_error_stays_by_its_field_until_it_is_mended(visit, tmp_path):
    (tmp_path / "bad.zip").write_text("no archive")
    open_form(page := visit(), "Settings")
    errors = page.get_by_test_id("stPopoverBody").get_by_role("alert")
    for label, wrong, message in (
        ("Or their folder", "/no/such", "folder or zip that exists"),
        ("Epochs", "0", "1 to 1000"),
        ("Held out", "70000", "holdout must be"),
    ):
        fill(page, label, wrong)
        fill(page, "Seed", str(len(wrong)))
        expect_in_address(page, f"seed={len(wrong)}")
        expect(errors).to_contain_text(message)
        expect(train_button(page)).to_be_disabled()
        fill(page, label, "")
        expect(errors).to_have_count(0)
    page.locator("input[type=file]").set_input_files(tmp_path / "bad.zip")
    expect(errors).to_contain_text("bad.zip")
    expect(train_button(page)).to_be_disabled()
    page.get_by_role("button", name="Remove bad.zip").click()
    expect(train_button(page)).to_be_enabled()
    assert not list_runs()


def test_a_value_that_is_typed_and_not_entered_is_what_train_uses(visit):
    open_form(page := visit(f"?{LONG}"), "Settings")
    page.get_by_label("Seed", exact=True).fill("7")
    assert train(page)[0].first_config.seed == 7


def test_bad_values_in_the_address_are_named(visit):
    page = visit("?alpha=900&at=-1&run=gone&zoom=plane.1:1,0&loss=examples/focal_loss.py:FocalLoss")
    for message in (
        "alpha must be a number from 1",
        "at must be a number",
        "no run 'gone'",
        "zoom must be",
        "loss must be one",
    ):
        expect(page.get_by_text(message)).to_be_visible()
    expect(train_button(page)).to_be_disabled()


def test_an_uploaded_zip_trains_and_its_names_stay_text(visit, tmp_path):
    root = write_digits(tmp_path / "own", [HOSTILE, *(f"class {k}" for k in range(11))])
    open_form(page := visit("?epochs=2&feature_dim=8"), "Settings")
    page.locator("input[type=file]").set_input_files(shutil.make_archive(tmp_path / "mine", "zip", root))
    expect_in_address(page, "dataset=")
    page.keyboard.press("Escape")
    (run,) = train(page)
    expect_state(page, "finished")
    expect(page.locator(".gv-caption")).to_contain_text("PCA projection of 8-D")
    press(page, "Classes in colour")
    page.get_by_label(HOSTILE).check()
    expect_in_address(page, "classes=0")
    press(page, "Probe")
    draw(page, [[(0.3, 0.2), (0.7, 0.2), (0.4, 0.8)]])
    in_pca = page.locator("[data-probe]").get_attribute("data-probe")
    page.get_by_label("View", exact=True).select_option("umap")
    # In a new environment, Numba first compiles umap-learn.
    expect(page.locator(".gv-caption")).to_contain_text("UMAP projection of 8-D", timeout=480_000)
    expect(page.locator(f"[data-probe]:not([data-probe='{in_pca}'])")).to_be_visible()  # PCA stood in meanwhile

    rename_run(run, HOSTILE)
    sweep = Sweep("hostile", HOSTILE, "hostile.toml", {}, [run.first_config])
    write_results(claim_folder(sweep, []), sweep, [Row(HOSTILE, 1, [run.id])], [HOSTILE])
    page = visit(f"compare?run={run.id}")
    expect(page.locator("figcaption a")).to_have_text(HOSTILE)
    page.locator(".gv-chart").last.scroll_into_view_if_needed()
    expect(page.locator(".gv-chart").last.locator(".ytick text").first).to_have_text(HOSTILE[:16])
    page = visit("sweeps")
    expect(page.get_by_text(HOSTILE).filter(visible=True)).to_have_count(3)
    page.get_by_role("link", name="seed 0").click()
    expect(page.locator(STAGE)).to_have_attribute("data-run", run.id)


def test_entrants_are_added_valued_and_removed_and_the_address_keeps_them(visit):
    open_form(page := visit("compare?entrant=GO:lambda=0&entrant=center"), "Entrants")
    page.get_by_role("button", name="Remove").last.click()
    expect(page.get_by_role("button", name="Remove")).to_have_count(1)
    press(page, "+ GO")
    expect(page.get_by_role("button", name="Remove")).to_have_count(2)
    page.get_by_role("textbox", name="α at the start").last.fill("5")
    page.keyboard.press("Enter")
    expect_in_address(page, "alpha")
    assert query(page)["entrant"] == ["go:lam=0", "go:alpha=5"]
    page.reload()
    expect(page.get_by_text(re.compile(r"\(GO, λ = 0\), \(GO, α = 5\)"))).to_be_visible()


def test_a_run_whose_folder_has_gone_is_not_repeated_on_mnist(visit, tmp_path):
    run = finished(run_on(write_digits(tmp_path / "own")))
    shutil.rmtree(tmp_path / "own")
    page = visit(f"?run={run.id}")
    expect(page.get_by_text("are no longer in")).to_be_visible()
    expect(train_button(page)).to_be_disabled()
    open_form(page, "Settings")
    choose(page, "Dataset", "mnist")
    expect(train_button(page)).to_be_enabled()


def test_an_address_gives_starting_values_for_the_loss_of_its_run(visit):
    page = visit("?run=gcpl&temperature=2&lam=0.3")
    expect(page.get_by_text("GCPL from scratch, with λ = 0.3 and T = 2")).to_be_visible()
    expect_in_address(page, "temperature=2")
    choose(page, "Loss", "Ring")
    expect(page.get_by_text("Ring from scratch, with λ = 0.01")).to_be_visible()


def test_redraws_that_arrive_out_of_order_leave_the_latest_in_force(visit):
    page = visit("runs")
    expect(page.get_by_text("You have no runs yet")).to_be_visible()
    address = page.evaluate(
        """async url => {
        const { render, remove } = await import(url), parentElement = document.body.appendChild(new Image());
        const redraw = number => {
            const options = { parameters: { seed: [String(number)] }, opened: [], panel: 1, opening: "" };
            return { parentElement, data: { widget: "forms", options, redraw: number } };
        };
        render(redraw(2));
        remove(redraw(1));
        render(redraw(1));
        return location.search;
    }""",
        f"{WEB_URL}/streamlit.js",
    )
    assert address == "?seed=2"
