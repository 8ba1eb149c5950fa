"""The keyword arguments that select events, and the form in which the native module takes them."""

import operator
from collections.abc import Callable, Iterable
from datetime import datetime, time as time_of_day
from typing import Any, TypedDict

from ._native import Event

Time = int | str | datetime | time_of_day
TieBreak = str | Callable[[Event], Any]


class Selection(TypedDict, total=False):
    """The keyword arguments of everything that reads events."""

    begin: Time | None
    """Nanoseconds from the clock's origin, a datetime, a time, or text as the command takes it, such as "+2s"."""
    end: Time | None
    """The last time that is included."""
    streams: int | str | Iterable[int | str] | None
    """Ids, ranges such as "0-7", or globs on file names."""
    where: str | None
    """A condition, such as 'peer == 3 and note ~ "halo*"'."""
    stream_intersection: bool
    """Only while all the selected streams of a trace are active."""
    tie_break: TieBreak | Iterable[TieBreak] | None
    """The order at equal times: "stream", "file", "field:NAME", "event:GLOB,GLOB", a key function, or several."""
    part: tuple[int, int] | None
    """(k, n) for the k-th of n shares, from 0. Each event is in exactly one."""
    labels: bool
    """Gives enumerations as their labels, not as integers."""


def time_text(time: Time | None) -> str:
    if time is None or isinstance(time, str):
        return time or ""
    if isinstance(time, datetime | time_of_day):
        return time.isoformat()
    if not hasattr(time, "__index__"):
        raise TypeError(f"a time is an int of nanoseconds, a datetime, or text such as '+1.5s', not {time!r}")
    return f"{operator.index(time)}ns"


def listed(items: Any) -> list[Any]:
    """One item, or any number."""
    if items is None:
        return []
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


class Request:
    """A selection that has been checked, with globs on the events' names."""

    def __init__(self, names: Iterable[str], selection: Selection) -> None:
        for unknown in selection.keys() - Selection.__annotations__.keys():
            raise TypeError(f"there is no option {unknown!r}; there are {', '.join(Selection.__annotations__)}")
        self.names = list(names)
        self.begin, self.end = time_text(selection.get("begin")), time_text(selection.get("end"))
        self.streams = [str(stream) for stream in listed(selection.get("streams"))]
        self.conditions = listed(selection.get("where") or None)
        self.stream_intersection = bool(selection.get("stream_intersection"))
        self.tie_breaks = listed(selection.get("tie_break"))
        index, count = map(operator.index, selection.get("part") or (0, 1))
        self.part = index, count
        self.labels = bool(selection.get("labels"))

        if not all(isinstance(text, str) for text in self.names + self.conditions):
            raise TypeError("event names and conditions are strings")
        if not all(isinstance(rule, str) or callable(rule) for rule in self.tie_breaks):
            raise TypeError("a tie-break is a string or a key function")
        if selection.get("streams") is not None and not self.streams:
            raise ValueError("the list of streams is empty; None selects all")
        if not 0 <= index < count < 2**32:
            raise ValueError(f"there is no part {index} of {count}; they count from 0")
