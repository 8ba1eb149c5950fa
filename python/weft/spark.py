"""A data source for Spark 4.1 and later.

    weft.spark.register(spark)
    sends = spark.read.format("weft").option("event", "send").load("run.ctf")

Every worker needs this package, and the trace under the same path.
"""

import json
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow
from pyspark.sql import SparkSession, datasource
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from ._trace import Trace

BYTES_IN_A_PART = 64 << 20
SELECTING_OPTIONS = ("begin", "end", "streams", "where", "tie_break")
OPTIONS = ("path", "paths", "event", "parts", "labels", *SELECTING_OPTIONS)


def register(spark: SparkSession) -> None:
    """Makes `spark.read.format("weft")` work in this session."""
    spark.dataSource.register(WeftSource)


def type_for_spark(column: pyarrow.DataType) -> pyarrow.DataType:
    """Spark has no unsigned integers. It reads those of a Parquet file as these types too."""
    if pyarrow.types.is_unsigned_integer(column):
        return {8: pyarrow.int16(), 16: pyarrow.int32(), 32: pyarrow.int64()}.get(column.bit_width,
                                                                                  pyarrow.decimal128(20))
    if pyarrow.types.is_dictionary(column):
        return column.value_type
    if pyarrow.types.is_list(column):
        return pyarrow.list_(type_for_spark(column.value_type))
    if pyarrow.types.is_struct(column):
        return pyarrow.struct([member.with_type(type_for_spark(member.type)) for member in column])
    return column


def size_of(trace: Trace) -> int:
    return sum(stream.bytes for stream in trace.streams)


@dataclass
class Part(datasource.InputPartition):
    index: int
    count: int
    trace_bytes: int


class WeftReader(datasource.DataSourceReader):
    """It has no pushFilters(). Spark 4.1 keeps its effect for later queries on a frame, which then lack rows."""

    def __init__(self, options: dict[str, str]) -> None:
        for unknown in set(options) - set(OPTIONS):
            raise ValueError(f"there is no option {unknown!r}; there are {', '.join(OPTIONS[2:])}")
        if "path" not in options and "paths" not in options:
            raise ValueError("give load() the folder of a trace")
        paths = json.loads(options["paths"]) if "paths" in options else [options["path"]]
        self.paths = tuple(os.path.abspath(path.removeprefix("file:")) for path in paths)
        self.name = options.get("event")
        self.parts = int(options["parts"]) if "parts" in options else None
        if self.parts is not None and self.parts < 1:
            raise ValueError("there is at least one part")
        self.selection: Any = {option: options[option] for option in SELECTING_OPTIONS if option in options}
        for bound in {"begin", "end"} & self.selection.keys():
            if self.selection[bound].removeprefix("-").isdigit():  # an option is always text, but was given as an int
                self.selection[bound] = int(self.selection[bound])
        self.selection["labels"] = options.get("labels", "").lower() == "true"

    def open(self) -> Trace:
        return Trace(self.paths, 0, False)

    def arrow_schema(self, trace: Trace) -> pyarrow.Schema:
        columns = pyarrow.schema(trace.table(self.name, **self.selection))
        return pyarrow.schema([column.with_type(type_for_spark(column.type)) for column in columns])

    def partitions(self) -> Sequence[Part]:
        size = size_of(self.open())
        count = self.parts or max(math.ceil(size / BYTES_IN_A_PART), 1)
        return [Part(index, count, size) for index in range(count)]

    def read(self, partition: datasource.InputPartition) -> Iterator[pyarrow.RecordBatch]:
        assert isinstance(partition, Part)
        trace = self.open()
        if size_of(trace) != partition.trace_bytes:
            raise RuntimeError("the trace has changed since the query was planned, so its parts would not fit together")
        schema = self.arrow_schema(trace)
        table = trace.table(self.name, **self.selection, part=(partition.index, partition.count))
        for batch in pyarrow.RecordBatchReader.from_stream(table):
            yield batch.cast(schema)


class WeftSource(datasource.DataSource):
    @classmethod
    def name(cls) -> str:
        return "weft"

    def schema(self) -> StructType:
        reader = WeftReader(dict(self.options))
        return from_arrow_schema(reader.arrow_schema(reader.open()))

    def reader(self, schema: StructType) -> WeftReader:
        return WeftReader(dict(self.options))
