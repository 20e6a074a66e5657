"""Playwright cannot drive a Firefox that it has not built, so this speaks WebDriver BiDi itself."""

import itertools
import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from websockets.sync.client import connect

from tests.driving import wait_until

FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")
NEEDS_FIREFOX = pytest.mark.skipif(not FIREFOX and not os.environ.get("CI"), reason="no Firefox on PATH")


class Tab:
    def __init__(self, connection):
        self.connection, self.numbers, self.errors = connection, itertools.count(), []
        self.command("session.new", capabilities={})
        self.command("session.subscribe", events=["log.entryAdded"])
        self.context = self.command("browsingContext.getTree")["contexts"][0]["context"]
        self.command("browsingContext.setViewport", context=self.context, viewport={"width": 1366, "height": 768})

    def command(self, method, **params):
        self.connection.send(json.dumps({"id": (number := next(self.numbers)), "method": method, "params": params}))
        while (message := json.loads(self.connection.recv(120))).get("id") != number:
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def go(self, url):
        self.command("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def read(self, selector, expression):
        """`expression` is of `node`, once there is one."""
        script = f"(node => node && JSON.stringify({expression}))(document.querySelector({json.dumps(selector)}))"
        arguments = {"expression": script, "target": {"context": self.context}, "awaitPromise": False}
        return json.loads(wait_until(lambda: self.command("script.evaluate", **arguments)["result"].get("value")))

    def press(self, selector, *shares):
        """Press the mouse at the first share of an element's width, and let go at the last."""
        box = self.read(selector, "node.getBoundingClientRect()")
        y = round(box["y"] + box["height"] / 2)
        first, *rest = (
            {"type": "pointerMove", "x": round(box["x"] + share * box["width"]), "y": y} for share in shares
        )
        actions = [first, {"type": "pointerDown", "button": 0}, *rest, {"type": "pointerUp", "button": 0}]
        mouse = {"type": "pointer", "id": "mouse", "actions": actions}
        self.command("input.performActions", context=self.context, actions=[mouse])


@contextmanager
def firefox(profile):
    profile.mkdir()
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);')  # so nothing outside can be reached
    command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=os.environ | {"HOME": str(profile)}
    ) as process:
        try:
            announced = profile / "WebDriverBiDiServer.json"
            server = json.loads(wait_until(lambda: announced.exists() and announced.read_text()))
            with connect(f"ws://{server['ws_host']}:{server['ws_port']}/session", max_size=None) as connection:
                yield Tab(connection)
        finally:
            process.terminate()
