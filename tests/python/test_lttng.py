"""Live sessions and --debug-info, with LTTng's real daemons and against Babeltrace 2.1."""

import json
import os
import re
import shutil
import socket
import subprocess

import pytest

import weft
from daemons import Lttng
from support import BIN, need, run, unsanitized, wait_until

PROVIDER = """
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER NAME
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "./NAME.h"
#if !defined(NAME_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define NAME_H
#include <lttng/tracepoint.h>
TRACEPOINT_EVENT(NAME, step, TP_ARGS(int, n), TP_FIELDS(ctf_integer(int, n, n)))
#endif
#include <lttng/tracepoint-event.h>
"""
HEAD = '#define TRACEPOINT_CREATE_PROBES\n#define TRACEPOINT_DEFINE\n#include "{}.h"\n'
PROGRAM = HEAD.format("app") + """
#include <dlfcn.h>
#include <stdlib.h>
#include <stdio.h>
static void inner(int n) { tracepoint(app, step, n); }
__attribute__((noinline)) void outer(int n) { inner(n); tracepoint(app, step, -n); }
int main(int argc, char** argv) {
    for (int n = 0; n < atoi(argv[1]); ++n) outer(n);
    for (int i = 2; i < argc; ++i) {
        void* library = dlopen(argv[i], RTLD_NOW);
        ((void (*)(void))dlsym(library, "plug"))();
        dlclose(library);
    }
    getchar();
}
"""
LIBRARY = HEAD.format("plug") + "void plug(void) { tracepoint(plug, step, 7); }\n"


@pytest.fixture(scope="module")
def lttng():
    need("babeltrace21")
    with Lttng() as daemons:
        for name, source in (("app", PROGRAM), ("plug", LIBRARY)):
            (daemons.home / f"{name}.h").write_text(PROVIDER.replace("NAME", name))
            (daemons.home / f"{name}.c").write_text(source)
        build(daemons, "app", "-g")
        build(daemons, "plug.so", "-g", "-shared", "-fPIC", source="plug.c")
        yield daemons


def build(lttng, name, *flags, source="app.c"):
    run("gcc", "-I.", *flags, source, "-llttng-ust", "-ldl", "-o", name, cwd=lttng.home)


class Viewer(subprocess.Popen):
    """A client of a live session, from the moment that it is attached."""

    def __init__(self, lttng, session, *command):
        self.path = lttng.home / f"{session}.txt"
        address = f"{lttng.live}/host/{socket.gethostname()}/{session}"
        with open(self.path, "w") as out:
            super().__init__([*command, address], stdout=out, stderr=subprocess.PIPE, text=True, env=unsanitized())
        wait_until(lambda: re.search(re.escape(address) + r" .* 1 client", sessions(lttng)))

    def lines(self):
        return self.path.read_text().splitlines()

    def end(self):
        errors = self.communicate(timeout=200)[1]
        return self.returncode, errors


def sessions(lttng):
    return run(BIN / "weft", "print", lttng.live).stdout


def go_live(lttng, session, buffers="uid"):
    """The relay daemon lists a session once a process has been traced in it."""
    lttng.do(f"create {session} --live=50000 --set-url={lttng.url}",
             f"enable-channel --userspace --buffers-{buffers} --subbuf-size=4096 --num-subbuf=64 "
             "--tracefile-size=16384 --tracefile-count=100 own",
             "enable-event --userspace --channel own app:*,plug:*", "start")
    lttng.run("./app", "0")


def without_times(lines):
    return [line.split(") ", 1)[1] for line in lines]


@pytest.mark.parametrize("buffers", ["uid", "pid"])
def test_a_live_session_gives_the_events_of_babeltrace_and_of_the_files(lttng, buffers):
    lttng.start_relay()
    ours, theirs = f"ours-{buffers}", f"theirs-{buffers}"
    for session in (ours, theirs):
        go_live(lttng, session, buffers)
    wait_until(lambda: sessions(lttng).count("\n") == 2)
    own, listed = (re.sub(r"\d+ stream", "", text).splitlines()
                   for text in (sessions(lttng), run("babeltrace21", "-i", "lttng-live", lttng.live).stdout))
    assert own == sorted(listed)

    viewer = Viewer(lttng, ours, BIN / "weft", "print")
    # On a busy machine, Babeltrace's client often gives up at the new streams of a process ("Late message").
    peers = [Viewer(lttng, theirs, "babeltrace21", "-i", "lttng-live")] if buffers == "uid" else []
    # Each stays on one CPU, so the streams of the others are idle, and must not hold its events back. It lives until
    # they are shown, since the relay daemon may forget a process that has ended.
    cpu = str(min(os.sched_getaffinity(0)))
    for arguments, count in ((["3000"], 6000), (["5", "./plug.so"], 6011)):
        with subprocess.Popen(["taskset", "-c", cpu, "./app", *arguments], stdin=subprocess.PIPE, **lttng.own):
            wait_until(lambda: all(len(client.lines()) == count for client in (viewer, *peers)))
    # Where a live session's files rotate, LTTng 2.13 would wait for ever.
    lttng.do(f"destroy --no-wait {ours}", f"destroy --no-wait {theirs}")
    status, errors = viewer.end()
    assert status == 0 and "error" not in errors
    for peer in peers:
        peer.kill()
        peer.end()
        assert without_times(viewer.lines()) == without_times(peer.lines())

    [folder] = lttng.home.glob(f"relayed/*/{ours}-*")
    assert len(list(folder.rglob(f"own_{cpu}_*"))) > 3, "the files have rotated"
    for reader in (BIN / "weft", "babeltrace21"):
        assert viewer.lines() == run(reader, folder).stdout.splitlines()


def test_a_viewer_that_comes_late_and_loses_its_connection(lttng):
    lttng.start_relay()
    go_live(lttng, "late")
    lttng.run("./app", "10")
    viewer = Viewer(lttng, "late", BIN / "weft", "convert", "--to", "jsonl")
    wait_until(lambda: len(viewer.lines()) == 20)
    second = run(BIN / "weft", "print", viewer.args[-1], statuses=(1,))
    assert "another viewer reads this session" in second.stderr
    assert viewer.args[-1] in run(BIN / "weft", "print", f"{lttng.live}/host/other/late", statuses=(1,)).stderr
    lttng.relay.kill()
    status, errors = viewer.end()
    assert status == 1 and f"{viewer.args[-1]}: error: the connection is lost" in errors
    assert [json.loads(line)["fields"]["n"] for line in viewer.lines()[-2:]] == [9, -9]
    lttng.run("lttng", "--no-sessiond", "destroy", "--no-wait", "late", statuses=range(256))


def record(lttng, name, *commands):
    lttng.do(f"create {name} --output={lttng.home}/{name}.ctf", "enable-event --userspace --all",
             "add-context --userspace --type ip --type vpid --type vtid", "start")
    for command in commands:
        lttng.run(*command.split())
    lttng.do(f"destroy {name}")
    return lttng.home / f"{name}.ctf"


def same_as_babeltrace(trace, *options):
    text = run(BIN / "weft", "print", *options, trace).stdout
    assert text.splitlines() == run("babeltrace21", *options, trace).stdout.splitlines()
    return [line.split("debug_info = ")[-1] for line in text.splitlines() if ":step: " in line]


def test_debug_info_is_that_of_babeltrace(lttng):
    home = lttng.home
    for name, *flags in (("optimised", "-g", "-O2"), ("fixed", "-g", "-no-pie"), ("plain",), ("bare", "-s"),
                         ("linked", "-g", "-O1"), ("rebuilt", "-g")):
        build(lttng, name, *flags)
    run("objcopy", "--only-keep-debug", "linked", "linked.debug", cwd=home)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=linked.debug", "linked", cwd=home)
    trace = record(lttng, "all", "env LD_PRELOAD=liblttng-ust-dl.so.1 ./app 1 ./plug.so", *(
        f"./{name} 1" for name in ("optimised", "fixed", "plain", "bare", "linked", "rebuilt")))
    build(lttng, "rebuilt", "-g", "-O1")

    places = {re.sub(r"0x[0-9a-f]+|, \{ n = .*| \}", "", place) for place in same_as_babeltrace(trace, "--debug-info")}
    assert places >= {
        '{ bin = "app+", func = "inner+", src = "app.c:8"',
        '{ bin = "plug.so+", func = "plug+", src = "plug.c:4"',
        '{ bin = "optimised+", func = "outer+", src = "app.c:9"',
        '{ bin = "fixed@", func = "inner+", src = "app.c:8"',
        '{ bin = "plain+", func = "inner+", src = ""',
        '{ bin = "bare+", func = "", src = ""',
        '{ bin = "linked+", func = "outer+", src = "app.c:9"',
        '{ bin = "", func = "", src = ""'}
    assert not any("rebuilt" in place for place in places)
    same_as_babeltrace(trace, "--debug-info-full-path", "--names=none")
    same_as_babeltrace(trace, "--debug-info", "--names=all", "--color=never")

    # On another machine: the programs are below one folder, and the debug file below another.
    root, debug = home / "root", home / "debug"
    (root / home.relative_to("/")).mkdir(parents=True)
    (debug / (root / home.relative_to("/")).relative_to("/")).mkdir(parents=True)
    for name in ("linked", "plug.so"):
        shutil.move(home / name, root / home.relative_to("/"))
    shutil.move(home / "linked.debug", debug / (root / home.relative_to("/")).relative_to("/"))
    moved = same_as_babeltrace(trace, f"--debug-info-target-prefix={root}", f"--debug-info-dir={debug}",
                               "--debug-info-full-path")
    assert sum(f'"{root}{home}/linked+' in place and "app.c:9" in place for place in moved) == 2


def test_names_come_from_events_outside_the_selection_and_from_earlier_chunks(lttng):
    (lttng.home / "calls.c").write_text("""
        #include <stdlib.h>
        void leaf(void) {}
        int main(void) { leaf(); system("env -u LD_PRELOAD lttng --no-sessiond rotate chunks"); leaf(); }""")
    build(lttng, "calls", "-g", "-finstrument-functions", source="calls.c")
    trace = record(lttng, "chunks", "env LD_PRELOAD=liblttng-ust-cyg-profile.so.1 ./calls")
    assert len(list(trace.glob("archives/*"))) == 2
    begin_ns = [event.ns for event in weft.open(trace).events("*func_entry")][-1]
    selection = ["--begin", f"{begin_ns}ns"]
    lines = run(BIN / "weft", "convert", "--to", "jsonl", "--debug-info", *selection, trace).stdout.splitlines()
    assert json.loads(lines[0])["context"]["debug_info"]["func"] == "leaf+0"

    def functions(*options):
        return [span["name"] for span in json.loads(run(BIN / "weft", "stats", "--json", *options).stdout)["spans"]]

    run(BIN / "weft", "convert", "--to", "ctf", "--output", lttng.home / "part", *selection, trace)
    assert functions(lttng.home / "part") == ["leaf"]
    home = lttng.home / "target" / lttng.home.relative_to("/")
    home.mkdir(parents=True)
    shutil.move(lttng.home / "calls", home)
    assert "leaf" not in functions(trace)
    assert "leaf" in functions(f"--debug-info-target-prefix={lttng.home}/target", trace)


def test_the_firmware_names_addresses_that_no_object_has(tmp_path):
    (tmp_path / "a.c").write_text("void blink(void) {} int main(void) {}")
    run("gcc", "-no-pie", "a.c", "-o", "firmware.elf", cwd=tmp_path)
    address = int(re.search(r"(\w+) T blink", run("nm", tmp_path / "firmware.elf").stdout)[1], 16)
    stream = weft.Writer(tmp_path / "run").stream(0)
    for name in ("func_entry", "func_exit"):
        stream.record(weft.EventType(name, {"addr": "uint64"}), address)
    folded = run(BIN / "weft", "convert", "--to", "folded", "--elf", tmp_path / "firmware.elf", tmp_path / "run")
    assert folded.stdout.startswith("blink ")
    assert "a.c" in run(BIN / "weft", "stats", "--elf", tmp_path / "a.c", tmp_path / "run", statuses=(2,)).stderr
