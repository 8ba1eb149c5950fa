weft_test(viewer SOURCES index_test.cpp series_test.cpp USES weft_sample_traces weft_viewer)

add_executable(viewer-traces traces.cpp)
target_link_libraries(viewer-traces PRIVATE weft_sample_traces)
target_compile_options(viewer-traces PRIVATE -O0)

find_package(MPI)
set(WEFT_CORPUS ${PROJECT_SOURCE_DIR}/../shared/corpus CACHE PATH "The folder of other projects' traces")
set(parts server)
# The page takes over a minute, and has no code that a sanitizer sees.
if(NOT WEFT_SANITIZERS)
  list(APPEND parts page leads mishaps firefox)
endif()
foreach(part IN LISTS parts)
  set(words ${part}.test.js)
  set(browser chromium)
  if(part STREQUAL firefox)
    set(words "--test-name-pattern=finding|chain|two runs" leads.test.js)
    set(browser firefox)
  endif()
  add_test(NAME viewer_${part} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${words})
  set_tests_properties(viewer_${part} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "WEFT_BROWSER=${browser};WEFT_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};WEFT_MPIEXEC=${MPIEXEC_EXECUTABLE};WEFT_CORPUS=${WEFT_CORPUS};WEFT_SAMPLES=${WEFT_SAMPLES}")
endforeach()
