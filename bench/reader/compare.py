"""Runs Weft and each Babeltrace on the same traces, in turns, and compares their CPU times."""

import dataclasses
import hashlib
import math
import os
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

BABELTRACES = {"1.5": "babeltrace", "2.0": "babeltrace2", "2.1": "babeltrace21"}
# Babeltrace 2.0 takes minutes over a thousand streams, and only the fastest peer counts.
PATIENCE = 5
ENVIRONMENT = {**os.environ, "TZ": "UTC"}

Command = list[str | Path]


@dataclasses.dataclass(frozen=True)
class Job:
    """Commands of Weft's, by name, that are all compared with one of Babeltrace's."""

    weft: dict[str, Command]
    babeltrace_options: list[str]
    versions: tuple[str, ...] = tuple(BABELTRACES)
    reads_all: bool = True


@dataclasses.dataclass(frozen=True)
class Row:
    job: str
    one_core_seconds: float  # CPU time
    all_cores_seconds: float | None  # wall time; None for a program that has no --jobs
    limit_seconds: float  # to read the same bytes, and to copy the same text
    peer_seconds: dict[str, float]  # by version

    def ratio(self, seconds: float | None) -> float | None:
        return min(self.peer_seconds.values()) / seconds if self.peer_seconds and seconds else None


def cpu_seconds(command: Command, limit: float = math.inf) -> float:
    """User plus system time, with the output thrown away. Infinite if the program was stopped at the limit."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=ENVIRONMENT) as process:
        if limit < math.inf:
            resource.prlimit(process.pid, resource.RLIMIT_CPU, (math.ceil(limit),) * 2)
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) == -signal.SIGKILL and limit < math.inf:
        return math.inf
    if status != 0:
        raise RuntimeError(f"{command} failed")
    return float(usage.ru_utime + usage.ru_stime)


def wall_seconds(command: Command) -> float:
    start = time.perf_counter()
    cpu_seconds(command)
    return time.perf_counter() - start


def peak_megabytes(command: Command) -> float:
    """Through GNU time, because a child of this interpreter starts with the interpreter's own peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        cpu_seconds(["time", "--format=%M", f"--output={report.name}", *command])
        return int(report.read()) * 1024 / 1e6


def limit_seconds(command: Command, trace: Path, reads_all: bool) -> float:
    """What `cat` takes for the trace's files and the command's text. The first run brings them into memory."""
    files = [file for file in trace.rglob("*") if reads_all and file.is_file()]
    with tempfile.NamedTemporaryFile() as text:
        subprocess.run([*command, trace], stdout=text, stderr=subprocess.DEVNULL, env=ENVIRONMENT, check=True)
        return min(cpu_seconds(["cat", *files, text.name]) for _ in range(3))


def output_digest(command: Command) -> str:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=ENVIRONMENT) as process:
        assert process.stdout is not None
        digest = hashlib.sha256()
        while block := process.stdout.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def check_same_text(weft: Path, trace: Path, options: list[str]) -> None:
    """A reader that prints something else is not fast."""
    oracle = BABELTRACES["2.1"]
    if shutil.which(oracle) and output_digest([weft, *options, trace]) != output_digest([oracle, *options, trace]):
        raise RuntimeError(f"weft and Babeltrace 2.1 print {trace} differently")


def export_jobs(weft: Path, scratch: Path) -> dict[str, Command]:
    jobs: dict[str, Command] = {
        "print": [weft, "print"],
        "JSON Lines": [weft, "convert", "--to", "jsonl"],
        "Parquet": [weft, "convert", "--to", "parquet", "--force", "--output", scratch / "tables"],
        "stats": [weft, "stats"],
    }
    if not (weft.parent.parent / "libexec" / "weft" / "weft-parquet").exists():
        del jobs["Parquet"]
    return jobs


def race(job: Job, trace: Path, rounds: int) -> list[Row]:
    """Every program gets the same number of rounds, and its best counts."""
    one_core: dict[str, list[float]] = {name: [] for name in job.weft}
    all_cores: dict[str, list[float]] = {name: [] for name in job.weft}
    peers = {version: math.inf for version in job.versions if shutil.which(BABELTRACES[version])}
    for turn in range(rounds):
        for name, own in job.weft.items():
            has_jobs = Path(own[0]).name == "weft"
            one_core[name].append(cpu_seconds([*own, *(["--jobs", "1"] if has_jobs else []), trace]))
            if has_jobs:
                all_cores[name].append(wall_seconds([*own, trace]))
        for version, best in peers.items():
            if turn == 0 or best < math.inf:
                command: Command = [BABELTRACES[version], *job.babeltrace_options, trace]
                peers[version] = min(best, cpu_seconds(command, PATIENCE * min(peers.values())))
    return [Row(name, min(one_core[name]), min(all_cores[name], default=None), limit_seconds(own, trace, job.reads_all),
                peers) for name, own in job.weft.items()]


def compare(build: Path, trace: Path, tail_begin: str, rounds: int, scratch: Path) -> list[Row]:
    weft = build / "bin" / "weft"
    tail = ["--begin", tail_begin]
    check_same_text(weft, trace, [])
    check_same_text(weft, trace, tail)
    jobs = (
        Job({**export_jobs(weft, scratch), "CSV": [weft, "convert", "--to", "csv", "--force", "-w", scratch / "csv"]},
            []),
        Job({"decode every field": [build / "bin" / "bench-decode"], "check": [weft, "check"]}, ["-o", "dummy"]),
        Job({"print the last 1%": [weft, "print", *tail]}, tail, ("2.1",), reads_all=False),
    )
    return [row for job in jobs for row in race(job, trace, rounds)]


def compare_printing(build: Path, trace: Path, rounds: int,
                     versions: tuple[str, ...] = tuple(BABELTRACES)) -> list[Row]:
    weft = build / "bin" / "weft"
    if "2.1" in versions:
        check_same_text(weft, trace, [])
    return race(Job({"print": [weft, "print"]}, [], versions), trace, rounds)


def compare_on_real_trace(build: Path, trace: Path, rounds: int) -> list[Row]:
    """Against those Babeltraces that get to its end."""

    def reads(program: str) -> bool:
        return subprocess.run([program, "-o", "dummy", trace], capture_output=True, check=False).returncode == 0

    versions = tuple(version for version, program in BABELTRACES.items() if shutil.which(program) and reads(program))
    checking = Job({"check": [build / "bin" / "weft", "check"]}, ["-o", "dummy"], versions)
    return compare_printing(build, trace, rounds, versions) + race(checking, trace, rounds)
