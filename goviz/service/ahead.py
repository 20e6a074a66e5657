"""What Numba compiles once after installing, done before anyone waits for it. Later starts find it on disk."""

import os
import sys
import time
from importlib import import_module

import numpy as np
import psutil

from goviz.geometry.projections import umap_of
from goviz.geometry.side_process import SideProcess

UMAP_AFTER_SECONDS = 20  # once the first page and the worker have started

AHEAD = SideProcess(idle_seconds=1, environment={"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"})


def compile_ahead() -> None:
    import_module("goviz.kernels.backward")  # while the worker compiles the forward half
    if sys.platform == "linux":  # at its lowest niceness, it would still hold up a training thread
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    else:
        psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
    time.sleep(UMAP_AFTER_SECONDS)
    features = np.random.default_rng(0).standard_normal((100, 8), np.float32)
    first = umap_of(features, np.arange(0), np.zeros((0, 2)))
    umap_of(features, np.arange(len(features)), first)
