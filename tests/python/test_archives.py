"""Zip and tar archives in the place of a folder."""

import io
import os
import shutil
import subprocess
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import weft
from support import BIN, need, run, unsanitized
from test_corpus import CORPUS, printable_cases


def printed(*arguments, **options):
    return run(BIN / "weft", "print", *arguments, errors="replace", **options)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_each_kind_from_a_file_and_from_a_pipe(run_ctf, tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "run.ctf", kind, run_ctf.parent, "run.ctf")
    (tmp_path / "scratch").mkdir()
    environment = {**unsanitized(), "TMPDIR": str(tmp_path / "scratch")}
    assert printed("--fields=trace", archive, env=environment).stdout == printed("--fields=trace", run_ctf).stdout
    assert run("sh", "-c", 'cat "$1" | "$0" print -', BIN / "weft", archive).stdout == printed(run_ctf).stdout
    assert weft.open(archive).stats() == weft.open(run_ctf).stats()
    assert not list((tmp_path / "scratch").iterdir())


def test_names_links_and_hidden_files(run_ctf, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("not of the archive")
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        def add(name, data=b"", **more):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            for key, value in more.items():
                setattr(member, key, value)
            archive.addfile(member, io.BytesIO(data))

        add(f"{tmp_path}/escaped", b"x")
        add("../../größe/metadata", (run_ctf / "metadata").read_bytes())
        add(".kept/0", (run_ctf / "stream-0000000000").read_bytes())
        add(".kept/1", (run_ctf / "stream-0000000001").read_bytes())
        add("größe/a", type=tarfile.SYMTYPE, linkname="../.kept/0")
        add("größe/b", type=tarfile.LNKTYPE, linkname=".kept/1")
        add("größe/c", type=tarfile.SYMTYPE, linkname=str(secret))
        add("größe/d", type=tarfile.SYMTYPE, linkname="d")
        add("größe/.weft-rules.toml", b'[[rule]]\nevents = "send"\ndoes = "count"\nfields = { value = "peer" }')
    trace = weft.open(tmp_path / "a.tar")
    assert {event.file for event in trace} == {"größe/a", "größe/b"}
    assert {counter["name"] for counter in trace.stats()["counters"]} == {"send"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tar", "secret"]

    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        for file in run_ctf.glob("[ms]*"):
            archive.write(file, f"größe/{file.name}")
    assert "größe/stream" in run(BIN / "weft", "info", "--json", tmp_path / "b.zip", env={"LC_ALL": "C"}).stdout


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_cut_archive_gives_what_is_whole(big_ctf, tmp_path, kind):
    archive = tmp_path / "a"
    out = zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) if kind == "zip" else tarfile.open(archive, "w:gz")
    with out:
        for file in sorted(big_ctf.glob("[ms]*")):
            (out.write if kind == "zip" else out.add)(file, file.name)
    os.truncate(archive, archive.stat().st_size * 9 // 10)
    done = printed("--no-delta", archive, statuses=(1,))
    assert f"{archive}/stream-0000000002: error: the archive is cut short" in done.stderr
    lines = done.stdout.splitlines()
    assert 45_000 < len(lines) < 60_000 and set(lines) < set(printed("--no-delta", big_ctf).stdout.splitlines())


def test_what_is_refused(run_ctf, tmp_path):
    header = tarfile.TarInfo("run/metadata")
    header.size = 1 << 40
    (tmp_path / "huge.tar").write_bytes(header.tobuf() + bytes(10240))
    assert "unpacks to over 1 GiB and 500 times" in printed(tmp_path / "huge.tar", statuses=(1,)).stderr
    (tmp_path / "text.zip").write_text("no archive")
    assert "a trace is a folder, or a zip or tar" in printed(tmp_path / "text.zip", statuses=(1,)).stderr
    assert "standard input is no" in printed("-", statuses=(1,)).stderr

    archive = shutil.make_archive(tmp_path / "run", "zip", run_ctf)
    assert "the trace that is being read" in printed("--output", archive, archive, statuses=(1,)).stderr
    os.chmod(archive, 0o600)
    run(BIN / "weft", "convert", "--to", "ctf", "--output", tmp_path / "copy", archive)
    assert (tmp_path / "copy").stat().st_mode & 0o077 == 0


@pytest.mark.skipif("WEFT_PRELOAD" in os.environ, reason="it starts thousands of programs")
def test_the_corpus_prints_the_same_from_archives(tmp_path):
    need("zip")
    if not printable_cases():
        pytest.skip("the corpus is missing")

    def differs(numbered):
        number, case = numbered
        folder, stem = CORPUS / case / "trace", tmp_path / str(number)
        run("sh", "-c", 'zip -qr1 "$0.zip" . && tar -I "zstd -1" -cf "$0.tar.zst" .', stem, cwd=folder)
        texts = {subprocess.run([BIN / "weft", "print", path], capture_output=True).stdout
                 for path in (folder, f"{stem}.zip", f"{stem}.tar.zst")}
        return case if len(texts) != 1 else None

    with ThreadPoolExecutor(2) as pool:
        assert [case for case in pool.map(differs, enumerate(printable_cases())) if case] == []
