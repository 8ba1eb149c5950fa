"""Writes three deterministic CTF 1.8 traces for the benchmarks.

kernel  like an LTTng kernel trace: 8 finely interleaved per-CPU streams,
        compact/extended event header, 40 event classes, 256 KiB packets
flat    like a barectf trace: one stream, fixed-size byte-aligned events
ranks   like an MPI trace: 1024 streams, 4 KiB packets, enter/exit/send/recv

Timestamps are unique within a trace, so there is one correct merged order.
Event classes and streams are drawn independently for each event, which is the
worst case for a branch predictor.
"""

import itertools
import random
import struct
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SEED = 0xC1FC1FC1
EPOCH_SECONDS = 1_700_000_000
START_NS = 1_000_000_000
POOL_SIZE = 1 << 16  # payloads are encoded once, then drawn at random
CHUNK = 1 << 16

# An event class is (name, weight, "field:type ..."). A type is a key of
# SCALARS, `c16` (char[16]), `str`, or `T[]` (a u32 length, then that many T).
KERNEL_CLASSES = [
    ("sched_switch", 120, "prev_comm:c16 prev_tid:i32 prev_prio:i32 prev_state:i64"
                          " next_comm:c16 next_tid:i32 next_prio:i32"),
    ("sched_stat_runtime", 100, "comm:c16 tid:i32 runtime:u64 vruntime:u64"),
    ("sched_waking", 60, "comm:c16 tid:i32 prio:i32 target_cpu:i32"),
    ("sched_wakeup", 60, "comm:c16 tid:i32 prio:i32 target_cpu:i32"),
    ("rcu_utilization", 80, "s:str"),
    ("kmem_cache_alloc", 60, "call_site:x64 ptr:x64 bytes_req:u64 bytes_alloc:u64 gfp_flags:u32"),
    ("kmem_cache_free", 60, "call_site:x64 ptr:x64"),
    ("kmem_kmalloc", 30, "call_site:x64 ptr:x64 bytes_req:u64 bytes_alloc:u64 gfp_flags:u32"),
    ("kmem_kfree", 40, "call_site:x64 ptr:x64"),
    ("power_cpu_idle", 40, "state:u32 cpu:u32"),
    ("timer_hrtimer_start", 30, "hrtimer:x64 function:x64 expires:i64 softexpires:i64 mode:u32"),
    ("timer_hrtimer_cancel", 30, "hrtimer:x64"),
    ("irq_softirq_raise", 20, "vec:u32"),
    ("irq_softirq_entry", 20, "vec:u32"),
    ("irq_softirq_exit", 20, "vec:u32"),
    ("irq_handler_entry", 15, "irq:i32 name:str"),
    ("irq_handler_exit", 15, "irq:i32 ret:i32"),
    ("syscall_entry_read", 20, "fd:u32 count:u64"),
    ("syscall_exit_read", 20, "ret:i64 buf:x64"),
    ("syscall_entry_write", 15, "fd:u32 buf:x64 count:u64"),
    ("syscall_exit_write", 15, "ret:i64"),
    ("syscall_entry_futex", 15, "uaddr:x64 op:i32 val:u32 utime:x64 uaddr2:x64 val3:u32"),
    ("syscall_exit_futex", 15, "ret:i64 uaddr:x64 uaddr2:x64"),
    ("syscall_entry_poll", 10, "timeout_msecs:i32 overflow:u8 fds:i32[]"),
    ("syscall_exit_poll", 10, "ret:i64 overflow:u8 fds:i32[]"),
    ("syscall_entry_openat", 8, "dfd:i32 filename:str flags:i32 mode:u16"),
    ("syscall_exit_openat", 8, "ret:i64"),
    ("syscall_entry_close", 8, "fd:u32"),
    ("syscall_exit_close", 8, "ret:i64"),
    ("net_dev_queue", 6, "skbaddr:x64 len:u32 name:str saddr:u8[] protocol:u8"),
    ("sched_migrate_task", 6, "comm:c16 tid:i32 prio:i32 orig_cpu:i32 dest_cpu:i32"),
    # Ids from 31 up need the extended header.
    ("block_rq_issue", 5, "dev:u32 sector:u64 nr_sector:u32 bytes:u32 cmd:u8[] comm:c16"),
    ("block_rq_complete", 5, "dev:u32 sector:u64 nr_sector:u32 error:i32 cmd:u8[]"),
    ("syscall_entry_mmap", 4, "addr:x64 len:u64 prot:i32 flags:i32 fd:i32 offset:i64"),
    ("syscall_exit_mmap", 4, "ret:x64"),
    ("workqueue_queue_work", 3, "work:x64 function:x64 req_cpu:u32"),
    ("signal_generate", 2, "sig:i32 errno:i32 code:i32 comm:c16 pid:i32 group:i32 result:i32"),
    ("sched_process_fork", 1, "parent_comm:c16 parent_tid:i32 child_comm:c16 child_tid:i32"
                              " vtids:i32[]"),
    ("sched_process_exec", 1, "filename:str tid:i32 old_tid:i32"),
    ("sched_process_exit", 1, "comm:c16 tid:i32 prio:i32"),
]
FLAT_CLASSES = [
    ("sample", 50, "sensor:u32 counter:u64 value:f64"),
    ("task_switch", 25, "previous:u16 next:u16 priority:u8"),
    ("isr_enter", 10, "irq:u8"),
    ("isr_exit", 10, "irq:u8"),
    ("alloc", 5, "address:x64 size:u32"),
]
RANKS_CLASSES = [
    ("enter", 35, "region:u32"),
    ("exit", 35, "region:u32"),
    ("send", 15, "peer:u16 tag:u32 comm:u32 bytes:u64"),
    ("recv", 15, "peer:u16 tag:u32 comm:u32 bytes:u64"),
]

SCALARS = {"u8": "B", "u16": "H", "u32": "I", "u64": "Q",
           "i32": "i", "i64": "q", "x64": "Q", "f64": "d"}
COMMANDS = [b"swapper/0", b"kworker/3:1", b"bash", b"postgres", b"nginx", b"cc1plus",
            b"rcu_sched", b"ksoftirqd/2", b"systemd-journal", b"Xorg", b"sshd", b"python3"]
STRINGS = [b"eth0", b"nvme0q3", b"Start context switch", b"End context switch",
           b"Start scheduler-tick", b"End scheduler-tick", b"config.toml", b"",
           b"build/release/objects/decoder/packet-index.o"]

PRELUDE = """/* CTF 1.8 */

typealias integer { size = 5; align = 1; signed = false; } := u5;
typealias integer { size = 8; align = 8; signed = false; } := u8;
typealias integer { size = 16; align = 8; signed = false; } := u16;
typealias integer { size = 32; align = 8; signed = false; } := u32;
typealias integer { size = 64; align = 8; signed = false; } := u64;
typealias integer { size = 32; align = 8; signed = true; } := i32;
typealias integer { size = 64; align = 8; signed = true; } := i64;
typealias integer { size = 64; align = 8; signed = false; base = 16; } := x64;
typealias integer { size = 8; align = 8; signed = false; encoding = UTF8; } := utf8;
typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;

trace {
    major = 1;
    minor = 8;
    uuid = "%(uuid)s";
    byte_order = le;
    packet.header := struct { u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; };
};

env {
    hostname = "bench";
    tracer_name = "make-workloads";
};

clock {
    name = "monotonic";
    freq = 1000000000;
    offset_s = %(epoch)d;
    absolute = true;
};

typealias integer { size = 27; align = 1; signed = false; map = clock.monotonic.value; } := ts27;
typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; } := ts64;

stream {
    id = 0;
    packet.context := struct {
        ts64 timestamp_begin;
        ts64 timestamp_end;
        u64 content_size;
        u64 packet_size;
        u64 packet_seq_num;
        u64 events_discarded;
        u32 %(source)s;
    };
    event.header := %(header)s;%(context)s
};
"""
PACKET_PREFIX = struct.Struct("<I16sIQ6QI")

PLAIN_HEADER = "struct { u16 id; ts64 timestamp; }"
COMPACT_HEADER = """struct {
        enum : u5 { compact = 0 ... 30, extended = 31 } id;
        variant <id> {
            struct { ts27 timestamp; } compact;
            struct { u32 id; ts64 timestamp; } extended;
        } v;
    } align(8)"""


def encode_plain(class_id: int, now: int, _previous: int) -> bytes:
    return struct.pack("<HQ", class_id, now)


def encode_compact(class_id: int, now: int, previous: int) -> bytes:
    if class_id < 31 and now - previous < 1 << 27:
        return (class_id | (now & 0x7FFFFFF) << 5).to_bytes(4, "little")
    return struct.pack("<BIQ", 31, class_id, now)


@dataclass(frozen=True)
class Shape:
    classes: list[tuple[str, int, str]]
    streams: int
    packet_size: int
    source: str = "cpu_id"
    context: str = ""
    header: str = PLAIN_HEADER
    encode_header: Callable[[int, int, int], bytes] = encode_plain


SHAPES = {
    "kernel": Shape(KERNEL_CLASSES, 8, 256 << 10, "cpu_id", "pid:i32 tid:i32", COMPACT_HEADER, encode_compact),
    "flat": Shape(FLAT_CLASSES, 1, 64 << 10),
    "ranks": Shape(RANKS_CLASSES, 1024, 4 << 10, "rank"),
}
MANY_STREAMS = Shape(RANKS_CLASSES, 10_000, 4 << 10, "rank")
MANY_CLASSES = Shape([(f"event_{n}", 1, KERNEL_CLASSES[n % len(KERNEL_CLASSES)][2]) for n in range(20_000)],
                     8, 64 << 10)


def fields_of(spec: str) -> list[list[str]]:
    return [field.split(":") for field in spec.split()]


def declare(spec: str) -> str:
    members = []
    for name, kind in fields_of(spec):
        if kind == "c16":
            members.append(f"utf8 _{name}[16];")
        elif kind == "str":
            members.append(f"string _{name};")
        elif kind.endswith("[]"):
            members.append(f"u32 _{name}_length; {kind[:-2]} _{name}[_{name}_length];")
        else:
            members.append(f"{kind} _{name};")
    return "struct { " + " ".join(members) + " }"


def metadata(trace_uuid: uuid.UUID, shape: Shape) -> str:
    text = PRELUDE % dict(
        uuid=trace_uuid, epoch=EPOCH_SECONDS, source=shape.source, header=shape.header,
        context=f"\n    event.context := {declare(shape.context)};" if shape.context else "")
    for class_id, (name, _, spec) in enumerate(shape.classes):
        text += (f'\nevent {{\n    name = "{name}";\n    id = {class_id};\n'
                 f"    stream_id = 0;\n    fields := {declare(spec)};\n}};\n")
    return text


def random_value(rng: random.Random, kind: str) -> bytes:
    if kind == "c16":
        return rng.choice(COMMANDS).ljust(16, b"\0")
    if kind == "str":
        return rng.choice(STRINGS) + b"\0"
    if kind.endswith("[]"):
        items = [random_value(rng, kind[:-2]) for _ in range(rng.randrange(9))]
        return struct.pack("<I", len(items)) + b"".join(items)
    if kind == "f64":
        value = rng.random() * 1000
    elif kind == "x64":
        value = 0xFFFF888000000000 | rng.getrandbits(32) << 3
    else:  # mostly small magnitudes, a few negative
        widest = {"8": 8, "16": 10, "32": 16, "64": 36}[kind[1:]]
        value = rng.getrandbits(rng.randint(1, widest))
        if kind[0] == "i" and rng.random() < 0.1:
            value = -value
    return struct.pack("<" + SCALARS[kind], value)


class Stream:
    """One data stream file, appended to a packet at a time."""

    def __init__(self, path: Path, index: int, trace_uuid: uuid.UUID, packet_size: int) -> None:
        self.path, self.index, self.uuid, self.packet_size = path, index, trace_uuid, packet_size
        self.events = bytearray()
        self.begin = self.last = START_NS
        self.sequence = 0
        path.write_bytes(b"")

    def flush(self, final: bool = False) -> None:
        content = PACKET_PREFIX.size + len(self.events)
        size = -(-content // 4096) * 4096 if final else self.packet_size
        prefix = PACKET_PREFIX.pack(0xC1FC1FC1, self.uuid.bytes, 0, self.index, self.begin,
                                    self.last, content * 8, size * 8, self.sequence, 0, self.index)
        with self.path.open("ab") as file:
            file.write((prefix + self.events).ljust(size, b"\0"))
        self.events.clear()
        self.begin = self.last
        self.sequence += 1


def write_trace(directory: Path, events: int, shape: Shape) -> str:
    """Returns the time, in seconds from the epoch, at which the last 1% of the events starts."""
    rng = random.Random(f"{SEED} {directory.name}")
    trace_uuid = uuid.UUID(int=rng.getrandbits(128), version=4)
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "metadata").write_text(metadata(trace_uuid, shape))

    classes = shape.classes
    kinds = [[kind for _, kind in fields_of(f"{shape.context} {spec}")] for _, _, spec in classes]
    ids = rng.choices(range(len(classes)), [weight for _, weight, _ in classes], k=POOL_SIZE)
    pool = [(i, b"".join(random_value(rng, kind) for kind in kinds[i])) for i in ids]
    # Up to 2 us between events, and a rare pause too long for a 27-bit timestamp.
    gaps = [1 + rng.getrandbits(rng.randint(6, 11)) for _ in range(POOL_SIZE - 1)] + [150_000_000]
    files = [Stream(directory / f"stream_{i}", i, trace_uuid, shape.packet_size) for i in range(shape.streams)]

    room, encode = shape.packet_size - PACKET_PREFIX.size, shape.encode_header
    now, tail_index = START_NS, events - max(1, events // 100)
    for done in range(0, events, CHUNK):
        count = min(CHUNK, events - done)
        times = list(itertools.accumulate(rng.choices(gaps, k=count), initial=now))[1:]
        if done <= tail_index < done + count:
            seconds, nanoseconds = divmod(times[tail_index - done], 10**9)
        draws = zip(times, rng.choices(files, k=count), rng.choices(pool, k=count))
        for now, stream, (class_id, body) in draws:
            record = encode(class_id, now, stream.last) + body
            if len(stream.events) + len(record) > room:
                stream.flush()
            stream.events += record
            stream.last = now
    for stream in files:
        stream.flush(final=True)
    return f"{EPOCH_SECONDS + seconds}.{nanoseconds:09}"
