"""Runs Weft and each Babeltrace on the same traces, in turns, and compares their CPU times."""

import dataclasses
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

BABELTRACES = {"1.5": "babeltrace", "2.0": "babeltrace2", "2.1": "babeltrace21"}
ENVIRONMENT = {**os.environ, "TZ": "UTC"}

Command = list[str | Path]


@dataclasses.dataclass(frozen=True)
class Job:
    name: str
    weft: Command
    babeltrace_options: list[str]
    versions: tuple[str, ...] = tuple(BABELTRACES)


@dataclasses.dataclass(frozen=True)
class Row:
    job: str
    weft_seconds: float
    peer_seconds: dict[str, float]  # by version

    def ratio(self) -> float | None:
        return min(self.peer_seconds.values()) / self.weft_seconds if self.peer_seconds else None


def cpu_seconds(command: Command) -> float:
    """User plus system time, with the output thrown away."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=ENVIRONMENT) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command} failed")
    return usage.ru_utime + usage.ru_stime


def peak_megabytes(command: Command) -> float:
    """Through GNU time, because a child of this interpreter starts with the interpreter's own peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        cpu_seconds(["time", "--format=%M", f"--output={report.name}", *command])
        return int(report.read()) * 1024 / 1e6


def output_digest(command: Command) -> str:
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=ENVIRONMENT) as process:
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


def compare(build: Path, trace: Path, tail_begin: str, rounds: int) -> list[Row]:
    """Every program gets the same number of rounds, and its best counts."""
    weft = build / "bin" / "weft"
    tail = ["--begin", tail_begin]
    check_same_text(weft, trace, [])
    check_same_text(weft, trace, tail)
    rows = []
    for job in (
        Job("print", [weft, "print"], []),
        Job("decode every field", [build / "bin" / "bench-decode"], ["-o", "dummy"]),
        Job("print the last 1%", [weft, "print", *tail], tail, ("2.1",)),
    ):
        commands = {"weft": job.weft}
        for version in job.versions:
            if shutil.which(BABELTRACES[version]):
                commands[version] = [BABELTRACES[version], *job.babeltrace_options]
        turns = [{name: cpu_seconds([*command, trace]) for name, command in commands.items()} for _ in range(rounds)]
        best = {name: min(turn[name] for turn in turns) for name in commands}
        rows.append(Row(job.name, best.pop("weft"), best))
    return rows
