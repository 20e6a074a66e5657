"""The app in a real browser, with outside requests blocked. Any such request or console error fails its test."""

from contextlib import suppress

import pytest
from playwright.sync_api import expect

from goviz import GovizError
from goviz.runs.commands import send
from goviz.runs.permissions import Action
from goviz.runs.store import delete_run, list_runs
from tests.driving import browsing, new_context, serving, wait_until

PATIENCE_MS = 120_000  # a new worker compiles its kernels at low priority, beside the other tests
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="package")
def app(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home"), GOVIZ_WORKERS="1") as server:
        yield server


@pytest.fixture(scope="package")
def browser():
    with browsing() as browser:
        yield browser


@pytest.fixture(autouse=True)
def home(app, monkeypatch):
    """Each test begins with no runs, as a first visit does."""
    monkeypatch.setenv("GOVIZ_HOME", str(app.home))
    yield app.home

    def is_gone(run):
        with suppress(GovizError, OSError):  # a worker has just opened it, or finished it
            if run.state == "running":
                send(run, Action.STOP)
            elif not run.has_writer():
                delete_run(run)
        return not run.path.exists()

    for run in list_runs(app.home):
        wait_until(lambda run=run: is_gone(run))


@pytest.fixture
def visit(app, browser):
    faults, contexts = [], {}

    def note(message):
        # Streamlit looks for its server under the page's own path first.
        if message.type == "error" and "/_stcore/" not in message.location["url"]:
            faults.append(f"{message.text} {message.location['url']}")

    def open_page(address="", **options):
        if (key := str(options)) not in contexts:
            contexts[key] = new_context(browser, **options)
        page = contexts[key].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", note)
        page.on("pageerror", lambda error: faults.append(error.stack))
        url = address if address.startswith(("file:", "http:")) else f"{app.url}/{address}"
        own = (url.rpartition("/")[0] if address.startswith("http:") else app.url, "data:", "file:", "blob:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(url)
        return page

    open_page.faults = faults
    yield open_page
    for context in contexts.values():
        for page in context.pages:
            faults.extend(page.get_by_test_id("stException").all_inner_texts())
            faults.extend(["a name ran as code"] if page.evaluate("window.hacked") else [])
        context.close()
    assert faults == []
