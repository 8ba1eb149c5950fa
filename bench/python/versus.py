"""Weft's Python package against Babeltrace's."""

import subprocess
from pathlib import Path

from reader.compare import Command

JOBS = {"loop": "a loop that reads one field", "frame": "a data frame of one name"}
# Each trace's most frequent event, and a field of it. Babeltrace 2.0 would take an hour over `ranks`.
SUBJECTS = {"kernel": ("sched_switch", "next_tid"), "flat": ("sample", "sensor")}


def command(build: Path, binding: str, job: str, trace: Path) -> Command:
    return ["env", f"PYTHONPATH={build / 'python'}", "weft-python", Path(__file__).with_name("jobs.py"),
            binding, job, trace, *SUBJECTS[trace.name]]


def cpu_seconds(build: Path, job: str, trace: Path, rounds: int) -> tuple[float, float]:
    """Weft's best, and Babeltrace's. Starting Python and importing are left out."""
    best, results = {}, set()
    for binding in ("weft", "bt2"):
        runs = [subprocess.check_output(command(build, binding, job, trace)).split() for _ in range(rounds)]
        best[binding] = min(float(seconds) for seconds, _ in runs)
        results |= {result for _, result in runs}
    if len(results) != 1:
        raise RuntimeError(f"the bindings disagree on {trace}: {results}")
    return best["weft"], best["bt2"]
