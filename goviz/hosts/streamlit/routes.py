"""The stage's way to the service: one WebSocket for its calls, and HTTP for its scripts and the points' images."""

import asyncio
from contextlib import suppress

import msgspec
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from goviz import GovizError
from goviz.figures.thumbnails import png, thumbnail
from goviz.paths import WEB, plotly_js
from goviz.runs.store import find_run
from goviz.service.calls import answer

MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}
FILES = {path.name: path for path in [*WEB.iterdir(), plotly_js()] if path.suffix in MEDIA_TYPES}
# In every file's address, so that browsers may keep them for ever and still see an upgrade.
WEB_URL = f"/goviz/web/{max(path.stat().st_mtime_ns for path in FILES.values()):x}"
UNCOMPRESSED = {"Content-Encoding": "identity"}  # on one machine, compressing takes longer than sending
# They outlive their socket. If it waited for them, so would the app's exit, and one can take minutes.
_REPLIES: set[asyncio.Task[None]] = set()


async def calls(socket: WebSocket) -> None:
    """Each is answered as soon as it can be, so that a waiting `watch` holds up no command."""

    async def reply(message: str) -> None:
        with suppress(WebSocketDisconnect, RuntimeError, msgspec.DecodeError):  # the tab has gone, or it is no stage
            await socket.send_bytes(await answer(message))

    await socket.accept()
    async for message in socket.iter_text():
        _REPLIES.add(task := asyncio.create_task(reply(message)))
        task.add_done_callback(_REPLIES.discard)


def script(request: Request) -> Response:
    if not (path := FILES.get(request.path_params["name"])):
        return PlainTextResponse("There is no such file.", 404)
    headers = UNCOMPRESSED | {"Cache-Control": "max-age=31536000, immutable"}
    return FileResponse(path, media_type=MEDIA_TYPES[path.suffix], headers=headers)


def image(request: Request) -> Response:
    given = request.query_params
    try:
        pixels = thumbnail(find_run(given["run"]), given["split"], int(given["id"]), "sharp" in given)
    except (GovizError, OSError, LookupError, ValueError) as error:
        return PlainTextResponse(str(error), 404)
    return Response(png(pixels), media_type="image/png", headers={"Cache-Control": "max-age=3600"})


ROUTES = [
    WebSocketRoute("/goviz/calls", calls),
    Route("/goviz/web/{version}/{name}", script),
    Route("/goviz/image", image),
]
