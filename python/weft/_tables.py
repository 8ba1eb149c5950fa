"""Tables that any library of data frames takes through Arrow's C stream interface."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from . import _native
from ._selection import Request


class Table:
    """Rows that are read in batches each time that they are asked for, and are not held here.

    Give it to pyarrow.table(), pandas.DataFrame.from_arrow() or polars.DataFrame(), or name it in a DuckDB query.
    pyarrow.RecordBatchReader.from_stream() goes through it in constant memory.
    """

    def __init__(self, export: Callable[[bool], object]) -> None:
        self._export = export
        export(True)  # so that a mistake is raised where it was made

    def __arrow_c_schema__(self) -> object:
        return self._export(True)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._export(False)


class Span(NamedTuple):
    """A stretch of time between two events."""

    name: str
    kind: str
    """One of region, function, call, callback, system call, interrupt, running and pair."""
    track: str
    """The stream, thread or CPU that it was on."""
    owner: str
    """The rank that the track is a part of, or else the track."""
    begin_ns: int
    duration_ns: int
    exclusive_ns: int
    """Without the spans directly inside it."""
    depth: int
    complete: bool
    """If false, its end is lost or never came, and its duration is only a bound."""
    id: int
    parent: int
    """The id of the span around it, or 0."""


class Spans(Table):
    """A trace's spans, in the order in which they end: a table, which can also be iterated."""

    def __init__(self, traces: object, request: Request, pairs: list[str]) -> None:
        super().__init__(lambda schema_only: _native.span_table(traces, request, pairs, schema_only))
        self._start: Callable[[], object] = lambda: _native.spans(traces, request, pairs)

    def __iter__(self) -> Iterator[Span]:
        spans = self._start()
        while members := _native.next_span(spans):
            yield Span(*members)
