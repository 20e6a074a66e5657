"""What is painted, and the view."""

import itertools
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from goviz.figures.arrows import PINNED_LENGTH
from goviz.figures.exports import export
from goviz.figures.palette import RADIAL, TANGENTIAL
from goviz.lessons.catalog import SHOWCASE, recorded
from goviz.runs import lineage
from tests.browser.acting import (
    AT_REST_MARKS,
    LONG,
    PHONE,
    canvas,
    download,
    drag,
    expect_in_force,
    painted,
    pixel_of,
    pixels_of,
    places_of,
    query,
    train,
)
from tests.conftest import finished, lose_cached_images, run_on, write_digits
from tests.driving import STAGE, grip, press, shown_step, slider, wait_until

pytestmark = AT_REST_MARKS


def painted_arrow(page, color, feature):
    """From the point to the farthest pixel of that colour, across and up."""
    offsets = places_of(color, painted(page)) - pixel_of(page, feature)
    return max(offsets, key=np.linalg.norm, default=np.zeros(2)) * (1, -1)


def balanced_point(test):
    """One away from the picture's edges, on which the two forces are about as strong."""
    radial, tangential = np.abs(test.forces.astype(float).sum(0)).T
    mismatch = np.abs(np.log((radial + 1e-9) / (tangential + 1e-9)))
    lengths = np.hypot(*test.features.T)
    return int(
        np.argmin(
            np.where(
                (radial > 0.01) & (test.features[:, 1] > 0) & (lengths < np.quantile(lengths, 0.4)), mismatch, np.inf
            )
        )
    )


@pytest.mark.parametrize("space", ["plane", "unrolled"])
def test_arrows_are_painted_in_the_direction_and_length_of_the_forces(visit, space):
    test = recorded("go").frame().test
    point = balanced_point(test)
    page = visit(f"?run=go&focus={point}&space={space}&regions=0")
    expect(page.locator(".gv-pinned")).to_contain_text("total")
    page.wait_for_timeout(300)  # the drawer has narrowed the panel
    feature, force = test.features[point], test.forces[:, point].astype(float).sum(0)
    outwards = feature / np.hypot(*feature)
    directions = [outwards, (-outwards[1], outwards[0])] if space == "plane" else [(0, 1), (1, 0)]
    if space == "unrolled":
        feature = ((np.degrees(np.arctan2(*feature[::-1])) + 18) % 360 - 18, np.hypot(*feature))
    pixels_per_force = PINNED_LENGTH * min(painted(page).shape[:2]) / np.hypot(*force)
    for color, part, direction in zip((RADIAL, TANGENTIAL), force, directions, strict=True):
        expected = pixels_per_force * part * np.array(direction)
        assert np.hypot(*expected) > 40 and np.allclose(painted_arrow(page, color, feature), expected, atol=4)


def test_while_paused_a_slider_moves_its_own_arrow_and_a_pin_stays_on_resuming(visit):
    run = lineage.fork(recorded("go"), None, {})  # which begins paused
    test, step = run.frame().test, run.status().step
    point = balanced_point(test)
    page = visit(f"?run={run.id}&regions=0&focus={point}")
    expect(page.locator(".gv-pinned")).to_contain_text("total")
    page.wait_for_timeout(300)

    def lengths():
        return [np.hypot(*painted_arrow(page, color, test.features[point])) for color in (RADIAL, TANGENTIAL)]

    (radial, tangential), move = lengths(), grip(page, "λ")
    move(0.4)
    expect_in_force(page, "lam", 0.03)
    assert lengths() == pytest.approx([0.3 * radial, tangential], abs=5) and shown_step(page) == step
    page.mouse.up()

    trail = int(page.locator(STAGE).get_attribute("data-trail"))
    press(page, "Resume")
    wait_until(lambda: int(page.locator(STAGE).get_attribute("data-trail")) > trail + 10)
    expect(page.locator(".gv-drawer")).to_contain_text(f"image {point}")


def test_a_point_outside_the_live_sample_stays_once_pinned(visit):
    unsampled = np.random.default_rng(0).permutation(600)[-1]
    (run,) = train(visit(f"?{LONG}"))
    page = visit(f"?run={run.id}&focus={unsampled}")
    expect(page.locator(STAGE)).to_have_attribute("data-points", "501")
    expect(page.locator(".gv-pinned")).to_contain_text("‖x‖")


def test_images_stand_in_for_dots_without_overlapping(visit):
    page = visit("?run=go")
    page.add_init_script("""
        const { drawImage, fillRect } = CanvasRenderingContext2D.prototype;
        CanvasRenderingContext2D.prototype.fillRect = function (...box) {
            if (box[2] > 100) window.drawn = [];
            fillRect.apply(this, box);
        };
        CanvasRenderingContext2D.prototype.drawImage = function (image, ...box) {
            drawn.push(box);
            drawImage.call(this, image, ...box);
        };""")
    page.reload()
    page.get_by_label("Images", exact=True).check()
    page.wait_for_function(
        "window.drawn?.length > 40 && drawn.length == document.querySelector('[data-images]').dataset.images"
    )
    for (x, y, side, _), (other_x, other_y, _, _) in itertools.combinations(page.evaluate("drawn"), 2):
        assert max(abs(x - other_x), abs(y - other_y)) >= side


def test_hover_switches_timeline_and_charts(visit):
    page, test = visit("?run=go"), recorded("go").frame().test
    panel = page.locator(STAGE)
    page.get_by_label("Mistakes only").check()
    expect(panel).to_have_attribute("data-points", str((test.labels != test.predictions).sum()))
    wrong = max((test.labels != test.predictions).nonzero()[0], key=lambda row: -abs(test.features[row]).sum())
    canvas(page).hover(position=dict(zip("xy", pixel_of(page, test.features[wrong]).tolist(), strict=True)))
    expect(page.get_by_role("tooltip")).to_have_text(f"label {test.labels[wrong]}predicted {test.predictions[wrong]} ✗")
    page.wait_for_function("document.querySelector('[role=tooltip] img').naturalWidth === 28")

    page.get_by_label("Mistakes only").uncheck()
    page.get_by_label("Points", exact=True).select_option("train")
    expect(panel).to_have_attribute("data-points", "2000")
    page.get_by_label("Timeline").press("Home")
    page.reload()
    expect(panel).to_have_attribute("data-step", "0")
    press(page, "Replay")
    wait_until(lambda: shown_step(page) >= 8)
    page.locator(".gv-chart").last.scroll_into_view_if_needed()
    expect(page.locator(".gv-chart").last.locator(".scatterlayer .trace")).to_have_count(20)


def test_a_view_that_the_run_lacks_gives_way_to_one_that_it_has(visit):
    page = visit("?run=softmax&space=umap&term=1&shared=1&panel=3")
    expect(page).to_have_url(re.compile(r"\?run=softmax$"))
    expect(page.get_by_label("View", exact=True)).to_have_value("plane")
    expect(page.get_by_label("Forces", exact=True)).to_have_value("all")
    wait_until(lambda: len(places_of(RADIAL, painted(page))))


def test_each_view_keeps_its_zoom_and_back_and_the_address_agree(visit):
    page = visit("?run=go")
    panel, view = page.locator(STAGE), page.get_by_label("View", exact=True)
    whole = panel.get_attribute("data-range")
    drag(page, (0.5, 0.2), (0.7, 0.5))
    expect(panel).not_to_have_attribute("data-range", whole)
    zoomed = panel.get_attribute("data-range")
    view.select_option("unrolled")
    expect(panel).to_have_attribute("data-range", re.compile("^-18.000,342.00"))
    view.select_option("plane")
    expect(panel).to_have_attribute("data-range", zoomed)
    expect(visit(page.url.split("/", 3)[3]).locator(STAGE)).to_have_attribute("data-range", zoomed)
    for space, expected in (("unrolled", re.compile("^-18")), ("plane", zoomed), ("plane", whole)):
        page.go_back()
        expect(view).to_have_value(space)
        expect(panel).to_have_attribute("data-range", expected)


def test_an_exported_picture_is_what_is_on_screen(visit):
    page = visit("?run=go&at=1&space=unrolled&term=1&zoom=unrolled.1:100,200,0,2")
    expect(page.locator(STAGE)).to_have_attribute("data-step", "468")
    texts = re.findall(">([^<]*)</text>", download(page, "SVG picture").decode())
    assert {"100", "200", "angle (°)"} <= set(texts) and "300" not in texts and "epoch 1 ·" in " ".join(texts)
    page.get_by_label("Images", exact=True).check()
    expect(page.locator(STAGE)).not_to_have_attribute("data-images", "0")
    picture = pixels_of(download(page, "PNG picture"))
    assert len(places_of(RADIAL, picture)) > 100 > len(places_of(TANGENTIAL, picture))
    assert len(places_of("black", picture)) > 20_000  # the digits' ground


def test_the_keyboard_steps_through_the_points(visit):
    labels, page = recorded("go").frame().test.labels, visit("?run=go")
    zeros, ones = (np.flatnonzero(labels == label) for label in (0, 1))
    page.get_by_role("button", name="Probe", exact=True).focus()
    page.keyboard.press("Tab")
    for key, point in (("Right", zeros[0]), ("Right", zeros[1]), ("Left", zeros[0]), ("Down", ones[0])):
        page.keyboard.press(f"Arrow{key}")
        expect(page.locator(".gv-drawer")).to_contain_text(f"image {point}label {labels[point]}")


def test_on_a_phone_a_swipe_scrolls_and_a_tapped_point_leaves_the_pictures_their_size(visit):
    page = visit("compare", **PHONE)
    expect(page.locator(STAGE)).to_have_count(4)
    before = canvas(page).bounding_box()
    assert min(before["width"], before["height"]) > 130
    canvas(page).tap()
    expect(page.locator(".gv-drawer")).to_contain_text("predicted")
    assert canvas(page).bounding_box() == before

    fingers = page.context.new_cdp_session(page)
    for kind, y in (("touchStart", 400), *(("touchMove", y) for y in range(380, 200, -20))):
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 120, "y": y}]})
    fingers.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    wait_until(lambda: canvas(page).bounding_box()["y"] < before["y"] - 100)
    assert "zoom" not in query(page)

    page = visit(**PHONE)
    for part in (page.locator(STAGE), slider(page, "λ")):
        expect(part).to_be_in_viewport(ratio=0.99)
    assert slider(page, "λ").bounding_box()["height"] >= 32
    assert visit("sandbox", **PHONE).locator(".gv-x").first.bounding_box()["width"] >= 44


def test_the_picture_follows_the_theme(visit):
    page = visit("?run=go&regions=0")
    assert painted(page)[2, 2].min() == 255
    page.emulate_media(color_scheme="dark")
    wait_until(lambda: painted(page)[2, 2].max() < 40)


def test_the_exported_page_works_offline(visit, tmp_path):
    (path,) = export([recorded(loss) for loss in SHOWCASE], tmp_path / "out.html")
    assert path.stat().st_size < 15_000_000
    page = visit(path.as_uri())
    expect(page.locator(f"{STAGE}[data-points='10000']")).to_have_count(4)
    canvas(page).hover()
    expect(page.get_by_role("tooltip")).to_contain_text("predicted")
    page.wait_for_function("document.querySelector('[role=tooltip] img').naturalWidth === 28")
    canvas(page).click()
    expect(page.locator(".gv-drawer")).to_contain_text("predicted")
    page.get_by_label("Forces").select_option("all")
    wait_until(lambda: len(places_of(TANGENTIAL, painted(page, 3))))
    page.get_by_label("Timeline").press("Home")
    expect(page.locator(f"{STAGE}[data-step='0']")).to_have_count(4)


def test_an_export_without_the_cached_images_still_answers_the_pointer(visit, tmp_path):
    run = finished(run_on(write_digits(tmp_path / "own", each=20), epochs=2))
    lose_cached_images(run)
    page = visit(export([run], tmp_path / "out.html")[0].as_uri())
    page.get_by_label("Dragging").select_option("lasso")
    drag(page, (0.02, 0.02), (0.98, 0.02), (0.98, 0.98), (0.02, 0.98))
    expect(page.locator(".gv-selection")).to_contain_text("zero")
    expect(page.locator(".gv-selection img")).to_have_count(0)
