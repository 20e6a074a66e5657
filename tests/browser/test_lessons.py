import itertools
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from goviz.lessons.catalog import GUARDED, recorded
from tests.browser.acting import (
    AT_REST_MARKS,
    canvas,
    drag,
    edges,
    expect_in_address,
)
from tests.driving import STAGE, press, slider, wait_until

pytestmark = AT_REST_MARKS
NOTE_LABELS = """
    const { fillText, fillRect } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillRect = function (...box) {
        this.canvas.labels = [];
        fillRect.apply(this, box);
    };
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        const size = this.measureText(text);
        this.canvas.labels.push([x, y, size.width, size.actualBoundingBoxAscent + size.actualBoundingBoxDescent]);
        fillText.call(this, text, x, y);
    };"""


@pytest.mark.parametrize(("lesson", "panels"), [("figure4", 1), ("table1", 7), ("table2", 8), ("breaks", 4)])
def test_every_lesson_is_legible_when_presented(visit, lesson, panels):
    page = visit("runs")
    page.add_init_script(NOTE_LABELS)
    page.goto(page.url.replace("runs", f"{lesson}?present=1&revealed=1&at=50"))
    expect(page.locator(f"{STAGE}[data-state=recorded]")).to_have_count(panels)
    expect(page.locator(".gv-predict[data-made]")).to_have_count(1)
    for panel in range(panels):
        labels = canvas(page, panel).evaluate("canvas => canvas.labels")
        assert len(labels) >= 8
        for (x, y, width, height), (other_x, other_y, _, _) in itertools.combinations(labels, 2):
            assert abs(x - other_x) >= width or abs(y - other_y) >= height
    for title in page.locator(".gv-chart figcaption").all():
        title.scroll_into_view_if_needed()
        expect(title).not_to_be_empty()
        assert title.evaluate("title => title.scrollWidth <= title.clientWidth")


@pytest.mark.parametrize("last_act", ["pause", "scrub", "replay"])
def test_next_goes_to_the_next_lesson_whatever_came_just_before(visit, last_act):
    press(page := visit("figure1"), "A ring")
    expect_in_address(page, "at=")
    if last_act == "pause":
        press(page, "Hold the replay")
    if last_act == "scrub":
        page.get_by_label("Timeline").press("ArrowRight")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".gv-total")).to_have_count(3)
    page.wait_for_timeout(700)
    expect(page).to_have_url(re.compile("/sandbox$"))


def test_a_link_restores_the_lesson_with_its_zoom_even_from_a_presentation(visit):
    page = visit("figure4?revealed=1")
    slider(page, "λ").press("End")
    expect(page.locator(STAGE)).to_have_attribute("data-run", "go-lam1")
    drag(page, (0.5, 0.2), (0.7, 0.5))
    press(page, "Present")
    expect(page.get_by_role("button", name="Export")).to_be_hidden()
    expect_in_address(page, "present=1")
    press(page, "Link")
    linked = visit(page.locator(".gv-link code").inner_text().split("/", 3)[3])
    expect(linked.locator(STAGE)).to_have_attribute("data-run", "go-lam1")
    expect(linked.locator("html")).to_have_css("font-size", "21px")
    wait_until(lambda: edges(linked) == edges(page) and edges(page)[0] > -1)


def test_with_no_sweeps_yet_their_page_leads_to_the_recorded_one(visit):
    (page := visit("sweeps")).get_by_role("link", name="already recorded").click()
    expect(page.locator(STAGE)).to_have_count(8)


def test_the_captions_radius_is_the_features_own(visit):
    run = recorded("go", **GUARDED)
    caption = visit(f"breaks?at={4 / run.status().steps_per_epoch}").locator(
        f"{STAGE}[data-run='{run.id}'] .gv-caption"
    )
    radius = float(caption.inner_text().split("radius")[1])
    assert radius == pytest.approx(np.hypot(*run.frame(4).test.features.T).max(), rel=0.05)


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
    expect_in_address(page, "x1=-2")
    press(page, "Let x descend")
    expect(page.locator(".gv-walker")).to_have_count(3)
    page.go_back()
    expect(numbers).to_contain_text("radial +")


def test_each_of_the_sandboxs_sliders_moves_its_own_arrow_alone(visit):
    page = visit("sandbox?lam=0.01")

    def length(name):
        points = page.locator(f".gv-sandbox figure:last-child .gv-{name}").get_attribute("points")
        start, tip, *_ = np.array([point.split(",") for point in points.split()], float)
        return np.hypot(*(tip - start))

    for label, own, other in (("λ", "radial", "tangential"), ("α", "tangential", "radial")):
        before = {name: length(name) for name in (own, other)}
        slider(page, label).press("End")
        wait_until(lambda own=own, before=before: length(own) > before[own] + 0.3)
        assert length(other) == pytest.approx(before[other])
