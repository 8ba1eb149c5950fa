import json
import os
import sys
from pathlib import Path

import pytest
from pyspark.sql import SparkSession

import weft.spark
from support import BIN, START, jsonl, listings, run


@pytest.fixture(scope="module")
def spark():
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    session = (SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
               .config("spark.sql.shuffle.partitions", "2")
               .config("spark.python.authenticate.socketTimeout", "300s").getOrCreate())
    weft.spark.register(session)
    yield session
    session.stop()


@pytest.mark.parametrize("parts", [1, 2, 9])
def test_any_number_of_parts_gives_the_rows_of_one_run(spark, big_ctf, parts):
    frame = spark.read.format("weft").option("event", "tock").option("parts", parts).load(str(big_ctf))
    rows = frame.selectExpr("stream", "ns", "n", "spark_partition_id() as part").toArrow().to_pylist()
    assert len({row["part"] for row in rows}) == parts
    assert sorted((row["stream"], row["ns"], row["n"]) for row in rows) == sorted(
        (event["stream"], event["ns"], event["fields"]["n"]) for event in jsonl(big_ctf, "--event", "tock"))


def test_filters_are_exact_and_do_not_stick_to_a_frame(spark, run_ctf):
    frame = spark.read.format("weft").option("parts", 2).load(str(run_ctf))
    late = frame.where(f"name = 'send' and ns > {START + 1010}").collect()
    assert [json.loads(row.fields)["note"] for row in late] == ["halo 2"] * 2
    assert frame.count() == len(jsonl(run_ctf))
    assert frame.where("name = 'send'").union(frame.where("name = 'melt'")).union(frame).count() == 6 + 2 + 20


def test_the_name_and_the_time_are_pushed_down(spark, run_ctf):
    frame = spark.read.format("weft").options(event="send", begin=START + 1010, end="+2us").load(str(run_ctf))
    assert [row.note for row in frame.collect()] == ["halo 1"] * 2


def test_a_trace_that_grows_between_planning_and_reading_is_refused(tmp_path):
    writer, ping = weft.Writer(tmp_path), weft.EventType("ping")
    writer.stream(0).record(ping)
    reader = weft.spark.WeftReader({"path": str(tmp_path)})
    [part] = reader.partitions()
    writer.stream(1).record(ping)
    with pytest.raises(RuntimeError, match="has changed"):
        list(reader.read(part))


def test_nested_fields(spark, run_ctf):
    row = spark.read.format("weft").options(event="melt", labels=True, streams="1").load(str(run_ctf)).first()
    assert (row.phase, row.at.y, row.cells) == ("liquid", 2**64 - 1, [2, 3])


def test_spark_opens_every_exported_table(spark: SparkSession, tmp_path: Path) -> None:
    stream = weft.Writer(tmp_path / "run").stream(0)
    stream.record(weft.EventType("app:open", {"File": str, "n": int, "N": int, "at": {"x": int, "X": int}}),
                  "a", 1, 2, (3, 4))
    stream.record(weft.EventType("_start", {"n": int}), 5)
    for kind in ("parquet", "csv"):
        run(BIN / "weft", "convert", "--to", kind, "--output", tmp_path / kind, tmp_path / "run")
    opened = spark.read.parquet(str(tmp_path / "parquet/app%3Aopen.parquet"))
    assert opened.select("File_2", "n_1", "N_2", "at.x_1", "at.X_2").collect() == [("a", 1, 2, 3, 4)]
    assert spark.read.csv(str(tmp_path / "csv/%5Fstart.csv"), header=True).select("n").collect() == [("5",)]


def test_the_program_of_the_manual(spark, run_ctf, capsys):
    [(source, text)] = [listing for listing in listings("docs/python.md") if "spark" in listing[0]]
    exec(source.replace("run.ctf", str(run_ctf)), {})
    assert capsys.readouterr().out == text
