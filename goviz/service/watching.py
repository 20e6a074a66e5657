"""Which runs a stage shows, and the news of them."""

import asyncio
import time
from contextlib import suppress

from msgspec.structs import replace

from goviz import GovizError
from goviz.figures.overview import overviews
from goviz.geometry.comparison import UNLIKE_IMAGES, group_by_seed, on_same_images
from goviz.protocol.calls import Entrant, Lineup, News, Open, Watch
from goviz.protocol.scenes import Steering
from goviz.runs import Run, State
from goviz.runs.commands import all_at_once, pending, wanted_config
from goviz.runs.permissions import Action, refusal, takes_a_fork
from goviz.runs.store import find_run, list_runs
from goviz.runs.watching import Pin, mark_attended, mark_watched
from goviz.service.drawing import show
from goviz.service.frames import MOST_PANELS
from goviz.service.pool import POOL
from goviz.service.steering import steer

RECENT_RUNS = 20  # among which one that is training comes before a newer one
LONGEST_WAIT_SECONDS = 0.5  # the stamp does not cover all that can change, such as a name or the queue
# Each look holds up a training thread, and a frame has only just been sent.
FIRST_LOOK_SECONDS = 0.035
SECONDS_BETWEEN_LOOKS = 0.012  # for each run


def open_runs(request: Open) -> Lineup:
    asked, problems = [], []
    for run_id in dict.fromkeys(request.runs):
        try:
            (run := find_run(run_id)).config()
            asked.append(run)
        except GovizError as error:
            problems.append(str(error))
    asked = asked or (_latest() if request.latest else []) or [find_run(run_id) for run_id in request.fallback]
    if (runs := on_same_images(asked)) != asked:
        problems.append(f"{UNLIKE_IMAGES} Those unlike the first are left out.")

    with all_at_once():  # or a change might have reached only some of an entrant's seeds
        groups = group_by_seed(runs)
    seeds_of = {run: [seed.id for seed in group.runs] for group in groups for run in group.runs}
    # Where several entrants have several seeds, each shows its first.
    crowded = len(runs) > MOST_PANELS or 1 < len(groups) < len(runs)
    shown = [group.runs[0] for group in groups] if crowded and request.racing else runs
    panels = [Entrant(run.id, seeds_of[run]) for run in shown[:MOST_PANELS]]
    return Lineup([run.id for run in runs], panels, problems)


async def watch(request: Watch) -> News:
    runs = [find_run(run_id) for run_id in request.runs]
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    pause = FIRST_LOOK_SECONDS
    while (stamp := " ".join(run.stamp() for run in runs)) == request.after and time.monotonic() < deadline:
        await asyncio.sleep(pause)
        pause = SECONDS_BETWEEN_LOOKS * len(runs)
    return await asyncio.to_thread(_news, request, runs, stamp)


def _news(request: Watch, runs: list[Run], stamp: str) -> News:
    unseen = [find_run(run_id) for run_id in request.unseen]
    statuses = [POOL.status(run) for run in runs]
    view = request.show.view
    pin = None if view.focus is None else Pin.of(view.split, view.focus)
    with suppress(OSError):  # a read-only run
        for run, status in zip(runs, statuses, strict=True):
            if status.state.active:
                mark_watched(run, pin)
        for run in unseen if any(status.endless for status in statuses) else ():
            mark_attended(run)
    if any(status.unwatched and status.state is State.PAUSED for status in statuses):
        steer(POOL, [run for run in (*runs, *unseen) if run.status().unwatched], Action.RESUME)
    described = zip(runs, overviews(runs, statuses), strict=True)
    pictures = show(request.show) if request.show.shots and stamp != request.after else None
    return News(stamp, [replace(overview, steering=_steering(run)) for run, overview in described], pictures)


def _steering(run: Run) -> Steering:
    forks = takes_a_fork(run, Action.TUNE)
    told = [command.action for command in pending(run)]
    status = run.stored_status()  # after the commands, since the writer reports each before it removes it

    def switch(on: Action, off: Action, stored: bool) -> bool:
        return next((action is on for action in reversed(told) if action in (on, off)), stored)

    return Steering(
        settings=wanted_config(run).live_settings,
        paced=switch(Action.PACE, Action.FULL_SPEED, status.paced) or status.state is State.FINISHED,
        endless=switch(Action.KEEP_TRAINING, Action.FINISH, status.endless),
        forks=forks,
        refusal=refusal(run, Action.FORK if forks else Action.TUNE, on_page=True),
    )


def _latest() -> list[Run]:
    """A sweep's cell is nobody's latest run."""
    recent = [(run, run.state) for run in list_runs()[:RECENT_RUNS]]
    own = [(run, state) for run, state in recent if state is not State.UNREADABLE and not run.about.sweep]
    return [max(own, key=lambda each: (each[1].active, each[0].about.created))[0]] if own else []
