find_package(tsl-robin-map REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)

weft_layer(analysis
  SOURCES channels.cpp durations.cpp job_totals.cpp messages.cpp runs.cpp span_queue.cpp span_rules.cpp span_totals.cpp spans.cpp symbols.cpp totals.cpp
    tracks.cpp waits.cpp
  USES weft_reader tsl::robin_map)
target_link_libraries(weft_analysis PRIVATE PkgConfig::libdw)
