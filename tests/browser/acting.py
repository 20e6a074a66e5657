"""What the browser tests do on a page, and what they read from it."""

import json
import os
import re
from base64 import b64decode
from io import BytesIO
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect

from goviz.runs import Run
from goviz.runs.store import find_run
from tests.driving import BROWSER, STAGE, press, slider, wait_until

NEEDS_BROWSER = pytest.mark.skipif(
    not BROWSER and not os.environ.get("CI"),
    reason="no Chromium or Chrome on PATH; install one, or set GOVIZ_BROWSER",
)
MARKS = [pytest.mark.xdist_group("browser"), NEEDS_BROWSER]  # two cores have room for one app that trains
# These hardly train in the app, so the other process can take them, and the two end together.
AT_REST_MARKS = [pytest.mark.xdist_group("browser at rest"), NEEDS_BROWSER]
LONG = "train_size=1600&holdout=600&batch_size=32&epochs=1000"
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def query(page):
    return parse_qs(urlsplit(page.evaluate("location.href")).query)


def open_runs(page, count=1, besides=()):
    """The user's own runs in the address, once there are that many."""

    def found():
        ids = query(page).get("run", [])
        return (
            len(ids) == count and not {run.id for run in besides} & set(ids) and any(id[0] == "2" for id in ids) and ids
        )

    return [find_run(run_id) for run_id in wait_until(found)]


def train(page, count=1):
    before = [Run(Path(run_id)) for run_id in query(page).get("run", [])]
    press(page, "Train")
    runs = open_runs(page, count, besides=before)
    expect(page.locator(STAGE).first).to_have_attribute("data-run", runs[0].id)
    return runs


def pause(page):
    press(page, "Pause")
    expect_state(page, "paused")


def expect_state(page, state):
    expect(page.locator(f"[data-testid=stage][data-state={state}]").first).to_be_visible()


def expect_value(page, label, value):
    expect(slider(page, label)).to_have_attribute("aria-valuetext", f"{value:g}")


def expect_in_force(page, name, value, panel=0):
    """In the picture and in the formula."""
    wait_until(lambda: settings(page, panel)[name] == value)
    expect(page.locator(f"[data-setting={name}]")).to_have_text(f"{value:g}")


def expect_in_address(page, pattern):
    expect(page).to_have_url(re.compile(pattern))


def settings(page, panel=0):
    return json.loads(page.locator(STAGE).nth(panel).get_attribute("data-settings"))


def edges(page, panel=0):
    return [float(edge) for edge in page.locator(STAGE).nth(panel).get_attribute("data-range").split(",")]


def pixel_of(page, point, panel=0):
    """Within the panel's canvas."""
    (left, right, bottom, top), box = edges(page, panel), canvas(page, panel).bounding_box()
    return np.array(
        [box["width"] * (point[0] - left) / (right - left), box["height"] * (top - point[1]) / (top - bottom)]
    )


def canvas(page, panel=0):
    return page.locator(f"{STAGE} canvas").nth(panel)


def painted(page, panel=0):
    """(height, width, 3)"""
    url = canvas(page, panel).evaluate("canvas => canvas.toDataURL()")
    return pixels_of(b64decode(url.partition(",")[2]))


def pixels_of(png):
    return np.asarray(Image.open(BytesIO(png)).convert("RGB"), int)


def places_of(color, pixels):
    """(N, 2): across and down."""
    return np.argwhere(np.abs(pixels - ImageColor.getrgb(color)).sum(-1) < 24)[:, ::-1]


def drag(page, *places):
    """Through places given as shares of the first panel."""
    box = canvas(page).bounding_box()
    for number, (x, y) in enumerate(places):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
        if not number:
            page.mouse.down()
    page.mouse.up()


def download(page, purpose):
    press(page, "Export")
    with page.expect_download() as started:
        press(page, purpose)
    return started.value.path().read_bytes()


def open_form(page, name):
    page.get_by_role("button", name=name).click()


def fill(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).first.click()
