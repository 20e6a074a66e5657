"""Time every feature, with its baseline: `python -m benchmarks [NAME ...]`. Use a quiet machine."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import torch

# Each one's module is imported only when it is needed, so that a GPU server needs no browser.
BENCHMARKS = {
    name: module
    for module, names in {
        "training": ("epoch", "race", "step_profile", "library", "triplet_memory", "own_loop"),
        "gpu": ("gpu_epoch", "gpu_race", "gpu_profile", "gpu_worker"),
        "commands": ("quick_commands", "training_commands", "sweep_estimates", "exports", "folders"),
        "live": ("live", "dragging", "being_watched"),
        "pages": ("cold_train", "first_umap", "actions", "lessons", "many_runs"),
        "questions": ("probe", "unknown_images", "being_asked", "large_measures"),
        "photos": ("extraction", "photos", "finetuning", "many_photos"),
        "outside": ("recorder", "importing", "figures"),
        "site": ("site",),
        "pictures": ("against_plotly",),
    }.items()
    for name in names
}

for name in sys.argv[1:] or BENCHMARKS:
    if name not in BENCHMARKS:
        sys.exit(f"A benchmark is one of {', '.join(BENCHMARKS)}; not {name!r}.")
    if BENCHMARKS[name] == "gpu" and not torch.cuda.is_available():
        print(f"{name} is skipped: no CUDA GPU")
        continue
    if BENCHMARKS[name] == "photos" and "GOVIZ_PHOTOS" not in os.environ:
        print(f"{name} is skipped: GOVIZ_PHOTOS names no folder")
        continue
    with tempfile.TemporaryDirectory() as home:
        os.environ["GOVIZ_HOME"] = home
        getattr(import_module(f"benchmarks.{BENCHMARKS[name]}"), name)(Path(home))
