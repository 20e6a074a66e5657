"""Start the app and a browser. The benchmarks use these too."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

import psutil

from goviz.paths import APP

BROWSER = os.environ.get("GOVIZ_BROWSER") or next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
# No name resolves, so nothing outside this machine can be reached.
BROWSER_FLAGS = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-gpu", "--disable-quic"]
BROWSER_FLAGS += ["--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
STREAMLIT_RUN = (sys.executable, "-m", "streamlit", "run", str(APP / "app.py"), "--server.port")
STAGE = "[data-testid=stage][data-step]"
THUMB = 16  # pixels


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


@contextmanager
def serving(home, command=STREAMLIT_RUN, cwd=None, **environment):
    """The server's process, with its `url` and `home`. `command` ends in the flag that takes the port."""
    port = _free_port()
    environment = os.environ | {"GOVIZ_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true"} | environment
    server = psutil.Popen([*command, str(port)], env=environment, cwd=cwd, stdout=subprocess.DEVNULL)
    server.url, server.home = f"http://127.0.0.1:{port}", home
    with _answering(server, f"{server.url}/_stcore/health"):
        yield server


@contextmanager
def file_server(folder):
    """A plain one, which compresses nothing. Gives its address."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    class Patient(ThreadingHTTPServer):
        request_queue_size = 64

    with Patient(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _answering(server, address):
    """Waits until it answers there, and ends it afterwards."""

    def answers():
        assert server.poll() is None, "the server exited"
        with suppress(OSError), urlopen(address):
            return True

    try:
        wait_until(answers)
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            server.terminate()
        server.wait(90)


@contextmanager
def jupyter_lab(folder):
    """Its address, for the token `test`. It keeps to that folder, and asks nothing of the internet."""
    port = _free_port()
    url = f"http://127.0.0.1:{port}"
    flags = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=test"]
    flags += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    flags += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", "--log-level=ERROR"]
    homes = {name: str(folder / ".jupyter") for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")}
    server = psutil.Popen([sys.executable, "-m", "jupyterlab", *flags], cwd=folder, env=os.environ | homes)
    with _answering(server, f"{url}/api"):
        yield url


def unpacked(answer):
    """The JSON of a packed answer, without its arrays."""
    return json.loads(answer[4 : 4 + int.from_bytes(answer[:4], "little")])


def workers(server):
    found = []
    for child in server.children():
        with suppress(psutil.Error):
            found += [child] * ("goviz.training.worker" in child.cmdline())
    return found


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def browsing():
    from playwright.sync_api import sync_playwright  # here, since the CUDA tests need no browser

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=BROWSER_FLAGS)


def new_context(browser, **options):
    return browser.new_context(**{"viewport": {"width": 1366, "height": 768}} | options)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def slider(page, label):
    return page.get_by_role("slider", name=label, exact=True)


def grip(page, label):
    """Press the mouse on a slider's thumb. Returns a function that moves it to a share of the slider's length."""
    control = slider(page, label)
    control.scroll_into_view_if_needed()
    box = control.bounding_box()

    def move(share):
        page.mouse.move(box["x"] + THUMB / 2 + share * (box["width"] - THUMB), box["y"] + box["height"] / 2)

    move(control.evaluate("input => input.value / input.max"))
    page.mouse.down()
    return move


def shown_step(page):
    return int(page.locator(STAGE).first.get_attribute("data-step"))


def draw(page, strokes):
    """On the probe's pad, through places given as shares of it."""
    box = page.locator(".gv-pad").bounding_box()
    for stroke in strokes:
        for number, (x, y) in enumerate(stroke):
            page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
            if not number:
                page.mouse.down()
        page.mouse.up()
