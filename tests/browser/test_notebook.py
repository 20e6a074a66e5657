"""The example notebook, in JupyterLab."""

import shutil

from playwright.sync_api import expect

from goviz.paths import APP
from goviz.runs.store import list_runs
from tests.browser.acting import AT_REST_MARKS, canvas, drag
from tests.browser.conftest import PATIENCE_MS
from tests.driving import STAGE, jupyter_lab, new_context, wait_until

pytestmark = AT_REST_MARKS


def test_the_example_is_live_while_it_trains_and_its_lasso_gives_a_data_frame(browser, home, tmp_path):
    shutil.copy(APP / "examples" / "notebook.ipynb", tmp_path)
    with jupyter_lab(tmp_path) as url, new_context(browser, viewport={"width": 1366, "height": 2400}) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE_MS)
        page.on(
            "request", lambda request: request.url.startswith((url, "data:", "blob:")) or faults.append(request.url)
        )
        page.goto(f"{url}/lab/tree/notebook.ipynb?token=test")
        expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle")
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator(".lm-Menu [data-command='runmenu:run-all']").click()

        steps = set()
        page.get_by_label("Points", exact=True).select_option("test")  # which a busy kernel cannot answer
        expect(page.get_by_text("While a cell runs")).to_be_visible()

        def has_finished():
            steps.add(page.locator(f"{STAGE}[data-step]").get_attribute("data-step"))
            return page.locator(STAGE).get_attribute("data-state") == "finished"

        wait_until(has_finished, 300)
        (run,) = list_runs(home)
        assert len(steps) > 4 and run.status().test_accuracy > 0.9
        expect(page.locator(".jp-RenderedImage img")).to_be_visible()  # the figure for a paper

        page.get_by_label("Points", exact=True).select_option("test")
        expect(page.locator(".gv-caption")).to_contain_text("2,000 test points")
        page.get_by_label("Dragging").select_option("lasso")
        canvas(page).scroll_into_view_if_needed()
        drag(page, (0.01, 0.01), (0.5, 0.01), (0.5, 0.99), (0.01, 0.99))
        expect(page.locator(".gv-selection img").first).to_have_js_property("naturalWidth", 28)
        count = page.locator(".gv-selected b").first.inner_text().split()[0].replace(",", "")
        page.locator(".jp-CodeCell .cm-content", has_text="stage.selection").click()
        page.keyboard.press("Control+Enter")
        expect(page.get_by_text(f"{count} rows × 5 columns")).to_be_visible()
        assert not faults and not page.locator("[data-mime-type*=stderr]").count()
