weft_layer(reader
  SOURCES
    catalog.cpp cursor.cpp decode.cpp discover.cpp event_view.cpp field_view.cpp files.cpp follower.cpp lanes.cpp merge.cpp
    packet_head.cpp plan.cpp problem_log.cpp reader.cpp scan.cpp selection_text.cpp strays.cpp tie_break.cpp
    time_text.cpp trace_plan.cpp tracer_faults.cpp
  USES weft_metadata)
weft_public_library(reader)
