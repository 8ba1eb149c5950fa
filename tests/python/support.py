import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]
BIN = Path(os.environ["WEFT_BINARY_DIR"]) / "bin"
START = 1_700_000_000_000_000_000
MPIRUN = [SOURCE / "tests/support/with-mpi", "mpirun.openmpi"]


def run(*command, statuses=(0,), **options):
    if command[0] != sys.executable:
        options.setdefault("env", unsanitized())
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=900, **options)
    assert done.returncode in statuses, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def need(program):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is missing")


def unsanitized():
    """The environment for programs of others, into which the sanitizer's runtime must not be loaded."""
    return {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}


def wait_until(is_so):
    for _ in range(6000):
        if is_so():
            return
        time.sleep(0.02)
    raise TimeoutError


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
