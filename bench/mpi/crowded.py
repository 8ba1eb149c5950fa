"""Compares predicted savings with real ones, for jobs that have more ranks than the machine has cores."""

import itertools
import json
import os
import statistics
from dataclasses import dataclass
from pathlib import Path

from mpi.overhead import MPIS, Bench, print_table

PATTERNS = ("halo", "ring", "reduce", "pipeline")
SLOW_RANK, SLOW_FACTOR = 2, 5
ITERATIONS_OF_RANK = 60_000_000
# The MPI, the ranks for each core, and the iterations in a step. MPICH spins as it waits, so that each of its messages
# can take a time slice, and a job of small steps would take minutes.
SETTINGS = (("Open MPI", 2, (30_000, 300_000, 3_000_000)), ("Open MPI", 4, (30_000, 300_000, 3_000_000)),
            ("MPICH", 2, (3_000_000,)))


@dataclass
class Run:
    ns: int
    blamed_ranks: list[int]
    saving_ns: int


def record(bench: Bench, mpi: str, ranks: int, arguments: list[object]) -> Run:
    launcher, abi = MPIS[mpi]
    program = bench.build / "bench" / "mpi" / f"bench-uneven-{abi}"
    bench.run([launcher, "-n", str(ranks), program, *map(str, arguments)], traced=True)
    (job,) = json.loads(bench.run([bench.weft, "stats", "--json", bench.trace])[1])["mpi"]
    if not job["causes"]:
        return Run(job["run_ns"], [], 0)
    return Run(job["run_ns"], job["causes"][0]["ranks"], job["causes"][0]["saving_ns"])


def measure(build: Path, scratch: Path, scale: float, rounds: int) -> None:
    """Needs the target bench_mpi built in `build`. A short run, of a `scale` under 1, has one job for each row."""
    bench, rows = Bench(build, scratch, rounds), []
    for mpi, ranks_of_core, step_sizes in SETTINGS:
        ranks = max(ranks_of_core * len(os.sched_getaffinity(0)), SLOW_RANK + 1)
        jobs = list(itertools.product(PATTERNS, step_sizes))
        errors, spreads, right, false = [], [], 0, 0
        for pattern, step_size in jobs if scale >= 1 else jobs[:1]:
            steps = max(int(ITERATIONS_OF_RANK * min(scale, 1)) // step_size, 3)
            slow, mended = zip(*([record(bench, mpi, ranks, [pattern, steps, step_size, factor])
                                  for factor in (SLOW_FACTOR, 1)] for _ in range(rounds)))
            mended_ns = statistics.median(run.ns for run in mended)
            errors += [abs(run.ns - run.saving_ns - mended_ns) / run.ns for run in slow]
            spreads.append((max(run.ns for run in mended) - min(run.ns for run in mended)) / slow[0].ns)
            right += sum(run.blamed_ranks == [SLOW_RANK] for run in slow)
            false += sum(run.blamed_ranks != [] for run in mended)
        rows.append([mpi, str(ranks), f"{right} of {len(errors)}", f"{statistics.median(errors):.1%}",
                     f"{max(errors):.1%}", f"{statistics.median(spreads):.1%}", f"{false} of {len(errors)}"])
    print_table(f"Savings with more ranks than cores: shares of the slow run, {rounds} rounds",
                ["MPI", "Ranks", "First cause right", "Median error", "Largest", "Range of the mended runs",
                 "Mended runs with a cause"], *rows)
