"""Whatever a user does, the sliders, the formula, the address and the stored run agree."""

import random
import time

import pytest

from goviz.runs.commands import pending
from goviz.runs.store import find_run
from tests.browser.acting import (
    LONG,
    MARKS,
    canvas,
    train,
)
from tests.driving import grip, slider

pytestmark = MARKS
ACTIONS_EACH = 30
LABELS = {"alpha": "α", "lam": "λ", "lr": "Learning rate"}
# All at one instant.
READ = """() => {
    const one = selector => document.querySelector(selector);
    const all = selector => [...document.querySelectorAll(selector)];
    const { run, step, settings } = one("[data-testid=stage]").dataset;
    return {
        run, step: +step, settings: JSON.parse(settings ?? "null"),
        sliders: Object.fromEntries(all(".gv-slider > input").map(input => [input.ariaLabel, +input.ariaValueText])),
        formula: Object.fromEntries(all("[data-setting]").map(node => [node.dataset.setting, +node.textContent])),
        address: Object.fromEntries(new URLSearchParams(location.search)),
        space: one("[aria-label=View]").value,
        pinned: Boolean(one("[aria-label='Chosen images']")),
    };
}"""


def assert_agreement(page):
    shown = page.evaluate(READ)
    address, settings = shown["address"], shown["settings"]
    assert settings and address["run"] == shown["run"]
    assert (address.get("space", "plane"), "focus" in address) == (shown["space"], shown["pinned"])
    run = find_run(shown["run"])
    assert not any(command.values for command in pending(run))
    if "at" in address:
        steps = [
            step for step in run.frame_steps() if step <= float(address["at"]) * run.status().steps_per_epoch + 1e-6
        ]
        assert shown["step"] == steps[-1]
    stored = run.config(shown["step"] - 1) if "at" in address else run.config()
    assert settings == stored.live_settings
    assert shown["sliders"] == {label: stored[name] for name, label in LABELS.items()}
    assert shown["formula"] == {name: stored[name] for name in ("alpha", "lam")}


def settle(page, story):
    deadline = time.monotonic() + 60
    while True:
        try:
            return assert_agreement(page)
        except (AssertionError, KeyError, IndexError) as error:
            if time.monotonic() > deadline:
                raise AssertionError(f"after {story}: {page.evaluate(READ)}") from error
            # Behind a run that Back has left. Found and clicked in one go, since it may vanish at any moment.
            page.get_by_role("button", name="Queued").evaluate_all("buttons => buttons.forEach(each => each.click())")
            page.wait_for_timeout(50)


@pytest.mark.parametrize("seed", [0, 1])
def test_random_actions(visit, seed):
    chance, story = random.Random(seed), []
    train(page := visit(f"?{LONG}"))
    first_entry = page.evaluate("navigation.currentEntry.index")

    def drag_a_slider():
        move = grip(page, chance.choice(list(LABELS.values())))
        for _ in range(chance.randint(1, 5)):
            move(chance.uniform(0, 0.6))
        page.mouse.up()

    def key_a_slider():
        slider(page, chance.choice("αλ")).press(chance.choice(["ArrowLeft", "Home"]))

    def pause_or_resume():
        page.locator(".gv-buttons button").first.click()

    def step_or_stop():
        # Not through Playwright, which would wait for a button that the run's state has just disabled.
        page.locator(".gv-buttons button").nth(chance.choice([1, 2])).dispatch_event("click")

    def scrub():
        page.get_by_label("Timeline").press(chance.choice(["Home", "ArrowLeft", "ArrowRight", "End"]))

    def change_the_view():
        page.get_by_label("View", exact=True).select_option(chance.choice(["plane", "unrolled"]))

    def pin_or_let_go():
        canvas(page).press(chance.choice(["ArrowDown", "Escape"]))

    def go_back():
        if page.evaluate("navigation.currentEntry.index") > first_entry:
            page.evaluate("navigation.back().finished.then(() => {})")

    def reload():
        page.reload()
        slider(page, "λ").wait_for()

    def train_again():
        shown = page.evaluate(READ)["sliders"]
        page.wait_for_timeout(2100)  # no double click
        (run,) = train(page)
        assert {label: run.first_config[name] for name, label in LABELS.items()} == shown

    actions = [drag_a_slider] * 3 + [key_a_slider, pause_or_resume, step_or_stop, scrub, scrub, change_the_view]
    actions += [pin_or_let_go, go_back, go_back, reload, train_again]
    for action in chance.choices(actions, k=ACTIONS_EACH):
        story.append(action.__name__)
        action()
        settle(page, story)
