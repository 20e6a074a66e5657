"""The lessons' own charts."""

import numpy as np

from goviz.config import Config
from goviz.figures.charts import axis, figure
from goviz.figures.palette import RADIAL, SERIES, TANGENTIAL
from goviz.geometry.decomposition import radii
from goviz.lessons.catalog import LAMBDAS, recorded
from goviz.protocol.calls import Figure
from goviz.runs import Run


def against_lambda(title: str, measure: str, chosen: float) -> Figure:
    trace = {
        "x": [f"{lam:g}" for lam in LAMBDAS],
        "y": [recorded(lam=lam).metrics()["epochs"][-1][measure] for lam in LAMBDAS],
        "mode": "lines+markers",
        "line": {"color": RADIAL if measure == "radial_spread" else TANGENTIAL, "width": 3},
        "marker": {"size": [18 if lam == chosen else 8 for lam in LAMBDAS], "opacity": 1},
    }
    y = {"rangemode": "tozero", "nticks": 4}
    return figure(title, [trace], axis("λ", type="category", tickangle=0), y)


def gradient_against_radius(run: Run) -> Figure:
    """The tangential pull on each training image before the first step."""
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
