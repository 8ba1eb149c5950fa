"""Several processes at once: shards, and ranks in two languages."""

import os
import sys

import duckdb
import pyarrow.parquet
import pytest

import weft
from support import BIN, MPIRUN, SOURCE, run, script

CONVERT = [BIN / "weft", "convert", "--to", "parquet", "--output"]


def rows(folder):
    return {table.name: pyarrow.parquet.read_table(table).sort_by([("stream", "ascending"), ("ns", "ascending")])
            for table in folder.glob("*.parquet")}


@pytest.fixture(scope="module")
def whole(big_ctf, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    run(*CONVERT, folder, big_ctf)
    assert sum(map(len, rows(folder).values())) == 60_000
    return rows(folder)


@pytest.mark.parametrize("count", [1, 2, 7, 40])
def test_shards_give_the_rows_of_one_run(big_ctf, whole, tmp_path, count):
    for index in range(count):
        run(*CONVERT, tmp_path / "tables", "--shard", f"{index}/{count}", big_ctf)
    assert rows(tmp_path / "tables") == whole
    assert duckdb.sql(f"select count(*) from '{tmp_path}/tables/tock.parquet/*.parquet'").fetchone()[0] == len(
        whole["tock.parquet"])


@pytest.mark.parametrize("launcher", [MPIRUN, ["mpirun.mpich"]])
def test_a_launcher_numbers_the_shards(big_ctf, whole, tmp_path, launcher):
    run(*launcher, "-n", "3", *CONVERT, tmp_path / "tables", "--shard", "auto", big_ctf)
    assert rows(tmp_path / "tables") == whole and len(os.listdir(tmp_path / "tables" / "tick.parquet")) == 3
    assert os.listdir(tmp_path) == ["tables"]


def test_a_slurm_step_numbers_them_and_a_batch_script_does_not(big_ctf, tmp_path):
    command = [*CONVERT, tmp_path, "--shard", "auto", big_ctf]
    assert "srun" in run("env", "SLURM_PROCID=0", "SLURM_NTASKS=4", *command, statuses=(2,)).stderr
    run("env", "SLURM_PROCID=2", "SLURM_STEP_NUM_TASKS=4", *command)
    assert os.listdir(tmp_path / "tick.parquet") == ["part-00002-of-00004.parquet"]


def test_shards_never_mix_with_other_output(big_ctf, tmp_path):
    def refusal(*options, status=1):
        return run(*CONVERT, tmp_path, *options, big_ctf, statuses=(status,)).stderr

    run(*CONVERT, tmp_path, "--shard", "0/2", big_ctf)
    assert "--force replaces it" in refusal("--shard", "0/2")
    assert "holds 2 shards, not 3" in refusal("--shard", "1/3", "--force")
    assert "another trace or selection" in refusal("--shard", "1/2", "--where", "n > 1")
    assert "never replaced" in refusal("--force")
    assert "from 0 to N-1" in refusal("--shard", "2/2", status=2)
    run(*CONVERT, tmp_path, "--shard", "0/2", "--force", "--event", "tock", big_ctf)
    assert [file.parent.name for file in tmp_path.glob("*/*.parquet")] == ["tock.parquet"]


def test_a_pool_of_processes_reads_the_parts(big_ctf):
    done = script("""if True:
        import multiprocessing, sys, weft
        def count(trace, part):
            return sum(1 for _ in trace.events(part=part))
        trace = weft.open(sys.argv[1])
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(sum(pool.starmap(count, [(trace, (k, 3)) for k in range(3)])))""", big_ctf)
    assert int(done.stdout) == 60_000


def test_a_python_rank_joins_its_cpp_neighbours_and_the_example_plots_them(tmp_path):
    trace = tmp_path / "halo.ctf"
    run(*MPIRUN, "-n", "3", BIN / "halo", trace,
        ":", "-n", "1", "/usr/bin/python3", SOURCE / "examples/halo/halo.py", trace)
    opened = weft.open(trace)
    assert [event_class.name for event_class in opened.classes].count("send") == 1
    assert sorted((event["rank"], event["peer"], event["value"]) for event in opened.events("send")) == sorted(
        (event["peer"], event["rank"], event["value"]) for event in opened.events("receive"))
    exchange = next(span for span in opened.stats()["spans"] if span["name"] == "exchange")
    assert {owner["owner"]: owner["calls"] for owner in exchange["by_owner"]} == {f"rank {r}": 100 for r in range(4)}
    run("babeltrace2", trace, "-o", "dummy")

    shown = run(sys.executable, SOURCE / "examples/plot/regions.py", trace, tmp_path / "regions.svg").stdout
    assert "rank 3" in shown and "exchange" in (tmp_path / "regions.svg").read_text()
