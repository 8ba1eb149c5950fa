weft_test(examples SOURCES examples_test.cpp USES weft_writer_test_helpers weft_sample_traces)
target_compile_definitions(examples_test PRIVATE
  WEFT_CMAKE="${CMAKE_COMMAND}" WEFT_LIBDIR="${CMAKE_INSTALL_LIBDIR}" WEFT_MPIEXEC="${MPIEXEC_EXECUTABLE}"
  WEFT_C_COMPILER="${CMAKE_C_COMPILER}" WEFT_CXX_COMPILER="${CMAKE_CXX_COMPILER}"
  WEFT_FORTRAN_COMPILER="${CMAKE_Fortran_COMPILER}")
