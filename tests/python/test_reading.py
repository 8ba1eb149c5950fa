import datetime
import gc
import json
import pickle
import shutil
import threading
from pathlib import Path

import pytest

import weft
from support import BIN, START, as_json_line, jsonl, run, script


def test_an_event_has_its_time_name_and_values(run_ctf):
    event = next(weft.open(run_ctf).events("melt"))
    assert (event.ns, event.name, event.stream) == (START + 5000, "melt", 0)
    assert event.fields == {"phase": 0, "at": {"x": 0.5, "y": 2**64 - 1}, "cells_length": 3, "cells": [1, 2, 3]}
    assert (event["cpu_id"], event["at.y"], event.get("peer", 7), "at" in event, "peer" in event) == (
        0, 2**64 - 1, 7, True, False)
    assert "'cells': [1, 2, 3]" in repr(event)
    with pytest.raises(KeyError, match="'melt' has no field 'peer'; it has .*phase"):
        event["peer"]


@pytest.mark.parametrize("selection, options", [
    ({}, []),
    ({"labels": True}, ["--labels"]),
    ({"begin": START + 1000, "end": "+2010ns"}, ["--begin", "+1us", "--end", "+2010ns"]),
    ({"begin": datetime.datetime(2023, 11, 14, 22, 13, 20, 2, datetime.timezone.utc)}, ["--begin", "+2us"]),
    ({"streams": 1}, ["--stream", "1"]),
    ({"streams": range(2), "where": "peer == 1"}, ["--where", "peer == 1"]),
    ({"tie_break": "field:peer"}, ["--tie-break", "field:peer"]),
    ({"tie_break": lambda event: event.get("peer", -1)}, ["--tie-break", "field:peer"]),
    ({"tie_break": [lambda event: 0, "field:peer"]}, ["--tie-break", "field:peer"]),
])
def test_a_selection_is_that_of_the_command(run_ctf, selection, options):
    expected = jsonl(run_ctf, *options)
    assert expected and list(map(as_json_line, weft.open(run_ctf).events(**selection))) == expected


def test_a_time_of_day_is_its_first_occurrence_within_the_trace(tmp_path: Path) -> None:
    stream, strike = weft.Writer(tmp_path, clock="caller").stream(0), weft.EventType("strike", {"hour": int})
    for hours in range(6):  # from 22:13
        stream.record_at(START + hours * 3600 * 10**9, strike, (22 + hours) % 24)
    trace = weft.open(tmp_path)
    assert [event["hour"] for event in trace.events(begin="01:00")] == [1, 2, 3]
    assert [event["hour"] for event in trace.events(begin="23:00", end=datetime.time(1))] == [23, 0]


def test_a_name_used_twice_gives_two_fields(tmp_path: Path) -> None:
    (tmp_path / "metadata").write_text("""/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };
        event { name = e; fields := struct { integer { size = 8; } a, a; }; };""")
    (tmp_path / "stream").write_bytes(bytes([1, 2]))
    with pytest.warns(weft.TraceWarning, match="`a` is declared twice"):
        [event] = weft.open(tmp_path).events()
    assert (event.fields, event["a_2"]) == ({"a": 1, "a_2": 2}, 2)


@pytest.mark.parametrize("selection, error, message", [
    ({"where": "pear == 1"}, ValueError, "did you mean `peer`"),
    ({"begin": 1.5}, TypeError, "nanoseconds"),
    ({"begin": "soon"}, ValueError, "soon"),
    ({"start": 1}, TypeError, "no option 'start'"),
    ({"part": (2, 2)}, ValueError, "count from 0"),
    ({"part": (0.5, 2)}, TypeError, "integer"),
    ({"streams": []}, ValueError, "empty"),
    ({"tie_break": 3}, TypeError, "key function"),
])
def test_a_mistake_is_raised_at_once(run_ctf, selection, error, message):
    with pytest.raises(error, match=message):
        weft.open(run_ctf).events(**selection)


def test_what_a_key_function_raises_reaches_the_loop(run_ctf):
    with pytest.raises(ZeroDivisionError):
        list(weft.open(run_ctf).events(tie_break=lambda event: 1 / 0))


def test_kept_events_outlive_their_reader(big_ctf):
    events = list(weft.open(big_ctf))
    gc.collect()
    assert list(map(as_json_line, events)) == jsonl(big_ctf)


def test_parts_and_threads_share_one_trace(big_ctf):
    trace, gathered = weft.open(big_ctf), []
    threads = [threading.Thread(target=lambda k=k: gathered.extend((e.stream, e.ns) for e in trace.events(part=(k, 5))))
               for k in range(5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(gathered) == sorted((event.stream, event.ns) for event in pickle.loads(pickle.dumps(trace)))


def test_the_schema_and_streams(run_ctf):
    trace = weft.open(run_ctf)
    melt = next(event_class for event_class in trace.classes if event_class.name == "melt")
    assert melt.fields["phase"] == weft.FieldType("signed", 32, {"solid": [(0, 0)], "liquid": [(1, 1)]}, {})
    assert melt.fields["cells"].parts[""].length == 8 and melt.fields["cells"].length is None
    assert list(melt.context) == ["cpu_id", "pid", "rank"] and "send" in trace.names
    assert [(stream.id, stream.clock.frequency_hz) for stream in trace.streams] == [(0, 10**9), (1, 10**9)]
    assert trace.environment["model"] == "ocean" and trace.time_range[1] >= START + 5000 and trace.problems == []


def test_spans_and_statistics(run_ctf):
    trace = weft.open(run_ctf)
    assert [(span.name, span.begin_ns - START, span.duration_ns, span.complete) for span in trace.spans(streams=1)] == [
        ("step", begin, 200, True) for begin in (0, 1000, 2000)]
    assert trace.stats() == json.loads(run(BIN / "weft", "stats", "--json", run_ctf).stdout)
    with pytest.raises(ValueError, match="did you mean `send`"):
        trace.spans("sendd,melt")


def test_damage_is_a_warning_and_the_rest_is_delivered(big_ctf, tmp_path):
    hurt = shutil.copytree(big_ctf, tmp_path / "hurt.ctf")
    with open(hurt / weft.open(hurt).streams[0].files[0], "r+b") as file:
        file.seek(1_000_000)
        file.write(b"\xEE" * 1000 + b"\0" + b"\xEE" * 1000)
    with pytest.warns(weft.DamageWarning, match="byte .*: error") as caught:
        trace = weft.open(hurt)
        assert sum(1 for _ in trace) == sum(1 for _ in trace) == len(jsonl(hurt))
    assert [(str(warning.message), warning.filename) for warning in caught] == [
        (str(problem), __file__) for problem in trace.problems]


def test_what_is_no_trace(tmp_path):
    with pytest.raises(weft.ReadError, match="nowhere"):
        weft.open(tmp_path / "nowhere")
    (tmp_path / "metadata").write_bytes(b"/* CTF 1.8 */ trace { \xff")
    with pytest.raises(weft.ReadError, match="metadata:1:"):
        weft.open(tmp_path)


def test_misuse_raises(run_ctf):
    trace = weft.open(run_ctf)
    events = trace.events()
    for made in (weft.Event, type(events)):
        for misuse in (made, lambda: object.__new__(made), lambda: type("Sub", (made,), {})):
            with pytest.raises(TypeError):
                misuse()
    with pytest.raises(TypeError):
        next(events)[0]
    with pytest.raises(ValueError):
        weft._native.next_span(trace._traces)

    inside = []
    events = trace.events(tie_break=lambda event: [next(again) for again in inside] and 0)
    inside.append(events)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="failed or been interrupted, or is in use"):
            list(events)


@pytest.fixture
def endless_ctf(tmp_path):
    """A terabyte of events that takes no room."""
    (tmp_path / "metadata").write_text("""/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };
        event { name = e; fields := struct { integer { size = 8; } n; }; };""")
    with open(tmp_path / "stream", "wb") as file:
        file.write(b"\1")
        file.seek(2**40)
        file.write(b"\1")
    return tmp_path


@pytest.mark.parametrize("work", ["trace.stats()", "next(trace.events(where='n == 2'))", "list(trace.spans())",
                                  "collections.deque(trace, maxlen=0)",
                                  "pyarrow.table(trace.table('e', where='n == 2'))"])
def test_other_threads_run_and_ctrl_c_works_during_long_work(endless_ctf, work):
    done = script(f"""if True:
        import collections, contextlib, os, signal, sys, threading, pyarrow, weft
        trace = weft.open(sys.argv[1])
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            with contextlib.suppress(OSError):  # which is what pyarrow makes of any error
                {work}
        except KeyboardInterrupt:
            print("interrupted")""", endless_ctf)
    assert done.stdout == "interrupted\n"


@pytest.mark.parametrize("key", ["None", "lambda event: time.sleep(0.001) or event.stream"])
def test_python_exits_beside_daemon_threads_that_read(big_ctf, key):
    script(f"""if True:
        import sys, threading, time, weft
        def read():
            while True:
                weft.open(sys.argv[1]).stats(tie_break={key})
        for _ in range(4):
            threading.Thread(target=read, daemon=True).start()
        time.sleep(0.2)""", big_ctf)


def test_an_absolute_path_needs_no_working_folder(run_ctf, tmp_path, monkeypatch):
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    assert weft.open(run_ctf).environment["model"] == "ocean"


def test_a_problem_names_its_cause(run_ctf, tmp_path):
    copy = shutil.copytree(run_ctf, tmp_path / "copy")
    (copy / "notes.txt").write_text("hello\n")
    with pytest.warns(weft.TraceWarning):
        trace = weft.open(copy)
        list(trace)
    assert [(problem.cause, problem.column) for problem in trace.problems] == [("stray_file", None)]
