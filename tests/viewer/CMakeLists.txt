weft_test(viewer SOURCES index_test.cpp series_test.cpp USES weft_sample_traces weft_viewer)

add_executable(viewer-traces traces.cpp)
target_link_libraries(viewer-traces PRIVATE weft_sample_traces)
target_compile_options(viewer-traces PRIVATE -O0)

find_package(MPI)
set(WEFT_CORPUS ${PROJECT_SOURCE_DIR}/../shared/corpus CACHE PATH "The folder of other projects' traces")
function(viewer_test name part browser)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${part}.test.js)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "WEFT_BROWSER=${browser};WEFT_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};WEFT_MPIEXEC=${MPIEXEC_EXECUTABLE};WEFT_CORPUS=${WEFT_CORPUS};WEFT_SAMPLES=${WEFT_SAMPLES}")
endfunction()

viewer_test(viewer_server server chromium)
# The page takes over a minute, and has no code that a sanitizer sees.
if(NOT WEFT_SANITIZERS)
  foreach(part page leads mishaps)
    viewer_test(viewer_${part} ${part} chromium)
    viewer_test(viewer_${part}_firefox ${part} firefox)
  endforeach()
endif()
