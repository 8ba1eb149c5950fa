"""The `weft` that pip puts on the PATH. The real one lies in the package, beside its libraries."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("bin") / "weft", ["weft", *sys.argv[1:]])
