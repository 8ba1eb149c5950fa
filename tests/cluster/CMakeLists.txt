# The code of Weft that these tests reach is also run by those of tests/mpi, which a sanitizer sees.
if(NOT TARGET mpi_test OR WEFT_SANITIZERS)
  return()
endif()

weft_test(cluster SOURCES cluster_test.cpp USES weft_inspect weft_sample_traces)
add_dependencies(cluster_test mpi_test)
set_tests_properties(cluster PROPERTIES PROCESSORS 2)
