"""Runs from outside on the page, three dimensions, and a picture's size."""

import numpy as np
from playwright.sync_api import expect

from goviz.figures.palette import TANGENTIAL
from tests.browser.acting import AT_REST_MARKS, canvas, download, drag, expect_in_address, painted, pixels_of, places_of
from tests.conftest import finished, new_run
from tests.driving import STAGE, press, wait_until
from tests.test_importing import LABELS, embeddings
from tests.test_recorder import supcon_under_autocast_and_a_scaler

pytestmark = AT_REST_MARKS


def expect_no_steering(page):
    expect(page.get_by_text("No classifier was seen")).to_be_visible()
    expect(page.locator(".gv-controls :is(button, input)").filter(visible=True)).to_have_count(0)
    for name in ("Fork", "Probe", "Unknowns"):
        expect(page.get_by_role("button", name=name)).to_have_count(0)
    expect(page.get_by_text("earning rate").filter(visible=True)).to_have_count(0)


def test_a_users_loop_shows_its_forces_and_their_curves_and_no_controls(visit):
    run = supcon_under_autocast_and_a_scaler(recorded=True)[1].run
    page = visit(f"?run={run.id}")
    expect(page.locator(".gv-caption")).to_contain_text(f"k-NN {run.status().test_accuracy:.2%} of 200 test points")
    expect_no_steering(page)
    press(page, "Show forces")
    expect(page.locator(".gv-caption")).to_contain_text("recent training points · exact, in 16-D")
    wait_until(lambda: len(places_of(TANGENTIAL, painted(page))) > 50)
    canvas(page).press("ArrowRight")
    expect(page.locator(".gv-pinned")).to_contain_text("angle to the class's mean")
    page.get_by_text("by class").click()
    chart = page.locator(".gv-chart").nth(3)
    wait_until(lambda: chart.evaluate("node => node.scrollIntoView()") or chart.locator(".legendtext").count() == 10)


def test_imported_embeddings_have_nothing_about_forces_or_training(visit, goviz, tmp_path):
    np.savez(tmp_path / "e.npz", x=embeddings(), y=LABELS)
    page = visit(f"?run={goviz('import', tmp_path / 'e.npz', '--json')[1]['run']}&split=train")
    expect(page.locator(".gv-caption")).to_contain_text("k-NN 100.00% of 60 points")
    expect_no_steering(page)
    expect(page.get_by_text("orces").filter(visible=True)).to_have_count(0)
    expect(page.get_by_label("Points", exact=True)).to_be_hidden()


def test_three_dimensions_turn_and_export_as_they_are_seen(visit):
    page = visit(f"?run={finished(new_run(feature_dim=3)).id}")
    expect(page.locator(".gv-caption")).to_contain_text("3-D")
    before = painted(page)
    drag(page, (0.3, 0.5), (0.6, 0.6))
    expect_in_address(page, "turn=-")
    wait_until(lambda: (painted(page) != before).any(2).mean() > 0.02)
    page.get_by_label("View", exact=True).select_option("sphere")
    expect(page.locator(STAGE)).to_contain_text("on the unit sphere")

    press(page, "Export")
    page.get_by_text("size and titles").click()
    for label, text in (("Width in inches", "4"), ("Height in inches", "3"), ("Title", "My own title")):
        page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Escape")
    picture = pixels_of(download(page, "PNG picture"))
    assert picture.shape == (900, 1200, 3) and len(places_of(TANGENTIAL, picture)) > 500
    assert b">My own title<" in download(page, "SVG picture") and download(page, "PDF picture").startswith(b"%PDF")
