find_package(Threads REQUIRED)

weft_layer(reader
  SOURCES
    catalog.cpp clock_correction.cpp condition.cpp cursor.cpp decode.cpp discover.cpp event_batch.cpp event_view.cpp
    expression.cpp field_route.cpp field_view.cpp files.cpp filter.cpp follower.cpp gaps.cpp hints.cpp kept_event.cpp
    lanes.cpp losses.cpp merge.cpp packet_head.cpp packet_run.cpp packet_search.cpp parts.cpp plan.cpp problem_log.cpp
    reader.cpp relay.cpp same_trace.cpp scan.cpp selection_text.cpp strays.cpp tail.cpp tie_break.cpp time_text.cpp
    trace_plan.cpp unmerged.cpp workers.cpp
  USES weft_metadata weft_spool Threads::Threads)
weft_public_library(reader)
