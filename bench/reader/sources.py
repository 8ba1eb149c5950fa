"""What it costs to take a trace from an archive, and to follow one that does not grow."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from reader import compare

SETTLING_SECONDS = 0.5


def zip_seconds(weft: Path, trace: Path, scratch: Path, rounds: int) -> tuple[float, float]:
    """Wall time to print a zip of the trace, and to unzip it and print the folder."""
    archive, folder = scratch / f"{trace.name}.zip", scratch / "unzipped"
    subprocess.run(["zip", "-qr1", archive, trace.name], cwd=trace.parent, check=True)

    def unzip_and_print() -> float:
        commands: list[compare.Command] = [["unzip", "-q", archive, "-d", folder], [weft, "print", folder]]
        seconds = sum(map(compare.wall_seconds, commands))
        shutil.rmtree(folder)
        return seconds

    turns = [(compare.wall_seconds([weft, "print", archive]), unzip_and_print()) for _ in range(rounds)]
    return min(turn[0] for turn in turns), min(turn[1] for turn in turns)


def cpu_seconds_so_far(pid: int) -> float:
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(after_name[11]) + int(after_name[12])) / os.sysconf("SC_CLK_TCK")


def idle_share(weft: Path, trace: Path, seconds: float) -> float:
    """The share of a core that `--follow` takes once it has printed all there is."""
    with subprocess.Popen([weft, "print", "--follow", trace], stdout=subprocess.DEVNULL) as process:
        def share_during(period: float) -> float:
            before = cpu_seconds_so_far(process.pid)
            time.sleep(period)
            return (cpu_seconds_so_far(process.pid) - before) / period

        for _ in range(20):
            if share_during(SETTLING_SECONDS) < 0.5:
                break
        share = share_during(seconds)
        if process.poll() is not None:
            raise RuntimeError(f"weft stopped following {trace}")
        process.terminate()
    return share
