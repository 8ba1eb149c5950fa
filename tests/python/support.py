import json
import os
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).parents[2]
BIN = Path(os.environ["WEFT_BINARY_DIR"]) / "bin"
START = 1_700_000_000_000_000_000
MPIRUN = [SOURCE / "tests/support/with-mpi", "mpirun.openmpi"]


def run(*command, statuses=(0,), **options):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=900, **options)
    assert done.returncode in statuses, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def script(text, *arguments, **options):
    return run(sys.executable, "-c", text, *arguments, **options)


def jsonl(trace, *options):
    lines = run(BIN / "weft", "convert", "--to", "jsonl", *options, trace, statuses=(0, 1)).stdout
    return [json.loads(line) for line in lines.split("\n")[:-1]]


def as_json_line(event):
    return {key: getattr(event, key) for key in ("ns", "name", "stream", "file", "context", "fields")}


def listings(page):
    """The page's Python programs, each with the text that the block after it promises."""
    blocks = [block.split("\n", 1) for block in (SOURCE / page).read_text().split("```")[1::2]]
    return [(source, after[1] if after[0] == "text" else "")
            for (language, source), after in zip(blocks, blocks[1:] + [("", "")]) if language == "python"]
