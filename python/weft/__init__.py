"""Reads traces in the Common Trace Format as events and tables, and writes them from any number of processes.

    trace = weft.open("run.ctf")
    for event in trace.events():
        print(event.ns, event.name, event["peer"])
    sends = pyarrow.table(trace.table("send"))
"""

from . import _native
from ._event_types import EventType
from ._follow import follow
from ._native import Event
from ._problems import DamageWarning, Problem, ReadError, TraceWarning
from ._schema import Clock, EventClass, FieldType, StreamInfo
from ._selection import Selection
from ._tables import Span, Spans, Table
from ._trace import Trace
from ._trace import open as open  # noqa: F401
from ._writer import Region, Stream, Writer

__version__ = _native.version

# `open` is left out, so that `from weft import *` does not hide the built-in one.
__all__ = [
    "Clock", "DamageWarning", "Event", "EventClass", "EventType", "FieldType", "Problem", "ReadError", "Region",
    "Selection", "Span", "Spans", "Stream", "StreamInfo", "Table", "Trace", "TraceWarning", "Writer", "follow",
]
