"""Reading traces while they are being written."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from . import _native
from ._native import Event
from ._selection import Request, Selection, listed
from ._trace import Path, absolute

if TYPE_CHECKING:
    from typing_extensions import Unpack

IDLE_SECONDS = 0.02


def follow(*paths: Path, names: str | Sequence[str] = (), until: Callable[[], bool] | None = None, delay: float = 1.5,
           **selection: Unpack[Selection]) -> Iterator[Event]:
    """The events of folders that grow, or of an LTTng live session, as they come. A folder need not exist yet.

    It ends with the session, with the selected range of time, or with the rest of the events once `until()` is true.
    An event waits until every other stream has a later one, but no longer than `delay` seconds.
    """
    request = Request(listed(names), selection)
    if not paths:
        raise TypeError("give the folder of at least one trace")
    if request.stream_intersection or request.part[1] > 1 or any(map(callable, request.tie_breaks)):
        raise ValueError("follow() takes no stream_intersection, no part, and no function as a tie-break")
    if not 0 <= delay <= 86400:
        raise ValueError("the delay is from 0 to 86400 seconds")
    return events_of(_native.follow([os.fsencode(absolute(path)) for path in paths], request, delay), until)


def events_of(following: object, until: Callable[[], bool] | None) -> Iterator[Event]:
    while (events := _native.next_events(following)) is not None:
        yield from events
        if until is not None and until():
            _native.finish_following(following)
        elif not events:
            time.sleep(IDLE_SECONDS)
