"""Python's values against the command's JSON Lines, on other projects' traces."""

import collections
import csv
import json
import math
import os
from pathlib import Path

import pyarrow
import pytest

import weft
from support import BIN, as_json_line, jsonl, run

CORPUS = Path(os.environ["WEFT_SCORERS"]).parent / "corpus"
pytestmark = pytest.mark.filterwarnings("ignore::weft.TraceWarning")


def printable_cases():
    if not CORPUS.exists():
        return []
    with open(CORPUS / "manifest.tsv", encoding="utf-8") as file:
        return [row["case"] for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
                if row["expect"] == "print"]


def spelled(value):
    """As JSON has it."""
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, dict):
        return {name: spelled(member) for name, member in value.items()}
    return list(map(spelled, value)) if isinstance(value, bytes | list) else value


def is_same(cell, expected):
    """A column that no other type can hold has JSON."""
    if cell == expected:
        return True
    if isinstance(cell, dict):
        return cell.keys() == expected.keys() and all(is_same(cell[name], expected[name]) for name in cell)
    if isinstance(cell, list):
        return len(cell) == len(expected) and all(map(is_same, cell, expected))
    return isinstance(cell, str) and json.loads(cell) == expected


@pytest.mark.parametrize("case", printable_cases())
def test_events_and_columns_equal_json_lines(case):
    folder = CORPUS / case / "trace"
    trace, expected = weft.open(folder), jsonl(folder)
    assert [spelled(as_json_line(event)) for event in list(trace)] == expected

    by_name = collections.defaultdict(list)
    for event in expected:
        by_name[event["name"]].append(event)
    for name, events in by_name.items():
        table = pyarrow.table(trace.table(name))
        table.validate(full=True)
        for row, event in zip(spelled(table.to_pylist()), events, strict=True):
            assert [row.pop(key) for key in ("ns", "stream", "file")] == [event["ns"], event["stream"], event["file"]]
            for scope in ("context", "fields"):
                for key, value in event[scope].items():
                    assert is_same(row.pop(f"{scope}.{key}" if f"{scope}.{key}" in row else key), value), key
            assert set(row.values()) <= {None}

    parts = [(event.ns, event.stream, event.name) for k in range(3) for event in trace.events(part=(k, 3))]
    assert collections.Counter(parts) == collections.Counter((e["ns"], e["stream"], e["name"]) for e in expected)


@pytest.mark.skipif(not CORPUS.exists(), reason="there is no corpus")
def test_parts_share_the_losses_and_lttng_has_them_where_its_counter_jumps(tmp_path):
    original = CORPUS / "produced/lttng-discard/trace"
    run(BIN / "weft", "convert", "--to", "ctf", "--output", tmp_path, original)
    for trace in map(weft.open, (original, tmp_path)):
        in_parts = [trace.stats(part=(k, 5))["discarded_events"] for k in range(5)]
        assert sum(in_parts) == trace.stats()["discarded_events"] > 0
        numbers = [event["n"] for event in trace.events("pump:tick", streams=0)]
        jumps = [pair for pair in zip(numbers, numbers[1:]) if pair[1] > pair[0] + 100]  # the rest are elsewhere
        assert jumps
        for before, _ in jumps:
            steps = trace.spans("pump:tick,pump:tick,key=cpu_id", streams=0, where=f"n == {before}")
            assert [step.complete for step in steps] == [False]


@pytest.mark.skipif(not CORPUS.exists(), reason="there is no corpus")
def test_system_calls_follow_their_threads_when_the_switches_are_not_selected():
    def calls(**selection):
        spans = weft.open(CORPUS / "tracecompass/bug446190/trace").stats(**selection)["spans"]
        return {span["name"]: span["inclusive_ns"] for span in spans if span["kind"] == "system call"}

    assert calls(where="event.name ~ 'sys_*' or event.name == 'exit_syscall'") == calls() != {}
