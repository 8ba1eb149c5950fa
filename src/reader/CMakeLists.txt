# Only its headers: the library is loaded when it is needed.
find_path(ARCHIVE_INCLUDE_DIR archive_entry.h REQUIRED)

weft_layer(reader
  SOURCES
    earlier_events.cpp loss_times.cpp pass.cpp problem_log.cpp reader.cpp tail.cpp
    catalog/catalog.cpp catalog/clock_correction.cpp catalog/damage_watch.cpp catalog/gaps.cpp catalog/lanes.cpp
    catalog/losses.cpp catalog/opening.cpp catalog/origins.cpp catalog/packet_head.cpp catalog/packet_run.cpp
    catalog/packet_search.cpp catalog/scan.cpp catalog/traces.cpp
    decode/cursor.cpp decode/decode.cpp decode/event_view.cpp decode/field_view.cpp decode/hints.cpp
    decode/kept_event.cpp decode/plan.cpp decode/trace_plan.cpp
    follow/follower.cpp follow/rounds.cpp follow/watch.cpp
    live/connection.cpp live/relay.cpp live/session.cpp
    order/merge.cpp order/tie_break.cpp
    parallel/executor.cpp parallel/read_ahead.cpp parallel/second_reading.cpp parallel/slice_queue.cpp
    select/condition.cpp select/expression.cpp select/field_route.cpp select/filter.cpp select/parts.cpp
    select/selection_text.cpp select/selector.cpp
    source/archive.cpp source/discover.cpp source/disk.cpp source/files.cpp source/same_trace.cpp source/source.cpp
    source/store.cpp source/strays.cpp
  USES weft_metadata weft_spool ${CMAKE_DL_LIBS})
target_include_directories(weft_reader SYSTEM PRIVATE ${ARCHIVE_INCLUDE_DIR})
weft_public_library(reader)
# Its inline functions know the layout of the schema, which programs of its first ABI have compiled in.
set_target_properties(weft-reader PROPERTIES VERSION 0.2.0 SOVERSION 0.2)
