"""What the app adds to Streamlit's server: the stage's routes, checks of Host and Origin, the workers' lifetime."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from goviz.geometry.side_process import INFERENCE, LONG, SLOW
from goviz.hosts.streamlit.routes import ROUTES
from goviz.service.ahead import AHEAD, compile_ahead
from goviz.service.listing import listing
from goviz.service.pool import POOL

READ_AHEAD_AFTER_SECONDS = 6  # the Runs page's rows are read once the first page has been served


def _only_allowed_hosts(app: ASGIApp) -> ASGIApp:
    """Streamlit applies `server.allowedHosts` to its own WebSocket alone."""
    return TrustedHostMiddleware(app, allowed_hosts=st.get_option("server.allowedHosts") or None, www_redirect=False)


def _only_own_origin(app: ASGIApp) -> ASGIApp:
    """A browser lets any page open a WebSocket. Streamlit's own would take a page from any other port of localhost."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refused = scope["type"] == "websocket" and not _is_from_here(Headers(scope=scope))
        await (WebSocketClose() if refused else app)(scope, receive, send)

    return guarded


def _is_from_here(headers: Headers) -> bool:
    return urlsplit(headers.get("origin", "")).netloc == headers.get("host")


@asynccontextmanager
async def _lifespan(_: st.App) -> AsyncIterator[None]:
    POOL.warm()
    AHEAD.submit(compile_ahead)
    (reading := threading.Timer(READ_AHEAD_AFTER_SECONDS, listing)).start()
    try:
        yield
    finally:
        reading.cancel()
        for process in (AHEAD, SLOW, LONG, INFERENCE):
            process.stop()
        POOL.close()


SERVER: dict[str, Any] = {
    "routes": ROUTES,
    "middleware": [Middleware(_only_allowed_hosts), Middleware(_only_own_origin)],
    "lifespan": _lifespan,
}
