"""The whole course as static files, from a plain file server and under a sub-path."""

import re
from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
import torch
from PIL import Image
from playwright.sync_api import expect
from qrcodegen import QrCode, QrSegment

import goviz
from benchmarks import goviz as command
from goviz.lessons.catalog import SHOWCASE, recorded
from goviz.lessons.course import read_course
from goviz.lessons.evidence import over_seeds
from goviz.losses import GOLoss
from goviz.paths import APP
from tests.browser.acting import AT_REST_MARKS, PHONE, canvas, drag, expect_in_address, painted
from tests.browser.firefox import NEEDS_FIREFOX, firefox
from tests.driving import STAGE, draw, file_server, press, slider, wait_until
from tests.strokes import hundred_digits

pytestmark = AT_REST_MARKS
AXE = APP / "node_modules" / "axe-core" / "axe.min.js"
LESSONS = [lesson.name for lesson in read_course().lessons]
PICTURES = {"sandbox": ".gv-total", "homework": "h2"}
OPEN_QUESTION = "[data-after]:not([hidden]) .gv-predict:not([data-made]) button"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("www")
    command(tmp_path_factory.mktemp("home"), "site", root / "cs 101" / "goviz")
    with file_server(root) as url:
        yield f"{url}/cs%20101/goviz"


def in_module(page, name, function, argument=None):
    """`function` takes one of the site's modules, and the argument."""
    script = f"async (given) => ({function})(await import('./course-files/web/{name}.js'), given)"
    return page.evaluate(script, argument)


def serious_faults(page):
    page.evaluate(AXE.read_text("utf-8"))
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    return [(each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")]


def tab_to(page, control):
    for _ in range(80):
        if control.evaluate("node => node === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    raise AssertionError("the keyboard cannot reach it")


@pytest.mark.parametrize("by", ["touch", "keyboard"])
def test_a_student_goes_through_every_lesson(visit, site, by):
    page = visit(f"{site}/", **PHONE) if by == "touch" else visit(f"{site}/", color_scheme="dark")
    fetched = []
    page.on("request", lambda request: fetched.append((page.url, request.url)))
    use = (lambda control: control.tap()) if by == "touch" else (lambda control: tab_to(page, control))
    assert serious_faults(page) == []
    use(page.get_by_role("link", name="What is a feature?"))
    for name in LESSONS:
        expect_in_address(page, f"/{name}.html$")
        expect(page.get_by_role("button", name="Present")).to_be_visible()
        expect(page.locator("mark:visible")).to_have_count(0)
        while page.locator(OPEN_QUESTION).count():
            use(page.locator(OPEN_QUESTION).first)
        expect(page.locator(PICTURES.get(name, STAGE)).first).to_be_visible()
        expect(page.locator("[data-after][hidden], .gv-error:visible")).to_have_count(0)
        assert serious_faults(page) == [] and page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if name == "table2":
            assert len({panel.bounding_box()["x"] for panel in page.locator(".gv-panel").all()}) == 4
        if name != LESSONS[-1]:
            use(page.get_by_role("link", name="Next"))
    assert {re.search(r"(\w+)\.html", at)[1] for at, url in fetched if "/runtime/" in url} <= {"draw"}


@NEEDS_FIREFOX
def test_every_lesson_works_in_firefox(site, tmp_path):
    with firefox(tmp_path / "profile") as tab:
        for name in LESSONS:
            tab.go(f"{site}/{name}.html?revealed=9&at=50")
            assert tab.read(PICTURES.get(name, STAGE), "node.getBoundingClientRect().width") > 0
            if name == "breaks":
                tab.read(".gv-plotly svg", "1")
            if name == "draw":
                tab.press(".gv-pad", 0.2, 0.5, 0.8)
                assert np.isfinite(np.array(tab.read("[data-probe]", "node.dataset.probe").split(","), float)).all()
        assert tab.errors == []


def test_the_first_lesson_draws_after_little_and_the_rest_comes_on_demand(visit, site):
    page = visit(f"{site}/feature.html")
    expect(page.locator(f"{STAGE}[data-points='10000']")).to_be_visible()
    sizes = dict(
        page.evaluate("performance.getEntries().filter((e) => e.transferSize).map((e) => [e.name, e.transferSize])")
    )
    assert 100_000 < sum(sizes.values()) < 1_500_000
    assert [name.rpartition("/")[2] for name in sizes if name.endswith((".bin", ".webp"))] == ["2808-plane.bin"]
    before = painted(page)
    press(page, "Far from it")
    wait_until(lambda: (painted(page) != before).any())


@pytest.mark.parametrize("view", ["figure1?at=3&focus=247", "figure1?at=6&focus=9&space=unrolled&term=1"])
def test_a_pinned_point_reads_and_looks_as_in_the_app(visit, site, view):
    pages = [visit(view), visit(f"{site}/{view.replace('?', '.html?')}")]
    for page in pages:
        expect(page.locator(".gv-pinned table")).to_have_count(2)
    in_app, on_site = (page.locator(".gv-pinned :is(table, .gv-numbers)").all_inner_texts() for page in pages)
    assert in_app == on_site and "total" in on_site[-1]
    pages[1].wait_for_function("document.querySelector('.gv-card img').naturalWidth === 28")


def test_students_scrub_lasso_slide_and_go_back(visit, site):
    press(page := visit(f"{site}/figure4.html"), "Spokes")
    slider(page, "λ").press("End")
    slider(page, "α").press("ArrowRight")
    expect(page.locator(STAGE)).to_have_attribute("data-run", "go-alpha30-lam1")
    expect(page.locator("[data-setting=alpha]")).to_have_text("30")
    page.go_back()
    expect(page.locator(STAGE)).to_have_attribute("data-run", "go-lam1")
    page.get_by_label("Dragging").select_option("lasso")
    drag(page, (0.02, 0.02), (0.98, 0.02), (0.98, 0.98), (0.02, 0.98))
    expect(page.locator(".gv-selection img")).to_have_count(100)
    page.get_by_label("Timeline").press("Home")
    expect(page.locator(STAGE)).to_have_attribute("data-step", "0")


def test_the_threshold_lets_in_what_was_measured(visit, site):
    press(page := visit(f"{site}/shoe.html"), "ArcFace")
    shares = page.locator(".gv-results td > b")
    measured = [f"{over_seeds(recorded(loss), 'clothes_let_in')[0]:.1%}" for loss in SHOWCASE]
    expect(shares).to_have_text(measured)
    slider(page, "Accept %").press("Home")
    expect(shares.first).not_to_have_text(measured[0])
    page.get_by_label("Timeline").press("Home")
    expect(page.locator(".gv-drawer")).to_contain_text("Move the timeline to its end")


def test_a_drawing_lands_where_it_does_in_the_app(visit, site):
    def landed(page):
        return np.array(
            [each.get_attribute("data-probe").split(",") for each in page.locator("[data-probe]").all()], float
        )

    in_app, on_site = visit("draw"), visit(f"{site}/draw.html")
    for page in (in_app, on_site):
        # The same place and size in both, so that the same pixels of the screen make the same strokes.
        page.add_style_tag(content=".gv-pad { position: fixed; inset: 100px; z-index: 9; width: 300px; height: 300px }")
        expect(page.locator(STAGE)).to_have_count(4)
        draw(page, [[(0.3, 0.15), (0.2, 0.55), (0.8, 0.5)], [(0.62, 0.2), (0.57, 0.9)]])
    wait_until(
        lambda: (
            len(landed(in_app)) == len(landed(on_site)) == 4 and np.abs(landed(in_app) - landed(on_site)).max() < 1e-3
        )
    )

    press(on_site, "Clear")
    canvas(on_site).press("ArrowRight")
    point = int(wait_until(lambda: re.search(r"focus=(\d+)", on_site.evaluate("location.search")))[1])
    on_site.get_by_role("button", name="Probe it").press("Enter")
    expect(on_site.locator("[data-probe]")).to_have_count(4)
    assert np.allclose(landed(on_site), [recorded(loss).frame().test.features[point] for loss in SHOWCASE], atol=1e-3)


def test_drawn_digits_are_read_wherever_they_are_on_the_pad(visit, site):
    page, digits = visit(f"{site}/"), hundred_digits(seed=1)
    drawings = [[stroke.tolist() for stroke in strokes] for _, strokes in digits]
    pictures = in_module(page, "handwriting", "({pictureOf}, all) => all.map((each) => pictureOf(each, 28))", drawings)
    images = np.array([Image.open(BytesIO(b64decode(png))).convert("L") for png in pictures])
    assert (goviz.load("go").predict(images).numpy() == [digit for digit, _ in digits]).sum() >= 90
    for image in images:
        assert max(np.ptp(np.nonzero(image > 16), axis=1)) == 19
        assert np.allclose(np.average(np.indices((28, 28)).reshape(2, -1), 1, image.ravel()), 14, atol=1.5)
    with pytest.raises(Exception, match="The drawing is empty"):
        in_module(page, "handwriting", "({pictureOf}) => pictureOf([[[5, 5], [5, 5]]], 28)")


def test_the_sandboxs_force_is_autograds_and_its_descents_end_where_the_lesson_says(visit, site):
    page, random = visit(f"{site}/"), np.random.default_rng(0)
    setups = [
        [*random.uniform(-2.4, 2.4, (2, 2)).tolist(), random.uniform(1, 100), random.uniform(0, 2)] for _ in range(60)
    ]
    forces = """({classWeights, goForce, SIGMA}, setups) =>
        setups.map(([x, w, alpha, lam]) => [classWeights(w), SIGMA, goForce(x, classWeights(w), alpha, lam)])"""
    for (x, w, alpha, lam), (weights, sigma, force) in zip(
        setups, in_module(page, "forces", forces, setups), strict=True
    ):
        loss, feature = GOLoss(10, 2, alpha, lam).double(), torch.tensor([x], dtype=float, requires_grad=True)
        loss.weight.data = torch.tensor(weights, dtype=float)
        loss.log_sigma.data.fill_(np.log(sigma))
        loss(feature, torch.tensor([0])).backward()
        assert np.allclose(force, -feature.grad[0], atol=1e-6) and np.allclose(weights[0], w)

    x, w = [-0.7, 0.5], [1.3, 1.0]
    ends = "({descent, metricsOf}, setup) => metricsOf(setup).map((metric) => descent(setup.x, metric, 2.5).at(-1))"
    inner, distance, go = in_module(page, "forces", ends, {"x": x, "w": w, "alpha": 20, "lam": 0.1})
    assert max(inner) >= 2.5 and np.allclose(distance, w, atol=0.02) and np.allclose(go, w, atol=0.05)
    turned = in_module(page, "forces", ends, {"x": x, "w": w, "alpha": 20, "lam": 0})[2]
    assert np.allclose(turned, np.array(w) / np.hypot(*w) * np.hypot(*x), atol=0.02)


def test_link_gives_the_sites_own_address_with_its_qr_code(visit, site):
    def code_of(text):
        code = QrCode.encode_segments([QrSegment.make_bytes(text.encode())], QrCode.Ecc.LOW, mask=0, boostecl=False)
        return np.array([[code.get_module(x, y) for x in range(code.get_size())] for y in range(code.get_size())])

    page = visit(f"{site}/figure4.html?lam=1&revealed=1&present=1")
    press(page, "Link")
    expect(page.locator(".gv-link code")).to_have_text(address := f"{site}/figure4.html?lam=1&revealed=1")
    expect(page.get_by_role("img", name="QR code")).to_be_in_viewport(ratio=1)
    dark = re.findall(r"M(\d+),(\d+)", page.locator(".gv-qr path").get_attribute("d"))
    assert np.array_equal(np.array(dark, int)[:, ::-1], np.argwhere(code_of(address)))

    letters = np.random.default_rng(0).choice(list("abcXYZ019/:?&=%"), 231)
    texts = ["".join(letters[:count]) for count in (*range(1, 231, 3), 17, 32, 230, 231)]
    *codes, too_long = in_module(
        page, "qr", "({modulesOf}, texts) => texts.map((text) => modulesOf(text)?.flat().map(Number).join(''))", texts
    )
    assert too_long is None
    assert [
        len(text)
        for text, code in zip(texts, codes, strict=False)
        if list(map(int, code)) != code_of(text).ravel().tolist()
    ] == []
