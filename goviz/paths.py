"""Where the app's own files and the user's runs are."""

import os
from importlib.metadata import distribution
from pathlib import Path

from platformdirs import user_data_path

PACKAGE = Path(__file__).resolve().parent
INSTALLED = (PACKAGE / "app" / "app.py").exists()
APP = PACKAGE / "app" if INSTALLED else PACKAGE.parent
RECORDED = APP / "checkpoints" / "recorded"
WEB = PACKAGE / "web"


def plotly_js() -> Path:
    return Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))


def home() -> Path:
    if chosen := os.environ.get("GOVIZ_HOME"):
        return Path(chosen).expanduser().resolve()
    return user_data_path("goviz", appauthor=False) if INSTALLED else APP / "checkpoints"
