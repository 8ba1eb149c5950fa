"""Traces that grow, from Python, JSON Lines and a plugin; and a relay daemon that misbehaves."""

import json
import random
import signal
import socket
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import weft
from support import BIN, SOURCE, START, as_json_line, jsonl, run, unsanitized, wait_until

GROWING_PLUGIN = r"""
#include <weft/plugin.h>
static size_t classes, streams;
static int grow(weft_plugin_run* run) { classes = run->class_count; streams = run->stream_count; return 0; }
static int write_event(weft_plugin_run* run, const weft_plugin_event* event) {
    const size_t type = event->event_class->index, stream = event->stream->index;
    if (type >= classes || run->classes[type] != event->event_class) return 1;
    if (stream >= streams || run->streams[stream] != event->stream) return 1;
    return fprintf(run->out, "%s %zu %s %zu\n", event->event_class->name, type, event->stream->file, stream) < 0;
}
const weft_plugin* weft_plugin_entry(void) {
    static const weft_plugin plugin = {VERSION, false, grow, write_event, NULL, grow};
    return &plugin;
}
"""


def grow(folder, has_shown):
    """Each step brings a class, and a stream that sorts before the others."""
    writer = weft.Writer(folder, clock="caller")
    first = writer.stream(9)
    for step in range(3):
        first.record_at(START + 2 * step, weft.EventType("first", {}))
        writer.stream(5 - step).record_at(START + 2 * step + 1, weft.EventType(f"class {step}", {"n": int}), step)
        wait_until(lambda: has_shown() == 2 * step + 2)


def test_python_follows_a_folder_that_does_not_exist_yet(tmp_path):
    events = []
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(grow, tmp_path / "run", lambda: len(events))
        for event in weft.follow(tmp_path / "run", until=writing.done, delay=0.05):
            events.append(event)
        writing.result()
    assert sorted(map(as_json_line, events), key=lambda line: line["ns"]) == jsonl(tmp_path / "run")
    chosen = weft.follow(tmp_path / "run", names="class*", where="n > 0", end=START + 3, delay=0)
    assert [event.name for event in chosen] == ["class 1"]


def follow_while_it_grows(folder, *options):
    out = folder / "out"
    with subprocess.Popen([BIN / "weft", "convert", "--follow", "--follow-delay=0.05", "--output", out, *options,
                           folder / "run"], env=unsanitized()) as follower:
        try:
            grow(folder / "run", lambda: out.exists() and out.read_text().count("\n"))
        finally:
            follower.send_signal(signal.SIGINT)
    assert follower.returncode == 0
    return out.read_text().splitlines()


def test_json_lines_follow(tmp_path):
    lines = map(json.loads, follow_while_it_grows(tmp_path, "--to", "jsonl"))
    assert sorted(lines, key=lambda line: line["ns"]) == jsonl(tmp_path / "run")
    assert "--follow goes with" in run(BIN / "weft", "convert", "--follow", "--to", "csv", "x", statuses=(2,)).stderr


def test_classes_and_streams_keep_their_numbers_for_a_plugin(tmp_path):
    (tmp_path / "a.c").write_text(GROWING_PLUGIN)
    for version in (1, 2):
        run("gcc", "-shared", "-fPIC", f"-DVERSION={version}", "-I", SOURCE / "include", "a.c", "-o", f"{version}.so",
            cwd=tmp_path)
    refused = run(BIN / "weft", "convert", "--follow", "--to", tmp_path / "1.so", tmp_path / "run", statuses=(2,))
    assert "build it again" in refused.stderr
    lines = follow_while_it_grows(tmp_path, "--to", tmp_path / "2.so")
    assert len(lines) == 6 and len({line for line in lines if line.startswith("first")}) == 1
    assert len({line.split()[-1] for line in lines}) == len({line.split()[-3] for line in lines}) == 4


class MockRelay:
    """Serves one stream of a trace, and `spoil` may change each reply. A shorter one ends it, and None is silence."""

    def __init__(self, folder, spoil=lambda position, reply: reply):
        self.metadata = (folder / "metadata").read_bytes()
        self.stream = (folder / "stream-0000000000").read_bytes()
        self.spoil, self.position, self.offset = spoil, 0, 0
        self.server = socket.create_server(("127.0.0.1", 0))
        self.address = f"net://127.0.0.1:{self.server.getsockname()[1]}/host/box/run"
        threading.Thread(target=self.serve, daemon=True).start()

    def reply_to(self, command, body):
        if command == 1:
            return struct.pack(">QIII", 1, 2, 4, 1)
        if command == 2:
            return struct.pack(">IQIII64s255s", 1, 7, 1000, 0, 2, b"box", b"run")
        if command == 3:
            return struct.pack(">II", 1, 2) + b"".join(
                struct.pack(">QQI4096s255s", number, 1, number == 1, b"../../ust", name)
                for number, name in ((1, b"metadata"), (2, b"/etc/channel_0")))
        if command == 4:
            if self.offset == len(self.stream):
                return struct.pack(">56xII", 3, 0)
            begin, end, content_bits, bits = struct.unpack_from("=4Q", self.stream, self.offset + 32)
            self.offset += bits // 8
            return struct.pack(">7QII", self.offset - bits // 8, bits, content_bits, begin, end, 0, 0, 1, 0)
        if command == 5:
            offset, size = struct.unpack(">8xQI", body)
            data = self.stream[offset:offset + size]
            return struct.pack(">III", 1, len(data), 0) + data
        if command == 6:
            text, self.metadata = self.metadata, b""
            return struct.pack(">QI", len(text), 1 if text else 2) + text
        return struct.pack(">II", 4, 0) if command == 7 else struct.pack(">I", 1)

    def serve(self):
        with self.server, self.server.accept()[0] as connection, connection.makefile("rb") as requests:
            try:
                while header := requests.read(16):
                    size, command = struct.unpack(">QI4x", header)
                    reply = self.reply_to(command, requests.read(size))
                    spoilt = self.spoil(self.position, reply)
                    self.position += len(reply)
                    connection.sendall(spoilt or b"")
                    if spoilt is not None and len(spoilt) < len(reply):
                        return
            except ConnectionError:
                pass


@pytest.fixture(scope="module")
def ticks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traces") / "ticks"
    stream, tick = weft.Writer(folder, clock="caller").stream(0), weft.EventType("tick", {"n": int, "text": str})
    for n in range(3000):
        stream.record_at(START + n, tick, n, "x" * 300)
    return folder


def print_from(relay):
    done = run(BIN / "weft", "print", relay.address, statuses=(0, 1), errors="replace")
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr
    return done


def test_every_command_takes_a_session(ticks):
    assert print_from(MockRelay(ticks)).stdout == run(BIN / "weft", "print", ticks).stdout
    assert json.loads(run(BIN / "weft", "stats", "--json", MockRelay(ticks).address).stdout)["events"] == 3000
    assert {event.file for event in weft.follow(MockRelay(ticks).address)} == {"ust/channel_0"}
    with pytest.raises(weft.ReadError, match="write a live session as"):
        weft.open("net://127.0.0.1:1/hots/box/run")


def test_a_relay_that_stalls_cuts_or_garbles(ticks):
    whole = run(BIN / "weft", "print", ticks).stdout
    replies = []
    print_from(MockRelay(ticks, lambda position, reply: replies.append((position, len(reply))) or reply))
    choose = random.Random(1)
    places = [start + choose.randrange(min(size, 24)) for start, size in replies[:16] for _ in range(2)]
    late = len((ticks / "stream-0000000000").read_bytes()) // 2

    def stall(place):
        done = print_from(MockRelay(ticks, lambda position, reply: None if position >= place else reply))
        assert done.returncode == 1 and "has not answered for 10 s" in done.stderr and whole.startswith(done.stdout)

    def cut(place):
        done = print_from(MockRelay(ticks, lambda position, reply: reply[:max(place - position, 0)]))
        assert done.returncode == 1 and "the connection is lost" in done.stderr and whole.startswith(done.stdout)
        assert place != late or done.stdout.count("\n") > 500

    def garble(place):
        def spoil(position, reply):
            at = place - position
            return reply[:at] + bytes([reply[at] ^ 0xA5]) + reply[at + 1:] if 0 <= at < len(reply) else reply

        done = print_from(MockRelay(ticks, spoil))
        assert done.returncode == 0 or done.stderr

    # Most of them only wait.
    with ThreadPoolExecutor(16) as pool:
        runs = [pool.submit(stall, place) for place in (0, late)]
        runs += [pool.submit(fault, place) for fault in (garble, cut) for place in (*places, late)]
        for one in runs:
            one.result()
