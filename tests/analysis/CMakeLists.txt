find_package(nlohmann_json REQUIRED)

weft_test(analysis SOURCES analysis_test.cpp messages_test.cpp property_test.cpp threads_test.cpp
  USES weft_sample_traces weft_inspect)
add_dependencies(analysis_test weft)
weft_test(rules SOURCES rules_test.cpp system_test.cpp USES weft_sample_traces weft_inspect nlohmann_json::nlohmann_json)
add_dependencies(rules_test weft)
weft_test(causes SOURCES causes_test.cpp code_test.cpp comparison_test.cpp crowded_test.cpp job_simulator.cpp simulation_test.cpp
  USES weft_sample_traces weft_inspect)
# The first jobs have every shape, and the later ones only more ranks.
if(WEFT_SANITIZERS)
  set_property(TEST causes APPEND PROPERTY ENVIRONMENT WEFT_SIMULATED_JOBS=42)
endif()

# Python would need the sanitizer's runtime preloaded, and the other tests reach the same code.
if(TARGET weft_python AND TARGET weft_viewer AND NOT WEFT_SANITIZERS)
  weft_test(agreement SOURCES agreement_test.cpp ../output/perfetto/trace_processor.cpp
    USES weft_sample_traces weft_viewer)
  target_include_directories(agreement_test SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
  add_dependencies(agreement_test weft weft_python)
  set_property(TEST agreement APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python PYTHONDONTWRITEBYTECODE=1)
endif()
