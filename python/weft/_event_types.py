"""Declaring the events that a program records."""

import enum
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from . import _native

Level = Literal["emergency", "alert", "critical", "error", "warning", "notice", "info", "debug"]
LEVELS = {"emergency": 0, "alert": 1, "critical": 2, "error": 3, "warning": 4, "notice": 5, "info": 6, "debug": 14}

# weft_kind, of <weft/types.h>.
UNSIGNED, SIGNED, HEX, FLOAT, BOOL, STRING, UTF8, BLOB, ARRAY, SEQUENCE, STRUCT = range(11)


class Type(NamedTuple):
    kind: int
    length: int = 0
    parts: Mapping[str, "Type"] = {}
    labels: Mapping[str, int] = {}


NAMED_TYPES: dict[object, Type] = {
    **{f"{name}{bits}": Type(kind, bits) for name, kind in (("int", SIGNED), ("uint", UNSIGNED), ("hex", HEX))
       for bits in (8, 16, 32, 64)},
    "float32": Type(FLOAT, 32), "float64": Type(FLOAT, 64), "utf8": Type(UTF8),
    int: Type(SIGNED, 64), float: Type(FLOAT, 64), bool: Type(BOOL), str: Type(STRING), bytes: Type(BLOB),
}


def type_of(declared: Any) -> Type:
    match declared:
        case Mapping():
            return Type(STRUCT, parts={name: type_of(member) for name, member in declared.items()})
        case [element]:
            return Type(SEQUENCE, parts={"": type_of(element)})
        case [element, int(length)] if 0 <= length < 2**32:
            return Type(ARRAY, length, {"": type_of(element)})
        case type() if issubclass(declared, enum.IntEnum):
            labels = {member.name: member.value for member in declared}
            return Type(SIGNED, 32 if all(-2**31 <= value < 2**31 for value in labels.values()) else 64, labels=labels)
        case str() | type() if declared in NAMED_TYPES:
            return NAMED_TYPES[declared]
    raise TypeError(f"{declared!r} is not a field's type; help(weft.EventType) lists them")


class EventType:
    """A kind of event to record. It is the same class as one that C or C++ declares with this name and these fields.

        Send = weft.EventType("send", {"peer": "int32", "note": str})

    A field's type is one of:
        int, float, bool, str, bytes        with 64 bits for the first two
        "int8" to "int64", and likewise "uint8" and "hex8"; "float32", "float64"
        "utf8"                              text with a length, which Trace Compass needs unless it is ASCII
        a subclass of enum.IntEnum
        [TYPE], [TYPE, N]                   a sequence, and an array of N
        {"name": TYPE, ...}                 a structure
    """

    def __init__(self, name: str, fields: Mapping[str, Any] | None = None, *, level: Level = "info") -> None:
        if level not in LEVELS:
            raise ValueError(f"{level!r} is not a level; use one of {', '.join(LEVELS)}")
        self.name = name
        self.field_names = tuple(fields or ())
        self._declared = _native.declare(name, type_of(dict(fields or {})), LEVELS[level])

    @property
    def enabled(self) -> bool:
        """False if the environment has switched this event off."""
        return _native.is_enabled(self._declared)

    def __repr__(self) -> str:
        return f"<EventType {self.name!r}: {', '.join(self.field_names)}>"
