"""The recorded runs that ship with the app."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from goviz import GovizError
from goviz.config import Change, Config, parse_config
from goviz.paths import RECORDED
from goviz.runs import Run
from goviz.runs.store import experiment_key, list_runs, reusable_runs

Settings = dict[str, Any]

SEEDS = (0, 1, 2, 3, 4)
PAPER_LOSSES = ("softmax", "center", "ring", "lgm", "gcpl", "sl", "go")
OTHER_LOSSES = ("arcface", "contrastive", "cosface", "gce", "lsoftmax", "triplet")
SHOWCASE = ("softmax", "center", "arcface", "go")
ALPHAS = (10, 20, 30, 40)
LAMBDAS = (0, 0.01, 0.1, 1)
TABLE_2: list[Settings] = [{"alpha": alpha, "lam": lam} for lam in (0.1, 0.01) for alpha in ALPHAS]
IN_FULL: list[Settings] = [{"loss": loss, "recipe": "paper"} for loss in ("softmax", "go")]
GUARDED: Settings = {"recipe": "paper", "epochs": 2}
UNGUARDED = GUARDED | {"grad_cap": 0, "grad_clip": 0}
MISLABELLED: list[Settings] = [
    {"loss": loss, "label_noise": 0.4, "feature_dim": dimensions}
    for dimensions in (2, 16)
    for loss in ("softmax", "go", "sl")
]

# To stay small, only these runs keep their whole timeline,
ANIMATED: list[Settings] = [
    *({"loss": loss} for loss in (*SHOWCASE, "triplet")),
    *({"lam": lam} for lam in LAMBDAS),
    GUARDED,
    *(UNGUARDED | {"seed": seed} for seed in SEEDS[:3]),
]
# these keep their last frame,
STILL: list[Settings] = [
    *({"loss": loss, "seed": seed} for loss in PAPER_LOSSES for seed in SEEDS[:3]),
    *({"loss": loss} for loss in OTHER_LOSSES),
    *({"alpha": alpha, "lam": lam} for alpha in ALPHAS for lam in LAMBDAS),
    *IN_FULL,
    *MISLABELLED,
]
# and these are trained on every seed, for their measures.
REPEATED: list[Settings] = [
    *({"loss": loss} for loss in (*PAPER_LOSSES, *OTHER_LOSSES)),
    *({"lam": lam} for lam in LAMBDAS),
    *TABLE_2,
    *IN_FULL,
    GUARDED,
    UNGUARDED,
    *MISLABELLED,
]

MEASURES_FILE = RECORDED / "measures.json"  # by the first seed's id and by measure, a value for each seed
PASSAGES_FILE = RECORDED / "passages.json"
MODELS = RECORDED / "onnx"  # of SHOWCASE, so that a site needs no exporter


def recorded_id(config: Config) -> str:
    """Such as go-seed1, or softmax-paper."""
    overrides = config.overrides()
    overrides.pop("loss", None)
    words = (value if isinstance(value, str) else f"{name}{value:g}" for name, value in overrides.items())
    return "-".join([config.loss, *words])


def showcase(loss: str) -> Run:
    """The recorded run of this loss or, for one without, of GO."""
    return recorded(loss if loss in {run.id for run in list_runs(RECORDED)} else "go")


def recorded(loss: str = "go", **given: Any) -> Run:
    run = Run(RECORDED / recorded_id(parse_config({"loss": loss, **given})))
    if not run.path.is_dir():
        raise GovizError(f"The recorded run {run.path} is missing. Install goviz again.")
    return run


def varied(run: Run, cases: Iterable[Settings]) -> list[Run | None]:
    """For each case, the recorded or stored run that differs from this one in those settings alone."""
    stored = cache(reusable_runs)  # it reads every run in the home

    def find(values: Settings) -> Run | None:
        wanted = run.first_config.after(Change(0, name, value) for name, value in values.items())
        if run.recorded and (path := RECORDED / recorded_id(wanted)).is_dir():
            return Run(path)
        return stored().get(experiment_key(wanted, run.stored_status().images))

    return list(map(find, cases))
