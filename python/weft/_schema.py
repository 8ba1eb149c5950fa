"""What a trace's metadata and packets say of its classes and streams."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class FieldType:
    """The type of a field. An enumeration is an integer with labels, and a bit map is bits with labels."""

    kind: Literal["unsigned", "signed", "boolean", "bits", "real", "string", "blob", "structure", "array", "optional",
                  "variant"]
    length: int | None
    """Bits of a number, bytes of a string or blob, or elements of an array; None unless it is fixed."""
    labels: dict[str, list[tuple[int, int]]]
    """The ranges of values that each label stands for, with both ends."""
    parts: dict[str, "FieldType"]
    """Members or options by name, or under "" the content of an array or optional."""


@dataclass(frozen=True)
class EventClass:
    """One kind of event. Several classes may have one name."""

    name: str
    id: int
    stream_class: int
    log_level: int | None
    context: dict[str, FieldType]
    fields: dict[str, FieldType]


@dataclass(frozen=True)
class Clock:
    """What a stream's times were measured with."""

    name: str
    frequency_hz: int
    counts_from_unix_epoch: bool


@dataclass(frozen=True)
class StreamInfo:
    """One stream of a trace. Its losses are the tracer's own counts."""

    id: int
    stream_class: int
    files: list[str]
    clock: Clock | None
    packets: int
    bytes: int
    discarded_events: int
    lost_packets: int
    environment: dict[str, int | str] = field(repr=False)
    """That of the trace which this stream is a part of."""
