"""Timings, accuracies and fault drills. docs/performance.md and docs/results.md hold their figures."""

import json
import os
import statistics
import subprocess
import sys
import time

ROUNDS = 3  # of a baseline and its rival in turn, since a shared machine's speed drifts


def report(what, value, unit=""):
    print(f"{what:68} {value:10.3g} {unit}", flush=True)
    return value


def report_rounds(what, values, unit=""):
    report(f"{what} ({min(values):.3g} to {max(values):.3g})", statistics.median(values), unit)


def goviz(home, *words):
    """Runs the command as a user would. Gives its seconds, and its output as JSON where it is that."""
    began = time.perf_counter()
    command, environment = [sys.executable, "-m", "goviz", *map(str, words)], os.environ | {"GOVIZ_HOME": str(home)}
    out = subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - began, json.loads(out) if "--json" in words else out


def measured(home, what, *words):
    # A child's peak counts its parent's memory at the fork, so a small process stands between.
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command, began = [sys.executable, "-c", script, sys.executable, "-m", "goviz", *words], time.perf_counter()
    kilobytes = int(subprocess.check_output(command, env=os.environ | {"GOVIZ_HOME": str(home)}))
    report(f"{what} ({kilobytes / 1e6:.2f} GB)", time.perf_counter() - began, "s")
