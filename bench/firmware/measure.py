#!/usr/bin/env python3
"""Builds the same five events with Weft and barectf for Cortex-M at -Os, and counts bytes and instructions in QEMU."""

import argparse
import dataclasses
import json
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BOARD = ROOT / "examples" / "firmware"

PROCESSORS = ("cortex-m3", "cortex-m0")
EVENTS = 5 * 400  # as in driver.c
# With `-icount shift=0` an instruction takes 1 ns, and SysTick runs at 25 MHz.
INSTRUCTIONS_PER_TICK = 40
# The bits of an event's id and of its time.
BARECTF_HEADERS = {"barectf, Weft's event header": (16, 64), "barectf, small headers": (8, 32)}


@dataclasses.dataclass(frozen=True)
class Row:
    """What the tracer adds to a program that has none. The ratios are to the better barectf on that processor."""

    processor: str
    name: str
    code_bytes: int  # code and constants in flash memory, with the five calls and the port
    instructions: float  # for an event, with opening, closing and handing over packets
    link_bytes: float  # for an event, with the packets' heads
    code_ratio: float = 0
    instruction_ratio: float = 0


def run(*command: object, folder: Path) -> str:
    return subprocess.run([str(word) for word in command], cwd=folder, check=True, text=True, timeout=120,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout


def build_and_run(processor: str, name: str, folder: Path, *sources: object) -> Row:
    """Leaves program.elf, and the packets in `stream`."""
    compiler = ("arm-none-eabi-gcc", f"-mcpu={processor}", "-mthumb", "-Os", "-ffreestanding", "-ffunction-sections",
                "-fdata-sections", "-I", folder, "-I", HERE, "-I", HERE / "libc", "-I", BOARD, "-I", ROOT / "include")
    run(*compiler, "-c", HERE / "libc" / "string.c", HERE / "driver.c", BOARD / "board.c", folder=folder)
    run(*compiler, *sources, "string.o", "driver.o", "board.o", "-nostdlib", "-lgcc", "-T", BOARD / "mps2.ld",
        "-Wl,--gc-sections,-u,memcpy,-u,strlen,-u,send_packet", "-o", "program.elf", folder=folder)
    run("qemu-system-arm", "-M", "mps2-an385", "-display", "none", "-no-reboot", "-icount", "shift=0,sleep=off",
        "-serial", "file:.serial", "-kernel", "program.elf", folder=folder)
    serial = (folder / ".serial").read_bytes()
    (folder / "trace").mkdir()
    (folder / "trace" / "stream").write_bytes(serial[:-4])
    text, data = run("arm-none-eabi-size", "program.elf", folder=folder).splitlines()[1].split()[:2]
    ticks = int.from_bytes(serial[-4:], "little")
    instructions = ticks * INSTRUCTIONS_PER_TICK
    return Row(processor, name, int(text) + int(data), instructions / EVENTS, len(serial[:-4]) / EVENTS)


def read_back(weft: Path, trace: Path) -> list[object]:
    events = [json.loads(line) for line in run(weft, "convert", "--to", "jsonl", trace, folder=trace).splitlines()]
    return [(event["name"], event["fields"]) for event in events]


def measure_on(processor: str, weft: Path, scratch: Path) -> list[Row]:
    def new_folder() -> Path:
        return Path(tempfile.mkdtemp(dir=scratch))

    nothing = build_and_run(processor, "", new_folder(), HERE / "with_nothing.c")
    folder = new_folder()
    rows = [build_and_run(processor, "Weft", folder, HERE / "with_weft.c", *(ROOT / "src" / "core").glob("*.c"))]
    run(weft, "import", "firmware", "--elf", "program.elf", "--output", "imported", "trace/stream", folder=folder)
    events = read_back(weft, folder / "imported")

    for name, (id_bits, time_bits) in BARECTF_HEADERS.items():
        folder = new_folder()
        template = (HERE / "barectf.yaml").read_text()
        (folder / "config.yaml").write_text(template.replace("@ID@", str(id_bits)).replace("@TIME@", str(time_bits)))
        run("barectf", "generate", "config.yaml", folder=folder)
        # -fbuiltin lets the compiler make stores of barectf's calls of memcpy().
        rows.append(build_and_run(processor, name, folder, "-fbuiltin", f"-DCLOCK_TYPE=uint{time_bits}_t",
                                  HERE / "with_barectf.c", "barectf.c"))
        (folder / "metadata").rename(folder / "trace" / "metadata")
        if len(events) != EVENTS or read_back(weft, folder / "trace") != events:
            raise RuntimeError(f"Weft and {name} did not record the same {EVENTS} events on {processor}")

    rows = [dataclasses.replace(row, code_bytes=row.code_bytes - nothing.code_bytes,
                                instructions=row.instructions - nothing.instructions) for row in rows]
    least_code = min(row.code_bytes for row in rows[1:])
    fewest_instructions = min(row.instructions for row in rows[1:])
    return [dataclasses.replace(row, code_ratio=row.code_bytes / least_code,
                                instruction_ratio=row.instructions / fewest_instructions) for row in rows]


def measure(build: Path, scratch: Path) -> list[Row]:
    """`build` holds bin/weft, which checks that all tracers recorded the same events."""
    weft = (build / "bin" / "weft").resolve()
    return [row for processor in PROCESSORS for row in measure_on(processor, weft, scratch.resolve())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "test")
    with tempfile.TemporaryDirectory(prefix="weft-bench-") as scratch:
        for row in measure(parser.parse_args().build, Path(scratch)):
            print(f"{row.processor} {row.name}: {row.code_bytes} bytes of code ({row.code_ratio:.2f}), "
                  f"{row.instructions:.1f} instructions ({row.instruction_ratio:.2f}), {row.link_bytes:.1f} bytes sent")


if __name__ == "__main__":
    main()
