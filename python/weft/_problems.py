"""What the reader has to say about a trace."""

import sys
import warnings
from dataclasses import dataclass, field
from types import FrameType
from typing import Literal


class ReadError(OSError):
    """A path leads to no trace, or to none whose metadata can be used."""


class TraceWarning(UserWarning):
    """Something is worth knowing: the tracer dropped events, say, or the selection matches nothing."""


class DamageWarning(TraceWarning):
    """Something that the files hold could not be read. All the rest is delivered."""


@dataclass(frozen=True)
class Problem:
    """One problem and its place. str() gives it as the weft command shows it."""

    severity: Literal["warning", "violation", "error"]
    cause: str
    """A name of `Cause` in <weft/problem.hpp>, such as "discarded_events" or "stray_file"."""
    file: str
    byte: int | None
    line: int | None
    column: int | None
    message: str
    hint: str
    repeats: int
    """How many more have this cause, and are not listed."""
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def warn(text: str, is_damage: bool) -> None:
    """In the name of the first caller outside this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, DamageWarning if is_damage else TraceWarning, stacklevel=level)
