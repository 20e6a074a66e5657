"""From a folder of photos to a ranking, its suspects and its model."""

import csv
import re
from urllib.parse import urlencode

import onnxruntime
import pytest
from playwright.sync_api import expect

from goviz.config import parse_config
from goviz.config.cards import cards
from goviz.figures.exports import export
from goviz.photos.rankings import stored_rankings
from goviz.runs import Run
from goviz.runs.store import create_run
from tests.browser.acting import AT_REST_MARKS, canvas, drag, expect_state, fill, pixel_of, train
from tests.conftest import HOSTILE, finished, posix_only
from tests.driving import STAGE, press
from tests.photos import settings_in

pytestmark = AT_REST_MARKS


def downloaded(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value.path().read_bytes()


def rows_of(content):
    return list(csv.DictReader(content.decode("utf-8-sig").splitlines()))


@posix_only
def test_one_button_ranks_the_losses_and_leads_to_the_suspects_and_the_model(visit, tmp_path):
    settings = settings_in(tmp_path, epochs=1)
    photos, name = settings["dataset"], f"{HOSTILE}.png"
    (photos / "train/red/red0.png").rename(photos / "train/blue" / name)
    fields = ("network", "weights_file", "image_size", "epochs")
    page = visit("photos?" + urlencode({key: settings[key] for key in fields}))
    button = page.get_by_role("button", name="Race the losses")
    fill(page, "Or their folder", str(tmp_path / "absent"))
    expect(page.get_by_role("alert")).to_contain_text("absent")
    expect(button).to_be_disabled()
    fill(page, "Or their folder", str(photos))
    expect(page.get_by_text("60 training images from train/")).to_be_visible()
    expect(page.locator(".gv-gallery img")).to_have_count(15)

    button.click()
    press(page, "Stop")
    expect(page.get_by_text("Stopped. What")).to_be_visible()
    button.click()
    expect(page.get_by_text("Racing the losses")).to_be_visible()
    page.reload()  # it goes on without the page
    expect(page.locator(".gv-ranking tr")).to_have_count(2 + len(cards()))
    expect(page.locator(".gv-ranking")).to_contain_text("Pretrained features")
    best = stored_rankings()[0].best_loss
    model = onnxruntime.InferenceSession(downloaded(page, f"Download {best.title} as ONNX"))
    assert model.get_outputs()[0].shape == ["batch", 64]

    page.get_by_role("link", name="Find wrong labels").click()
    expect(page.get_by_role("tab", name="Near-duplicates (0)")).to_be_visible()
    expect(page.locator(".gv-gallery figure").filter(has_text=name)).to_contain_text("blue → red?")
    assert f"train/blue/{name}" in [row["file"] for row in rows_of(downloaded(page, "Download as CSV"))]


def test_a_pretrained_run_starts_on_the_live_page_and_its_points_can_be_probed(visit, tmp_path):
    page = visit("?" + urlencode(settings_in(tmp_path, feature_dim=2)))
    expect(page.locator(".st-key-next")).to_contain_text("on frozen timm/test_vit")
    (run,) = train(page)
    expect_state(page, "finished")
    assert Run(run.path).first_config.weights_digest and run.body_path.exists()
    canvas(page).press("ArrowRight")
    press(page, "Probe it")
    expect(page.locator(STAGE)).to_have_attribute("data-probe", re.compile("."))


@pytest.mark.parametrize("exported", [False, True])
def test_cards_and_lists_name_their_files_and_a_selection_downloads(visit, tmp_path, exported):
    run = finished(create_run(parse_config({"dataset": settings_in(tmp_path)["dataset"], "epochs": 2})))
    page = visit(export([run], tmp_path / "page.html")[0].as_uri() if exported else f"?run={run.id}&term=off")
    test, files, names = run.frame().test, run.file_names("test"), run.status().class_names
    expect(page.locator(STAGE)).to_be_visible()
    page.wait_for_timeout(600)  # the points glide into place
    canvas(page).hover(position=dict(zip("xy", pixel_of(page, test.features[3]).tolist(), strict=True)))
    expect(page.get_by_role("tooltip")).to_contain_text(f"test/{names[test.labels[3]]}/")
    if not exported:
        expect(page.get_by_role("tooltip").locator("img")).to_have_js_property("naturalWidth", 150)

    page.get_by_label("Dragging").select_option("lasso")
    drag(page, (0.01, 0.01), (0.99, 0.01), (0.99, 0.99), (0.01, 0.99))
    expect(page.locator(".gv-selection")).to_contain_text(files[3])
    if exported:
        expect(page.get_by_role("button", name="Download as CSV")).to_have_count(0)
        return
    rows = rows_of(downloaded(page, "Download as CSV"))
    assert {(row["file"], row["label"], row["prediction"]) for row in rows} == {
        (file, names[label], names[guess])
        for file, label, guess in zip(files, test.labels, test.predictions, strict=True)
    }
