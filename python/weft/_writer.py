"""Writing one trace from any number of processes and threads."""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from . import _native
from ._event_types import EventType

Function = TypeVar("Function", bound=Callable[..., Any])


@functools.cache
def region_events() -> tuple[EventType, EventType]:
    """Only a program that has regions declares these."""
    return EventType("region_enter", {"name": str}), EventType("region_exit", {"name": str})


@functools.cache
def counter_event() -> EventType:
    return EventType("counter", {"name": str, "value": float})


def choice(option: str, given: str, *allowed: str) -> int:
    """`allowed` is in the order of the enumeration in <weft/trace.h>."""
    if given not in allowed:
        raise ValueError(f"{option} is one of {', '.join(map(repr, allowed))}, not {given!r}")
    return allowed.index(given)


class Region(contextlib.ContextDecorator):
    """Records region_enter and region_exit around a `with` block, or around each call of a function."""

    def __init__(self, recorder: _native.Recorder, name: str) -> None:
        self._recorder, self._name = recorder, name
        self._enter, self._exit = region_events()

    def __enter__(self) -> None:
        self._recorder.record(self._enter, self._name)

    def __exit__(self, *_: object) -> None:
        self._recorder.record(self._exit, self._name)

    def __call__(self, function: Function) -> Function:
        if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function) or (
                inspect.isasyncgenfunction(function)):
            raise TypeError(f"a call of {function.__name__}() does not run its body; use `with` inside it")
        return super().__call__(function)


class Recorder(_native.Recorder):
    def __init__(self, target: object) -> None:
        self._target = target

    def region(self, name: str) -> Region:
        """A context manager and decorator."""
        return Region(self, name)

    def count(self, name: str, value: float) -> bool:
        """Sets a counter of this process, which holds until the next value. Returns whether it was written."""
        return self.record(counter_event(), name, value)


class Stream(Recorder):
    """One sequence of events, from Writer.stream(). It keeps its trace open."""

    record_at = _native.Recorder._record_at


class Writer(Recorder):
    """Creates a trace, or joins one that other processes write, in any language. Nothing has to be closed.

    Its own record() and region() use a stream of the calling thread's. The options are those of the C++ writer.
    Raises OSError if the folder holds something else, or a trace of another run or with another layout.
    """

    def __init__(self, folder: str | os.PathLike[str], *, version: Literal["ctf1_8", "ctf2"] = "ctf1_8",
                 clock: Literal["monotonic", "cycle_counter", "caller"] = "monotonic", record_thread_id: bool = False,
                 record_order: bool = False, run: str = "", packet_context: Mapping[str, int | str] | None = None,
                 environment: Mapping[str, int | str] | None = None, rank: int | None = None,
                 buffering: Literal["automatic", "mapped", "buffered"] = "automatic", flush_interval_ms: int = 0,
                 max_stream_bytes: int = 0, when_full: Literal["drop", "overwrite"] = "drop") -> None:
        for name, value in (*(packet_context or {}).items(), *(environment or {}).items()):
            if not isinstance(value, int | str):
                raise TypeError(f"the entry {name!r} is an int or a str, not {value!r}")
        for name, number, low, high in (("rank", rank or 0, -2**31, 2**31),
                                        ("flush_interval_ms", flush_interval_ms, 0, 2**31),
                                        ("max_stream_bytes", max_stream_bytes, 0, 2**64)):
            if not low <= number < high:
                raise ValueError(f"{name} is out of range: {number}")
        super().__init__(_native.open_writer(
            os.fsencode(os.path.expanduser(folder)), version=choice("version", version, "ctf1_8", "ctf2"),
            clock=choice("clock", clock, "monotonic", "cycle_counter", "caller"), record_thread_id=record_thread_id,
            record_order=record_order, run=run, packet_context=dict(packet_context or {}),
            environment=dict(environment or {}), rank=rank,
            buffering=choice("buffering", buffering, "automatic", "mapped", "buffered"),
            flush_interval_ms=flush_interval_ms, max_stream_bytes=max_stream_bytes,
            when_full=choice("when_full", when_full, "drop", "overwrite")))

    def stream(self, id: int, cpu_id: int | None = None) -> Stream:
        """The stream with this id, which is below 2^30. Raises FileExistsError if another process has taken it."""
        return Stream(_native.open_stream(self._target, id, cpu_id))

    def lasting_stream(self) -> Stream:
        """For events that later ones need: a flight recorder never overwrites these. Any thread may use it."""
        return Stream(_native.lasting_stream(self._target))

    def flush(self) -> None:
        """Writes out what is buffered, for readers of the live trace."""
        _native.flush(self._target)

    @property
    def folder(self) -> Path | None:
        """Where the trace really goes, since WEFT_FOLDER and `weft record` win over the program.

        None if there is no trace, as when the disk was full.
        """
        name = _native.folder(self._target)
        return Path(os.fsdecode(name)) if name else None
