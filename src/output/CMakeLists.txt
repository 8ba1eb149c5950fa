find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

weft_layer(output
  SOURCES
    format.cpp formats.cpp output.cpp
    ctf/clock.cpp ctf/ctf.cpp ctf/flame_chart.cpp ctf/lowering.cpp ctf/numbers.cpp ctf/recipe.cpp ctf/report.cpp
    ctf/stream_file.cpp ctf/trace_copy.cpp
    files/access.cpp files/buffer.cpp files/destination.cpp files/folder.cpp files/names.cpp files/shards.cpp
    files/staging.cpp
    lines/json_value.cpp lines/jsonl.cpp lines/labels.cpp lines/numbers.cpp lines/pattern.cpp lines/quote.cpp
    lines/text.cpp lines/text_time.cpp
    plugin/plugin.cpp plugin/plugin_schema.cpp
    tables/arrow_column.cpp tables/arrow_stream.cpp tables/batch_sources.cpp tables/batches.cpp tables/csv.cpp
    tables/tables.cpp
    timeline/folded.cpp timeline/perfetto.cpp
  USES weft_analysis ${CMAKE_DL_LIBS})
target_include_directories(weft_output SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

add_subdirectory(otf2)
add_subdirectory(parquet)
