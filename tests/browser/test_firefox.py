import pytest

from goviz.runs.store import list_runs
from tests.browser.acting import LONG
from tests.browser.firefox import NEEDS_FIREFOX, firefox
from tests.driving import STAGE, wait_until

pytestmark = [pytest.mark.xdist_group("browser"), NEEDS_FIREFOX]


def test_a_run_is_drawn_trained_and_tuned(app, tmp_path):
    with firefox(tmp_path / "profile") as tab:
        tab.go(f"{app.url}/?{LONG}")
        colours = "new Set(new Uint32Array(node.getContext('2d').getImageData(0, 0, 700, 500).data.buffer)).size"
        assert tab.read(f"{STAGE} canvas", colours) > 500
        tab.press(".st-key-train button:enabled", 0.5)
        (run,) = wait_until(list_runs)
        tab.read(f"{STAGE}[data-run='{run.id}'][data-state=running]", "1")

        def has_dragged():
            """The card above the sliders may still be redrawn, and move them between measuring and pressing."""
            tab.press("input[aria-label=λ]", 0.5, 0.3, -0.05)
            return tab.read("input[aria-label=λ]", "node.value") == "0"

        wait_until(has_dragged)
        wait_until(lambda: tab.read(STAGE, "JSON.parse(node.dataset.settings).lam") == 0)
        wait_until(lambda: tab.read("[data-setting=lam]", "node.textContent") == "0")
        assert run.config()["lam"] == 0 and tab.read("mtable", "node.getBoundingClientRect().height") > 60
        assert tab.errors == []
