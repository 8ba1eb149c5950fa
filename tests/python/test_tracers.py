"""Other tracers' real traces, against plain computations from their events, against those tracers' own figures, and
against lttng-analyses."""

import collections
import errno
import json
import os
import platform
import subprocess
from pathlib import Path

import pytest

import weft
from daemons import Lttng
from support import BIN, START, need, run

SHARED = Path(os.environ["WEFT_SCORERS"]).parent
pytestmark = pytest.mark.filterwarnings("ignore::weft.TraceWarning")


def real(name):
    if not (SHARED / name).exists():
        pytest.skip(f"{SHARED / name} is missing")
    return SHARED / name


def by_name(rows, **wanted):
    return {row["name"]: row for row in rows if wanted.items() <= row.items()}


def extremes(values):
    return len(values), min(values), max(values)


def test_esmf_has_the_totals_of_its_own_profile():
    trace = weft.open(real("traces/esmf-coupled"))
    names, parents, totals, components, own = {}, {}, {}, {}, collections.Counter()
    for event in trace.events("comp", "define_region", "region_profile"):
        rank, fields = event.context["pet"], event.fields
        if event.name == "comp":
            components[rank, fields["vmid"], fields["baseid"]] = fields["name"]
        elif event.name == "define_region":
            names[rank, fields["id"]] = fields["name"], components[rank, fields["vmid"], fields["baseid"]]
        elif (rank, fields["id"]) in names:
            parents[rank, fields["id"]], totals[rank, fields["id"]] = fields["parentid"], fields["total"]
            own[names[rank, fields["id"]][1], f"rank {rank}"] += fields["self"]

    def path(rank, region):
        return path(rank, parents[rank, region]) + (names[rank, region][0],) if (rank, region) in names else ()

    by_path = collections.defaultdict(list)
    for (rank, region), total in totals.items():
        by_path[path(rank, region)].append(total)
    report = trace.stats()
    assert len(by_path) > 30
    assert {tuple(node["path"]): (node["owners"], node["least_ns"], node["mean_ns"], node["most_ns"])
            for node in report["tree"]} == {
        path: (len(times), min(times), sum(times) // len(times), max(times)) for path, times in by_path.items()}
    assert {(component["name"], owner["owner"]): owner["ns"]
            for component in report["components"] for owner in component["by_owner"]} == own


def test_ros2_has_each_callback_and_the_latency_up_to_it():
    trace = weft.open(real("traces/ros2"))
    written, taken, topics, latencies = {}, {}, {}, collections.defaultdict(list)
    for event in trace:
        fields, thread = event.fields, event.context["vtid"]
        if event.name == "dds:write":
            written[fields["timestamp"]] = event.ns
        elif event.name == "ros2:rcl_subscription_init":
            topics[fields["rmw_subscription_handle"]] = f"{fields['topic_name']} to /{event.context['procname']}"
        elif event.name == "ros2:rmw_take":
            taken[thread] = fields
        elif event.name == "ros2:callback_start" and (take := taken.pop(thread, None)):
            if take["source_timestamp"] in written:
                latencies[topics[take["rmw_subscription_handle"]]].append(event.ns - written[take["source_timestamp"]])
    report = trace.stats()
    flows = by_name(report["flows"])
    assert len(latencies) == 5
    for name, values in latencies.items():
        assert (flows[name]["count"], flows[name]["min_ns"], flows[name]["max_ns"]) == extremes(values)
    callbacks = by_name(report["spans"], kind="callback")
    assert [callbacks[name]["calls"] for name in ("/source: timer of 5.000 ms", "/sink: /topic_b")] == [2031, 2026]


class PlainKernel:
    """For a trace without losses. It is given the events of a switch, a call's start and end, and a disk request's."""

    def __init__(self, trace, switch, thread_field, enter, leave, issue, complete):
        self.busy, self.calls, self.errors = collections.Counter(), collections.Counter(), collections.Counter()
        self.requests, self.request_bytes = [], 0
        running, open_calls, issued, first_ns = {}, set(), {}, next(iter(trace)).ns
        for event in trace.events(switch):
            running.setdefault(event.context["cpu_id"], (event.fields["prev_" + thread_field], first_ns))
        for event in trace:
            fields, cpu = event.fields, event.context["cpu_id"]
            thread, since = running.get(cpu, (None, first_ns))
            thread = fields.get("common_pid", thread)
            if event.name == switch:
                if thread != 0:
                    self.busy[cpu] += event.ns - since
                running[cpu] = fields["next_" + thread_field], event.ns
            elif enter in event.name:
                open_calls.add(thread)
            elif leave in event.name and thread in open_calls:
                open_calls.remove(thread)
                self.calls[thread] += 1
                self.errors[thread] += -4096 < fields["ret"] < 0
            elif event.name == issue and fields["nr_sector"] != 0:
                issued[fields["dev"], fields["sector"]] = event.ns, fields["nr_sector"]
            elif event.name == complete and fields["nr_sector"] != 0 and (fields["dev"], fields["sector"]) in issued:
                ns, sectors = issued.pop((fields["dev"], fields["sector"]))
                self.requests.append(event.ns - ns)
                self.request_bytes += 512 * sectors
        for cpu, (thread, since) in running.items():
            self.busy[cpu] += event.ns - since if thread != 0 else 0


def disk_requests(report):
    flows = [flow for flow in report["flows"] if flow["kind"] == "request"]
    return (sum(flow["count"] for flow in flows), min(flow["min_ns"] for flow in flows),
            max(flow["max_ns"] for flow in flows)), sum(flow["bytes"] for flow in flows)


@pytest.fixture(scope="module")
def kernel():
    trace = weft.open(real("traces/lttng-kernel"))
    return trace, trace.stats()


def test_kernel_figures_are_those_of_a_plain_computation(kernel):
    trace, report = kernel
    plain = PlainKernel(trace, "sched_switch", "tid", "syscall_entry_", "syscall_exit_", "block_rq_issue",
                        "block_rq_complete")
    assert disk_requests(report) == (extremes(plain.requests), plain.request_bytes)
    for key, counts in (("system_calls", plain.calls), ("errors", plain.errors)):
        assert {thread["tid"]: thread[key] for thread in report["threads"] if thread[key]} == +counts
    assert sum(cpu["busy_ns"] for cpu in report["cpus"]) == sum(thread["running_ns"] for thread in report["threads"])
    assert {cpu["cpu"]: cpu["busy_ns"] for cpu in report["cpus"]} == plain.busy

    raised, delays = {}, []
    for event in trace.events("irq_softirq_raise", "irq_softirq_entry", where="vec == 1"):
        if event.name.endswith("raise"):
            raised.setdefault(event.context["cpu_id"], event.ns)
        elif event.context["cpu_id"] in raised:
            delays.append(event.ns - raised.pop(event.context["cpu_id"]))
    flow = by_name(report["flows"])["softirq TIMER raised"]
    assert (flow["count"], flow["min_ns"], flow["max_ns"]) == extremes(delays)

    pages, course = 0, []
    for event in trace.events("kmem_mm_page_alloc", "kmem_mm_page_free"):
        pages += (1 if event.name.endswith("alloc") else -1) << event.fields["order"]
        course.append((pages, event.ns))
    [memory] = report["counters"]
    assert (memory["min"], memory["max"], memory["max_at_ns"]) == (min(course)[0], *max(course, key=lambda one: one[0]))
    ends = [ns for _, ns in course[1:]] + [report["last_ns"]]
    area = sum(pages * (end - ns) for (pages, ns), end in zip(course, ends))
    assert memory["mean"] == pytest.approx(area / (ends[-1] - course[0][1]))


def test_ranges_of_a_kernel_trace_add_up(kernel):
    trace, whole = kernel
    middle = (whole["first_ns"] + whole["last_ns"]) // 2
    halves = trace.stats(end=middle), trace.stats(begin=middle + 1)
    for table, key in (("cpus", "busy_ns"), ("cpus", "idle_ns"), ("flows", "count"), ("file_calls", "read_bytes"),
                       ("threads", "errors")):
        lacking = sum(row[key] for row in whole[table]) - sum(row[key] for half in halves for row in half[table])
        assert 0 <= lacking <= (2 if table == "cpus" else 0), key


def test_a_critical_path_leads_from_a_shell_to_its_child(kernel):
    trace, report = kernel
    [child] = [thread for thread in report["threads"] if thread["name"] == "dd"]
    [fork] = trace.events("sched_process_fork", where=f"child_tid == {child['tid']}")
    path = trace.stats(critical_path=fork.fields["parent_tid"])["critical_path"]
    assert all(step["end_ns"] == after["begin_ns"] for step, after in zip(path["steps"], path["steps"][1:]))
    [running] = [row["ns"] for row in path["totals"] if row["thread"].startswith("dd ") and row["state"] == "running"]
    assert running == pytest.approx(child["running_ns"], rel=0.01)


def peer(analysis, table):
    """The rows of lttng-analyses' tables of one class, with a value for each plain cell."""
    need(f"lttng-{analysis}-mi")
    output = run(f"lttng-{analysis}-mi", "--skip-validation", real("traces/lttng-kernel"),
                 env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}).stdout
    return [[cell.get("value", cell) for cell in row] for result in json.loads(output)["results"]
            if table in str(result["class"]) for row in result["data"]]


def test_cpu_use_is_that_of_lttng_analyses(kernel):
    rows = peer("cputop", "per-")
    threads = {thread["tid"]: thread["cpu_share"] for thread in kernel[1]["threads"]}
    cpus = {cpu["cpu"]: cpu["share"] for cpu in kernel[1]["cpus"]}
    assert len(rows) == 12
    for owner, *_, share in rows:
        ours = cpus[owner["id"]] if owner["class"] == "cpu" else threads[owner["tid"]]
        assert ours == pytest.approx(share, abs=1e-4)


def test_interrupts_are_those_of_lttng_analyses(kernel):
    spans = by_name(kernel[1]["spans"], kind="interrupt")
    assert {name: (span["calls"], span["min_ns"], span["max_ns"]) for name, span in spans.items()
            if name.startswith("irq")} == {f"irq {irq['nr']} {irq['name']}": (count, least, most)
                                           for irq, count, least, _, most, _ in peer("irqstats", "hard-stats")}


def test_wakeups_disks_and_files_are_those_of_lttng_analyses(kernel):
    report = kernel[1]
    slowest = {thread["tid"]: thread["max_wakeup_ns"] for thread in report["threads"] if thread["max_wakeup_ns"]}
    assert slowest == {row[0]["tid"]: row[4] for row in peer("schedstats", "per_tid_stats")}
    [(_, count, least, _, most, _)] = peer("iolatencystats", "disk-latency-stats")
    assert disk_requests(report)[0] == (count, least, most)
    files = {file["path"]: file["read_bytes"] for file in report["file_calls"]}
    assert files["/dev/urandom"] == peer("iousagetop", "per-file-top")[0][1]


def test_system_calls_are_those_of_lttng_analyses(kernel):
    """It misses the returns from signal handlers, whose exits LTTng records as those of a 32-bit program."""
    trace, report = kernel
    theirs = collections.Counter({thread["tid"]: count for thread, count in peer("syscallstats", "total")})
    ours = collections.Counter({thread["tid"]: thread["system_calls"] for thread in report["threads"]})
    assert not theirs - ours
    assert (ours - theirs).total() == len(list(trace.events("compat_syscall_exit_unknown")))


def test_two_hosts_come_into_step():
    both = real("corpus/tracecompass/synctraces-scp_src"), real("traces/scp-dest")
    assert by_name(weft.open(*both).stats()["flows"])["TCP segment"]["p50_ns"] is None
    trace = weft.open(*both, sync=True)
    [line] = trace.clock_report
    assert "VM3 is moved by +80." in line
    segments = by_name(trace.stats()["flows"])["TCP segment"]
    assert segments["count"] >= 46 and segments["early"] == 0 and segments["max_ns"] < 5_000_000


@pytest.mark.parametrize("folder, table, name", [
    ("traces/thapi-opencl", "spans", "clBuildProgram"),
    ("traces/dotnet", "spans", "JIT System.SpanHelpers.IndexOf"),
    ("traces/gstreamer-cpu", "counters", "cpu1 usage in %"),
    ("traces/zephyr-instrumentation", "threads", "main"),
    ("corpus/tracecompass/dpdk_service_cores", "spans", "service.run service_1"),
    ("corpus/tracecompass/perf-taskset2", "threads", "perf")])
def test_each_tracer_is_understood_without_a_guess(folder, table, name):
    report = weft.open(real(folder)).stats()
    assert name in by_name(report[table]) and report["assumed"] == []


def record_with_perf(folder, *options, script="for i in 1 2 3; do sleep 0.02; done; cat /no/such/file; true"):
    need("perf")
    recorded = subprocess.run(["perf", "record", "-o", folder / "perf.data", "-m", "8M", "--no-buildid",
                               "--no-buildid-cache", *options, "--", "sh", "-c", script],
                              capture_output=True, text=True)
    if recorded.returncode != 0:
        pytest.skip("the kernel does not let perf record tracepoints: " + recorded.stderr[:200])
    run("perf", "data", "convert", "-i", folder / "perf.data", "--to-ctf", folder / "trace")
    return weft.open(folder / "trace")


def test_real_perf(tmp_path):
    trace = record_with_perf(tmp_path, "-a", "-e", "sched:sched_switch,sched:sched_waking,sched:sched_process_exec,"
                             "syscalls:sys_*_clock_nanosleep,syscalls:sys_*_openat")
    report = trace.stats()
    sleepers = {event.fields["pid"] for event in trace.events("*_exec") if event.fields["filename"].endswith("/sleep")}
    threads = {thread["tid"]: thread for thread in report["threads"]}
    plain = PlainKernel(trace, "sched:sched_switch", "pid", "sys_enter_", "sys_exit_", "", "")
    assert len(sleepers) >= 3
    for tid in sleepers:
        assert threads[tid]["name"] == "sleep" and threads[tid]["running_ns"] > 0
        assert threads[tid]["system_calls"] <= plain.calls[tid]
    assert any(thread["blocked_ns"] >= 19_000_000 for thread in map(threads.get, sleepers))
    assert by_name(report["spans"])["openat"]["errors"][errno.errorcode[errno.ENOENT]] >= 1


def test_real_perf_of_one_command_gives_no_times_of_threads(tmp_path):
    trace = record_with_perf(tmp_path, "-e", "sched:sched_switch,raw_syscalls:*")
    report = trace.stats()
    assert report["cpus"] == [] and {thread["running_ns"] for thread in report["threads"]} == {None}
    assert any("perf record -a" in str(problem) for problem in trace.problems)
    assert by_name(report["spans"])["openat"]["errors"]["ENOENT"] >= 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86")
def test_real_perf_gives_the_calls_of_a_32_bit_program_no_wrong_name(tmp_path):
    # In a 64-bit program, getpid's number is that of writev, and exit's that of write.
    (tmp_path / "a.s").write_text(".globl _start\n_start: mov $20, %eax\nint $0x80\nmov $1, %eax\nint $0x80\n")
    run("gcc", "-m32", "-nostdlib", "-static", "a.s", "-o", "old", cwd=tmp_path)
    trace = record_with_perf(tmp_path, "-e", "raw_syscalls:*", script=f"{tmp_path}/old; true")
    names = {span.name for span in trace.spans()}
    assert {name for name in names if name.startswith("system call")} == {"system call 20", "system call 1"}
    assert {"execve", "mmap"} <= names and not {"write", "writev"} & names


PROGRAM = """
#include <pthread.h>
#include <stdlib.h>
void* volatile kept;
void leaf(void) { kept = malloc(1000000); }
void* work(void* unused) { for (int i = 0; i < 5; ++i) leaf(); return unused; }
int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, work, 0);
    pthread_join(thread, 0);
    work(0);
    free(kept);
}
"""


def test_real_lttng_ust():
    with Lttng() as lttng:
        (lttng.home / "a.c").write_text(PROGRAM)
        run("gcc", "-g", "-pthread", "-finstrument-functions", lttng.home / "a.c", "-o", lttng.home / "program")
        lttng.do(f"create test --output={lttng.home}/trace", "enable-event --userspace --all",
                 "add-context --userspace --type vpid --type vtid", "start")
        lttng.run("env", "LD_PRELOAD=liblttng-ust-cyg-profile.so.1 liblttng-ust-libc-wrapper.so.1",
                  lttng.home / "program")
        lttng.do("destroy")
        report = weft.open(lttng.home / "trace").stats()
    spans = by_name(report["spans"])
    assert [(spans[name]["calls"], spans[name]["owners"]) for name in ("leaf", "work", "main")] == [
        (10, 2), (2, 2), (1, 1)]
    assert 10_000_000 <= by_name(report["counters"])["heap bytes, from the start"]["max"] < 10_200_000


def test_counters_rules_and_offsets_from_python(tmp_path):
    weft.Writer(tmp_path / "counted").count("depth", 7)
    [counter] = weft.open(tmp_path / "counted").stats()["counters"]
    assert (counter["name"], counter["owner"], counter["max"]) == ("depth", f"process {os.getpid()}", 7)

    stream = weft.Writer(tmp_path / "run", clock="caller").stream(0)
    for ns, name in ((0, "ask"), (40, "reply")):
        stream.record_at(START + ns, weft.EventType(name, {}))
    rules = tmp_path / "my.toml"
    rules.write_text('[[rule]]\nevents = "ask"\nended_by = "reply"\ndoes = "begin"\n')
    trace = weft.open(tmp_path / "run", rules=rules, offsets_ns={tmp_path / "run": -5})
    assert [(span.name, span.begin_ns, span.duration_ns) for span in trace.spans()] == [("ask", START - 5, 40)]
    assert trace.stats() == json.loads(run(BIN / "weft", "stats", "--json", "--rules", rules, "--trace-offset",
                                           f"{tmp_path}/run=-5ns", tmp_path / "run").stdout)
    rules.write_text("[[rule]]\nevnets = []")
    with pytest.raises(ValueError, match="my.toml:2: .*`events`"):
        weft.open(tmp_path / "run", rules=rules)


def test_a_copy_has_the_rules_of_all_its_traces(tmp_path):
    for name in "ab":
        weft.Writer(tmp_path / name).record(weft.EventType(name, {"level": int}), 3)
        rule = f'[[rule]]\nevents = "{name}"\ndoes = "count"\nfields = {{ value = "level" }}'
        (tmp_path / name / ".weft-rules.toml").write_text(rule)
    run(BIN / "weft", "convert", "--to", "ctf", "--output", tmp_path / "copy", tmp_path / "a", tmp_path / "b")
    assert sorted(by_name(weft.open(tmp_path / "copy").stats()["counters"])) == ["a", "b"]


@pytest.mark.parametrize("name", ["traces/esmf-coupled", "traces/ros2"])
def test_a_copy_of_a_range_has_the_names_that_were_defined_before_it(tmp_path, name):
    first, last = weft.open(real(name)).time_range
    folder = real(name)
    for step, begin in enumerate((first + (last - first) // 2, first + (last - first) * 6 // 10)):
        run(BIN / "weft", "convert", "--to", "ctf", "--output", tmp_path / str(step), "--begin", f"{begin}ns", folder)
        folder = tmp_path / str(step)
        whole, copy = weft.open(real(name)), weft.open(folder)
        assert [event.ns for event in copy] == [event.ns for event in whole.events(begin=begin)]
        calls = [{span["name"]: span["calls"] for span in report["spans"] if span["calls"]}
                 for report in (whole.stats(begin=begin), copy.stats())]
        assert calls[0] and calls[0] == calls[1]
