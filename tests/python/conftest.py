import enum
import os

import pytest

import weft
from support import START


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure, unless it is for a sanitizer, for the kernel, or for lack of the shared traces."""
    report = yield
    is_strict = "CI" in os.environ and "WEFT_PRELOAD" not in os.environ and os.path.exists(os.environ["WEFT_SCORERS"])
    if is_strict and report.skipped and "the kernel does not let" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


class Phase(enum.IntEnum):
    solid = 0
    liquid = 1


@pytest.fixture(scope="session")
def run_ctf(tmp_path_factory):
    """Two ranks, each with three steps of a region and a send. All their times are tied."""
    folder = tmp_path_factory.mktemp("traces") / "run.ctf"
    send = weft.EventType("send", {"peer": "int32", "note": str})
    melt = weft.EventType("melt", {"phase": Phase, "at": {"x": float, "y": "uint64"}, "cells": ["uint8"]})
    enter, leave = (weft.EventType(name, {"name": str}) for name in ("region_enter", "region_exit"))
    writer = weft.Writer(folder, clock="caller", environment={"model": "ocean"})
    for rank in range(2):
        stream = writer.stream(rank)
        for step in range(3):
            ns = START + 1000 * step
            stream.record_at(ns, enter, "step")
            stream.record_at(ns + 10, send, 1 - rank, f"halo {step}")
            stream.record_at(ns + 100 * (rank + 1), leave, "step")
        stream.record_at(START + 5000, melt, Phase(rank), (0.5, 2**64 - 1), [1, 2, 3][rank:])
    return folder


@pytest.fixture(scope="session")
def big_ctf(tmp_path_factory):
    """Three streams of unequal length, of many packets each."""
    folder = tmp_path_factory.mktemp("traces") / "big.ctf"
    tick, tock = weft.EventType("tick", {"n": "uint32", "text": str}), weft.EventType("tock", {"n": "uint64"})
    writer = weft.Writer(folder, clock="caller")
    for index, count in enumerate((40_000, 3_000, 17_000)):
        stream = writer.stream(index)
        for n in range(count):
            stream.record_at(START + 7 * n, *((tick, n, "x" * (n % 200)) if n % 3 else (tock, 2**63 + n)))
    return folder
