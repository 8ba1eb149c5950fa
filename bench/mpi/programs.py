"""Real programs for half a minute each: what recording adds, and whether its samples agree with perf's."""

import bisect
import collections
import contextlib
import json
import os
import re
import select
import shutil
import signal
import statistics
import subprocess
import time
from functools import cache
from pathlib import Path

from mpi.overhead import ENVIRONMENT, HERE, Bench, Command, print_table

LAUNCH: Command = ["mpirun.openmpi", "-n", "2"]
INSIDE_MPI = "(inside MPI)"
WATER = """integrator = md
dt = 0.001
coulombtype = PME
rcoulomb = 0.9
rvdw = 0.9
tcoupl = v-rescale
tc-grps = System
tau-t = 0.1
ref-t = 300
"""


def lammps(_: Bench, scale: float) -> Command:
    return ["lmp", "-in", HERE / "melt.lammps", "-log", "none", "-var", "steps", str(round(4300 * scale))]


def gromacs(bench: Bench, scale: float) -> Command:
    (bench.scratch / "water.mdp").write_text(WATER)
    (bench.scratch / "water.top").write_text(
        '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[ system ]\nwater\n[ molecules ]\n')
    bench.run(["gmx", "solvate", "-box", "4", "-o", "water.gro", "-p", "water.top"])
    bench.run(["gmx", "grompp", "-f", "water.mdp", "-c", "water.gro", "-p", "water.top", "-o", "water.tpr"])
    # Its load balancer would take the pauses between turns for imbalance, and then slow either run down by chance.
    command = "gmx_mpi -nobackup mdrun -s water.tpr -ntomp 1 -notunepme -dlb no -nsteps"
    return [*command.split(), str(round(10500 * scale))]


@cache
def function_starts(library: str) -> list[int]:
    frames = subprocess.run(["readelf", "--debug-dump=frames,no-follow-links", library], capture_output=True, text=True,
                            check=False).stdout
    return sorted(int(start, 16) for start in re.findall(r" pc=([0-9a-f]+)[.][.]", frames))


def shares_by_perf(bench: Bench, program: str) -> dict[str, float]:
    """perf gives an address where a function has no symbol, and Weft the start of that function."""
    report = bench.run(["perf", "report", "--input", "perf.data", "--stdio", "--verbose", "--comms", program,
                        "--percentage", "relative", "--sort", "dso,sym", "--show-total-period"])[1]
    periods = collections.Counter[str]()
    for period, library, name in re.findall(r"^ +[\d.]+% +(\d+) +(\S+) .*?\[.\] (.*?) *$", report, re.M):
        if re.search("libmpi[.]|libopen-|/openmpi/|libpmix|/pmpi-", library):
            name = INSIDE_MPI
        elif name.startswith("0x") and (starts := function_starts(library)):
            name = f"{file_of(library)}+{starts[bisect.bisect(starts, int(name, 16)) - 1]:#x}"
        periods[name if name == INSIDE_MPI else name.split("(")[0].removeprefix("void ")] += int(period)
    return {name: period / periods.total() for name, period in periods.items()}


def file_of(library: str) -> str:
    """The same for a library's file and for the link by which it is loaded."""
    return Path(library).name.split(".so")[0]


def shares_by_weft(bench: Bench) -> dict[str, float]:
    samples = json.loads(bench.run([bench.weft, "stats", "--json", bench.trace])[1])["samples"]
    shares = {re.sub(r"[.]so[.\d]*[+]", "+", function["name"]): function["self_ns"] / samples["cpu_ns"]
              for function in samples["functions"]}
    return shares | {INSIDE_MPI: samples["in_calls_ns"] / samples["cpu_ns"]}


def compare_with_perf(bench: Bench, name: str, command: Command) -> list[list[str]]:
    """Both sample the same run."""
    try:
        bench.run(["perf", "record", "--no-buildid-cache", "--freq", "997", "--output", "perf.data",
                   "--", *LAUNCH, *command], traced=True)
    except RuntimeError:
        return [[name, "perf cannot record here", "", ""]]
    theirs, ours = shares_by_perf(bench, str(command[0])), shares_by_weft(bench)
    largest = sorted(theirs, key=lambda function: -theirs[function])[:5]
    return [[name, f"`{function}`", f"{theirs[function]:.1%}", f"{ours.get(function, 0):.1%}"] for function in largest]


def seconds_in_turns(bench: Bench, commands: list[Command]) -> list[float]:
    """A machine's speed drifts by more than recording costs. So the commands take turns, a tenth of a second each."""
    def signal_all(job: subprocess.Popen[bytes], number: int) -> None:
        for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
            with contextlib.suppress(ProcessLookupError):
                if os.getsid(pid) == job.pid:
                    os.kill(pid, number)

    jobs, seconds = dict[int, subprocess.Popen[bytes]](), [0.0] * len(commands)
    ends = dict[int, int]()  # Popen.wait() with a timeout looks only every 50 ms
    while len(jobs) < len(commands) or any(job.returncode is None for job in jobs.values()):
        for index, command in enumerate(commands):
            if index not in jobs:
                jobs[index] = subprocess.Popen(command, cwd=bench.scratch, env=os.environ | ENVIRONMENT,
                                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                                               start_new_session=True)
                ends[index] = os.pidfd_open(jobs[index].pid)
            if jobs[index].returncode is not None:
                continue
            signal_all(jobs[index], signal.SIGCONT)
            start = time.perf_counter()
            if select.select([ends[index]], [], [], 0.1)[0] and jobs[index].wait() != 0:
                raise RuntimeError(f"{command} failed")
            seconds[index] += time.perf_counter() - start
            signal_all(jobs[index], signal.SIGSTOP)
    for descriptor in ends.values():
        os.close(descriptor)
    return seconds


def time_both(bench: Bench, command: Command) -> list[float]:
    """Untraced, and traced."""
    shutil.rmtree(bench.trace, ignore_errors=True)
    return seconds_in_turns(bench, [command, [bench.weft, "record", "--output", bench.trace, "--", *command]])


def measure(build: Path, scratch: Path, scale: float, rounds: int) -> None:
    """With a `scale` of 1, each program runs for over 20 s."""
    bench, costs, shares = Bench(build, scratch, rounds), [], []
    for name, program, prepare in (("LAMMPS", "lmp", lammps), ("GROMACS", "gmx_mpi", gromacs)):
        if shutil.which(program) is None:
            print(f"\n{name} is not installed.")
            continue
        command = prepare(bench, scale)
        times = [time_both(bench, LAUNCH + command) for _ in range(rounds)]
        ratios = [traced / plain for plain, traced in times]
        costs.append([name, f"{bench.checked_stats()[0]:,}", f"{statistics.median(plain for plain, _ in times):.1f}",
                      f"{statistics.median(ratios):.3f}", f"{min(ratios):.3f} to {max(ratios):.3f}"])
        shares += compare_with_perf(bench, name, command)
    print_table(f"The whole command, on two ranks: medians of {rounds} rounds",
                ["Program", "Calls", "Untraced, s", "Traced against untraced", "Range"], *costs)
    print_table("The five largest functions", ["Program", "Function", "perf", "Weft"], *shares)
