"""Copies and repairs other projects' traces, and has Babeltrace and DuckDB read the results.

    copies.py WEFT TOOLS [unittest's arguments]

TOOLS is the folder of the scorers and generators; the corpus lies beside it.
"""

import csv
import hashlib
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

WEFT, TOOLS = sys.argv[1], Path(sys.argv[2])
CORPUS = TOOLS.parent / "corpus"
KERNEL = CORPUS / "tracecompass" / "bug446190" / "trace"


def run(*command, statuses=(0,)):
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode not in statuses:
        raise AssertionError(f"{command} gave {done.returncode}: {done.stderr.decode(errors='replace')[-1500:]}")
    return done.stdout


def jsonl(trace, *options):
    return run(WEFT, "convert", "--to", "jsonl", *options, trace, statuses=(0, 1))


def without_places(lines):
    """Traces that are merged into one need new stream ids and file names."""
    return re.sub(rb',"stream":\d+,"file":"[^"]*"', b"", lines)


def counted_by_babeltrace(trace):
    text = run("babeltrace21", trace, "--component=sink.utils.counter", "--params=step=+0")
    return int(re.search(rb"(\d+) Event message", text)[1])


def is_mapped(original, copy):
    """Whether a value of CTF 2 has become what the manual says that it does in CTF 1.8."""
    if original is None:
        return copy in (None, {}, {"value_selector": 0, "value": {}})
    if isinstance(copy, dict) and set(copy) == {"value_selector", "value"} and original != copy:
        return is_mapped(original, copy["value"])
    if isinstance(original, dict):
        escaped = {key if key in copy else re.sub(rb"\W", lambda byte: b"_x%02X" % byte[0][0], key.encode()).decode():
                   value for key, value in original.items()}
        added = set(copy) - set(escaped)
        return (all(key in copy and is_mapped(value, copy[key]) for key, value in escaped.items())
                and all(key.endswith(("_selector", "_length")) for key in added))
    if isinstance(original, list):
        return len(original) == len(copy) and all(map(is_mapped, original, copy))
    return original == copy  # true equals 1


def event_is_mapped(original, copy):
    if "context" in copy["fields"] and "context" not in original["fields"]:
        moved = copy["fields"].pop("context")
        copy["context"] |= {("specific." + key if key in copy["context"] else key): moved[key] for key in moved}
    return is_mapped(original, copy)


class Case(unittest.TestCase):
    def setUp(self):
        for program in ("babeltrace", "babeltrace21", "duckdb"):
            if not shutil.which(program):
                self.assertNotIn("CI", os.environ, f"{program} is missing")
                self.skipTest(f"{program} is missing; scripts/test installs it")
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="weft-test-")))

    def write(self, *arguments, statuses=(0,)):
        run(WEFT, *arguments, "--force", "--output", self.scratch / "copy", statuses=statuses)
        return self.scratch / "copy"


class Conversion(Case):
    def test_every_printable_trace_keeps_its_events(self):
        with open(CORPUS / "manifest.tsv", encoding="utf-8") as file:
            cases = [row for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
                     if row["expect"] == "print"]
        self.assertTrue(cases)
        for case in cases:
            trace = CORPUS / case["case"] / "trace"
            original = without_places(jsonl(trace))
            for target in ("ctf2", "ctf"):
                with self.subTest(case=case["case"], to=target):
                    copy = self.write("convert", "--to", target, trace)
                    run(WEFT, "check", "--strict", copy)
                    self.assertEqual(counted_by_babeltrace(copy), original.count(b"\n"))
                    copied = without_places(jsonl(copy))
                    if copied == original:
                        continue
                    may_map = target == "ctf" and case["ctf"] == "2"
                    for before, after in zip(original.splitlines(), copied.splitlines(), strict=True):
                        if not (may_map and event_is_mapped(json.loads(before), json.loads(after))):
                            self.assertEqual(before, after)


class Repair(Case):
    def check(self, trace, events):
        def digest():
            return [hashlib.sha256(file.read_bytes()).digest() for file in sorted(trace.rglob("*")) if file.is_file()]

        def moments(folder):
            return sorted((event["ns"] or 0, event["name"], json.dumps(event["fields"]))
                          for event in map(json.loads, jsonl(folder).splitlines()))

        before = digest()
        copy = self.write("repair", trace, statuses=(0, 1))
        run(WEFT, "check", "--strict", copy)
        self.assertEqual(counted_by_babeltrace(copy), events)
        self.assertEqual(moments(copy), moments(trace))
        self.assertEqual(digest(), before)

    def test_every_accident(self):
        run(sys.executable, TOOLS / "make-accidents", self.scratch / "accidents")
        with open(self.scratch / "accidents" / "manifest.tsv", encoding="utf-8") as file:
            rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        self.assertTrue(rows)
        for row in rows:
            with self.subTest(row["name"]):
                self.check(self.scratch / "accidents" / row["name"], int(row["events"]))

    def test_every_dialect(self):
        run(sys.executable, TOOLS / "make-dialects", self.scratch / "dialects")
        expectations = sorted((self.scratch / "dialects").glob("*/expected.jsonl"))
        self.assertTrue(expectations)
        for expected in expectations:
            with self.subTest(expected.parent.name):
                self.check(expected.parent / "trace", len(expected.read_text().splitlines()))


class TraceCompass(Case):
    def test_lttng_traces_have_no_finding_and_keep_their_order_in_babeltrace_1(self):
        traces = [KERNEL, CORPUS / "babeltrace" / "multi-domains" / "trace",
                  *sorted(CORPUS.glob("produced/lttng*/trace")), *sorted(CORPUS.glob("tracecompass/*cyg*/trace")),
                  *sorted(CORPUS.glob("tracecompass/mpi*/trace"))]
        for trace in traces:
            with self.subTest(trace.parent.name):
                copy = self.write("convert", "--to", "ctf", "--for", "tracecompass", "--tie-break", "file", trace)
                self.assertIn(b"Portability: no findings", run(WEFT, "check", "--strict", copy))
                chosen = re.findall(rb'(?m)^\{"ns":\d+,"name":"([^"]*)"', jsonl(trace, "--tie-break", "file"))
                shown = re.findall(rb"(?m)^timestamp = .*?, name = ([^,]*),", run("babeltrace", "--names=all", copy))
                self.assertTrue(chosen)
                # The MPI traces have events whose names make pairs, and so get those of a flame chart.
                self.assertEqual([name for name in shown if name not in (b"func_entry", b"func_exit")], chosen)


class Tables(Case):
    def test_duckdb_gets_the_readers_counts_and_sums(self):
        def query(text):
            return run("duckdb", "-csv", "-noheader", "-c", text).decode().split()

        events = [json.loads(line) for line in jsonl(KERNEL).splitlines()]
        switches = [event for event in events if event["name"] == "sched_switch"]
        self.assertTrue(switches)
        whole = [f"{len(events)},{sum(event['ns'] for event in events)}"]
        of_switches = [f"{len(switches)},{sum(event['fields']['next_tid'] for event in switches)},"
                       f"{sum(event['context']['cpu_id'] for event in switches)},"
                       f"{sum(len(event['fields']['prev_comm']) for event in switches)}"]

        lines = self.scratch / "events.jsonl"
        run(WEFT, "convert", "--to", "jsonl", "--output", lines, KERNEL)
        source = f"read_json('{lines}', maximum_depth=1)"
        self.assertEqual(query(f"select count(*), sum(ns::bigint) from {source}"), whole)
        self.assertEqual(query("select count(*), sum(fields.next_tid::int), sum(context.cpu_id::int),"
                               f" sum(length(fields->>'prev_comm')) from {source} where name->>'$' = 'sched_switch'"),
                         of_switches)
        for form in ("csv", "parquet"):
            with self.subTest(form):
                folder = self.scratch / form
                run(WEFT, "convert", "--to", form, "--output", folder, KERNEL)
                self.assertEqual(query(f"select count(*), sum(ns) from read_{form}('{folder}/*.{form}',"
                                       " union_by_name=true)"), whole)
                self.assertEqual(query("select count(*), sum(next_tid), sum(cpu_id), sum(length(prev_comm))"
                                       f" from '{folder}/sched_switch.{form}'"), of_switches)


if __name__ == "__main__":
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65536), most_files))  # Babeltrace opens every stream
    unittest.main(argv=[sys.argv[0], *sys.argv[3:]])
