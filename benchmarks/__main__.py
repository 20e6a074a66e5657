"""Time every feature, with its baseline: `python -m benchmarks [NAME ...]`. Use a quiet machine."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks import commands, pages, pictures, training

BENCHMARKS = {
    each.__name__: each
    for each in (
        training.epoch,
        training.race,
        training.step_profile,
        training.library,
        training.own_loop,
        commands.quick_commands,
        commands.training_commands,
        commands.exports,
        commands.folders,
        pages.live,
        pages.cold_train,
        pages.being_watched,
        pages.actions,
        pages.lessons,
        pages.many_runs,
        pictures.against_plotly,
    )
}

for name in sys.argv[1:] or BENCHMARKS:
    if name not in BENCHMARKS:
        sys.exit(f"A benchmark is one of {', '.join(BENCHMARKS)}; not {name!r}.")
    with tempfile.TemporaryDirectory() as home:
        os.environ["GOVIZ_HOME"] = home
        BENCHMARKS[name](Path(home))
