find_package(nlohmann_json REQUIRED)

weft_layer(inspect
  SOURCES
    census.cpp check.cpp compare.cpp describe.cpp explain.cpp findings.cpp info.cpp info_json.cpp message_counts.cpp
    portability.cpp stats.cpp stats_json.cpp stats_mpi.cpp stats_program.cpp stats_system.cpp table.cpp
  USES weft_analysis)
target_link_libraries(weft_inspect PRIVATE nlohmann_json::nlohmann_json)
