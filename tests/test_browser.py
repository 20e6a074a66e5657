"""The app in a real browser, with outside requests blocked. Any such request or console error fails its test."""

import os
import re
import shutil
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from goviz.config import parse_config
from goviz.config.cards import cards
from goviz.figures.exports import export
from goviz.lessons.catalog import SHOWCASE, recorded
from goviz.paths import APP
from goviz.runs.commands import pending, send
from goviz.runs.permissions import Action
from goviz.runs.store import create_run, delete_run, find_run, list_runs, rename_run
from goviz.sweeps.grid import Sweep
from goviz.sweeps.results import Row, claim_folder, write_results
from tests.conftest import (
    HOSTILE,
    QUICK,
    QUICK_FLAGS,
    contents,
    edit_json,
    finished,
    lose_cached_images,
    new_run,
    run_on,
    set_status,
    write_digits,
)
from tests.driving import BROWSER, STAGE, browsing, new_context, press, serving, shown_step, slider, wait_until, workers

pytestmark = pytest.mark.skipif(
    not BROWSER and not os.environ.get("CI"), reason="no Chromium or Chrome on PATH; install one, or set GOVIZ_BROWSER"
)
expect.set_options(timeout=120_000)  # a new worker compiles its kernels at low priority, beside the other tests
LONG = "train_size=6400&holdout=500&epochs=200"
COLOURED_PIXELS = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Uint32Array(data.buffer).filter(pixel => pixel >>> 24 > 150).length;
}"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home"), GOVIZ_WORKERS="1") as server:
        yield server


@pytest.fixture(scope="module")
def context():
    with browsing() as browser:
        yield new_context(browser)


@pytest.fixture
def home(app, monkeypatch):
    monkeypatch.setenv("GOVIZ_HOME", str(app.home))
    yield app.home
    for run in list_runs(app.home):
        if run.status().state == "running":
            send(run, Action.STOP)
            wait_until(lambda run=run: not run.has_writer())


@pytest.fixture
def visit(app, context):
    faults = []

    def open_page(address="", socket=None):
        page = context.new_page()
        if socket:
            page.route_web_socket("**/_stcore/stream", socket.connect)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on(
            "request",
            lambda request: request.url.startswith((app.url, "data:", "file:", "blob:")) or faults.append(request.url),
        )
        page.goto(address if address.startswith("file:") else f"{app.url}/{address}")
        return page

    open_page.faults = faults
    yield open_page
    for page in context.pages:
        faults.extend(page.get_by_test_id("stException").all_inner_texts())
        faults.extend(["a name ran as code"] if page.evaluate("window.hacked") else [])
        page.close()
    assert faults == []


class SlowSocket:
    """While `held` is a list, Streamlit's messages to the page wait in it."""

    held = None

    def connect(self, page_end):
        self.send = page_end.send
        page_end.connect_to_server().on_message(lambda m: self.send(m) if self.held is None else self.held.append(m))

    def hold(self, page):
        page.wait_for_selector("[data-test-script-state=notRunning]")
        self.held = []

    def wait_for_redraws(self, page, count):
        def done():
            page.wait_for_timeout(10)  # Playwright passes messages on only within its calls
            return [ForwardMsg.FromString(m).WhichOneof("type") for m in self.held].count("script_finished") >= count

        wait_until(done)

    def release(self, without=()):
        held, self.held = self.held, None
        for message in held:
            if ForwardMsg.FromString(message).WhichOneof("type") not in without:
                self.send(message)


def open_runs(page, count=1):
    expect(page).to_have_url(re.compile(f"(.*run=2){{{count}}}"))
    return [find_run(run_id) for run_id in parse_qs(urlsplit(page.url).query)["run"]]


def expect_state(page, state):
    expect(page.locator(f"[data-testid=stage][data-state={state}]").first).to_be_visible()


def drag(page, *places):
    """Through places given as shares of the first panel."""
    page.locator(".nsewdrag").first.wait_for()
    box = page.locator("canvas").first.bounding_box()
    for number, (x, y) in enumerate(places):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
        if not number:
            page.mouse.down()
    page.mouse.up()


def test_train_tune_zoom_and_refresh(visit):
    page = visit(f"?{LONG}&lam=0")
    expect_state(page, "recorded")
    press(page, "Train")
    (run,) = open_runs(page)
    expect_state(page, "running")
    wait_until(lambda: shown_step(page) > 20)
    expect(page.locator(".gv-facts")).to_contain_text(re.compile("left · (CPU|CUDA|MPS)"))

    panel = page.locator(STAGE)
    panel.evaluate("panel => panel.querySelector('canvas').original = true")
    drag(page, (0.5, 0.2), (0.7, 0.5))
    page.wait_for_function("Object.keys(sessionStorage).some(key => key.startsWith('goviz'))")
    zoomed, step = panel.get_attribute("data-range"), shown_step(page)
    assert min(map(float, zoomed.split(",")[::2])) > -0.3 * float(zoomed.split(",")[1])

    slider(page, "λ").press("End")
    (change,) = wait_until(run.changes)
    assert (change.name, change.value, run.first_config["lam"]) == ("lam", 2, 0) and change.step >= step
    expect(page.locator(".gv-change")).to_have_attribute("title", f"λ = 2 at step {change.step}")
    expect(page.locator(".katex-html")).to_contain_text(re.compile(r"\+\s*2"))
    wait_until(lambda: shown_step(page) > change.step)
    assert panel.get_attribute("data-range") == zoomed and page.locator("canvas").evaluate("canvas => canvas.original")

    page.reload()
    expect(panel).to_have_attribute("data-run", run.id)
    expect(panel).to_have_attribute("data-range", zoomed)
    expect(visit().locator(STAGE)).to_have_attribute("data-run", run.id)  # a second tab finds it too

    press(page, "Pause")
    expect_state(page, "paused")
    paused_at = run.status().step
    press(page, "Step")
    expect(panel).to_have_attribute("data-step", str(paused_at + 1))
    press(page, "Resume")
    expect_state(page, "running")
    press(page, "Stop")
    expect_state(page, "stopped")


def test_a_slider_forks_a_finished_run(visit):
    before = contents(run := finished(new_run()))
    page = visit(f"?run={run.id}")
    expect_state(page, "finished")
    slider(page, "α").press("Home")
    expect(page.locator(STAGE)).to_have_attribute("data-step", "40")
    (fork,) = open_runs(page)
    assert fork != run and fork.config()["alpha"] == 1 and contents(run) == before


def test_the_chosen_panel_stays_chosen_when_tuning_forks_it(visit):
    runs = [finished(new_run(loss=loss)) for loss in ("go", "center")]
    page = visit(f"compare?run={runs[0].id}&run={runs[1].id}&panel=2")
    expect(slider(page, "λ")).to_have_attribute("aria-valuetext", "0.01")
    slider(page, "λ").press("End")
    expect(page.locator(f"{STAGE}[data-step='40']")).to_have_count(1)
    expect(slider(page, "λ")).to_have_attribute("aria-valuetext", "1")
    assert [run.name for run in open_runs(page, 2)] == ["GO", "Center, λ = 1"]


def test_a_folder_is_described_before_training_and_a_bad_one_trains_nothing(visit, tmp_path):
    for split, each in (("Training", 5), ("Testing", 2), ("val", 1)):
        write_digits(tmp_path / "own" / split, each=each)
    page = visit("?" + urlencode({"dataset": tmp_path / "own"}))
    for finding in ("Found 3 classes: one", "15 training images from Training/, and 6 test", "Left out: val/"):
        expect(page.get_by_text(finding)).to_be_visible()
    expect(page.get_by_role("button", name="Train", exact=True)).to_be_enabled()
    for folder, message in (("onw", "a folder or zip that exists"), ("own/val/one", "class folders, not 0")):
        page = visit("compare?" + urlencode({"dataset": tmp_path / folder}))
        expect(page.get_by_text(message)).to_be_visible()
        expect(page.get_by_role("button", name="Train", exact=True)).to_be_disabled()


def test_a_run_with_an_unknown_loss_is_marked_alone(visit):
    edit_json(new_run().path / "run.json", lambda about: about["config"].update(loss="novel"))
    page = visit("runs?filter=unreadable")
    expect(page.locator("[data-testid=glide-cell-1-0]")).to_contain_text("no loss called 'novel'")


def test_an_export_without_the_cached_images_still_answers_the_pointer(visit, tmp_path):
    run = finished(run_on(write_digits(tmp_path / "own", each=20), epochs=2))
    lose_cached_images(run)
    page = visit(export([run], tmp_path / "out.html")[0].as_uri())
    page.get_by_label("Dragging").select_option("lasso")
    page.wait_for_function("document.querySelector('.gv-axes').layout?.dragmode === 'lasso'")
    drag(page, (0.02, 0.02), (0.98, 0.02), (0.98, 0.98), (0.02, 0.98))
    expect(page.locator(".gv-selection")).to_contain_text("zero")
    expect(page.locator(".gv-selection img")).to_have_count(0)


def test_runs_queue_and_a_dead_worker_can_be_resumed(visit, app):
    first, second = visit(f"?{LONG}"), visit(f"?{LONG}&loss=softmax")
    press(first, "Train")
    expect_state(first, "running")
    press(second, "Train")
    expect_state(second, "queued")
    (worker,) = workers(app)
    worker.kill()
    expect_state(first, "failed")
    expect(first.get_by_text("was killed by signal 9")).to_be_visible()
    expect_state(second, "running")
    press(first, "Resume")
    press(first, "Queued: pause the other runs and start now")
    expect_state(first, "running")
    expect_state(second, "paused")


def test_hover_click_switches_and_timeline(visit):
    page, test = visit("?run=go"), recorded("go").frame().test
    panel = page.locator(STAGE)
    page.get_by_label("Mistakes only").check()
    expect(panel).to_have_attribute("data-points", str((test.labels != test.predictions).sum()))
    left, right, bottom, top = map(float, panel.get_attribute("data-range").split(","))
    wrong = max((test.labels != test.predictions).nonzero()[0], key=lambda row: -abs(test.features[row]).sum())
    (x, y), box = test.features[wrong].tolist(), page.locator("canvas").bounding_box()
    place = (
        box["x"] + box["width"] * (x - left) / (right - left),
        box["y"] + box["height"] * (top - y) / (top - bottom),
    )
    page.mouse.move(*place)
    expect(page.get_by_role("tooltip")).to_have_text(f"label {test.labels[wrong]}predicted {test.predictions[wrong]} ✗")
    page.wait_for_function("document.querySelector('[role=tooltip] img').naturalWidth === 28")
    page.mouse.click(*place)
    expect(page.locator(".gv-drawer")).to_contain_text(f"{float(test.forces[0, wrong, 1]):+.3f}")

    page.get_by_label("Mistakes only").uncheck()
    page.get_by_label("Points", exact=True).select_option("train")
    expect(panel).to_have_attribute("data-points", "2000")
    page.get_by_label("View", exact=True).select_option("unrolled")
    expect(page.get_by_text("angle (°)")).to_be_visible()
    page.get_by_label("Timeline").press("Home")
    expect(page).to_have_url(re.compile("(?=.*at=0)(?=.*space=unrolled)(?=.*split=train)"))
    page.reload()
    expect(panel).to_have_attribute("data-step", "0")
    press(page, "Replay")
    wait_until(lambda: shown_step(page) >= 8)
    page.locator(".gv-chart").last.scroll_into_view_if_needed()
    expect(page.locator(".gv-chart").last.locator(".scatterlayer .trace")).to_have_count(20)


def test_bad_values_in_the_address_and_in_widgets_are_named(visit):
    page = visit("?alpha=900&at=-1&run=gone&loss=examples/focal_loss.py:FocalLoss")
    for message in [
        "alpha must be a number from 1 to 100",
        "at must be a number",
        "no run 'gone'",
        "loss must be one of",
    ]:
        expect(page.get_by_text(message)).to_be_visible()
    page.get_by_role("button", name="Settings").click()
    page.get_by_label("Epochs", exact=True).fill("0")
    page.keyboard.press("Enter")
    expect(page.get_by_text("epochs must be a whole number from 1 to 1000")).to_be_visible()


def test_a_race_of_fourteen_has_no_blank_panel(visit):
    losses = list(cards())[:13]
    page = visit("compare?" + urlencode(QUICK | {"entrant": [*losses, "go:lam=0"], "regions": 0}, doseq=True))
    press(page, "Train")
    runs = open_runs(page, 14)
    expect(page.locator("[data-testid=stage][data-step='16'][data-state=finished]")).to_have_count(14)
    assert [run.name for run in runs] == [*(cards()[loss].title for loss in losses), "GO, λ = 0"]
    assert min(canvas.evaluate(COLOURED_PIXELS) for canvas in page.locator(f"{STAGE} canvas").all()) > 300
    expect(page.locator(".gv-table tr")).to_have_count(15)
    expect(page.get_by_text("Panel to tune or fork")).to_be_in_viewport()  # however many have warnings
    slider(page, "λ").press("End")
    expect(page).not_to_have_url(re.compile(runs[0].id))
    fork, *others = open_runs(page, 14)
    assert fork.config().loss_values["lam"] == 2 and others == runs[1:] and not any(run.changes() for run in runs)


def test_a_redraw_that_is_cut_short_changes_no_run_and_no_setting(visit):
    page = visit("compare?" + urlencode(QUICK | {"entrant": ["go", "ring"]}, doseq=True), socket := SlowSocket())
    expect(page.get_by_text("Confusion of")).to_be_attached()

    def redraw(seeds):
        page.get_by_role("radio", name=str(seeds)).click()

    socket.hold(page)
    press(page, "Train")
    socket.wait_for_redraws(page, 1)
    socket.release(without=("delta", "ref_hash", "script_finished"))  # as Streamlit does when another one is asked for
    runs = open_runs(page, 2)
    redraw(2)
    expect(page.locator(f"{STAGE}[data-state=finished]")).to_have_count(2)
    redraw(3)
    expect(page).to_have_url(re.compile("seeds=3"))
    assert open_runs(page, 2) == runs and not runs[0].changes() and not pending(runs[0])
    expect(slider(page, "α")).to_have_attribute("aria-valuetext", "20")

    socket.hold(page)
    set_status(runs[0], state="paused")
    send(runs[0], Action.TUNE, alpha=5)  # as another tab would
    redraw(4)
    socket.wait_for_redraws(page, 1)
    slider(page, "α").press("a")  # only a slider with the keyboard's focus would linger
    socket.release(without=("script_finished", "session_status_changed"))
    expect(page.locator("[aria-label=α][aria-valuetext='5']")).to_be_attached()
    assert slider(page, "α").count() == 1


def test_a_redraw_for_an_outdated_address_is_drawn_again(visit):
    run = finished(new_run())
    page = visit(f"?run={run.id}", socket := SlowSocket())
    expect_state(page, "finished")
    socket.hold(page)
    press(page, "Train")
    socket.wait_for_redraws(page, 1)
    set_status(run, state="stopped")  # the stage asks for a redraw, from its old address
    socket.wait_for_redraws(page, 2)
    socket.release()
    expect(page).not_to_have_url(re.compile(run.id))
    expect(page.locator(STAGE)).to_have_attribute("data-run", open_runs(page)[0].id)


def test_panels_are_linked(visit):
    page = visit("compare")
    panels = page.locator(STAGE)
    expect(panels).to_have_count(4)

    def ranges():
        return {panel.get_attribute("data-range").split(",")[3] for panel in panels.all()}

    assert len(ranges()) == 4
    page.get_by_label("Shared axes").check()
    wait_until(lambda: len(ranges()) == 1)
    page.get_by_label("Dragging").select_option("lasso")
    page.wait_for_function("document.querySelector('.gv-axes').layout?.dragmode === 'lasso'")
    drag(page, (0.55, 0.4), (0.9, 0.4), (0.9, 0.6), (0.55, 0.6))
    expect(page.locator(".gv-selection th")).to_have_text(["", "label", *(cards()[loss].title for loss in SHOWCASE)])
    expect(page.locator(".gv-selection img")).to_have_count(100)

    page.locator(".gv-chart").last.scroll_into_view_if_needed()
    cell = page.locator(".heatmap-label text").first
    count = int(cell.text_content())
    cell.hover(force=True)
    page.wait_for_selector(".hovertext")
    cell.click(force=True)
    expect(page.locator(".gv-drawer")).to_contain_text(f"{count:,} selected")
    page.get_by_label("Timeline").press("ArrowLeft")
    expect(page.locator(f"{STAGE}[data-step='{5 * 468}']")).to_have_count(4)


def test_fork_plays_both_futures(visit):
    parent = finished(new_run())
    page = visit(f"?run={parent.id}")
    page.get_by_role("button", name="Fork").click()
    slider(page.get_by_test_id("stPopoverBody"), "λ").press("End")
    press(page, "Play both futures")
    _, child = open_runs(page, 2)
    expect(page.locator(f"{STAGE}[data-step='16']")).to_have_count(2)
    assert child.changes() == [(8, "lam", 2)] and not parent.changes()


def test_continue_live_forks_the_recorded_run(visit):
    page = visit()
    press(page, "Continue live")
    assert open_runs(page)[0].about.origin.startswith("forked from go")
    wait_until(lambda: shown_step(page) > recorded("go").status().step)


def test_the_runs_page_filters_renames_exports_and_deletes(visit):
    run = finished(new_run(loss="gce", seed=4321))
    page = visit("runs?filter=seed%3D4321")
    expect(page.locator("[data-testid=glide-cell-1-0]")).to_have_text("GCE")
    page.locator(".dvn-scroller").click(position={"x": 16, "y": 52})
    page.get_by_role("button", name="Rename").click()
    page.get_by_label("Name", exact=True).fill(HOSTILE)
    page.keyboard.press("Enter")
    wait_until(lambda: run.name == HOSTILE)
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        press(page, "CSV of the features")
    assert download.value.path().read_text().count(run.id) == 200
    page.keyboard.press("Escape")
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text(HOSTILE)
    assert run.path.exists()
    press(page, "Delete 1 run")
    wait_until(lambda: not run.path.exists())


def test_an_uploaded_zip_trains_and_its_names_stay_text(visit, tmp_path):
    root = write_digits(tmp_path / "own", [HOSTILE, *(f"class {k}" for k in range(11))])
    page = visit("?epochs=2&feature_dim=8")
    page.get_by_role("button", name="Settings").click()
    page.locator("input[type=file]").set_input_files(shutil.make_archive(tmp_path / "mine", "zip", root))
    expect(page).to_have_url(re.compile("dataset="))
    page.keyboard.press("Escape")
    press(page, "Train")
    (run,) = open_runs(page)
    expect_state(page, "finished")
    expect(page.locator(".gv-caption")).to_contain_text("PCA projection of 8-D")
    expect(page.get_by_text("Classes in colour")).to_be_visible()
    page.get_by_label("View", exact=True).select_option("umap")
    # In a new environment, Numba first compiles umap-learn.
    expect(page.locator(".gv-caption")).to_contain_text("UMAP projection of 8-D", timeout=480_000)

    rename_run(run, HOSTILE)
    sweep = Sweep("hostile", HOSTILE, "hostile.toml", {}, [run.first_config])
    write_results(claim_folder(sweep, []), sweep, [Row(HOSTILE, 1, [run.id])], [HOSTILE])
    page = visit(f"compare?run={run.id}")
    expect(page.locator("figcaption a")).to_have_text(HOSTILE)
    page.locator(".gv-chart").last.scroll_into_view_if_needed()
    expect(page.locator(".gv-chart").last.locator(".ytick text").first).to_have_text(HOSTILE[:16])
    page = visit("sweeps")
    expect(page.get_by_text(HOSTILE)).to_have_count(3)
    page.get_by_role("link", name="seed 0").click()
    expect(page.locator(STAGE)).to_have_attribute("data-run", run.id)


def test_the_page_shows_a_users_loss_and_never_runs_it(visit, goviz):
    run_id = goviz("train", "--loss", f"{APP}/examples/focal_loss.py:FocalLoss", *QUICK_FLAGS, "--json")[1]["run"]
    page = visit(f"?run={run_id}")
    expect(page.locator(STAGE)).to_have_attribute("data-step", "16")
    slider(page, "γ").press("End")
    expect(page.get_by_text("which the page never runs")).to_be_visible()
    assert not pending(find_run(run_id))


def test_frames_from_a_users_own_loop_appear_live(visit):
    import torch

    from goviz.losses import GOLoss
    from goviz.recorder import Recorder

    network, images = (
        torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(16, 2)),
        (torch.rand(50, 1, 4, 4), torch.arange(50) % 3),
    )
    with Recorder(network, GOLoss(3, 2), images, images, steps_per_epoch=10**6, epochs=1) as recorder:
        page = visit()
        expect(page.locator(STAGE)).to_have_attribute("data-run", recorder.run.id)
        wait_until(lambda: [recorder.step() for _ in range(20)] and shown_step(page) > 256)
    expect_state(page, "finished")


def test_a_fault_is_diagnosed_and_a_deleted_run_is_named(visit):
    run = finished(create_run(parse_config(QUICK | {"lr": 0, "train_size": 32, "epochs": 1})))
    page = visit(f"?run={run.id}")
    expect(page.get_by_text(re.compile("at chance|collapsed"))).to_be_visible()
    expect(page.locator(STAGE)).to_be_visible()
    delete_run(run)
    expect(page.locator(".gv-problem")).to_contain_text("deleted")
    page.close()
    visit.faults[:] = [fault for fault in visit.faults if "404" not in fault]


@pytest.mark.parametrize(
    ("lesson", "panels"), [("figure1", 2), ("figure4", 1), ("table1", 7), ("table2", 8), ("breaks", 4), ("claims", 4)]
)
def test_every_lesson_draws(visit, lesson, panels):
    page = visit(lesson)
    expect(page.locator(f"{STAGE}[data-state=recorded]")).to_have_count(panels)
    expect(page.get_by_text("Try it.")).to_be_visible()
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)


def test_a_lessons_link_restores_it_and_presenting_hides_the_controls(visit):
    page = visit("figure4")
    page.get_by_role("slider").last.press("End")
    expect(page.locator(STAGE)).to_have_attribute("data-run", "go-lam1")
    page.get_by_text("Present").click()
    expect(page.locator(".gv-toolbar")).to_be_hidden()
    page = visit(urlsplit(page.url)._replace(scheme="", netloc="").geturl()[1:])
    expect(page.locator(STAGE)).to_have_attribute("data-run", "go-lam1")
    expect(page.locator("html")).to_have_css("font-size", "21px")


def test_the_sandbox_follows_a_drag_and_leaves_a_path(visit):
    page = visit("sandbox")
    numbers = page.locator(".gv-sandbox figcaption").last
    expect(numbers).to_contain_text("radial +")
    box = page.locator(".gv-sandbox svg").last.bounding_box()
    page.locator(".gv-x").last.hover()
    page.mouse.down()
    page.mouse.move(box["x"] + 0.08 * box["width"], box["y"] + 0.3 * box["height"])
    page.mouse.up()
    expect(numbers).to_contain_text("radial -")
    expect(page).to_have_url(re.compile("x1=-2"))
    press(page, "Let x descend")
    expect(page.locator(".gv-walker")).to_have_count(3)


def test_the_exported_page_works_offline(visit, tmp_path):
    (path,) = export([recorded(loss) for loss in SHOWCASE], tmp_path / "out.html")
    assert path.stat().st_size < 15_000_000
    page = visit(path.as_uri())
    expect(page.locator(f"{STAGE}[data-points='10000']")).to_have_count(4)
    page.locator(".nsewdrag").first.hover()
    expect(page.get_by_role("tooltip")).to_contain_text("predicted")
    page.wait_for_function("document.querySelector('[role=tooltip] img').naturalWidth === 28")
    page.get_by_label("Timeline").press("Home")
    expect(page.locator(f"{STAGE}[data-step='0']")).to_have_count(4)
