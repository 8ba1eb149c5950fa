# The code of Weft that these tests reach is also run by those of tests/mpi, which a sanitizer sees.
if(NOT TARGET mpi_test OR WEFT_SANITIZERS)
  return()
endif()

weft_test(cluster SOURCES cluster_test.cpp USES weft_inspect weft_sample_traces weft_test_mpis)
add_dependencies(cluster_test mpi_test)
set_tests_properties(cluster PROPERTIES PROCESSORS 2)

add_executable(cluster_roll roll.cpp ${PROJECT_SOURCE_DIR}/src/recorder/mpi/roll_call.cpp)
target_include_directories(cluster_roll PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src/recorder/mpi)
set_target_properties(cluster_roll PROPERTIES OUTPUT_NAME roll RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(cluster_test cluster_roll)
