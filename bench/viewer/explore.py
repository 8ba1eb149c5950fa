"""Times `weft view` beside `weft check`, and then zooms through the trace with the questions that the page asks."""

import dataclasses
import http.client
import json
import random
import re
import shutil
import statistics
import subprocess
import time
import urllib.parse
import zlib
from pathlib import Path
from typing import Any

RANKS = 1024
POLL_SECONDS = 0.05
# A full HD window. The page asks for at most 500,000 cells of compact lanes.
COLUMNS, NESTED_LANES, COMPACT_COLUMNS = 1800, 16, 500_000 // RANKS
QUESTIONS = ("All ranks, compact", f"{NESTED_LANES} ranks, nested", "Event table", "Calls and times")


@dataclasses.dataclass(frozen=True)
class Row:
    check_seconds: float
    ready_seconds: float
    first_picture_seconds: float
    peak_megabytes: float
    answer_seconds: list[tuple[float, float]]  # the median and the slowest, for each of QUESTIONS
    findings_seconds: float  # from the start, as the next
    insights_seconds: float
    statistics_seconds: float  # the slowest of the middle hundredth, the last half and all
    messages_seconds: float  # of the middle hundredth


class Client:
    def __init__(self, address: str) -> None:
        self.address = urllib.parse.urlsplit(address)

    def fetch(self, name: str, **parameters: object) -> bytes:
        connection = http.client.HTTPConnection(self.address.netloc)
        connection.request("GET", f"{self.address.path}api/{name}?{urllib.parse.urlencode(parameters)}",
                           headers={"Accept-Encoding": "deflate", "Connection": "close"})
        response = connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise RuntimeError(f"{name}: {body!r}")
        return zlib.decompress(body) if response.getheader("Content-Encoding") else body

    def summary(self) -> Any:
        return json.loads(self.fetch("summary"))

    def seconds_for(self, name: str, **parameters: object) -> float:
        start = time.perf_counter()
        self.fetch(name, **parameters)
        return time.perf_counter() - start


def job_trace(build: Path, events: int, partners: int = 0) -> Path:
    """Made once, and kept. See job.cpp."""
    trace = build / "workloads" / str(events) / (f"job-{partners}" if partners else "job")
    if not trace.exists():
        unfinished = trace.with_suffix(".new")
        shutil.rmtree(unfinished, ignore_errors=True)
        trace.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([build / "bin" / "bench-job", unfinished, str(RANKS), str(events), str(partners)],
                       check=True)
        unfinished.rename(trace)
    return trace


def zoom_through(client: Client) -> list[list[float]]:
    """From the whole trace down to 10 ns, by steps of a third, each at a random place."""
    summary = client.summary()
    first, last = int(summary["begin"]), int(summary["end"])
    lanes = [lane["id"] for lane in summary["lanes"]]
    places = random.Random(1)
    seconds: list[list[float]] = []
    length = last - first
    while length >= 10:
        begin, top = places.randint(first, last - length), places.randrange(len(lanes) - NESTED_LANES)
        view = {"begin": begin, "end": begin + length}
        seconds.append([
            client.seconds_for("scene", **view, columns=COMPACT_COLUMNS, lanes=f"0-{len(lanes) - 1}", compact=1),
            client.seconds_for("scene", **view, columns=COLUMNS, lanes=",".join(map(str, lanes[top:][:NESTED_LANES]))),
            client.seconds_for("events", **view, count=100, **{"from": 0}),
            client.seconds_for("preview", **view)])
        length = length * 2 // 3
    return seconds


def run_once(weft: Path, trace: Path) -> tuple[Row, list[list[float]]]:
    start = time.perf_counter()
    subprocess.run([weft, "check", trace], check=True, stdout=subprocess.DEVNULL)
    check_seconds = time.perf_counter() - start

    start = time.perf_counter()
    with subprocess.Popen([weft, "view", "--no-open", trace], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          text=True) as server:
        try:
            assert server.stdout is not None
            client = Client(server.stdout.readline().strip())
            while not (summary := client.summary())["lanes"]:
                time.sleep(POLL_SECONDS)
            client.fetch("scene", begin=summary["begin"], end=summary["end"], columns=COMPACT_COLUMNS, compact=1,
                         lanes=f"0-{len(summary['lanes']) - 1}")
            first_picture_seconds = time.perf_counter() - start
            while not client.summary()["done"]:
                time.sleep(POLL_SECONDS)
            ready_seconds = time.perf_counter() - start
            client.fetch("statistics")
            findings_seconds = time.perf_counter() - start
            client.fetch("insights")
            insights_seconds = time.perf_counter() - start
            zooms = zoom_through(client)
            end = int(client.summary()["end"])
            middle = {"begin": end // 2, "end": end // 2 + end // 100}
            statistics_seconds = max(client.seconds_for("statistics", spans=1, **times)
                                     for times in (middle, {"begin": end // 2, "end": end}, {"begin": 0, "end": end}))
            messages_seconds = client.seconds_for("statistics", **middle)
            peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{server.pid}/status").read_text())
            assert peak is not None
        finally:
            server.terminate()
    return Row(check_seconds, ready_seconds, first_picture_seconds, int(peak[1]) * 1024 / 1e6, [],
               findings_seconds, insights_seconds, statistics_seconds, messages_seconds), zooms


def measure(weft: Path, trace: Path, rounds: int) -> Row:
    """Each round asks the same questions, and each question's best time counts."""
    rows, zooms = zip(*(run_once(weft, trace) for _ in range(rounds)))
    best = [[min(seconds[question] for seconds in zoom) for zoom in zip(*zooms)] for question in range(len(QUESTIONS))]
    return Row(min(row.check_seconds for row in rows), min(row.ready_seconds for row in rows),
               min(row.first_picture_seconds for row in rows), max(row.peak_megabytes for row in rows),
               [(statistics.median(seconds), max(seconds)) for seconds in best],
               min(row.findings_seconds for row in rows), min(row.insights_seconds for row in rows),
               min(row.statistics_seconds for row in rows), min(row.messages_seconds for row in rows))
