"""Records the same event with Weft and its peers, in turns, and compares their costs."""

import contextlib
import ctypes
import dataclasses
import itertools
import os
import pathlib
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator

COST_ROUNDS = 7
LATENCY_ROUNDS = 3
MAX_LATENCY_EVENTS = 2_000_000
NOBODY = 65534


@dataclasses.dataclass(frozen=True)
class Row:
    """Medians over the rounds. The two latencies are wall time, and include one reading of the clock."""

    name: str
    cpu_ns: float  # for one event, user plus system, daemons included
    ratio_to_barectf: float | None
    p9999_ns: float
    longest_ns: float


@dataclasses.dataclass(frozen=True)
class Writer:
    name: str
    program: str
    variant: str = "plain"
    enabled: bool = True


BARECTF = Writer("barectf", "barectf")
WRITERS = [
    Writer("Weft, C++", "cpp"),
    Writer("Weft, C", "c"),
    Writer("Weft, Fortran", "fortran"),
    Writer("Weft, C++, cycle counter", "cpp", "cycles"),
    Writer("Weft, C, cycle counter", "c", "cycles"),
    Writer("Weft, C++, thread's stream", "cpp", "thread"),
    Writer("Weft, C++, recorded order", "cpp", "order"),
    Writer("Weft, C++, buffered", "cpp", "buffered"),
    Writer("Weft, C++, disabled", "cpp", enabled=False),
    Writer("Weft, C, disabled", "c", enabled=False),
    BARECTF,
    Writer("LTTng-UST", "lttng"),
    Writer("Only reading the clock", "clock"),
    Writer("Only reading the cycle counter", "clock", "cycles"),
]


def program_path(build: pathlib.Path, name: str) -> pathlib.Path:
    return build.resolve() / "bench" / "writer" / f"bench_writer_{name}"


def output_of(command: list[str | pathlib.Path], env: dict[str, str] | None = None, user: int | None = None) -> str:
    return subprocess.run(command, env=env, user=user, check=True, stdout=subprocess.PIPE, text=True).stdout


def numbers(text: str) -> list[float]:
    return [float(word) for word in text.split()]


class Lttng:
    """A session daemon of our own. Root's would be the system's, so root runs all of it as nobody."""

    def __init__(self, home: pathlib.Path, program: pathlib.Path) -> None:
        self.user = NOBODY if os.geteuid() == 0 else None
        self.env = {"PATH": os.environ["PATH"], "LTTNG_HOME": str(home), "LTTNG_UST_ALLOW_BLOCKING": "1"}
        self.trace = home / "trace"
        self.program = pathlib.Path(shutil.copy(program, home))
        if self.user is not None:
            os.chown(home, self.user, -1)
        self.daemon = subprocess.Popen(["lttng-sessiond", "--no-kernel", "--quiet"], env=self.env, user=self.user)

    def wait_until_ready(self) -> None:
        for _ in range(100):
            answer = subprocess.run(["lttng", "--no-sessiond", "list"], env=self.env, user=self.user,
                                    capture_output=True)
            if answer.returncode == 0:
                return
            time.sleep(0.1)
        raise RuntimeError("lttng-sessiond did not start")

    def control(self, *arguments: str) -> None:
        output_of(["lttng", "--no-sessiond", *arguments], self.env, self.user)

    def consumers_cpu_ns(self) -> int:
        children = [pid for task in pathlib.Path(f"/proc/{self.daemon.pid}/task").iterdir()
                    for pid in (task / "children").read_text().split()]
        return sum(int((task / "schedstat").read_text().split()[0])
                   for pid in children for task in pathlib.Path(f"/proc/{pid}/task").iterdir())

    def run(self, mode: str, events: int) -> list[float]:
        self.control("create", "bench", f"--output={self.trace}")
        self.control("enable-channel", "--userspace", "--subbuf-size=1M", "--num-subbuf=8",
                     "--blocking-timeout=inf", "all")
        self.control("enable-event", "--userspace", "--channel=all", "bench:send")
        self.control("start")
        before = self.consumers_cpu_ns()
        figures = numbers(output_of([self.program, mode, ".", str(events), "plain"], self.env, self.user))
        self.control("stop")
        if mode == "cost":
            figures[0] += (self.consumers_cpu_ns() - before) / events
        self.control("destroy")
        return figures


@contextlib.contextmanager
def lttng_daemon(program: pathlib.Path) -> Iterator[Lttng | None]:
    if not program.exists() or shutil.which("lttng-sessiond") is None:
        yield None
        return
    # Not in the scratch folder: the path of a socket must be short, and the user nobody must be able to reach it.
    with tempfile.TemporaryDirectory(prefix="weft-lttng-") as home:
        lttng = Lttng(pathlib.Path(home), program)
        try:
            lttng.wait_until_ready()
            yield lttng
        finally:
            lttng.daemon.terminate()
            lttng.daemon.wait()


def check_event_count(writer: Writer, trace: pathlib.Path, events: int) -> None:
    """A writer that loses events is not fast."""
    counts = output_of(["babeltrace2", trace, "--component=sink.utils.counter", "--params=step=+0"])
    found = re.search(r"(\d+) Event message", counts)
    if found is None or int(found[1]) != (events if writer.enabled else 0):
        raise RuntimeError(f"{writer.name} did not keep the {events} events:\n{counts}")


def adopt_orphans() -> None:
    """The keeper of a buffered trace is one, and its time is a part of the cost."""
    set_child_subreaper = 36
    ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)


def keepers_cpu_ns() -> float:
    """Waits for them to end."""
    children = pathlib.Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    keepers = [pid for pid in children if pathlib.Path(f"/proc/{pid}/comm").read_text() == "weft-keeper\n"]
    usages = [os.wait4(int(pid), 0)[2] for pid in keepers]
    return 1e9 * sum(usage.ru_utime + usage.ru_stime for usage in usages)


def run_once(writer: Writer, build: pathlib.Path, scratch: pathlib.Path, lttng: Lttng | None, mode: str, events: int,
             check: bool = False) -> list[float]:
    if lttng is not None and writer.program == "lttng":
        trace, figures = lttng.trace, lttng.run(mode, events)
    else:
        program = program_path(build, writer.program)
        trace = pathlib.Path(tempfile.mkdtemp(dir=scratch))
        if writer.program == "barectf":
            shutil.copy(program.parent / "metadata", trace)
        env = {} if writer.enabled else {"WEFT_EVENTS": "-send"}
        if not writer.enabled and mode == "cost":
            events *= 20  # or opening the trace would be most of it
        figures = numbers(output_of([program, mode, trace, str(events), writer.variant], env))
        keepers_ns = keepers_cpu_ns()
        if mode == "cost":
            figures[0] += keepers_ns / events
    if check and writer.program != "clock":
        check_event_count(writer, trace, events)
    shutil.rmtree(trace)
    return figures


def measure(build: pathlib.Path, scratch: pathlib.Path, events: int) -> list[Row]:
    """Needs the target bench_writer built in `build`, and babeltrace2. Leaves out the peers that are missing."""
    scratch.mkdir(parents=True, exist_ok=True)
    adopt_orphans()
    with lttng_daemon(program_path(build, "lttng")) as lttng:
        missing = {"lttng"} if lttng is None else set()
        missing |= {name for name in ("barectf", "fortran") if not program_path(build, name).exists()}
        writers = [writer for writer in WRITERS if writer.program not in missing]

        costs: dict[Writer, list[float]] = {writer: [] for writer in writers}
        ratios: dict[Writer, list[float]] = {writer: [] for writer in writers}
        latencies: dict[Writer, list[list[float]]] = {writer: [] for writer in writers}
        for turn, writer in itertools.product(range(COST_ROUNDS), writers):
            (cost,) = run_once(writer, build, scratch, lttng, "cost", events, check=turn == 0)
            costs[writer].append(cost)
            # A shared machine changes its speed within seconds, so each run is compared with the very next.
            if BARECTF in writers:
                (peer,) = [cost] if writer == BARECTF else run_once(BARECTF, build, scratch, lttng, "cost", events)
                ratios[writer].append(cost / peer)
        timed_events = min(events, MAX_LATENCY_EVENTS)
        for _, writer in itertools.product(range(LATENCY_ROUNDS), writers):
            latencies[writer].append(run_once(writer, build, scratch, lttng, "latency", timed_events))
    median = statistics.median
    return [Row(writer.name, median(costs[writer]), median(ratios[writer]) if ratios[writer] else None,
                median(run[0] for run in latencies[writer]), median(run[1] for run in latencies[writer]))
            for writer in writers]


def measure_joining(build: pathlib.Path, scratch: pathlib.Path, processes: int) -> tuple[float, float]:
    """The median microseconds to join a trace and open two streams, for the first processes and for the last."""
    with tempfile.TemporaryDirectory(dir=scratch) as trace:
        first, last = numbers(output_of([program_path(build, "join"), trace, str(processes)], {}))
    return first, last


def measure_threads(build: pathlib.Path, scratch: pathlib.Path, events: int) -> float:
    """How many times as many events two threads record in a second as one does: the median of pairs of runs."""
    def events_per_second(threads: int) -> float:
        with tempfile.TemporaryDirectory(dir=scratch) as trace:
            return float(output_of([program_path(build, "threads"), trace, str(threads), str(events)], {}))

    return statistics.median(events_per_second(2) / events_per_second(1) for _ in range(2 * COST_ROUNDS + 1))
