weft_layer(reader
  SOURCES
    follower.cpp loss_times.cpp pass.cpp problem_log.cpp reader.cpp tail.cpp
    catalog/catalog.cpp catalog/clock_correction.cpp catalog/damage_watch.cpp catalog/gaps.cpp catalog/lanes.cpp
    catalog/losses.cpp catalog/opening.cpp catalog/origins.cpp catalog/packet_head.cpp catalog/packet_run.cpp
    catalog/packet_search.cpp catalog/scan.cpp
    decode/cursor.cpp decode/decode.cpp decode/event_view.cpp decode/field_view.cpp decode/hints.cpp
    decode/kept_event.cpp decode/plan.cpp decode/trace_plan.cpp
    order/merge.cpp order/tie_break.cpp
    parallel/executor.cpp parallel/read_ahead.cpp parallel/second_reading.cpp parallel/slice_queue.cpp
    select/condition.cpp select/expression.cpp select/field_route.cpp select/filter.cpp select/parts.cpp
    select/selection_text.cpp select/selector.cpp
    source/discover.cpp source/files.cpp source/same_trace.cpp source/strays.cpp
  USES weft_metadata weft_spool)
weft_public_library(reader)
# Its inline functions know the layout of the schema, which programs of its first ABI have compiled in.
set_target_properties(weft-reader PROPERTIES VERSION 0.2.0 SOVERSION 0.2)
