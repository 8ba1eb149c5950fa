"""Runs MPI programs with and without `weft record`, in turns, and prints what tracing adds."""

import json
import os
import re
import shutil
import statistics
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
MPIS = {"Open MPI": ("mpirun.openmpi", "openmpi-40"), "MPICH": ("mpirun.mpich", "mpich-12")}
ENVIRONMENT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
               "OMPI_MCA_rmaps_base_oversubscribe": "1"}
CALLS_OF_EACH_KIND = 100_000
Command = list[str | Path]


class Bench:
    def __init__(self, build: Path, scratch: Path, rounds: int) -> None:
        self.build, self.scratch, self.rounds = build.resolve(), scratch, rounds
        self.weft, self.trace = self.build / "bin" / "weft", scratch / "trace"

    def run(self, command: Command, traced: bool = False) -> tuple[float, str]:
        """The seconds that the whole command takes, and what it prints."""
        if traced:
            shutil.rmtree(self.trace, ignore_errors=True)
            command = [self.weft, "record", "--output", self.trace, "--", *command]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=self.scratch, env={**os.environ, **ENVIRONMENT}, capture_output=True,
                              text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{command[0]} failed:\n{done.stderr}")
        return time.perf_counter() - start, done.stdout

    def pairs(self, command: Command) -> list[tuple[tuple[float, str], tuple[float, str]]]:
        """An untraced and a traced run for each round. They take turns to go first."""
        results = []
        for turn in range(self.rounds):
            runs = {traced: self.run(command, traced) for traced in (turn % 2 == 0, turn % 2 != 0)}
            results.append((runs[False], runs[True]))
        return results

    def calls_program(self, abi: str) -> Path:
        return self.build / "bench" / "mpi" / f"bench-calls-{abi}"

    def checked_stats(self) -> tuple[int, int]:
        """The calls and the untimed polls of the last trace. A tracer that loses messages is not fast."""
        stats = json.loads(self.run([self.weft, "stats", "--json", self.trace])[1])
        (job,) = stats["mpi"]
        if job["messages"] == 0 or job["matched"] != job["messages"] or job["unmatched"]:
            raise RuntimeError("the trace has unmatched messages")
        return sum(span["calls"] for span in stats["spans"]), sum(rank["unrecorded_polls"] for rank in job["ranks"])


def print_table(title: str, *rows: list[str]) -> None:
    print(f"\n{title}\n")
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print("| " + " | ".join(row) + " |", flush=True)


def measure_calls(bench: Bench) -> None:
    def costs(command: Command, traced: bool = False) -> dict[str, float]:
        lines = (line.split("\t") for line in bench.run(command, traced)[1].splitlines() if line.startswith("MPI_"))
        return {name: float(ns) for name, ns in lines}

    def size(folder: Path) -> int:
        return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())

    heading, rows, sizes = ["Call"], dict[str, list[str]](), ["Bytes for a call"]
    for mpi, (launcher, abi) in MPIS.items():
        if not bench.calls_program(abi).exists():
            continue
        start: Command = [launcher, "-n", "1"]
        program: Command = [bench.calls_program(abi), str(CALLS_OF_EACH_KIND)]
        otf2 = bench.scratch / "otf2"
        rounds = []
        for _ in range(bench.rounds):
            shutil.rmtree(otf2, ignore_errors=True)
            otf2.mkdir()
            rounds.append((costs(start + program), costs(start + program, True),
                           costs([*start, "eztrace", "-t", abi.split("-")[0], "-o", otf2, *program])))
        calls, polls = bench.checked_stats()
        heading += [f"{mpi}, untraced", "Weft adds", "EZTrace adds", "Ratio"]
        for call in rounds[0][0]:
            plain, own, peer = (min(costs_of[tracer][call] for costs_of in rounds) for tracer in range(3))
            rows.setdefault(call, [call]).extend(
                [f"{plain:.0f}", f"{own - plain:.0f}", f"{peer - plain:.0f}", f"{(own - plain) / (peer - plain):.2f}"])
        # Weft's polls in a row share one event, which would flatter it: all its bytes count against the other calls.
        own_bytes, peer_bytes = size(bench.trace) / calls, size(otf2) / (calls + polls)
        sizes += ["", f"{own_bytes:.1f}", f"{peer_bytes:.1f}", f"{own_bytes / peer_bytes:.2f}"]
    print_table(f"One call: ns, best of {bench.rounds}", heading, *rows.values(), sizes)


def measure_program(bench: Bench, name: str, command: Command) -> None:
    if shutil.which(command[0]) is None:
        return print(f"\n{name} is not installed.")
    rounds = [(plain[0], traced[0]) for plain, traced in bench.pairs(["mpirun.openmpi", "-n", "2", *command])]
    calls, polls = bench.checked_stats()
    low, middle, high = statistics.quantiles([traced / plain for plain, traced in rounds], method="inclusive")
    print_table(f"The whole command, on two ranks: {bench.rounds} rounds",
                ["Program", "Calls", "Untimed polls", "Untraced, s", "Traced against untraced", "Quartiles"],
                [name, f"{calls:,}", f"{polls:,}", f"{statistics.median(plain for plain, _ in rounds):.2f}",
                 f"{middle:.3f}", f"{low:.3f} to {high:.3f}"])


def measure_hpcc(bench: Bench) -> None:
    small = (HERE.parent.parent / "tests" / "mpi" / "programs" / "hpccinf.txt").read_text()
    (bench.scratch / "hpccinf.txt").write_text(small.replace("\n200\n", "\n2000\n"))
    measure_program(bench, "HPC Challenge", ["hpcc"])


def measure_start(bench: Bench) -> None:
    launcher, abi = MPIS["Open MPI"]
    program: Command = [bench.calls_program(abi), "16"]
    rounds = bench.pairs([launcher, "-n", "2", *program])
    added = statistics.median(traced[0] - plain[0] for plain, traced in rounds)
    stream_bytes = max(file.stat().st_size for file in bench.trace.glob("stream-*"))

    # Rank 0 measures the hosts one after the other, so the times of their measurements show how long one takes.
    hosts, other_host = 8, bench.build / "tests" / "mpi" / "stub" / "libmpi_other_host.so"
    as_hosts: Command = ["sh", "-c", 'LD_PRELOAD=$LD_PRELOAD:$0 exec "$@"', other_host]
    gaps, errors, sizes = [], [], []
    for _ in range(bench.rounds):
        bench.run([launcher, "-n", str(hosts), *as_hosts, *program], traced=True)
        metadata = (bench.trace / "metadata").read_text()
        found = re.findall(r'_start = "ranks=\S+ at=(\d+) add=(-?\d+) error=(\d+)', metadata)
        times = [int(at) + int(add) for at, add, _ in found]
        gaps.append((max(times) - min(times)) / (len(times) - 1))
        errors += [int(error) for _, _, error in found]
        sizes.append(sum(len(line) for line in metadata.splitlines(True) if "weft_clock_" in line) / len(found))
    print_table(f"Starting and ending: medians of {bench.rounds}", ["What", "Cost"],
                ["Added to a job of two ranks that does next to nothing", f"{added * 1e3:.0f} ms"],
                ["The file of such a rank", f"{stream_bytes:,} bytes"],
                ["Measuring one host's clock, over shared memory", f"{statistics.median(gaps) / 1e6:.1f} ms"],
                ["The error of that measurement, at most", f"{statistics.median(errors):,.0f} ns"],
                ["Metadata for one host", f"{statistics.median(sizes):.0f} bytes"])


def measure(build: Path, scratch: Path, rounds: int) -> None:
    """Needs the target bench_mpi built in `build`."""
    for part in (measure_calls, measure_hpcc, measure_start):
        part(Bench(build, scratch, rounds))
