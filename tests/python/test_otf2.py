"""OTF2 both ways, against otf2-print and with a real EZTrace."""

import collections
import json
import os
import re

import pytest

import weft
from support import BIN, MPIRUN, SOURCE, need, run, unsanitized

PROGRAMS = BIN.parent / "tests/mpi/openmpi"
pytestmark = [pytest.mark.filterwarnings("ignore::weft.TraceWarning"),
              pytest.mark.skipif(not (BIN.parent / "libexec/weft/weft-otf2").exists(), reason="OTF2 is not built")]

LATE_RANK = """
#include <mpi.h>
#include <unistd.h>
int main(int argc, char** argv) {
    int rank, in, out = 0;
    MPI_Comm backwards;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
    for (int step = 0; step < 9; ++step) {
        if (rank == 1) usleep(40000), MPI_Send(&out, 1, MPI_INT, 1, 5, backwards);
        if (rank == 0) MPI_Recv(&in, 1, MPI_INT, MPI_ANY_SOURCE, 5, backwards, MPI_STATUS_IGNORE);
        MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    /* EZTrace does not record the end of the first receive, so the second is not that of the first message. */
    for (int i = 0; i < 2 && rank == 1; ++i) MPI_Send(&out, 1, MPI_INT, 0, 6, MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Irecv(&in, 1, MPI_INT, 1, 6, MPI_COMM_WORLD, &request);
        MPI_Recv(&out, 1, MPI_INT, 1, 6, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    }
    MPI_Finalize();
}
"""


def records_of(anchor, is_quiet=True):
    need("otf2-print")
    done = run("otf2-print", "--show-all", anchor)
    assert not is_quiet or done.stderr == ""
    return re.findall(r"^([A-Z0-9_]+) +(\d+) +(\d+)  (.*)$", done.stdout.split("=== Events")[1], re.MULTILINE)


def round_trip(trace, *options):
    archive, copy = trace.with_name("otf2"), trace.with_name("copy")
    run(BIN / "weft", "convert", "--to", "otf2", "--output", archive, *options, trace)
    records = records_of(archive / "traces.otf2")
    run(BIN / "weft", "import", "otf2", "--output", copy, archive / "traces.otf2")
    return collections.Counter(kind for kind, *_ in records), weft.open(copy)


def spans_of(trace, **selection):
    return sorted((span.name, span.begin_ns, span.duration_ns) for span in trace.spans(**selection)
                  if span.duration_ns is not None)


def record(folder, ranks, *command):
    if not PROGRAMS.exists():
        pytest.skip("Open MPI is missing")
    run(MPIRUN[0], BIN / "weft", "record", "--output", folder / "run", "--", MPIRUN[1], "-n", str(ranks), *command,
        cwd=folder, env=unsanitized() | {"PATH": f"{BIN}:{os.environ['PATH']}"})  # `scenes late` runs weft
    return folder / "run"


@pytest.mark.parametrize("ranks, command, kinds", [
    (4, "calls", "MPI_ISEND MPI_IRECV MPI_COLLECTIVE_END NON_BLOCKING_COLLECTIVE_COMPLETE METRIC"),
    (2, "events one_sided", "RMA_PUT RMA_GET RMA_ATOMIC RMA_GROUP_SYNC RMA_REQUEST_LOCK RMA_COLLECTIVE_END"),
    (2, "events files", "IO_OPERATION_BEGIN IO_OPERATION_COMPLETE"),
    (3, "events neighbours", "PARAMETER_INT64"),
    (2, "scenes late", "MPI_IRECV_REQUEST"),
    (2, "scenes threads", "MPI_IRECV"),
])
def test_a_round_trip_keeps_every_span_message_and_cause(tmp_path, ranks, command, kinds):
    program, *arguments = command.split()
    trace = record(tmp_path, ranks, PROGRAMS / program, *arguments)
    counts, copy = round_trip(trace)
    assert set(kinds.split()) <= counts.keys()
    original = weft.open(trace)
    assert spans_of(copy) == spans_of(original)
    before, after = original.stats(), copy.stats()
    for key in before["mpi"][0].keys() - {"trace"}:
        assert after["mpi"][0][key] == before["mpi"][0][key], key
    assert after["tree"] == before["tree"]
    assert [(row["name"], row["owner"], row["max"]) for row in after["counters"]] == [
        (row["name"], row["owner"], row["max"]) for row in before["counters"]]


def test_a_range_has_only_whole_messages(tmp_path):
    trace = record(tmp_path, 2, PROGRAMS / "scenes", "chatter")
    begin = sorted(event.ns for event in weft.open(trace).events("mpi:send"))[7]
    counts, copy = round_trip(trace, "--begin", f"{begin}ns")
    [job] = copy.stats()["mpi"]
    assert counts["MPI_SEND"] == counts["MPI_RECV"] == job["matched"] == job["messages"] == 13
    assert job["received_before_sent"] == 0


def test_vite_draws_the_export(tmp_path):
    need("vite")
    trace = record(tmp_path, 2, PROGRAMS / "scenes", "chatter")
    run(BIN / "weft", "convert", "--to", "otf2", "--output", tmp_path / "otf2", trace)
    done = run("vite", "otf2/traces.otf2", "-e", "drawn.svg", cwd=tmp_path,
               env=unsanitized() | {"QT_QPA_PLATFORM": "offscreen", "HOME": str(tmp_path)})
    assert "0 errors and 0 warnings" in done.stdout + done.stderr
    arrow_heads = (tmp_path / "drawn.svg").read_text().count("<polygon")
    assert arrow_heads == weft.open(trace).stats()["mpi"][0]["messages"] > 0


def test_a_kernel_trace_keeps_its_spans(tmp_path):
    kernel = SOURCE / os.environ["WEFT_SCORERS"] / "../traces/lttng-kernel/basic-kernel-analysis"
    if not kernel.exists():
        pytest.skip(f"{kernel} is missing")
    (tmp_path / "run").symlink_to(kernel)
    assert spans_of(round_trip(tmp_path / "run")[1]) == spans_of(weft.open(kernel))


@pytest.fixture(scope="module")
def from_eztrace(tmp_path_factory):
    need("eztrace")
    folder = tmp_path_factory.mktemp("eztrace")
    (folder / "a.c").write_text(LATE_RANK)
    run("mpicc.openmpi", "a.c", "-o", "late", cwd=folder)
    run(*MPIRUN, "-n", "2", "eztrace", "-t", "openmpi", "./late", cwd=folder)
    return folder / "late_trace"


def test_eztrace_s_calls_and_times_are_those_of_otf2_print(from_eztrace, tmp_path):
    anchor = from_eztrace / "eztrace_log.otf2"
    names = {"ENTER": "region_enter", "LEAVE": "region_exit"}
    expected = [(names[kind], int(location != "0"), int(ns), rest.split('"')[1])
                for kind, location, ns, rest in records_of(anchor, is_quiet=False) if kind in names]
    run(BIN / "weft", "import", "otf2", "--keep-clocks", "--output", tmp_path / "run", anchor)
    events = weft.open(tmp_path / "run").events("region_*")
    assert sorted((event.name, event["rank"], event.ns, event["name"]) for event in events) == sorted(expected)


def test_eztrace_s_trace_gets_its_cause(from_eztrace, tmp_path):
    done = run(BIN / "weft", "import", "otf2", "--output", tmp_path / "run", from_eztrace)
    assert "does not say which message 1 call took" in done.stderr
    [job] = json.loads(run(BIN / "weft", "stats", "--json", tmp_path / "run").stdout)["mpi"]
    assert (job["messages"], job["matched"], job["received_before_sent"]) == (11, 9, 0)
    assert job["causes"][0]["ranks"] == [1]
    assert job["ranks"][0]["late_sender_ns"] > 200_000_000


def test_damage_and_other_files(from_eztrace, tmp_path):
    def import_from(path):
        return run(BIN / "weft", "import", "otf2", "--output", tmp_path / "run", path, statuses=(1,)).stderr

    (tmp_path / "text.otf2").write_text("no archive")
    assert "text.otf2: this is no anchor file" in import_from(tmp_path / "text.otf2")
    assert "No such file" in import_from(tmp_path / "none.otf2")
    run("cp", "-r", from_eztrace, tmp_path / "cut")
    (tmp_path / "cut/eztrace_log/0.evt").unlink()
    assert "location 0: its records cannot be read" in import_from(tmp_path / "cut")
    assert {event["rank"] for event in weft.open(tmp_path / "run")} == {1}
