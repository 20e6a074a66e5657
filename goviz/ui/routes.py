"""Read-only HTTP routes that feed the stage, so that a new frame never reruns the page.

Commands go the other way over Streamlit's own connection, which checks their origin.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import streamlit
from plotly.io.json import to_json_plotly
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from goviz import GovizError
from goviz.config.cards import cards
from goviz.figures import charts
from goviz.figures.overview import overviews
from goviz.figures.scene import View, pack, scene_of
from goviz.figures.thumbnails import images_of, png
from goviz.lessons.sandbox import sandbox_panels
from goviz.paths import APP, STATIC, plotly_js
from goviz.runs import Run, State
from goviz.runs.commands import mark_watched
from goviz.runs.frames import Frame
from goviz.runs.store import find_run
from goviz.ui.pool import POOL

FILES = {path.name: path for path in [*STATIC.iterdir(), plotly_js()]}
# In every file's address, so that browsers may keep them for ever and still see an upgrade.
STATIC_URL = f"/goviz/static/{max(path.stat().st_mtime_ns for path in FILES.values()):x}"
LARGEST_KEPT_BYTES = 4_000_000  # of a frame that stays in memory
LONGEST_WAIT_SECONDS = 0.5  # a browser has only six connections for all its tabs
UNCOMPRESSED = {"Content-Encoding": "identity"}  # on one machine, compressing takes longer than sending


def static(request: Request) -> Response:
    path = FILES[request.path_params["name"]]
    kind = {".js": "text/javascript", ".css": "text/css"}[path.suffix]
    return FileResponse(path, media_type=kind, headers=UNCOMPRESSED | {"Cache-Control": "max-age=31536000, immutable"})


def page(_: Request) -> Response:
    """Streamlit's own page, told where the server is. It would otherwise guess, with a 404 in the console each time."""
    html = (Path(streamlit.__file__).parent / "static" / "index.html").read_text("utf-8")
    hint = "<script>window.__streamlit = {BACKEND_BASE_URL: location.origin}</script>"
    return HTMLResponse(html.replace("<head>", f"<head>{hint}", 1), headers={"Cache-Control": "no-cache"})


async def news(request: Request) -> Response:
    """Answers once the runs' stamp is no longer `after`. Asking for `state` instead takes a training core's time."""
    deadline, stamp = time.monotonic() + LONGEST_WAIT_SECONDS, ""
    with suppress(GovizError, OSError):  # `state` names the fault
        runs, known = _runs(request), request.query_params.get("after")
        while (stamp := str(sum(run.stamp() for run in runs))) == known and time.monotonic() < deadline:
            await asyncio.sleep(0.025)
    return PlainTextResponse(stamp, headers=UNCOMPRESSED)


def state(request: Request) -> Response:
    runs = _runs(request)
    statuses = [POOL.status(run) for run in runs]
    for run, status in zip(runs, statuses, strict=True):
        if status.state in (State.RUNNING, State.STARTING):
            with suppress(OSError):
                mark_watched(run)
    return JSONResponse(overviews(runs, statuses), headers=UNCOMPRESSED)


def scene(request: Request) -> Response:
    (run,) = _runs(request)
    frame, view = _frame(run, request), _view(request)
    # A UMAP scene changes when its projection arrives.
    content = (
        _packed_scene(run, frame, view)
        if _is_small(frame) and view.space != "umap"
        else pack(scene_of(run, frame, view))
    )
    return Response(content, media_type="application/octet-stream", headers=UNCOMPRESSED)


def image(request: Request) -> Response:
    (run,) = _runs(request)
    pixels = images_of(run, _view(request).split).images[np.array([int(request.query_params["id"])])][0]
    return Response(png(pixels), media_type="image/png", headers={"Cache-Control": "max-age=3600"})


def chart(request: Request) -> Response:
    runs, view = _runs(request), _view(request)
    run, names = runs[0], runs[0].stored_status().class_names
    match kind := request.query_params["kind"]:
        case "terms":
            figure = charts.term_curves(run)
        case "accuracies":
            figure = charts.accuracy_curves(run)
        case "angles" | "radii":
            figure = charts.histograms(_frame(run, request), names, view, kind)
        case "confusion":
            figure = charts.confusion_matrix(_frame(run, request), names, view)
        case _:
            figure = charts.measure_curves(runs, kind)
    return Response(to_json_plotly(figure), media_type="application/json", headers=UNCOMPRESSED)


def sandbox(request: Request) -> Response:
    given, go = request.query_params, cards()["go"]
    x, w = (np.array(given.getlist(name), float).reshape(2) for name in "xw")
    alpha, lam = (go.hyperparameters[name].parse(name, given[name]) for name in ("alpha", "lam"))
    return JSONResponse(sandbox_panels(x, w, alpha, lam, given["descend"] == "1"), headers=UNCOMPRESSED)


def _runs(request: Request) -> list[Run]:
    return [find_run(run_id) for run_id in request.query_params.getlist("run")]


def _view(request: Request) -> View:
    given = request.query_params
    term, focus = (int(given[name]) if given.get(name, "").isdecimal() else None for name in ("term", "focus"))
    classes = tuple(int(k) for k in given.get("classes", "").split(",") if k)
    return View(given.get("space", "plane"), given.get("split", "test"), term, focus, classes)


def _frame(run: Run, request: Request) -> Frame:
    step = request.query_params.get("step")
    path = run.frame_path(int(step) if step else None)
    if path == run.live_path:  # changes too often to be worth keeping
        with suppress(GovizError):
            return Frame.read(path)
        path = run.frame_path(run.frame_steps()[-1])
    stored = path.stat()
    return _kept_frame(path, stored.st_mtime_ns) if stored.st_size < LARGEST_KEPT_BYTES else Frame.read(path)


def _is_small(frame: Frame) -> bool:
    return frame.test.features.nbytes < LARGEST_KEPT_BYTES


@lru_cache(maxsize=64)
def _kept_frame(path: Path, _modified: int) -> Frame:
    return Frame.read(path)


@lru_cache(maxsize=64)
def _packed_scene(run: Run, frame: Frame, view: View) -> bytes:
    return pack(scene_of(run, frame, view))


def _route(path: str, endpoint: Callable[[Request], Response]) -> Route:
    def answer(request: Request) -> Response:
        try:
            return endpoint(request)
        except (GovizError, OSError) as error:
            return PlainTextResponse(str(error), 404)
        except (LookupError, ValueError) as error:
            return PlainTextResponse(f"Bad request: {error}", 400)

    return Route(path, answer)


ROUTES = [
    *(Route(f"/{path.stem}", page) for path in (APP / "pages").glob("*.py")),
    Route("/goviz/news", news),
    _route("/goviz/static/{version}/{name}", static),
    *(_route(f"/goviz/{endpoint.__name__}", endpoint) for endpoint in (state, scene, image, chart, sandbox)),
]
