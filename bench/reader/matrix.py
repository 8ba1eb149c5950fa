"""Every job on traces of shapes that nothing is tuned for, at a usual size and at ten times that."""

import dataclasses
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import workloads
from mpi import overhead
from viewer import explore

from .compare import Command, cpu_seconds

FIELD_SETS = workloads.Shape([("event", 1, f"a:u32 b{n}:u64 c{n % 50}:str") for n in range(3000)], 8, 64 << 10)
WRITE_NAMES = """if True:
    import sys, weft
    stream = weft.Writer(sys.argv[1]).stream(0)
    for number in range(int(sys.argv[2]) // 2):
        with stream.region(f"region {number}"):
            pass"""
# Each row of the table with 3,000 sets of fields would have that many commas.
LEFT_OUT = {("field sets", "CSV")}


@dataclasses.dataclass(frozen=True)
class Seconds:
    cpu: float
    wall: float


@dataclasses.dataclass(frozen=True)
class Cell:
    shape: str
    job: str
    ns: float  # CPU time for an event of the large trace, on one core
    growth: float  # that, against the same of the small trace
    speedup: float  # wall time on one core, against that on all
    peak_megabytes: float


def shapes(build: Path) -> dict[str, Callable[[Path, int], object]]:
    """Each writes a trace of about that many events."""

    def generated(shape: workloads.Shape) -> Callable[[Path, int], object]:
        return lambda trace, events: workloads.write_trace(trace, events, shape)

    def recorded(trace: Path, events: int) -> None:
        bench = overhead.Bench(build, trace.parent, 1)
        launcher, abi = overhead.MPIS["Open MPI"]
        bench.run([launcher, "-n", "1", bench.calls_program(abi), str(max(16, events // 25))], traced=True)
        bench.trace.rename(trace)

    return {
        "recorded": recorded,
        "job": lambda trace, events: shutil.copytree(explore.job_trace(build, events), trace),
        "kernel": generated(workloads.SHAPES["kernel"]),
        "classes": generated(workloads.MANY_CLASSES),
        "field sets": generated(FIELD_SETS),
        "names": lambda trace, events: subprocess.run(
            ["/usr/bin/python3", "-c", WRITE_NAMES, trace, str(events)], check=True,
            env={**os.environ, "PYTHONPATH": str(build / "python")}),
        "streams": lambda trace, events: workloads.write_trace(
            trace, events, dataclasses.replace(workloads.MANY_STREAMS, streams=events // 10)),
    }


def jobs(build: Path, output: Path) -> dict[str, Command]:
    weft = build / "bin" / "weft"
    formats = {"CSV": "csv", "Parquet": "parquet", "Perfetto": "perfetto", "CTF copy": "ctf"}
    if not (build / "libexec" / "weft" / "weft-parquet").exists():
        del formats["Parquet"]
    return {
        "print": [weft, "print"],
        "check": [weft, "check"],
        "stats": [weft, "stats"],
        "stats as JSON": [weft, "stats", "--json"],
        "picture": [weft, "view", "--output", output / "picture.svg"],
        **{job: [weft, "convert", "--to", name, "--output", output / name] for job, name in formats.items()},
    }


def count_events(build: Path, trace: Path) -> int:
    text = subprocess.run([build / "bin" / "weft", "-c", "sink.utils.counter", trace], capture_output=True, text=True,
                          check=True).stdout
    return next(int(line.split()[0]) for line in text.splitlines() if "Event messages" in line)


def measure_shape(build: Path, shape: str, traces: list[Path], output: Path) -> list[Cell]:
    def times_of(command: Command) -> Seconds:
        output.mkdir()
        start = time.perf_counter()
        seconds = Seconds(cpu_seconds(command), time.perf_counter() - start)
        shutil.rmtree(output)
        return seconds

    counts = [count_events(build, trace) for trace in traces]
    cells = []
    for job, command in jobs(build, output).items():
        if (shape, job) in LEFT_OUT:
            continue
        small = times_of([*command, "--jobs", "1", traces[0]]).cpu / counts[0]
        with tempfile.NamedTemporaryFile("r") as report:
            timed: Command = ["time", "--format=%M", f"--output={report.name}"]
            one_core = times_of([*timed, *command, "--jobs", "1", traces[1]])
            peak_megabytes = int(report.read()) * 1024 / 1e6
        large, all_cores = one_core.cpu / counts[1], times_of([*command, traces[1]])
        cells.append(Cell(shape, job, large * 1e9, large / small, one_core.wall / all_cores.wall, peak_megabytes))
    return cells


def measure(build: Path, events: int, scratch: Path) -> list[Cell]:
    """`events` is the larger size."""
    cells = []
    for shape, write in shapes(build).items():
        traces = [scratch / "small", scratch / "large"]
        for trace, count in zip(traces, (events // 10, events)):
            write(trace, count)
        cells += measure_shape(build, shape, traces, scratch / "output")
        for trace in traces:
            shutil.rmtree(trace)
    return cells
