import csv
import json
import random
import shutil
import warnings

import duckdb
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest

import weft
from support import BIN, START, jsonl, listings, run, script


def test_each_library_takes_a_table(run_ctf):
    sends = weft.open(run_ctf).table("send", streams=1)
    expected = [(START + 10 + 1000 * step, 0, f"halo {step}") for step in range(3)]
    columns = ["ns", "peer", "note"]
    assert [tuple(row.values()) for row in pyarrow.table(sends).select(columns).to_pylist()] == expected
    assert list(pandas.DataFrame.from_arrow(sends)[columns].itertuples(index=False, name=None)) == expected
    assert polars.DataFrame(sends)[columns].rows() == expected
    assert duckdb.sql("select ns, peer, note from sends").fetchall() == expected


def test_the_package_imports_none_of_them(run_ctf):
    script("""if True:
        import sys, weft
        weft.open(sys.argv[1]).table("send").__arrow_c_stream__()
        assert not {"pyarrow", "numpy", "pandas"} & sys.modules.keys()""", run_ctf)


def test_columns_have_the_types_of_their_fields(run_ctf):
    schema = pyarrow.schema(weft.open(run_ctf).table("melt", labels=True))
    assert [str(schema.field(name).type) for name in ("ns", "phase", "at", "cells")] == [
        "int64", "string", "struct<x: double, y: uint64>", "list<item: uint8>"]


def test_batches_outlive_their_trace_and_add_up(big_ctf):
    batches = list(pyarrow.RecordBatchReader.from_stream(weft.open(big_ctf).table("tick")))
    assert len(batches) > 1
    assert [row for batch in batches for row in batch["text"].to_pylist()] == [
        event["fields"]["text"] for event in jsonl(big_ctf, "--event", "tick")]


def test_all_events_in_one_table(run_ctf):
    rows = pyarrow.table(weft.open(run_ctf).table()).to_pylist()
    assert [row | {key: json.loads(row[key]) for key in ("context", "fields")} for row in rows] == jsonl(run_ctf)


def test_spans_as_a_table(run_ctf):
    spans = weft.open(run_ctf).spans()
    assert pyarrow.table(spans).to_pylist() == [span._asdict() for span in spans] != []


def test_no_rows_and_no_such_name(run_ctf):
    trace = weft.open(run_ctf)
    assert pyarrow.table(trace.table("send", where="peer > 5")).shape == (0, 8)
    with pytest.raises(KeyError, match="did you mean `send`"):
        trace.table("sendd")


def test_damage_is_a_warning_from_any_thread(big_ctf, tmp_path):
    hurt = shutil.copytree(big_ctf, tmp_path / "hurt.ctf")
    trace = weft.open(hurt)
    ticks = trace.table("tick")
    with open(hurt / trace.streams[0].files[0], "r+b") as file:
        file.truncate(1_000_000)
    done = script("""if True:
        import sys, duckdb, weft
        ticks = weft.open(sys.argv[1]).table("tick")
        print(duckdb.sql("select count(*) from ticks").fetchone()[0])""", hurt)
    assert "DamageWarning" in done.stderr and int(done.stdout) == len(jsonl(hurt, "--event", "tick"))
    with pytest.warns(weft.DamageWarning, match="shrunk"):
        pyarrow.table(ticks)
    with warnings.catch_warnings(), pytest.raises(weft.DamageWarning):
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", weft.DamageWarning)
        list(weft.open(hurt).events())


def test_pandas_takes_a_table_through_pyarrow_too(run_ctf):
    sends = weft.open(run_ctf).table("send")
    assert pyarrow.table(sends).to_pandas().equals(pandas.DataFrame.from_arrow(sends))


def test_help_describes_the_package(capsys):
    help(weft)
    assert "class Trace" in capsys.readouterr().out


def test_the_programs_of_the_manual(tmp_path):
    programs = [(source, text) for source, text in listings("docs/python.md") if "spark" not in source]
    assert len(programs) >= 4
    for source, text in programs:
        done = script(source, cwd=tmp_path)
        assert (done.stdout, done.stderr) == (text, "")


@pytest.mark.parametrize("seed", range(3))
def test_classes_of_one_name_with_other_fields_have_nulls_where_they_lack_one(tmp_path, seed):
    rng = random.Random(seed)
    kinds = [("int8", lambda n: n % 100), ("uint64", lambda n: n), (float, lambda n: n / 2),
             (bool, lambda n: n % 3 == 0), (str, lambda n: "x" * (n % 5)), (["int32"], lambda n: list(range(n % 4))),
             ({"a": str, "b": ["int16", 2]}, lambda n: {"a": str(n), "b": [1, n % 9]})]
    fields = {f"f{number}": kinds[number % len(kinds)] for number in range(28)}
    sets = [rng.sample(list(fields), rng.randrange(5)) for _ in range(30)]
    classes = [weft.EventType("mixed", {name: fields[name][0] for name in names}) for names in sets]
    writer = weft.Writer(tmp_path / "trace")
    for n in range(600):
        for index in [rng.randrange(len(sets))] * rng.choice([1, 1, 1, 200]):
            writer.record(classes[index], *(fields[name][1](n) for name in sets[index]))
    events = [event["fields"] for event in jsonl(tmp_path / "trace", "--event", "mixed")]

    for to in ("parquet", "csv"):
        run(BIN / "weft", "convert", "--to", to, "--output", tmp_path / to, tmp_path / "trace")
    for table in (pyarrow.table(weft.open(tmp_path / "trace").table("mixed")),
                  pyarrow.parquet.read_table(tmp_path / "parquet/mixed.parquet")):
        table.validate(full=True)
        assert [{name: value for name, value in row.items() if value is not None}
                for row in table.select(table.column_names[6:]).to_pylist()] == events
    with open(tmp_path / "csv/mixed.csv") as file:
        heading, *rows = csv.reader(file)
    assert [{name for name, text in list(zip(heading, row, strict=True))[6:] if text} for row in rows] == [
        {name for name, value in event.items() if value != ""} for event in events]
