find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

weft_layer(output
  SOURCES
    access.cpp arrow_column.cpp arrow_stream.cpp batch_sources.cpp batches.cpp buffer.cpp csv.cpp destination.cpp folder.cpp
    format.cpp json_value.cpp jsonl.cpp labels.cpp names.cpp numbers.cpp output.cpp pattern.cpp perfetto.cpp plugin.cpp
    plugin_schema.cpp quote.cpp shards.cpp staging.cpp tables.cpp text.cpp text_time.cpp
    ctf/clock.cpp ctf/ctf.cpp ctf/flame_chart.cpp ctf/lowering.cpp ctf/numbers.cpp ctf/recipe.cpp ctf/report.cpp
    ctf/stream_file.cpp ctf/trace_copy.cpp
  USES weft_analysis ${CMAKE_DL_LIBS})
target_include_directories(weft_output SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

add_subdirectory(parquet)
