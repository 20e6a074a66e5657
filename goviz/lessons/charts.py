"""The lessons' own charts."""

from collections.abc import Sequence
from html import escape

import numpy as np

from goviz import GovizError
from goviz.config import Config
from goviz.config.choices import choose
from goviz.config.hyperparameters import AUTO
from goviz.config.schema import HYPERPARAMETERS
from goviz.figures.charts import axis, figure
from goviz.figures.palette import RADIAL, SERIES, TANGENTIAL
from goviz.geometry.decomposition import radii
from goviz.lessons.evidence import LESSON_MEASURES, over_seeds
from goviz.protocol.calls import Figure
from goviz.runs import Run


def against_a_setting(runs: Sequence[Run], measure: str, setting: str) -> Figure:
    """Means over the seeds, with their standard deviations."""
    described = runs[0].first_config.card.hyperparameters | HYPERPARAMETERS
    setting = choose("against", setting, described)
    if any(setting not in run.first_config.values() for run in runs):
        raise GovizError(f"Not all of these runs have {setting}.")
    values = [over_seeds(run, measure) for run in runs]
    trace = {
        "x": [run.first_config.shown(setting) for run in runs],
        "y": [float(each.mean()) for each in values],
        "error_y": {"array": [float(each.std(ddof=1)) if len(each) > 1 else 0 for each in values]},
        "mode": "lines+markers",
        "line": {"color": SERIES[0], "width": 3},
    }
    label, number_format = LESSON_MEASURES[measure]
    y = {"nticks": 4, "tickformat": ".1%" if number_format.endswith("%") else ""}
    return figure(label, [trace], axis(escape(described[setting].label), type="category", tickangle=0), y)


def gradient_against_radius(run: Run) -> Figure:
    """The tangential pull on each training image before the first step."""
    if run.first_config.loss != "go" or run.first_config["alpha"] == AUTO or 0 not in run.frame_steps():
        raise GovizError(f"This chart needs the first frame of a GO run with a fixed α, which {run.id} has not.")
    frame = run.frame(0)
    lengths = radii(frame.train.features)
    pulls = np.abs(frame.train.forces[frame.terms.index("tangential"), :, 1].astype(float))
    ends = [float(lengths.min()) / 1.5, 3]
    cap, alpha = Config.with_defaults(recipe="paper").grad_cap, run.first_config["alpha"]
    traces = [
        {
            "name": "images",
            "x": lengths.tolist(),
            "y": pulls.tolist(),
            "mode": "markers",
            "marker": {"color": TANGENTIAL, "size": 5},
        },
        {"name": "α/‖x‖", "x": ends, "y": [alpha / end for end in ends], "mode": "lines", "line": {"color": SERIES[0]}},
        {"name": "the cap", "x": ends, "y": [cap, cap], "mode": "lines", "line": {"color": RADIAL, "dash": "dash"}},
    ]
    logarithmic = {"type": "log", "dtick": 1}
    legend = {"y": 1, "yanchor": "top", "orientation": "v"}
    return figure("Tangential gradient at step 0", traces, axis("‖x‖", **logarithmic), logarithmic, legend=legend)
