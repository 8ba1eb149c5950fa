"""Opening and reading traces."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._native import Event
from ._problems import Problem
from ._schema import EventClass, StreamInfo
from ._selection import Request, Selection
from ._tables import Spans, Table

if TYPE_CHECKING:
    from typing_extensions import Unpack

Path = str | os.PathLike[str]


def absolute(path: Path) -> str:
    """Unlike os.path.abspath(), this keeps `..`, which may follow a link."""
    name = os.path.expanduser(path)
    is_no_path = name == "-" or name.startswith(("net://", "net4://", "net6://"))
    return name if is_no_path or os.path.isabs(name) else os.path.join(os.getcwd(), name)


class Trace:
    """One or more traces, as they were when open() found them, merged by time.

    Any number of threads may read it at once. It keeps no file open between readings. What is wrong inside a trace is
    not raised: each problem gets one warning, and is listed in `problems`.

    The keyword arguments of events(), table(), spans() and stats() are those of Selection.
    """

    def __init__(self, paths: tuple[Path, ...], clock_offset_ns: int, clocks_share_origin: bool,
                 rules: Sequence[Path] = (), sync: bool = False, offsets_ns: Mapping[Path, int] | None = None) -> None:
        if not paths:
            raise TypeError("give the folder of at least one trace")
        # Files are opened when they are read, by which time the working folder may be another.
        self._paths = tuple(absolute(path) for path in paths)
        rule_files = [absolute(path) for path in rules]
        offsets = {absolute(path): ns for path, ns in (offsets_ns or {}).items()}
        self._options = clock_offset_ns, clocks_share_origin, rule_files, sync, offsets
        self._traces = _native.open_traces(
            [os.fsencode(path) for path in self._paths], clock_offset_ns, clocks_share_origin,
            [os.fsencode(path) for path in rule_files], sync, [(os.fsencode(path), ns) for path, ns in offsets.items()])

    def events(self, *names: str, **selection: Unpack[Selection]) -> Iterator[Event]:
        """The events in order of time. With names, which may be globs, only those."""
        return _native.events(self._traces, Request(names, selection))

    def __iter__(self) -> Iterator[Event]:
        return self.events()

    def table(self, name: str | None = None, **selection: Unpack[Selection]) -> Table:
        """The events of one name, with the columns ns, stream and file, and one for each context member and field.

        Without a name: all events, with the columns ns, name, stream and file, and context and fields as JSON.
        Raises KeyError if no class has the name.
        """
        request = Request([] if name is None else [name], selection)
        return Table(functools.partial(_native.event_table, self._traces, request, name))

    def spans(self, *pairs: str, **selection: Unpack[Selection]) -> Spans:
        """Regions, functions, system calls, interrupts and threads' turns.

        Each of `pairs` makes spans of two more events, and is written "BEGIN,END[,name=FIELD][,key=FIELD]".
        """
        return Spans(self._traces, Request([], selection), list(pairs))

    def stats(self, *pairs: str, critical_path: int | str | None = None,
              **selection: Unpack[Selection]) -> dict[str, Any]:
        """What `weft stats --json` gives: counts, rates, losses, and the time in each kind of span.

        `critical_path` is the id or the name of a thread, for which it follows who woke whom.
        """
        thread = None if critical_path is None else str(critical_path)
        text = _native.stats_json(self._traces, Request([], selection), list(pairs), thread)
        totals: dict[str, Any] = json.loads(text)
        return totals

    @functools.cached_property
    def classes(self) -> list[EventClass]:
        """The schema: every event class that the metadata declares."""
        return _native.event_classes(self._traces)

    @property
    def names(self) -> list[str]:
        """The names of those classes, sorted."""
        return sorted({event_class.name for event_class in self.classes})

    @functools.cached_property
    def streams(self) -> list[StreamInfo]:
        """Every stream, in the default order for equal times."""
        return _native.streams(self._traces)[1]

    @functools.cached_property
    def environment(self) -> dict[str, int | str]:
        """The metadata's environment, without the entries on which several traces disagree."""
        entries = [entry for environment in _native.streams(self._traces)[0] for entry in environment.items()]
        latest = dict(entries)
        disputed = {name for name, value in entries if value != latest[name]}
        return {name: value for name, value in latest.items() if name not in disputed}

    @functools.cached_property
    def time_range(self) -> tuple[int, int] | None:
        """When the first packet starts and the last ends, in nanoseconds; None without a clock."""
        return _native.time_range(self._traces, Request([], {}))

    @property
    def clock_report(self) -> list[str]:
        """After open(sync=True), how far each host's clock was moved, and to what accuracy."""
        return _native.clock_report(self._traces)

    @property
    def problems(self) -> list[Problem]:
        """All that opening and the readings so far have found."""
        return _native.problems(self._traces)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the traces anew."""
        return Trace, (self._paths, *self._options)

    def __repr__(self) -> str:
        return f"<Trace {', '.join(map(repr, self._paths))}: {len(self.streams)} streams>"


def open(*paths: Path, clock_offset_ns: int = 0, clocks_share_origin: bool = False,
         rules: Path | Sequence[Path] = (), sync: bool = False, offsets_ns: Mapping[Path, int] | None = None) -> Trace:
    """Opens every trace in and below the folders, or in zip and tar archives. Raises ReadError if one of them has none.

    `clock_offset_ns` is added to every time. `clocks_share_origin` vouches for clocks that nothing else relates.
    `offsets_ns` are added to the traces in some folders, and `sync` brings hosts' clocks into step by their messages.
    `rules` are files that say what the events mean. A mistake in one raises ValueError.
    """
    rule_files = [rules] if isinstance(rules, str | os.PathLike) else rules
    return Trace(paths, clock_offset_ns, clocks_share_origin, rule_files, sync, offsets_ns)
