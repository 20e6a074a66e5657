"""The recorded runs that ship with the app."""

from typing import Any

from goviz import GovizError
from goviz.config import Config, parse_config
from goviz.paths import RECORDED
from goviz.runs import Run
from goviz.runs.store import list_runs

SEEDS = (0, 1, 2)
PAPER_LOSSES = ("softmax", "center", "ring", "lgm", "gcpl", "sl", "go")
SHOWCASE = ("softmax", "center", "arcface", "go")
LAMBDAS = (0, 0.01, 0.1, 1)
GRID: tuple[dict[str, Any], ...] = tuple(
    {"alpha": alpha, "lam": lam} for lam in (0.1, 0.01) for alpha in (10, 20, 30, 40)
)
GUARDED: dict[str, Any] = {"recipe": "paper", "epochs": 2}
UNGUARDED = GUARDED | {"grad_cap": 0, "grad_clip": 0}

# To stay small, only these keep their whole timeline. The rest keep their last frame.
ANIMATED: list[dict[str, Any]] = [
    *({"loss": loss} for loss in SHOWCASE),
    *({"lam": lam} for lam in LAMBDAS),
    GUARDED,
    *(UNGUARDED | {"seed": seed} for seed in SEEDS),
]
STILL: list[dict[str, Any]] = [
    *({"loss": loss, "seed": seed} for loss in PAPER_LOSSES for seed in SEEDS),
    *({"loss": loss} for loss in ("contrastive", "cosface", "gce", "lsoftmax", "triplet")),
    *GRID,
    *({"loss": loss, "recipe": "paper"} for loss in ("softmax", "go")),
]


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
