"""What the Streamlit app adds to its server: the stage's routes, a Host check, and the workers' lifetime."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp

from goviz.geometry import side_process
from goviz.ui.listing import describe_all
from goviz.ui.pool import POOL
from goviz.ui.routes import ROUTES

READ_AHEAD_AFTER_SECONDS = 6  # the Runs page's rows are read once the first page has been served


def _only_allowed_hosts(app: ASGIApp) -> ASGIApp:
    """Streamlit applies `server.allowedHosts` to its WebSocket alone, and runs are served over plain HTTP."""
    return TrustedHostMiddleware(app, allowed_hosts=st.get_option("server.allowedHosts") or None, www_redirect=False)


@asynccontextmanager
async def _lifespan(_: st.App) -> AsyncIterator[None]:
    POOL.warm()
    # For the Runs page's table. Not in the background: Plotly would use it while it is half imported.
    import_module("pandas")
    (reading := threading.Timer(READ_AHEAD_AFTER_SECONDS, describe_all)).start()
    try:
        yield
    finally:
        reading.cancel()
        side_process.stop()
        POOL.close()


SERVER: dict[str, Any] = {"routes": ROUTES, "middleware": [Middleware(_only_allowed_hosts)], "lifespan": _lifespan}
