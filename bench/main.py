"""Runs Weft and its peers side by side, and prints tables of ratios. bench/run sets it up."""

import argparse
import math
import resource
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import workloads
from firmware import measure as firmware
from mpi import crowded, overhead, programs
from python import versus
from reader import compare, matrix, sources
from viewer import explore
from writer import measure

# The largest traces of real programs among other projects' test data.
REAL_TRACES = ("tracecompass/hello-lost", "tracecompass/ctfwriter_JF8nq3", "tracecompass/synctraces-scp_src")


def workload(cache: Path, name: str, events: int) -> tuple[Path, str]:
    """The trace, which is made once and kept, and the time at which its last 1% starts."""
    trace, tail = cache / str(events) / name, cache / str(events) / f"{name}.tail"
    if not tail.exists():
        shutil.rmtree(trace, ignore_errors=True)
        tail.write_text(workloads.write_trace(trace, events, workloads.SHAPES[name]))
    return trace, tail.read_text()


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*("---" for _ in columns))


def milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else "stopped" if seconds == math.inf else f"{seconds * 1e3:,.0f}"


def run_reader(build: Path, corpus: Path, events: int, rounds: int, scratch: Path) -> None:
    versions = list(compare.BABELTRACES)

    def print_rows(name: str, rows: list[compare.Row]) -> None:
        for row in rows:
            own = (row.one_core_seconds, row.all_cores_seconds)
            print_row(name, row.job,
                      *(f"{seconds * 1e3:,.1f}" if seconds else "" for seconds in (*own, row.limit_seconds)),
                      *(milliseconds(row.peer_seconds.get(version)) for version in versions),
                      *(f"{ratio:.1f}" if ratio else "" for ratio in map(row.ratio, own)))

    print_heading(f"Reading {events:,} events: ms, best of {rounds}", "Trace", "Job", "One core", "All cores",
                  "Limit", *(f"Babeltrace {version}" for version in versions), "Times as fast, one core", "All cores")
    for name in workloads.SHAPES:
        print_rows(name, compare.compare(build, *workload(build / "workloads", name, events), rounds, scratch))
    workloads.write_trace(scratch / "classes", 20_000, workloads.MANY_CLASSES)
    print_rows("classes", compare.compare_printing(build, scratch / "classes", rounds))
    workloads.write_trace(scratch / "wide", events, workloads.MANY_STREAMS)
    print_rows("wide", compare.compare_printing(build, scratch / "wide", rounds, ("1.5",)))
    for trace in (corpus / name for name in REAL_TRACES):
        if trace.exists():
            print_rows(trace.name, compare.compare_on_real_trace(build, trace, 3 * rounds))


def run_sources(build: Path, events: int, rounds: int, scratch: Path) -> None:
    weft = build / "bin" / "weft"
    print_heading(f"Printing a zip of {events:,} events: wall time, best of {rounds}",
                  "Trace", "The zip, ms", "`unzip`, then the folder, ms", "Times as fast")
    for name in workloads.SHAPES:
        own, peer = sources.zip_seconds(weft, workload(build / "workloads", name, events)[0], scratch, rounds)
        print_row(name, milliseconds(own), milliseconds(peer), f"{peer / own:.1f}")
    workloads.write_trace(scratch / "wide", events, workloads.MANY_STREAMS)
    share = sources.idle_share(weft, scratch / "wide", 4 * rounds)
    print(f"\nFollowing the idle streams of `wide` takes {share:.1%} of a core.")


def run_memory(build: Path, events: int, scratch: Path) -> None:
    counts = (events, 10 * events)
    jobs = compare.export_jobs(build / "bin" / "weft", scratch)
    print_heading(f"Peak memory at {counts[0]:,} / {counts[1]:,} events: MB", "Trace", *jobs)
    for name in workloads.SHAPES:
        traces = [workload(build / "workloads", name, count)[0] for count in counts]
        print_row(name, *(" / ".join(f"{compare.peak_megabytes([*command, trace]):.1f}" for trace in traces)
                          for command in jobs.values()))


def run_growth(build: Path, events: int, rounds: int) -> None:
    """The small trace is read ten times for each time of the large one, so that both get as much of the noise."""
    weft = build / "bin" / "weft"
    jobs: dict[str, compare.Command] = {"print": [weft, "print"], "check": [weft, "check"], "stats": [weft, "stats"]}
    print_heading(f"CPU time for an event, at {10 * events:,} against {events:,}: best of {rounds}", "Trace", *jobs)
    for name in workloads.SHAPES:
        small, large = (workload(build / "workloads", name, count)[0] for count in (events, 10 * events))

        def growth(command: compare.Command) -> float:
            turns = [(sum(compare.cpu_seconds([*command, small]) for _ in range(10)),
                      compare.cpu_seconds([*command, large])) for _ in range(rounds)]
            return min(turn[1] for turn in turns) / min(turn[0] for turn in turns)

        print_row(name, *(f"{growth(command):.2f}" for command in jobs.values()))


def run_matrix(build: Path, events: int, scratch: Path) -> None:
    cells = {(cell.shape, cell.job): cell for cell in matrix.measure(build.resolve(), events, scratch)}
    shapes, jobs = (list(dict.fromkeys(names)) for names in zip(*cells))
    tables: dict[str, Callable[[matrix.Cell], str]] = {
        f"CPU ns for each of {events:,} events, on one core": lambda cell: f"{cell.ns:,.0f}",
        "That, against a trace of a tenth of the events": lambda cell: f"{cell.growth:.2f}",
        "Times as fast on all cores as on one": lambda cell: f"{cell.speedup:.1f}",
        "Peak MB on one core": lambda cell: f"{cell.peak_megabytes:,.0f}",
    }
    for title, text_of in tables.items():
        print_heading(title, "Trace", *jobs)
        for shape in shapes:
            print_row(shape, *(text_of(cells[shape, job]) if (shape, job) in cells else "" for job in jobs))


def run_python(build: Path, events: int) -> None:
    if shutil.which("weft-python") is None:
        print("\nPython is left out: its packages take micromamba on the PATH.")
        return
    fewer = events // 10
    print_heading(f"Python, on {fewer:,} events: CPU ms, best of 2", "Trace", "Job", "Weft", "bt2", "Times as fast")
    for name in versus.SUBJECTS:
        for job, title in versus.JOBS.items():
            own, peer = versus.cpu_seconds(build, job, workload(build / "workloads", name, fewer)[0], 2)
            print_row(name, title, f"{own * 1e3:,.1f}", milliseconds(peer), f"{peer / own:.0f}")
    counts = (events, 10 * events)
    traces = (workload(build / "workloads", "flat", count)[0] for count in counts)
    peaks = (compare.peak_megabytes(versus.command(build, "weft", "stream", trace)) for trace in traces)
    print("\nGoing through the batches of `flat` takes", " and ".join(
        f"{peak:.0f} MB at {count:,} events" for peak, count in zip(peaks, counts)) + ".")


def run_viewer(build: Path, events: int, rounds: int) -> None:
    print_heading(f"Viewing {events:,} events over 1,024 ranks: wall time, best of {rounds}; zooms as median / slowest",
                  "Trace", "`weft check`, ms", "Ready, ms", "Ratio", "First picture, ms", "Peak MB",
                  *(f"{question}, ms" for question in explore.QUESTIONS),
                  "Findings, ms", "Waits drawn, ms", "Statistics of a range, ms", "Its messages, ms")
    traces = {"job": explore.job_trace(build, events), "ranks": workload(build / "workloads", "ranks", events)[0]}
    for name, trace in traces.items():
        row = explore.measure(build / "bin" / "weft", trace, rounds)
        print_row(name, milliseconds(row.check_seconds), milliseconds(row.ready_seconds),
                  f"{row.ready_seconds / row.check_seconds:.2f}", milliseconds(row.first_picture_seconds),
                  f"{row.peak_megabytes:.0f}", *(" / ".join(map(milliseconds, pair)) for pair in row.answer_seconds),
                  *map(milliseconds, (row.findings_seconds, row.insights_seconds, row.statistics_seconds,
                                      row.messages_seconds)))


def run_causes(build: Path, events: int, rounds: int) -> None:
    """In a short run, the all-to-all is with fewer partners."""
    weft = build / "bin" / "weft"
    print_heading(f"Finding causes in {events:,} events over 1,024 ranks: CPU time, best of {rounds}",
                  "Trace", "`weft check`, ms", "`weft stats`, ms", "Ratio", "Peak MB")
    partners = min(explore.RANKS - 1, max(1, events // 20_000))
    traces = {"job": explore.job_trace(build, events), "bare": explore.job_trace(build, events, 2),
              "all-to-all": explore.job_trace(build, 1, partners)}
    for name, trace in traces.items():
        check, stats = (min(compare.cpu_seconds([weft, command, trace]) for _ in range(rounds))
                        for command in ("check", "stats"))
        print_row(name, milliseconds(check), milliseconds(stats), f"{stats / check:.2f}",
                  f"{compare.peak_megabytes([weft, 'stats', trace]):.0f}")


def run_writer(build: Path, events: int, scratch: Path) -> None:
    print_heading(f"Recording {events:,} events: medians",
                  "Writer", "CPU ns for an event", "Against barectf", "99.99th percentile, ns", "Longest stall, µs")
    processes = 10_000
    for row in measure.measure(build, scratch, events):
        ratio = f"{row.ratio_to_barectf:.2f}" if row.ratio_to_barectf else ""
        print_row(row.name, f"{row.cpu_ns:.1f}", ratio, f"{row.p9999_ns:,.0f}", f"{row.longest_ns / 1e3:,.0f}")
    print(f"\nTwo threads record {measure.measure_threads(build, scratch, events):.2f} times as many events as one.")
    first, last = measure.measure_joining(build, scratch, processes)
    print(f"\nOf {processes:,} processes, the first joined a trace in {first:.0f} µs and the last in {last:.0f} µs.")


def run_firmware(build: Path, scratch: Path) -> None:
    print_heading("Five events on Cortex-M at -Os", "Processor", "Tracer", "Code, bytes", "Ratio",
                  "Instructions for an event", "Ratio", "Bytes sent for an event")
    for row in firmware.measure(build, scratch):
        print_row(row.processor, row.name, f"{row.code_bytes:,}", f"{row.code_ratio:.2f}", f"{row.instructions:.1f}",
                  f"{row.instruction_ratio:.2f}", f"{row.link_bytes:.1f}")


def main() -> None:
    parts: dict[str, Callable[[Path], None]] = {
        "reader": lambda scratch: run_reader(arguments.build, arguments.corpus, arguments.events, rounds, scratch),
        "sources": lambda scratch: run_sources(arguments.build, arguments.events, rounds, scratch),
        "memory": lambda scratch: run_memory(arguments.build, arguments.events, scratch),
        "growth": lambda _: run_growth(arguments.build, arguments.events, rounds),
        "matrix": lambda scratch: run_matrix(arguments.build, arguments.events // 3, scratch),
        "python": lambda _: run_python(arguments.build, arguments.events),
        "firmware": lambda scratch: run_firmware(arguments.build, scratch),
        "mpi": lambda scratch: overhead.measure(arguments.build, scratch, max(2, arguments.rounds or 11)),
        "programs": lambda scratch: programs.measure(arguments.build, scratch, arguments.events / 3e6, rounds),
        "viewer": lambda _: run_viewer(arguments.build, 10 * arguments.events, rounds),
        "causes": lambda _: run_causes(arguments.build, 10 * arguments.events, rounds),
        "crowded": lambda scratch: crowded.measure(arguments.build, scratch, arguments.events / 3e6, rounds),
        "writer": lambda scratch: run_writer(arguments.build, arguments.events, scratch),
    }
    parser = argparse.ArgumentParser(prog="bench/run", description="Runs Weft and its peers side by side.")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"), help="of other projects' traces")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--events", type=int, default=3_000_000, help="in each trace (default: %(default)s)")
    parser.add_argument("--rounds", type=int, help="for each reader (default: 3), and for MPI (11)")
    arguments: argparse.Namespace = parser.parse_args()
    rounds = arguments.rounds or 3

    # The Babeltraces keep every stream file open.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65536), most_files))
    for name, run in parts.items():
        if arguments.only in (None, name):
            with tempfile.TemporaryDirectory(prefix="weft-bench-") as scratch:
                run(Path(scratch))


if __name__ == "__main__":
    main()
