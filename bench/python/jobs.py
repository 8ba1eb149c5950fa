"""One job with one binding, in a process of its own. Prints its CPU seconds, and a result that both must agree on.

    jobs.py weft|bt2 loop|frame|stream TRACE EVENT FIELD
"""

import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import pandas
import pyarrow

import weft

binding, job, folder, name, field = sys.argv[1:]
# Debian's binding, loaded into the same interpreter as Weft's.
sys.path.append("/usr/lib/python3/dist-packages")
import bt2  # noqa: E402


def bt2_messages() -> Iterator[Any]:
    messages = bt2.TraceCollectionMessageIterator(folder)
    return (message for message in messages if type(message) is bt2._EventMessageConst)


def bt2_frame() -> pandas.DataFrame:
    def plain(value: Any) -> int | float | str:
        return int(value) if isinstance(value, bt2._IntegerFieldConst) else (
            float(value) if isinstance(value, bt2._RealFieldConst) else str(value))

    return pandas.DataFrame([{"ns": message.default_clock_snapshot.ns_from_origin,
                              **{key: plain(value) for key, value in message.event.payload_field.items()}}
                             for message in bt2_messages() if message.event.name == name])


JOBS: dict[tuple[str, str], Callable[[], object]] = {
    ("weft", "loop"): lambda: sum(event["cpu_id"] for event in weft.open(folder)),
    ("bt2", "loop"): lambda: sum(int(message.event["cpu_id"]) for message in bt2_messages()),
    ("weft", "frame"): lambda: pandas.DataFrame.from_arrow(weft.open(folder).table(name))[field].sum(),
    ("bt2", "frame"): lambda: bt2_frame()[field].sum(),
    ("weft", "stream"): lambda: sum(map(len, pyarrow.RecordBatchReader.from_stream(weft.open(folder).table(name)))),
}

start = time.process_time()
result = JOBS[binding, job]()
print(time.process_time() - start, result)
