"""From a call's JSON to its packed answer. A host needs nothing else of the service to feed a stage."""

import asyncio
import inspect
import logging
from collections.abc import Callable
from typing import Any

import msgspec

from goviz import GovizError
from goviz.protocol.basics import pack
from goviz.protocol.calls import CALLS, Answer, Call, Nothing, Rename, Runs, Steer
from goviz.runs import Run
from goviz.runs.permissions import Action, require
from goviz.runs.store import delete_run, find_run, rename_run
from goviz.service import drawing, probing, steering, watching
from goviz.service.listing import listing
from goviz.service.pool import POOL


async def answer(message: str) -> bytes:
    """Whatever goes wrong with a call is its answer. Only a message that is no call at all raises."""
    call = msgspec.json.decode(message, type=Call)
    try:
        if call.name not in CALLS:
            raise GovizError(f"There is no call {call.name[:60]!r}. Reload the page.")
        request, handler = msgspec.convert(call.request, CALLS[call.name][0]), HANDLERS[call.name]
        reply = await (
            handler(request) if inspect.iscoroutinefunction(handler) else asyncio.to_thread(handler, request)
        )
        return pack(Answer(call.id, reply))
    except (GovizError, OSError, msgspec.ValidationError) as error:
        return pack(Answer(call.id, error=str(error)))
    except Exception as error:
        logging.getLogger(__name__).exception("The call %s failed.", call.name)
        return pack(Answer(call.id, error=f"goviz failed with {error!r}. The app's terminal has the details."))


def _steer(request: Steer) -> Runs:
    runs, beside = _found(request.runs), _found(request.beside)
    steered = steering.steer(POOL, runs, request.action, request.values, request.drag, beside)
    return Runs([run.id for run in steered])


def _make_way(request: Runs) -> Nothing:
    POOL.make_way_for(_found(request.runs))
    return Nothing()


def _rename(request: Rename) -> Nothing:
    rename_run(find_run(request.run), request.name)
    return Nothing()


def _delete(request: Runs) -> Nothing:
    runs = _found(request.runs)
    for run in runs:
        require(run, Action.DELETE)
    POOL.withdraw(runs)
    for run in runs:
        delete_run(run)
    return Nothing()


def _found(run_ids: list[str]) -> list[Run]:
    return [find_run(run_id) for run_id in run_ids]


HANDLERS: dict[str, Callable[[Any], Any]] = {
    "open": watching.open_runs,
    "watch": watching.watch,
    "show": drawing.show,
    "describe": drawing.describe,
    "plot": drawing.plot,
    "prepare": probing.prepare,
    "probe": probing.probe,
    "export": drawing.export,
    "selection": drawing.selection,
    "files": drawing.files,
    "image": drawing.image,
    "list": lambda _: listing(),
    "steer": _steer,
    "make_way": _make_way,
    "rename": _rename,
    "delete": _delete,
}
