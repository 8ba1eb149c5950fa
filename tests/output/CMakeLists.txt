add_library(probe_plugin MODULE probe_plugin.c)
target_include_directories(probe_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(probe_plugin PROPERTIES PREFIX "")

weft_test(output
  SOURCES access_test.cpp ctf_test.cpp exports_test.cpp output_test.cpp perfetto_test.cpp perfetto/trace_processor.cpp
  USES weft_sample_traces weft_output)
target_include_directories(output_test SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
add_dependencies(output_test logfmt probe_plugin weft weft-writer)

weft_test(jobs SOURCES jobs_test.cpp USES weft_sample_traces weft_inspect weft_output)
if(TARGET weft_parquet)
  target_sources(jobs_test PRIVATE parquet_jobs_test.cpp)
  target_link_libraries(jobs_test PRIVATE weft_parquet)
  get_target_property(arrow_folder weft_parquet WEFT_ARROW_FOLDER)
  set_target_properties(jobs_test PROPERTIES BUILD_RPATH ${arrow_folder})
  # ThreadSanitizer cannot see how Arrow's own allocator synchronizes.
  set_property(TEST jobs APPEND PROPERTY ENVIRONMENT ARROW_DEFAULT_MEMORY_POOL=system)
endif()
